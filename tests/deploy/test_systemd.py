import subprocess

from tests.support.daemon import EXPORTER
from tests.support.programs import ROOT, require, wait_until

UNIT = ROOT / "deploy/systemd/ray-serve-exporter.service"


def test_systemd_has_nothing_to_say_about_the_unit(tmp_path):
    # systemd checks that the program exists, so the unit is pointed at the one installed here.
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/ray-serve-exporter/bin/ray-serve-exporter", EXPORTER))
    command = [require("systemd-analyze", "systemd"), "verify", unit]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    assert UNIT.name not in result.stdout + result.stderr


def test_history_goes_to_the_one_folder_that_systemd_lets_it_write(start_daemon, ray, tmp_path):
    settings = dict(line.split("=", 1) for line in UNIT.read_text().splitlines() if "=" in line)
    # With DynamicUser, the state directory is a symbolic link into /var/lib/private.
    private = tmp_path / "private"
    private.mkdir()
    (tmp_path / settings["StateDirectory"]).symlink_to(private)
    name, value = settings["Environment"].replace("%S", str(tmp_path)).split("=")

    start_daemon("--ray.address", ray.address, env={name: value}).wait_for("exporter_history_up", 1)
    assert wait_until(lambda: list(private.rglob("*.db")))
