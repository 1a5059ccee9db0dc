"""The series that alerts read."""

from exporter.status import links
from exporter.verdict.model import Condition, ConditionKey
from exporter.verdict.view import ClusterView

LABELS = (
    "condition",
    "severity",
    "application",
    "deployment",
    "reason",
    "exception",
    "cause",
    "replicas",
    "url",
)
RULES_LOOK_BACK = 5 * 60
_ZERO_FOR = RULES_LOOK_BACK + 60

_LabelValues = tuple[str | None, ...]


class ConditionSeries:
    """A series that Prometheus has seen ends in zeros, since the rules take a gap for a failed scrape."""

    def __init__(self, external_url: str) -> None:
        self._external_url = external_url
        self._scraped: dict[_LabelValues, tuple[ConditionKey, float]] = {}

    def samples(self, view: ClusterView) -> dict[_LabelValues, int]:
        verdict, now = view.verdict, view.verdict.at
        holding = {self._labels(view, each): each for each in verdict.conditions}
        self._scraped = {
            labels: (key, time)
            for labels, (key, time) in self._scraped.items()
            if now.monotonic - time < _ZERO_FOR
        } | {labels: (each.key, now.monotonic) for labels, each in holding.items()}
        # What is out of sight has not been seen to end, so it leaves a gap.
        out_of_sight = {each.key for each in verdict.out_of_sight}
        ended = [
            labels
            for labels, (key, _) in self._scraped.items()
            if labels not in holding and key not in out_of_sight
        ]
        seconds = {labels: max(1, round(each.since.seconds(now))) for labels, each in holding.items()}
        return seconds | dict.fromkeys(ended, 0)

    def _labels(self, view: ClusterView, condition: Condition) -> _LabelValues:
        diagnosis, incident = condition.diagnosis, view.verdict.incident_of(condition)
        page = links.page(view.target.key, condition.application, incident.id if incident else None)
        return (
            condition.kind,
            condition.severity,
            condition.application,
            diagnosis.deployment,
            diagnosis.reason,
            diagnosis.exception,
            diagnosis.cause,
            f"{diagnosis.replicas[0]}/{diagnosis.replicas[1]}" if diagnosis.replicas else None,
            f"{self._external_url}/{page}",
        )
