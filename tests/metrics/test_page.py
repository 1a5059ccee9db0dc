import subprocess

import pytest

from exporter.metrics.reference import reference
from tests.support.answers import answer, app, deployment
from tests.support.programs import ROOT, free_port, http, require, running, wait_until
from tests.support.recordings import serve_status
from tests.support.story import Story

AWKWARD = 'a "b"\\\n<é>'


def test_a_deployment_has_these_series():
    story = Story(answer(app("shop", deployment("M", "ab", bounds=(1, 3)))), labels={"team": "x"})
    own = 'application="shop",deployment="M",ray_cluster="default"'
    lines = [line for line in story.text.splitlines() if line.startswith("rayserve_deployment")]
    assert [line for line in lines if not line.endswith(" 0.0")] == [
        f'rayserve_deployment_status{{{own},status="HEALTHY",team="x"}} 1.0',
        f'rayserve_deployment_replicas{{{own},state="RUNNING",team="x"}} 2.0',
        f'rayserve_deployment_target_replicas{{{own},team="x"}} 2.0',
        f'rayserve_deployment_min_replicas{{{own},team="x"}} 1.0',
        f'rayserve_deployment_max_replicas{{{own},team="x"}} 3.0',
    ]
    assert len(lines) == 6 + 6 + 3 + 9


def test_the_reference_is_generated_from_the_declarations():
    assert (ROOT / "docs/metrics.md").read_text() == reference(), "run `make generate`"


@pytest.fixture
def daemon(ray, start_daemon):
    ray.answer = serve_status("2.61.0")["before"]
    ray.answer["applications"][AWKWARD] = app(AWKWARD, deployment())
    daemon = start_daemon("-a", ray.address)
    daemon.wait_for("up", 1)
    return daemon


def test_promtool_accepts_the_page(daemon):
    promtool = require("promtool", "Debian's prometheus package")
    result = subprocess.run(
        [promtool, "check", "metrics"], input=daemon.get("/metrics").content, capture_output=True
    )
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("accepted", "encoding"),
    [("gzip", "gzip"), ("br, GZIP;q=0.5", "gzip"), ("identity", None), ("gzip;q=0", None)],
)
def test_gzip_is_given_on_request(daemon, accepted, encoding):
    reply = daemon.get("/metrics", headers={"Accept-Encoding": accepted})
    assert reply.headers.get("Content-Encoding") == encoding
    assert 'rayserve_up{ray_cluster="default"} 1.0' in reply.text


def test_kube_state_metrics_2036_a_real_prometheus_ingests_the_page(daemon, tmp_path):
    target, listen = daemon.url.removeprefix("http://"), f"127.0.0.1:{free_port()}"
    config = tmp_path / "prometheus.yml"
    config.write_text(
        f"scrape_configs: [{{job_name: j, scrape_interval: 1s, static_configs: [{{targets: ['{target}']}}]}}]"
    )
    command = [require("prometheus", "Debian's prometheus package"), f"--config.file={config}"]
    with running(
        [*command, f"--storage.tsdb.path={tmp_path}/data", f"--web.listen-address={listen}"], tmp_path / "log"
    ):
        query = {"query": 'rayserve_application_status{status="RUNNING"} == 1'}
        found = wait_until(
            lambda: http.get(f"http://{listen}/api/v1/query", params=query).json()["data"]["result"]
        )
    assert {each["metric"]["application"] for each in found} == {"shop", "elastic", AWKWARD}
