"""Releases on a real Ray, made with its own `serve deploy` and followed by `wait`."""

import json
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.daemon import EXPORTER, clean_env
from tests.support.real_ray import OLD_PYTHON


class Pipeline:
    def __init__(self, ray, old):
        self.ray, self.old = ray, old
        self.file = ray.folder / "serve.yaml"
        self._serve = Path(OLD_PYTHON if old else sys.executable).with_name("serve")
        self.outage = ray.folder / "outage"  # while it exists, a store that is given it fails to start

    def store(self, release, import_path="sample_apps:store", broken=False, **fields):
        outage = str(self.outage) if broken else "/nonexistent"
        variables = {"RELEASE": str(release), "OUTAGE_FILE": outage, "DATABASE_URL": "pg://u:CANARY-db@db/x"}
        return {"name": "store", "import_path": import_path, "runtime_env": {"env_vars": variables}, **fields}

    def details(self):
        return self.ray.http.get(f"{self.ray.address}/api/serve/applications/", timeout=30).json()

    def write(self, *applications, **own):
        http_options = {"host": "127.0.0.1", "port": self.ray.serve_port}
        config = {"http_options": http_options, "applications": list(applications), **own}
        self.file.write_text(yaml.safe_dump(config, sort_keys=False))
        return config

    def deploy(self, *applications, **own):
        self.write(*applications, **own)
        command = [self._serve, "deploy", self.file, "-a", self.ray.address]
        subprocess.run(command, env=self.ray.env, cwd=self.ray.folder, check=True, capture_output=True)

    def submit(self, *applications, **own):
        """The request that `serve deploy` makes, without the seconds that it takes to start."""
        config = self.write(*applications, **own)
        reply = self.ray.http.put(f"{self.ray.address}/api/serve/applications/", json=config, timeout=120)
        assert reply.ok, reply.text


class Wait:
    """A `wait -o json` that runs in the background."""

    def __init__(self, *flags, timeout="3m", env=None):
        self.process = subprocess.Popen(
            [EXPORTER, "wait", "-o", "json", "--timeout", timeout, *map(str, flags)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=clean_env(**env or {}),
        )
        self.text = ""

    def until(self, words):
        """Reads on until a line has the words."""
        for line in self.process.stderr:
            self.text += line
            if words in line:
                return self
        raise AssertionError(f"wait ended without {words!r}:\n{self.text}")

    def ends(self, code):
        """The JSON result, once it has exited with that code."""
        self.text += self.process.stderr.read()
        printed = self.process.communicate()[0]
        assert self.process.returncode == code, self.text
        assert "CANARY" not in self.text + printed
        return json.loads(printed)
