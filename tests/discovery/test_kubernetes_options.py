import subprocess
import sys

import pytest

from exporter.discovery.kubernetes.credentials import api_client
from exporter.discovery.kubernetes.options import (
    AddressTemplate,
    check_namespaces,
    check_selector,
    label_names,
)
from exporter.errors import UserError
from tests.support.kubernetes import write_kubeconfig


def test_label_keys_become_label_names():
    assert label_names(["team", "app.kubernetes.io/part-of", "role=duty", "team"]) == {
        "team": "team",
        "app_kubernetes_io_part_of": "app.kubernetes.io/part-of",
        "duty": "role",
    }


@pytest.mark.parametrize(
    ("check", "value", "message"),
    [
        (label_names, ["a.b", "a-b"], "'a.b' and 'a-b' would both be the label 'a_b'"),
        (label_names, ["role"], "clashes with one that the exporter sets; .* as in role=NAME"),
        (label_names, ["ray.cluster"], "'ray_cluster' clashes"),
        (label_names, ["3d"], "'3d' is not a label name"),
        (label_names, ["team="], "'' is not a label name"),
        (label_names, ["team,tier"], "is not a Kubernetes label key"),
        (check_namespaces, ["a,b"], "repeat the flag for several"),
        (check_namespaces, [""], "'' is not a namespace's name"),
        (check_selector, "team: search", "is not a label selector"),
        (check_selector, "team in (a", "is not a label selector"),
        (check_selector, "a=b,", "is not a label selector"),
        (AddressTemplate, "http://{host}", "the placeholders are"),
        (AddressTemplate, "http://{service.upper}", "the placeholders are"),
        (AddressTemplate, "http://{service}:{port:x}", "the placeholders are"),
        (AddressTemplate, "http://{service", "a brace has no partner"),
        (AddressTemplate, "http://ray.{namespace}", "clusters would share one address"),
        (AddressTemplate, "ftp://user:CANARY@{service}", "must begin with http"),
    ],
)
def test_a_bad_flag_is_named_with_its_fault(check, value, message):
    with pytest.raises(UserError, match=f"^--kubernetes.*{message}") as raised:
        check(value)
    assert "CANARY" not in str(raised.value)


@pytest.fixture
def kubeconfig(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    return write_kubeconfig(tmp_path / "config", "https://127.0.0.1:1", "CANARY")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("token: CANARY", "token: [CANARY", "is not valid"),
        ("  user:\n", "  usr:\n", "is not valid"),
        ("current-context: test", "", "has no current context: pass --kubernetes.context"),
        (
            "server:",
            "certificate-authority: /gone.pem\n    server:",
            "names a file that does not exist: /gone",
        ),
    ],
)
def test_a_bad_kubeconfig_is_refused_without_quoting_it(kubeconfig, old, new, message):
    kubeconfig.write_text(kubeconfig.read_text().replace(old, new))
    with pytest.raises(UserError, match=message) as raised:
        api_client(kubeconfig, None)
    assert "CANARY" not in str(raised.value)


def test_an_unknown_context_is_named(kubeconfig):
    with pytest.raises(UserError, match="has no context 'prod'"):
        api_client(kubeconfig, "prod")


@pytest.mark.usefixtures("kubeconfig")
def test_no_kubeconfig_says_what_to_pass():
    with pytest.raises(UserError, match=r"~/.kube/config does not exist: pass --kubernetes.kubeconfig"):
        api_client(None, None)


@pytest.mark.usefixtures("kubeconfig")
def test_a_pod_without_its_token_is_told_to_mount_it(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "1")
    monkeypatch.setattr("kubernetes.config.incluster_config.SERVICE_TOKEN_FILENAME", str(tmp_path / "none"))
    with pytest.raises(UserError, match="automountServiceAccountToken"):
        api_client(None, None)


def test_a_missing_extra_says_what_to_install(kubeconfig, monkeypatch):
    monkeypatch.setitem(sys.modules, "kubernetes", None)
    with pytest.raises(UserError, match=r"install ray-serve-exporter\[kubernetes\]"):
        api_client(kubeconfig, None)


def test_the_client_is_not_imported_until_discovery_is_on():
    program = "import sys, exporter.discovery.kubernetes; sys.exit('kubernetes' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
