"""The state of clusters, applications and deployments. Of replicas that disagree, the worst status shows."""

from dataclasses import dataclass

from grafana import states
from grafana.queries.promql import (
    APPLICATION,
    CLUSTER,
    DEPLOYMENT,
    first_of,
    metric,
    numbered,
    with_labels_of,
)

# One replica that reaches a cluster is enough.
REACHED = f"max by ({CLUSTER}) ({metric('up')})"
HAS_CONTROLLER = f"max by ({CLUSTER}) ({metric('controller_up')})"
CLUSTER_STATE = first_of(
    CLUSTER,
    *(
        numbered({states.code(states.CLUSTER_STATES, state): query})
        for state, query in {
            "OK": f"{HAS_CONTROLLER} == 1",
            "NO_CONTROLLER": HAS_CONTROLLER,
            "UNREACHABLE": REACHED,
        }.items()
    ),
)


@dataclass(frozen=True)
class Level:
    name: str
    key: str
    palette: states.Palette

    def _status(self, *matchers: str) -> str:
        return metric(f"{self.name}_status", *matchers)

    def _coded(self, status: str, samples: str) -> str:
        return f"({samples} == 1) * {states.code(self.palette, status)}"

    def _codes(self, *matchers: str) -> str:
        known = {status: f'status="{status}"' for status in self.palette if status != states.UNKNOWN}
        tests = {**known, states.UNKNOWN: f'status!~"{"|".join(known)}"'}
        return "\nor ".join(self._coded(status, self._status(*matchers, tests[status])) for status in tests)

    def current(self, *matchers: str) -> str:
        """One series of value 1 for each owner, with its `status`."""
        return f"group by ({self.key}, status) (topk by ({self.key}) (1, {self._codes(*matchers)}))"

    def timeline(self, *matchers: str) -> str:
        """Each owner's status code. A failure fills its whole step, so that zooming out hides none."""
        failed = (
            self._coded(status, f"max_over_time({self._status(*matchers, test)}[$__interval])")
            for status, test in ((status, f'status="{status}"') for status in states.FAILING)
        )
        return f"max by ({self.key}) ({' or '.join([*failed, self._codes(*matchers)])})"

    def counts(self) -> str:
        return f"count by (status) ({self.current()})\nor 0 * group by (status) ({self._status()})"

    def with_reason(self, query: str, *matchers: str) -> str:
        problem = metric(f"{self.name}_problem", *matchers)
        return first_of(self.key, with_labels_of(problem, query, self.key, "reason"), query)


APPLICATIONS = Level("application", APPLICATION, states.APPLICATION_STATUSES)
DEPLOYMENTS = Level("deployment", DEPLOYMENT, states.DEPLOYMENT_STATUSES)


def seconds_since(timestamps: str) -> str:
    """Never negative, though the exporter's clock may be ahead of Prometheus's."""
    return f"clamp_min(time() - {timestamps}, 0)"


def in_status_for(*matchers: str) -> str:
    """The replica that has watched longest knows best."""
    since = metric("application_status_since_timestamp_seconds", *matchers)
    return seconds_since(f"min by ({APPLICATION}) ({since})")
