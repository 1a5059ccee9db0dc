"""A real API server on loopback, and the objects that KubeRay's operator would write to it."""

import base64
import contextlib
import json
import signal
import subprocess
import uuid

import requests
import trustme
import yaml

from tests.support.programs import ROOT, free_port, http, require, running, wait_until

CHART = ROOT / "deploy/helm/ray-serve-exporter"
_ADMIN_TOKEN = "CANARY-admin"
_RAY = {"rayservices": "RayService", "rayclusters": "RayCluster"}
_MONITORING = {
    "servicemonitors": "ServiceMonitor",
    "podmonitors": "PodMonitor",
    "prometheusrules": "PrometheusRule",
}


def helm(directory, *arguments, values=None, kubeconfig=None, check=True):
    """Runs helm with its state in `directory`."""
    command = [require("helm", "kubernetes-helm from conda-forge"), *map(str, arguments)]
    result = subprocess.run(
        command + (["--values", "-"] if values else []),
        input=json.dumps(values),
        env={"HOME": str(directory), "KUBECONFIG": str(kubeconfig or directory / "none")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert not (check and result.returncode), result.stdout + result.stderr
    return result


def write_kubeconfig(path, server, token, ca_file=None):
    cluster = {"server": server, **({"certificate-authority": str(ca_file)} if ca_file else {})}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    path.write_text(yaml.safe_dump(config))
    return path


def cluster_spec(secret_name=None, auth=False):
    container = {"name": "ray-head", "image": "rayproject/ray"}
    spec = {"headGroupSpec": {"template": {"spec": {"containers": [container]}}}}
    if auth or secret_name:
        spec["authOptions"] = {"mode": "token", **({"secretName": secret_name} if secret_name else {})}
    return spec


def service_spec(*applications, secret_name=None, auth=False, **fields):
    listed = [{"name": name, "import_path": f"{name}:app"} for name in applications]
    config = yaml.safe_dump({"applications": listed})
    return {"serveConfigV2": config, "rayClusterConfig": cluster_spec(secret_name, auth), **fields}


def cluster_status(name, *applications, exists=True, **fields):
    status = {"rayClusterName": name, **fields}
    if exists:
        status["rayClusterStatus"] = {"head": {"serviceName": f"{name}-head-svc"}}
    if applications:
        status["applicationStatuses"] = {application: {"status": "RUNNING"} for application in applications}
    return status


def service_status(active=None, pending=None, observed=1, **fields):
    clusters = {"activeServiceStatus": active or {}, "pendingServiceStatus": pending or {}}
    return {**clusters, "observedGeneration": observed, **fields}


def condition(kind, status, reason, observed=None):
    """KubeRay leaves out an observedGeneration of 0."""
    fields = {"type": kind, "status": str(status), "reason": reason, "message": ""}
    return fields | {"lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": observed}


def ready(reason, observed=None):
    """A RayService's conditions, with that reason for Ready."""
    return [condition("Ready", reason == "NonZeroServeEndpoints", reason, observed)]


def serve_labels(owner):
    """Those that KubeRay gives a serve Service."""
    origin = {"ray.io/originated-from-crd": "RayService", "ray.io/originated-from-cr-name": owner}
    return origin | {"ray.io/serve": f"{owner}-serve"}


class ApiServer:
    def __init__(self, directory, etcd_url):
        self.directory, self._etcd_url = directory, etcd_url
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self._stack = contextlib.ExitStack()
        authority = trustme.CA()
        self.ca_file = directory / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(directory / "tls.pem")
        authority.private_key_pem.write_to_path(directory / "accounts.key")
        (directory / "tokens.csv").write_text(f"{_ADMIN_TOKEN},admin,admin,system:masters\n")
        self.kubeconfig = write_kubeconfig(directory / "admin.yaml", self.url, _ADMIN_TOKEN, self.ca_file)

    def start(self):
        command = [
            require("kube-apiserver", "kubernetes-server from conda-forge"),
            f"--etcd-servers={self._etcd_url}",
            f"--secure-port={self.port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--token-auth-file=tokens.csv",
            "--tls-cert-file=tls.pem",
            "--tls-private-key-file=tls.pem",
            "--service-account-issuer=https://127.0.0.1",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-cluster-ip-range=10.0.0.0/24",
        ]
        log = self.directory / "apiserver.log"
        self._process = self._stack.enter_context(running(command, log, cwd=self.directory))
        wait_until(lambda: self.request("GET", "/readyz"), timeout=90, every=0.2)

    def stop(self):
        self._stack.close()

    def controllers(self, names="statefulset,garbagecollector"):
        """Runs some of Kubernetes's own controllers, for which the API server alone does not stand in."""
        command = [
            require("kube-controller-manager", "kubernetes-server from conda-forge"),
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={names}",
            "--leader-elect=false",
            "--secure-port=0",
            f"--flex-volume-plugin-dir={self.directory}",
        ]
        return running(command, self.directory / "controllers.log")

    @contextlib.contextmanager
    def frozen(self):
        """Connections are accepted and never answered."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def request(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        response = http.request(
            method,
            self.url + path,
            json=body,
            params={"fieldValidation": "Strict"} if body else None,
            headers={"Authorization": f"Bearer {_ADMIN_TOKEN}", "Content-Type": kind},
            verify=str(self.ca_file),
            timeout=30,
        )
        if not response.ok:
            raise requests.HTTPError(f"{method} {path}: {response.text}", response=response)
        return response

    def define(self, group, kinds):
        """Custom resources that take any fields, so that a test can also write a malformed one."""
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
        for plural, kind in kinds.items():
            spec = {"group": group, "scope": "Namespaced", "names": {"plural": plural, "kind": kind}}
            spec["versions"] = [{**version, "schema": schema}]
            definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
            self.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        wait_until(lambda: [self.request("GET", f"/apis/{group}/v1/{plural}") for plural in kinds])

    def namespace(self, name=None, labels=None):
        name = name or f"ns-{uuid.uuid4().hex[:8]}"
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        return Namespace(self, name)


class Namespace:
    def __init__(self, server, name):
        self.server, self.name = server, name

    def request(self, method, path, body=None):
        """The path begins with the resource, as in "secrets/name"."""
        rbac = "apis/rbac.authorization.k8s.io"
        roots = dict.fromkeys(_RAY, "apis/ray.io") | dict.fromkeys(_MONITORING, "apis/monitoring.coreos.com")
        roots |= {"roles": rbac, "rolebindings": rbac, "statefulsets": "apis/apps"}
        roots["endpointslices"] = "apis/discovery.k8s.io"
        root = roots.get(path.partition("/")[0], "api")
        return self.server.request(method, f"/{root}/v1/namespaces/{self.name}/{path}", body).json()

    def create(self, resource, name, labels=None, **fields):
        if resource in _RAY:
            fields |= {"apiVersion": "ray.io/v1", "kind": _RAY[resource]}
        return self.request("POST", resource, {"metadata": {"name": name, "labels": labels}, **fields})

    def add_service(self, name, spec, labels=None, **clusters):
        created = self.create("rayservices", name, labels, spec=spec)
        self._put_status(created, clusters)

    def set_spec(self, name, spec):
        path = f"rayservices/{name}"
        self.request("PUT", path, self.request("GET", path) | {"spec": spec})

    def set_status(self, name, **clusters):
        self._put_status(self.request("GET", f"rayservices/{name}"), clusters)

    def _put_status(self, service, clusters):
        status = service_status(**{"observed": service["metadata"]["generation"]} | clusters)
        self.request("PUT", f"rayservices/{service['metadata']['name']}/status", service | {"status": status})

    def set_cluster_status(self, name, **status):
        self.request("PATCH", f"rayclusters/{name}/status", {"status": status})

    def add_head_service(self, cluster, port, port_name="dashboard"):
        ports = [{"name": "gcs-server", "port": 6379}, {"name": port_name, "port": port}]
        self.create("services", f"{cluster}-head-svc", spec={"clusterIP": "None", "ports": ports})

    def set_endpoints(self, owner, *readiness, name=None):
        """The slice that Kubernetes would write for the serve Service of a RayService, or of its cluster."""
        path = f"endpointslices/{name or owner}"
        fields = {
            "endpoints": [{"addresses": ["10.1.0.1"], "conditions": {"ready": each}} for each in readiness]
        }
        try:
            self.request("PATCH", path, fields)
        except requests.HTTPError:
            self.create("endpointslices", name or owner, serve_labels(owner), addressType="IPv4", **fields)

    def set_token(self, secret, token):
        data = {"auth_token": base64.b64encode(token.encode()).decode()}
        with contextlib.suppress(requests.HTTPError):
            self.request("DELETE", f"secrets/{secret}")
        self.create("secrets", secret, data=data)

    def token_of(self, account):
        return self.request("POST", f"serviceaccounts/{account}/token", {"spec": {}})["status"]["token"]

    def kubeconfig_of(self, account):
        server = self.server
        path = server.directory / f"{self.name}-{account}.yaml"
        return write_kubeconfig(path, server.url, self.token_of(account), server.ca_file)

    def grant(self, account, resource, *verbs):
        name = f"{resource}-{'-'.join(verbs)}"
        rule = {"apiGroups": ["", "ray.io", "discovery.k8s.io"], "resources": [resource], "verbs": verbs}
        self.create("roles", name, rules=[rule])
        subject = {"kind": "ServiceAccount", "name": account, "namespace": self.name}
        self.create("rolebindings", name, roleRef={"kind": "Role", "name": name}, subjects=[subject])


@contextlib.contextmanager
def api_server_running(directory):
    url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = [
        require("etcd", "etcd from conda-forge"),
        f"--data-dir={directory / 'etcd'}",
        f"--listen-client-urls={url}",
        f"--advertise-client-urls={url}",
        f"--listen-peer-urls={peer_url}",
        f"--initial-advertise-peer-urls={peer_url}",
        f"--initial-cluster=default={peer_url}",
        "--unsafe-no-fsync",
    ]
    server = ApiServer(directory, url)
    with running(etcd, directory / "etcd.log"):
        try:
            server.start()
            server.define("ray.io", _RAY)
            server.define("monitoring.coreos.com", _MONITORING)
            yield server
        finally:
            server.stop()
