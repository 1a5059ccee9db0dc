"""A real ruler and a real Alertmanager, with the shipped files, and a webhook at the end."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from tests.alerts.alertmanager import alertmanager_running
from tests.alerts.rules import PROMETHEUS, sped_up, write_rules
from tests.support.programs import free_port, http, require, running, wait_until


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.notifications.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Pager:
    """`ruler` is prometheus or vmalert. Every duration in the shipped files is divided by `speed`."""

    def __init__(self, stack, directory, ruler, speed, daemons):
        self._stack, self._directory, self._speed = stack, directory, speed
        self._webhook = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Receiver))
        self._webhook.notifications = []
        threading.Thread(target=self._webhook.serve_forever, daemon=True).start()
        stack.callback(self._webhook.shutdown)

        config = self._shipped("alertmanager.yml")
        config["receivers"][0]["webhook_configs"] = [
            {"url": f"http://127.0.0.1:{self._webhook.server_port}/"}
        ]
        self._alertmanager = stack.enter_context(
            alertmanager_running(directory, self._write("alertmanager.yml", config))
        )

        write_rules(directory / "rules", lambda rules: sped_up(rules, speed))
        self.scrape(*daemons)
        self._database = self._ruler = f"127.0.0.1:{free_port()}"
        config = self._shipped("prometheus.yml")
        config["scrape_configs"] = [
            {
                "job_name": "ray-serve-exporter",
                "file_sd_configs": [{"files": [str(directory / "targets.json")]}],
            }
        ]
        {"prometheus": self._start_prometheus, "vmalert": self._start_vmalert}[ruler](config)
        wait_until(lambda: len(self.query("rayserve_up == 1")) == len(daemons), 60)

    @property
    def sent(self):
        """The alerts of each notification."""
        return [notification["alerts"] for notification in self._webhook.notifications]

    def told(self):
        return [
            (
                alert["status"],
                alert["labels"]["alertname"].removeprefix("RayServe"),
                alert["labels"]["severity"],
            )
            for alerts in self.sent
            for alert in alerts
        ]

    def wait_for(self, status, name, minutes=10):
        """The alert, once a notification has told of it."""

        def find():
            alerts = [alert for alerts in self.sent for alert in alerts if alert["status"] == status]
            return next(
                (alert for alert in alerts if alert["labels"]["alertname"] == f"RayServe{name}"), None
            )

        return wait_until(find, 60 + minutes * 60 / self._speed)

    def scrape(self, *daemons):
        targets = [
            {
                "targets": [daemon.url.removeprefix("http://")],
                "labels": {"pod": f"exporter-{daemon.process.pid}"},
            }
            for daemon in daemons
        ]
        (self._directory / "next.json").write_text(json.dumps(targets))
        (self._directory / "next.json").replace(self._directory / "targets.json")

    def query(self, query):
        answer = http.get(f"http://{self._database}/api/v1/query", params={"query": query}, timeout=10)
        answer.raise_for_status()
        return answer.json()["data"]["result"]

    def rule_errors(self):
        groups = http.get(f"http://{self._ruler}/api/v1/rules", timeout=10).json()["data"]["groups"]
        assert groups
        return {
            rule["name"]: rule["lastError"]
            for group in groups
            for rule in group["rules"]
            if rule.get("lastError")
        }

    def _shipped(self, name):
        return yaml.safe_load(sped_up((PROMETHEUS / name).read_text(), self._speed))

    def _write(self, name, config):
        (self._directory / name).write_text(yaml.safe_dump(config))
        return self._directory / name

    def _start(self, program, package, *flags):
        command = [require(program, f"Debian's {package}"), *flags]
        self._stack.enter_context(running(command, self._directory / f"{program}.log"))

    def _start_prometheus(self, config):
        config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [self._alertmanager]}]
        self._start(
            "prometheus",
            "prometheus",
            f"--config.file={self._write('prometheus.yml', config)}",
            f"--storage.tsdb.path={self._directory / 'data'}",
            f"--web.listen-address={self._database}",
            f"--rules.alert.resend-delay={60_000 // self._speed}ms",
        )

    def _start_vmalert(self, config):
        interval = config["global"]["scrape_interval"]
        scrape = {"global": {"scrape_interval": interval}, "scrape_configs": config["scrape_configs"]}
        self._start(
            "victoria-metrics",
            "victoria-metrics",
            f"-promscrape.config={self._write('scrape.yml', scrape)}",
            "-promscrape.fileSDCheckInterval=1s",
            f"-storageDataPath={self._directory / 'data'}",
            f"-httpListenAddr={self._database}",
            f"-search.latencyOffset={30_000 // self._speed}ms",
        )
        self._ruler = f"127.0.0.1:{free_port()}"
        self._start(
            "vmalert",
            "victoria-metrics",
            f"-rule={self._directory / 'rules/*.yaml'}",
            f"-datasource.url=http://{self._database}",
            f"-remoteWrite.url=http://{self._database}",
            f"-notifier.url=http://{self._alertmanager}",
            f"-evaluationInterval={interval}",
            f"-httpListenAddr={self._ruler}",
        )
