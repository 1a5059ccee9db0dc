import subprocess

from tests.support.daemon import EXPORTER
from tests.support.programs import ROOT, require

UNIT = ROOT / "deploy/systemd/ray-serve-exporter.service"


def test_systemd_has_nothing_to_say_about_the_unit(tmp_path):
    # systemd checks that the program exists, so the unit is pointed at the one installed here.
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/ray-serve-exporter/bin/ray-serve-exporter", EXPORTER))
    command = [require("systemd-analyze", "systemd"), "verify", unit]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    assert UNIT.name not in result.stdout + result.stderr
