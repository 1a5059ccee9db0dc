import json
import subprocess

import pytest
import trustme

from tests.support.answers import answer, app, deployment
from tests.support.daemon import EXPORTER, clean_env, cli, daemon_running
from tests.support.fake_ray import FakeRay
from tests.support.programs import free_port, http, require, running, wait_until
from tests.support.recordings import serve_status

FAILING = answer(app("shop", status="DEPLOY_FAILED", message="Deploying app 'shop' failed:\nPRIVATE"))
GUARDED = ("/", *(f"/api/v1/{each}" for each in ("status", "events", "incidents", "releases", "history")))


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Has seen `shop` created, and a poll later the other recorded applications."""
    whole = serve_status("2.61.0")["before"]
    with (
        FakeRay({**whole, "applications": {}}) as ray,
        daemon_running(tmp_path_factory.mktemp("api"), "-a", ray.address, "--poll.interval=0.05s") as daemon,
    ):
        for names in ([], ["shop"], whole["applications"]):
            ray.answer = {**whole, "applications": {name: whole["applications"][name] for name in names}}
            daemon.wait_polls()
        yield daemon


def events(daemon, **filters):
    return daemon.get("/api/v1/events", params=filters).json()


def test_events_come_newest_first_and_filter_by_owner_and_time(daemon):
    everything, of_shop = (
        events(daemon)["events"],
        events(daemon, application="shop", cluster="default")["events"],
    )
    assert [each["text"] for each in of_shop] == [
        "Started 1 replica of shop/Gateway.",
        "Started 2 replicas of shop/Ranker.",
        "Created shop.",
    ]
    assert events(daemon, until=of_shop[0]["time"])["events"] == of_shop
    assert events(daemon, since=of_shop[0]["time"])["events"] + of_shop == everything
    page = events(daemon, since=0, limit=2)
    assert (page["events"], page["truncated"]) == (everything[:2], True)
    assert events(daemon, cursor=page["next_cursor"]) == {
        "events": everything[2:],
        "truncated": False,
        "next_cursor": None,
    }


def test_the_schema_lets_swagger_ui_send_unix_seconds(daemon):
    parameters = daemon.get("/openapi.json").json()["paths"]["/api/v1/events"]["get"]["parameters"]
    (since,) = [each["schema"] for each in parameters if each["name"] == "since"]
    assert (since["type"], since.get("format")) == ("string", None)
    assert events(daemon, since="1700000000.5") == events(daemon)
    assert events(daemon, since="4000000000")["events"] == []


def test_status_narrows_to_one_application(daemon):
    (cluster,) = daemon.get("/api/v1/status?application=orders").json()["clusters"]
    assert [each["name"] for each in cluster["applications"]] == ["orders"]
    assert {each["application"] for each in cluster["summary"] + cluster["notices"]} == {"orders"}


@pytest.mark.parametrize(
    ("query", "code", "parameter"),
    [
        ("status?cluster=x", 404, "cluster"),
        ("status?application=x", 404, "application"),
        ("status?app=shop", 422, "app"),
        ("events?cluster=x", 404, "cluster"),
        ("events?since=yesterday", 422, "since"),
        ("events?until=2027-01-02T09:30:00", 422, "until"),
        ("events?limit=0", 422, "limit"),
        ("events?application=shpo", 404, "application"),
        ("events?cursor=later", 422, "cursor"),
        ("incidents?application=shpo", 404, "application"),
        ("incidents?app=shop", 422, "app"),
        ("incidents/000000000000", 404, "incident"),
        ("releases?cluster=x", 404, "cluster"),
        ("history?since=yesterday", 422, "since"),
        ("nothing", 404, None),
    ],
)
def test_a_bad_query_names_the_parameter(daemon, query, code, parameter):
    reply = daemon.get(f"/api/v1/{query}")
    assert (reply.status_code, reply.json()["parameter"]) == (code, parameter)


def test_schemathesis_finds_no_fault(daemon, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        require("schemathesis", "the dev dependencies"),
        "run",
        f"{daemon.url}/openapi.json",
        "--url",
        daemon.url,
    ]
    command += ["--checks", checks, "--max-examples=60", "--seed=1", "--no-color"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout


def test_in_a_large_fleet_a_failing_cluster_comes_first(ray, start_daemon, tmp_path):
    def by_cluster(handler):
        sick = handler.path.startswith("/c7/")
        handler.reply(
            200, answer(app("shop", deployment("Ranker"), status="UNHEALTHY" if sick else "RUNNING"))
        )

    ray.answer = by_cluster
    clusters = [{"name": f"c{number}", "address": f"{ray.address}/c{number}"} for number in range(25)]
    (tmp_path / "c.yaml").write_text(json.dumps({"clusters": clusters}))
    daemon = start_daemon("--config.file", tmp_path / "c.yaml")
    wait_until(lambda: len(daemon.metrics().nonzero("up", "ray_cluster")) == 25)
    listed = daemon.get("/api/v1/status").json()["clusters"]
    assert [each["name"] for each in listed[:3]] == ["c7", "c0", "c1"]
    assert all(each["applications"][0]["deployments"] for each in listed)


def test_a_burst_of_events_is_kept_whole(ray, start_daemon):
    daemon = start_daemon("-a", ray.address, "--poll.interval=0.05s")
    daemon.wait_for("up", 1)
    ray.answer = answer(*(app(f"app{number}", deployment()) for number in range(400)))
    daemon.wait_polls()
    assert len(events(daemon, limit=10_000)["events"]) == 800


def test_with_a_token_the_page_and_api_need_it_and_the_rest_does_not(ray, start_daemon, tmp_path):
    ray.answer = FAILING
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    daemon = start_daemon("-a", ray.address, "--web.token-file", tmp_path / "token")
    daemon.wait_for("up", 1)
    for path in GUARDED:
        refused = [
            {},
            {"auth": ("s3cret", "")},
            *({"headers": {"Authorization": each}} for each in ("Bearer é", "Basic é")),
        ]
        assert {daemon.get(path, **options).status_code for options in refused} == {401}
        assert daemon.get(path, auth=("anyone", "s3cret")).ok
    assert (
        "PRIVATE"
        in daemon.get("/api/v1/status", headers={"Authorization": "Bearer s3cret", "Host": "any"}).text
    )
    assert all(daemon.get(path).ok for path in ("/-/healthy", "/-/ready", "/swagger-ui/", "/openapi.json"))
    (tmp_path / "token").write_text("rotated")
    assert [daemon.get("/", auth=("", token)).status_code for token in ("s3cret", "rotated")] == [401, 200]


@pytest.mark.parametrize(
    ("host", "headers", "shown"),
    [
        ("127.0.0.1", {}, True),
        ("0.0.0.0", {}, False),
        ("", {}, False),
        ("127.0.0.1", {"Host": "rebound.example"}, False),
    ],
)
def test_without_a_token_messages_show_only_on_loopback(ray, start_daemon, host, headers, shown):
    ray.answer = FAILING
    daemon = start_daemon("-a", ray.address, host=host)
    daemon.wait_for("up", 1)
    for path in ("/", "/api/v1/status", "/api/v1/incidents", "/api/v1/history"):
        text = daemon.get(path, headers=headers).text
        assert ("PRIVATE" in text, "--web.token-file" in text, "build_failed" in text) == (
            shown,
            not shown,
            True,
        )


def test_the_listener_speaks_tls_and_takes_up_a_new_certificate(ray, tmp_path):
    authority, ca, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    address = f"127.0.0.1:{free_port()}"
    command = [
        EXPORTER,
        "run",
        "-a",
        ray.address,
        "--web.listen-address",
        address,
        "--web.tls-cert-file",
        pem,
    ]
    with running(command, tmp_path / "log", env=clean_env()):
        wait_until(lambda: http.get(f"https://{address}/-/ready", verify=ca).ok)
        assert "--web.ca-file" in cli("status", "--exporter", f"https://{address}").stderr
        assert (
            "Cluster default" in cli("status", "--exporter", f"https://{address}", "--web.ca-file", ca).stdout
        )

        successor = trustme.CA()
        successor.cert_pem.write_to_path(tmp_path / "next-ca.pem")
        successor.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        wait_until(lambda: http.get(f"https://{address}/-/ready", verify=str(tmp_path / "next-ca.pem")).ok)
