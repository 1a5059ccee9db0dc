"""The pages on the demo's real Ray, and on clusters that a real API server names."""

from playwright.sync_api import expect

from tests.support.answers import answer, app, deployment
from tests.support.fake_ray import FakeRay
from tests.support.kubernetes import api_server_running, cluster_status, service_spec
from tests.support.real_ray import real_ray
from tests.web.fleets import failing, serving


def test_an_incident_on_real_ray_is_followed_from_its_cause_to_its_end(reader, page, start_daemon, stack):
    ray = stack.enter_context(real_ray())
    outage = ray.folder / "outage"
    variables = {"OUTAGE_FILE": str(outage), "DATABASE_URL": "postgres://shop:CANARY@db/orders"}
    reader.open(start_daemon("-a", ray.address, "--poll.interval=0.25s").url)
    ray.deploy({"name": "orders", "import_path": "sample_apps:store", "runtime_env": {"env_vars": variables}})
    reader.sees("#applications li", "orders serving RUNNING 1/1 replicas", timeout=120)
    reader.sees("h1", "Nothing is broken")

    outage.touch()
    reader.sees("#broken .what", "critical orders is down on default for ", timeout=60)
    reader.sees("#broken code", "ConnectionError: the database at ", timeout=60)
    reader.click("Incident")
    reader.sees("h1", "orders is down open")
    reader.sees("#replicas .replica", ": health_check")
    assert "node 127.0.0.1" in reader.text("#replicas")
    expect(page.get_by_role("link", name="In Ray's dashboard")).to_have_count(1)
    assert "First release succeeded after" in reader.text("#release")
    assert "CANARY" not in page.content()
    reader.fits_a_phone()

    outage.unlink()
    reader.sees("h1", "orders was down recovered", timeout=90)
    assert "ConnectionError: the database at " in reader.text("#cause")
    reader.click("orders")
    reader.sees("h1", "orders serving")
    assert "Down for" in reader.text("#timeline")
    reader.fits_a_phone()


def test_a_rayservice_is_followed_through_an_upgrade(reader, start_daemon, stack, tmp_path):
    server = stack.enter_context(api_server_running(tmp_path))
    team = server.namespace("team")
    old = stack.enter_context(FakeRay(answer(serving())))
    new = stack.enter_context(FakeRay(answer(app("shop", deployment("Ranker", "")))))
    for name, ray in (("web-1", old), ("web-2", new)):
        team.add_head_service(name, ray.port)
    team.add_service("web", service_spec("shop"), active=cluster_status("web-1", "shop"))
    team.add_service("idle", service_spec("shop"))
    daemon = start_daemon(
        "--kubernetes.discovery",
        f"--kubernetes.kubeconfig={server.kubeconfig}",
        "--kubernetes.address-template=http://127.0.0.1:{port}",
        "--poll.interval=0.1s",
    )
    reader.open(daemon.url)
    reader.sees("#clusters li", "team/idle without a cluster", "active cluster of web, 100% of traffic")
    reader.click("The RayService has no cluster")
    reader.sees(".advice", "Check that the KubeRay operator runs")

    reader.open(f"{daemon.url}/?cluster=team/web")
    old.answer = answer(failing("shop", "Ranker"))
    reader.sees("#incidents .what", "shop is down on team/web-1 open")
    old.answer, new.answer = answer(serving()), answer(failing("shop", "Ranker"))
    team.set_status("web", active=cluster_status("web-1", "shop"), pending=cluster_status("web-2"))
    reader.sees("#broken .what", "warning shop is down on team/web-2")
    assert "pending cluster of web, 0% of traffic" in reader.text("#clusters")
    reader.fits_a_phone()

    new.answer = answer(serving())
    team.set_status("web", active=cluster_status("web-2", "shop"))
    reader.open(f"{daemon.url}/?cluster=team/web&application=shop")
    reader.sees(".top nav", "All clusters / team/web-2 ")
    assert "shop was down on team/web-1 recovered" in reader.text("#incidents")
    reader.open(f"{daemon.url}/?cluster=team/web-1")
    reader.sees("h1", "team/web-1 no longer watched")

    server.stop()
    reader.open(f"{daemon.url}/?cluster=team/other")
    reader.sees("h1", "Not known yet")
