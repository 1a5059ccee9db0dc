import contextlib

from tests.support.programs import free_port, http, require, running, wait_until


@contextlib.contextmanager
def alertmanager_running(directory, config_file):
    """Yields the address of a real Alertmanager, on loopback and with clustering off."""
    address = f"127.0.0.1:{free_port()}"
    command = [
        require("prometheus-alertmanager", "Debian's prometheus-alertmanager"),
        f"--config.file={config_file}",
        f"--storage.path={directory / 'alertmanager'}",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
    ]
    with running(command, directory / "alertmanager.log"):
        wait_until(lambda: http.get(f"http://{address}/-/ready", timeout=5).ok)
        yield address
