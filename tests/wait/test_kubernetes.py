"""`wait` through a daemon that watches a real API server. The tests stand in for KubeRay's operator."""

import json

import pytest

from tests.support.answers import answer, app, deployment
from tests.support.daemon import daemon_running
from tests.support.fake_ray import FakeRay
from tests.support.kubernetes import api_server_running, cluster_status, condition, service_spec
from tests.support.releases import Wait

SHOP = {"name": "shop", "import_path": "shop:app"}
RUNNING = answer(app("shop", deployment(), deployed_app_config=SHOP))
FAILED = answer(app("shop", status="DEPLOY_FAILED", message="Deploying app 'shop'", deployed_app_config=SHOP))
ROLLBACK = [condition("RollbackInProgress", True, "TargetClusterChanged")]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    with api_server_running(folder) as server, FakeRay() as ray:
        answers = {}  # by cluster
        ray.answer = lambda handler: handler.reply(*answers.get(handler.path.split("/")[1], (503, "")))
        flags = [
            "--kubernetes.discovery",
            f"--kubernetes.kubeconfig={server.kubeconfig}",
            f"--kubernetes.address-template={ray.address}/{{namespace}}-{{cluster}}",
            "--poll.interval=0.2s",
        ]
        with daemon_running(folder, *flags) as daemon:
            yield server, daemon, answers


def spec(image):
    fields = service_spec("shop")
    fields["rayClusterConfig"]["headGroupSpec"]["template"]["spec"]["containers"][0]["image"] = image
    return fields


class Service:
    """The RayService `web`, whose cluster `old` serves."""

    def __init__(self, world, folder):
        server, self.daemon, self._answers = world
        self.team, self._file = server.namespace(), folder / "manifest.json"
        self.says("old", RUNNING)
        self.team.add_service("web", spec("ray:1"), active=cluster_status("old"))
        self.daemon.wait_for("up", 1, ray_namespace=self.team.name)

    def says(self, cluster, said):
        self._answers[f"{self.team.name}-{cluster}"] = 200, said

    def routes(self, percent, **fields):
        active = cluster_status("old", trafficRoutedPercent=100 - percent)
        pending = cluster_status("new", trafficRoutedPercent=percent)
        self.team.set_status("web", active=active, pending=pending, **fields)

    def wait(self, manifest_spec=None, cluster="web"):
        flags = ["--cluster", f"{self.team.name}/{cluster}"]
        if manifest_spec:
            metadata = {"name": "web", "namespace": self.team.name}
            self._file.write_text(
                json.dumps({"kind": "RayService", "metadata": metadata, "spec": manifest_spec})
            )
            flags = ["--config", self._file]
        return Wait("--exporter", self.daemon.url, "--poll.interval=0.1s", *flags, timeout="1m")


@pytest.fixture
def service(world, tmp_path):
    return Service(world, tmp_path)


def test_an_upgrade_of_the_cluster_alone_ends_when_the_new_cluster_has_the_traffic(service):
    early = service.wait(spec("ray:2")).until("other images than the manifest")
    service.team.set_spec("web", spec("ray:2"))
    waits = [early, service.wait(), service.wait(cluster="old")]
    for wait in waits:
        wait.until("KubeRay has not acted")
    service.routes(0)
    for wait in waits:
        wait.until("HTTP 503")
    service.says("new", RUNNING)
    service.routes(40)
    for wait in waits:
        wait.until("Upgrading to new, which has 40% of the traffic.")
    service.team.set_status("web", active=cluster_status("new"))
    assert {wait.ends(0)["cluster"] for wait in waits} == {f"{service.team.name}/new"}


@pytest.mark.parametrize("gradual", [True, False], ids=["gradual", "at-once"])
def test_a_rollback_fails_the_wait_for_the_upgrade(service, gradual):
    service.says("new", RUNNING)
    service.team.set_spec("web", spec("ray:2"))
    service.routes(40)
    waits = [service.wait(), service.wait(spec("ray:2"))]
    for wait in waits:
        wait.until("40%")
    service.team.set_spec("web", spec("ray:1"))
    if gradual:
        service.routes(40, conditions=ROLLBACK)
    else:
        service.team.set_status("web", active=cluster_status("old"))
    assert all("rolled back" in wait.ends(1)["text"] for wait in waits)


def test_a_wait_for_the_old_manifest_follows_the_rollback_to_its_end(service):
    service.routes(40, conditions=ROLLBACK)
    wait = service.wait(spec("ray:1")).until("Rolling back: old has 60% of the traffic.")
    service.team.set_status("web", active=cluster_status("old"))
    assert wait.ends(0)["cluster"].endswith("/old")


def test_a_failure_on_the_new_cluster_says_that_the_old_one_serves(service):
    service.says("new", FAILED)
    service.routes(0)
    (shop,) = service.wait().ends(1)["applications"]
    assert shop["serving_text"] == "The old cluster old still serves it, and has 100% of the traffic."


def test_a_change_in_place_over_a_failure_waits_until_ray_has_it(service):
    service.says("old", FAILED)
    service.daemon.wait_polls(ray_namespace=service.team.name)
    mended = SHOP | {"import_path": "mended:app"}
    new_spec = spec("ray:1") | {"serveConfigV2": json.dumps({"applications": [mended]})}
    service.team.set_spec("web", new_spec)
    waits = [service.wait(), service.wait(new_spec)]
    for wait in waits:
        wait.until("KubeRay has not acted")
    # KubeRay need not say that it has seen the spec.
    service.says("old", answer(app("shop", deployment(), deployed_app_config=mended)))
    assert [wait.ends(0)["result"] for wait in waits] == ["succeeded"] * 2


def test_a_new_service_is_followed_from_before_it_has_a_cluster(service):
    service.team.create("rayservices", "api", spec=spec("ray:1"))
    wait = service.wait(cluster="api").until("KubeRay has named no cluster yet.")
    service.says("first", RUNNING)
    service.team.set_status("api", pending=cluster_status("first"))
    wait.until("Starting first")
    service.team.set_status("api", active=cluster_status("first"))
    assert wait.ends(0)["cluster"].endswith("/first")
