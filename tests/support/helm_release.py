"""The chart, installed on a real API server. This stands in for the kubelet."""

import base64
import re
import tempfile
from pathlib import Path

from tests.support.daemon import EXPORTER, Daemon, clean_env
from tests.support.kubernetes import CHART, helm
from tests.support.programs import free_port, running, wait_until


class Release:
    def __init__(self, server, directory):
        self.server, self.directory = server, directory
        self.namespace = server.namespace(labels={"pod-security.kubernetes.io/enforce": "restricted"})

    def helm(self, *arguments, **options):
        arguments = [*arguments, f"--namespace={self.namespace.name}"]
        return helm(self.directory, *arguments, kubeconfig=self.server.kubeconfig, **options)

    def install(self, values=None, chart=CHART):
        """Gives the notes."""
        return self.helm("install", "watch", chart, values=values).stdout

    def upgrade(self, *flags, values=None):
        return self.helm("upgrade", "watch", CHART, *flags, values=values).stdout

    def names(self, resource):
        return [each["metadata"]["name"] for each in self.namespace.request("GET", resource)["items"]]

    def stateful_set(self):
        [found] = self.namespace.request("GET", "statefulsets")["items"]
        return found

    def pod(self):
        return self.stateful_set()["spec"]["template"]["spec"]

    def token(self, notes):
        """What the command in the notes prints."""
        secret, key = re.search(r'get secret (\S+) .*index \.data "(.+)" \| base64decode', notes).groups()
        return self._files({"secret": {"secretName": secret}})[key]

    def start_pod(self, stack, ordinal=0, scheme="http"):
        """Runs the container's arguments, variables, volumes and service account, on a loopback port."""
        name = f"{self.stateful_set()['metadata']['name']}-{ordinal}"
        pod = self.pod()
        [container] = pod["containers"]
        root, port = Path(tempfile.mkdtemp(dir=self.directory)), free_port()

        def here(text):
            text = text.replace("$(POD_NAME)", name).replace("=:9265", f"=127.0.0.1:{port}")
            return re.sub(r"/etc/|^/state", lambda found: f"{root}{found[0]}", text)

        volumes = {volume["name"]: volume for volume in pod.get("volumes", [])}
        claims = self.stateful_set()["spec"].get("volumeClaimTemplates", [])
        for mount in container.get("volumeMounts", []):
            directory = Path(here(mount["mountPath"]))
            if mount["name"] in [claim["metadata"]["name"] for claim in claims]:
                claim = self.directory / f"{mount['name']}-{name}"
                claim.mkdir(exist_ok=True)
                directory.symlink_to(claim)
                continue
            directory.mkdir(parents=True)
            for file, text in self._files(volumes[mount["name"]]).items():
                (directory / file).write_text(text.replace("/etc/", f"{root}/etc/"))

        variables = {each["name"]: here(each["value"]) for each in container["env"] if "value" in each}
        env = clean_env(KUBECONFIG=str(self.namespace.kubeconfig_of(pod["serviceAccountName"])), **variables)
        process = stack.enter_context(
            running([EXPORTER, *map(here, container["args"])], root / "log", env=env)
        )
        daemon = Daemon(process, f"{scheme}://127.0.0.1:{port}", root / "log")
        wait_until(lambda: process.poll() is not None or "listens on" in daemon.log())
        assert process.poll() is None, daemon.log()
        return daemon

    def _files(self, volume):
        if "configMap" in volume:
            return self.namespace.request("GET", f"configmaps/{volume['configMap']['name']}")["data"]
        data = self.namespace.request("GET", f"secrets/{volume['secret']['secretName']}")["data"]
        return {name: base64.b64decode(value).decode() for name, value in data.items()}
