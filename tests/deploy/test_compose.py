import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.daemon import clean_env
from tests.support.programs import ROOT, require


def configured(**variables):
    compose = require("docker-compose", "docker-compose from conda-forge")
    command = [compose, "--file", ROOT / "deploy/compose.yaml", "config", "--format", "json"]
    result = subprocess.run(command, env=clean_env(**variables), capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def project():
    return configured()


def test_every_port_is_published_on_loopback_alone(project):
    hosts = {name: [port["host_ip"] for port in each["ports"]] for name, each in project["services"].items()}
    assert hosts == {name: ["127.0.0.1"] for name in ("exporter", "prometheus", "grafana")}


def test_everything_that_is_built_or_mounted_exists(project):
    build = project["services"]["exporter"]["build"]
    assert Path(build["context"], build["dockerfile"]).is_file()
    volumes = [volume for service in project["services"].values() for volume in service.get("volumes", [])]
    directories = [Path(volume["source"]) for volume in volumes if volume["type"] == "bind"]
    assert directories
    assert all(any(directory.iterdir()) for directory in directories)


def test_history_is_on_a_volume_and_links_lead_to_the_published_port(project):
    exporter = project["services"]["exporter"]
    [volume], [port] = exporter["volumes"], exporter["ports"]
    assert volume["type"] == "volume"
    assert f"ENV XDG_STATE_HOME={volume['target']}\n" in (ROOT / "deploy/Dockerfile").read_text()
    url = exporter["environment"]["RAY_SERVE_EXPORTER_WEB_EXTERNAL_URL"]
    assert url == f"http://{port['host_ip']}:{port['published']}"


@pytest.mark.parametrize("token", ["", "a+b/c#d=="])
def test_prometheus_loads_the_rules_and_scrapes_the_exporter_and_ray(tmp_path, token):
    project = configured(RAY_AUTH_TOKEN=token, RAY_DASHBOARD_ADDRESS="http://head:8265")
    content = project["configs"]["prometheus"]["content"]
    (tmp_path / "prometheus.yml").write_text(content)
    rules = next(
        volume for volume in project["services"]["prometheus"]["volumes"] if volume["type"] == "bind"
    )
    (tmp_path / Path(rules["target"]).relative_to("/etc/prometheus")).symlink_to(rules["source"])
    command = [require("promtool", "prometheus"), "check", "config", tmp_path / "prometheus.yml"]
    output = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    assert f"{len(list(Path(rules['source']).glob('*.yaml')))} rule files found" in output

    sample = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
    job, ray = yaml.safe_load(content)["scrape_configs"]
    assert job["job_name"] == sample["scrape_configs"][0]["job_name"]
    [discovery] = ray["http_sd_configs"]
    assert discovery["url"] == "http://head:8265/api/prometheus/sd"
    sent = {"type": "Bearer", "credentials": token} if token else None
    assert ray.get("authorization") == discovery.get("authorization") == sent
