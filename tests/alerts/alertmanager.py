import contextlib
import itertools

from tests.support.programs import free_port, http, require, running, wait_until

_BATCHES = itertools.count()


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


def inhibited(address, alerts):
    """Fires these alerts, apart from all that were fired before, and gives those that are inhibited."""
    url, batch = f"http://{address}/api/v2/alerts", str(next(_BATCHES))
    # Alertmanager takes alerts in order: once this last pair has taken effect, all have.
    pair = [
        {"alertname": name, "severity": "warning", "ray_cluster": "last"}
        for name in ("RayServeClusterUnreachable", "RayServeDeployStuck")
    ]
    fired = [labels | {"ray_namespace": batch, "cluster": batch} for labels in [*alerts, *pair]]
    http.post(url, json=[{"labels": labels} for labels in fired], timeout=10).raise_for_status()

    def silenced():
        listed = http.get(url, params={"filter": f'cluster="{batch}"'}, timeout=10).json()
        return [alert["labels"] for alert in listed if alert["status"]["inhibitedBy"]]

    wait_until(lambda: fired[-1] in silenced())
    found = silenced()
    return [labels for labels, as_fired in zip(alerts, fired, strict=False) if as_fired in found]
