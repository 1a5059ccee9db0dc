"""`helm upgrade` on a real API server, with Kubernetes's own StatefulSet controller."""

import re

import pytest

from tests.support.helm_release import Release
from tests.support.kubernetes import CHART, api_server_running
from tests.support.programs import ROOT, wait_until

RELEASED = ROOT / "tests/deploy/chart-0.1.0"  # the files of that chart that make a default install
OLD_POD = "watch-ray-serve-exporter-0"
POD = "watch-ray-serve-exporter-history-0"
CLAIM = f"state-{POD}"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server_running(tmp_path_factory.mktemp("kubernetes")) as server, server.controllers():
        yield server


@pytest.fixture
def release(server, tmp_path):
    return Release(server, tmp_path)


def wait_for_pods(release, *names):
    wait_until(lambda: release.names("pods") == list(names))


def arguments(release):
    return release.pod()["containers"][0]["args"]


@pytest.mark.parametrize("flags", [["--set=log.level=debug"], ["--reuse-values"]])
def test_the_released_chart_upgrades_to_a_claim_and_locks_nobody_out(release, flags):
    release.install({"log": {"level": "debug"}}, chart=RELEASED)
    wait_for_pods(release, OLD_POD)

    notes = release.upgrade(*flags)
    wait_for_pods(release, POD)
    assert f"port-forward {POD} 9265" in notes
    assert release.names("persistentvolumeclaims") == [CLAIM]
    assert release.pod()["securityContext"]["fsGroup"] == 65532
    assert "--log.level=debug" in arguments(release)
    assert not [each for each in arguments(release) if "token" in each]

    [step] = re.findall(r"--set web.generateToken=true", notes)
    notes = release.upgrade("--reuse-values", *step.split(), "--set=rayPodMonitor.enabled=true")
    assert len(release.token(notes)) == 40
    assert "--web.token-file=/etc/ray-serve-exporter/web-token/token" in arguments(release)
    assert release.names("podmonitors") == ["watch-ray-serve-exporter-ray"]

    release.helm("rollback", "watch", "1")
    wait_for_pods(release, OLD_POD)


def test_a_generated_token_outlives_upgrades_and_is_no_other_releases(server, release, tmp_path):
    token = release.token(release.install())
    assert release.token(release.upgrade()) == token
    assert release.token(release.upgrade("--reuse-values", "--set=shards=2")) == token
    other = Release(server, tmp_path)
    assert other.token(other.install()) != token


def test_persistence_can_be_switched_off_and_on_and_the_claim_stays(release):
    release.install()
    wait_for_pods(release, POD)
    claim = release.namespace.request("GET", f"persistentvolumeclaims/{CLAIM}")["metadata"]["uid"]

    release.upgrade("--set=persistence.enabled=false")
    wait_for_pods(release, OLD_POD)
    assert "--storage.path=" in arguments(release)

    release.upgrade("--set=persistence.enabled=true")
    wait_for_pods(release, POD)
    assert release.namespace.request("GET", f"persistentvolumeclaims/{CLAIM}")["metadata"]["uid"] == claim


def test_the_storage_class_changes_by_the_documented_step(release):
    release.install()
    wait_for_pods(release, POD)
    change = "--set=persistence.storageClass=fast"
    assert "Forbidden" in release.helm("upgrade", "watch", CHART, change, check=False).stderr

    release.namespace.request("DELETE", f"statefulsets/{POD.removesuffix('-0')}")
    release.upgrade(change)
    assert release.stateful_set()["spec"]["volumeClaimTemplates"][0]["spec"]["storageClassName"] == "fast"
