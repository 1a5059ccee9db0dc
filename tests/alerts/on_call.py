"""Tells a story to the real exporter's code, on our own clock, and checks what the shipped rules say."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from exporter.discovery.sharding import Shard
from exporter.metrics.catalog import Process
from exporter.metrics.page import page_chunks
from exporter.verdict.kinds import KINDS
from exporter.verdict.memory import remember
from tests.alerts.rules import RULES, RuleTest, series
from tests.grafana.boards import PANELS
from tests.support.answers import answer, app, deployment
from tests.support.story import Story, target

EPOCH = 1_800_000_000
POLL_INTERVAL = 5
HEALTHY = answer(app("shop", deployment("Model", "ab")))

_FIRING = 'count by (alertname, severity, ray_cluster, application, deployment) (ALERTS{alertstate="firing"})'
# As Grafana sends it with every variable at "All".
_WHAT_IS_BROKEN = re.sub(
    r"\$\{\w+:regex\}|\$(job|instance)", ".*", PANELS["fleet/What is broken"]["targets"][0]["expr"]
)
_READ = set(
    re.findall(r"rayserve_\w+", _WHAT_IS_BROKEN + "".join(rule["expr"] for rule in RULES if "alert" in rule))
)


class Alert(NamedTuple):
    name: str
    severity: str
    application: str | None = "shop"
    deployment: str | None = None
    ray_cluster: str | None = "default"

    @property
    def labels(self):
        labels = {"alertname": f"RayServe{self.name}", **self._asdict()}
        return {name: value for name, value in labels.items() if value and name != "name"}


@dataclass
class Exporter:
    """One process. It watches the story's cluster, or with `answer` one of its own."""

    story: Story
    labels: dict
    answer: dict | None = None
    sees_ray: bool = True
    health: dict = field(default_factory=dict)
    failing_scrapes: int = 0  # one in so many

    def scrape(self, number):
        if self.failing_scrapes and number % self.failing_scrapes == 0:
            return {series("up", self.labels): 0}
        process = Process(**{"shard": Shard(), "started": EPOCH, "clusters": 1, **self.health})
        page = b"".join(page_chunks([self.story.samples.rows()], process)).decode()
        samples = {series("up", self.labels): 1}
        for name, own, value in re.findall(r"(?m)^(\w+)(?:\{(.*)\})? (\S+)$", page):
            if name in _READ:
                # As Prometheus does when a target's label clashes with one of the page's.
                found = re.findall(r'(\w+)="([^"]*)"', own)
                labels = {f"exported_{key}" if key in self.labels else key: text for key, text in found}
                samples[series(name, labels | self.labels)] = value
        return samples


class OnCall(RuleTest):
    """Begins with one exporter on one healthy cluster. Times are in minutes.

    `ray` is Ray's answer: a dict, None if it is unreachable, or a function of the seconds since it was set.
    """

    def __init__(self, step, edit=None, ray=HEALTHY, **story_options):
        super().__init__(step, edit)
        self._options, self._pods = story_options, 0
        self.ray = ray
        self.exporters, self.firing, self.sets_fired = [], [], []
        self.exporter = self.start_exporter()
        self.passes(1)

    @property
    def ray(self):
        return self._ray

    @ray.setter
    def ray(self, said):
        self._ray, self._ray_since = said, self.now

    def start_exporter(self, labels=None, memory=None, cluster=None, **options):
        self._pods += 1
        story = Story(time=EPOCH + self.now, **(cluster or self._options))
        if memory:
            story.store.recall(memory, story.now)
        scraped_as = {
            "job": "ray-serve-exporter",
            "instance": f"10.0.0.{self._pods}",
            "pod": f"pod-{self._pods}",
        }
        self.exporters.append(Exporter(story, scraped_as | (labels or {}), **options))
        return self.exporters[-1]

    def restart_exporter(self, away=1, remembering=True, same_address=False):
        """No alert may change while it is away."""
        old = self.exporter
        self.exporters.remove(old)
        self.passes(away)
        memory = remember(old.story.store.view) if remembering else None
        self.exporter = self.start_exporter(old.labels if same_address else None, memory)

    def retarget(self, **fields):
        self._options |= fields
        for exporter in self.exporters:
            exporter.story.store.retarget(target(**self._options), exporter.story.now)

    def passes(self, minutes, but=()):
        """Time passes. The same alerts fire at every evaluation, bar those in `but`."""
        unless = [series("ALERTS", alert.labels) for alert in but]
        query = " unless on (alertname, severity, deployment) ".join([_FIRING, *unless])
        steady = [alert for alert in self.firing if alert not in but]
        for _ in range(-int(-minutes * 60 // self.step)):
            self._poll_and_scrape()
            self.expect(query, {series("", alert.labels): steady.count(alert) for alert in steady})

    def changes(self, fires=(), resolves=(), *, within):
        """At the end, the status, the metrics, the alerts and the dashboard must agree."""
        self.passes(within - self.step / 60, but=[*fires, *resolves])
        self.firing = [alert for alert in [*self.firing, *fires] if alert not in resolves]
        self.sets_fired.append(list(self.firing))
        self.passes(self.step / 60)
        self.all_agree()

    def fires(self, *alerts, after=2, within=None):
        """They wait for `after` minutes, and fire within three more evaluations."""
        self.passes(after)
        self.changes(fires=alerts, within=within - after if within else 3 * self.step / 60)

    def resolves(self, *alerts, within=None):
        self.changes(resolves=alerts, within=within or 2 * self.step / 60)

    def all_agree(self):
        if self.exporters != [self.exporter] or self.exporter.failing_scrapes or self.exporter.health:
            return
        (cluster,) = self.exporter.story.status().clusters
        in_status = sorted((each.kind, each.severity, each.application or "") for each in cluster.conditions)
        samples = self.exporter.story.metrics.find("condition_duration_seconds")
        labels = [sample.labels for sample in samples if sample.value]
        assert (
            sorted((each["condition"], each["severity"], each.get("application", "")) for each in labels)
            == in_status
        )
        assert (cluster.health == "failing") == any(severity == "critical" for _, severity, _ in in_status)
        assert cluster.health != "ok" or not in_status
        availabilities = self.exporter.story.metrics.find("application_availability")
        shown = {
            each.labels["application"]: each.labels["availability"] for each in availabilities if each.value
        }
        assert {each.name: each.availability for each in cluster.applications}.items() <= shown.items()
        if cluster.controller_up:
            alerts = {(KINDS[kind].alert, severity) for kind, severity, _ in in_status}
            assert {(f"RayServe{alert.name}", alert.severity) for alert in self.firing} <= alerts
        if "application" not in self.exporter.labels:
            rows = [
                dict(zip(("condition", "severity", "application"), each, strict=True)) for each in in_status
            ]
            kinds = "|".join(KINDS)
            self.expect(
                f"count by (condition, severity, application) (({_WHAT_IS_BROKEN}) and on (condition) "
                f'rayserve_condition_duration_seconds{{condition=~"{kinds}"}})',
                {
                    series("", {name: value for name, value in row.items() if value}): rows.count(row)
                    for row in rows
                },
            )

    def _poll_and_scrape(self):
        for second in range(self.now + POLL_INTERVAL, self.now + self.step + 1, POLL_INTERVAL):
            said = self._ray(second - self._ray_since) if callable(self._ray) else self._ray
            for exporter in self.exporters:
                exporter.story.time = EPOCH + second
                exporter.story.see((exporter.answer or said) if exporter.sees_ray else None, after=0)
        number = len(self.scrapes)
        self.scrapes.append(
            {name: value for each in self.exporters for name, value in each.scrape(number).items()}
        )
