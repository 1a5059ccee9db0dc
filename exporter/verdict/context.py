"""What judging one part of a cluster needs to know of the whole."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from exporter.tracking.clock import Moment, Since
from exporter.verdict.kinds import KINDS, STUCK_AFTER, Severity
from exporter.verdict.model import Condition, ConditionKey, Diagnosis, Health
from exporter.verdict.repeats import is_pattern


class Context(Struct, frozen=True, gc=False):
    """One judging of one cluster."""

    now: Moment
    earlier: Mapping[ConditionKey, Condition]  # those of the verdict before
    takes_traffic: bool
    coming_up: bool  # it is a RayService's next cluster, and may not exist yet
    first_look: bool  # what is wrong may have been so for long
    no_proxy_works: bool = False

    def condition(
        self,
        kind: str,
        application: str | None = None,
        diagnosis: Diagnosis = Diagnosis(),  # noqa: B008
        since: Since | None = None,
        severity: Severity | None = None,
    ) -> Condition:
        """A condition that holds now. If it held before, it keeps its start."""
        severity = (severity or KINDS[kind].severity) if self.takes_traffic else "warning"
        condition = Condition(
            kind, application, severity, since or Since(*self.now, self.first_look), diagnosis
        )
        earlier = self.earlier.get(condition.key)
        return replace(condition, since=earlier.since) if earlier else condition

    def is_stuck(self, key: ConditionKey, since: Since) -> bool:
        """Whether it has gone on for too long, or had before the exporter restarted."""
        return since.seconds(self.now) >= STUCK_AFTER or (since.at_least and key in self.earlier)

    def keeps_happening(self, key: ConditionKey, times: Sequence[float], window: float) -> bool:
        """It starts with three in the window, and ends when the window holds none."""
        recent = bool(times) and self.now.monotonic - times[-1] < window
        return recent and (key in self.earlier or is_pattern(times, window))


def health_of(conditions: Iterable[Condition], calm: bool) -> Health:
    """`calm` says that nothing is changing or waiting either."""
    severities = {condition.severity for condition in conditions}
    if "critical" in severities:
        return "failing"
    return "ok" if calm and not severities else "attention"
