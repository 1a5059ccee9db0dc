"""States as numbers, which is what a timeline can draw. See `states.code`."""

from dataclasses import dataclass

from grafana import states
from grafana.queries.promql import APPLICATION, CLUSTER, DEPLOYMENT, labelled, metric

# The codes of states.CLUSTER_STATES. One replica that reaches a cluster is enough.
CLUSTER_STATE = f"3 - max by ({CLUSTER}) ({metric('controller_up')} + 1 or {metric('up')})"


@dataclass(frozen=True)
class StateSet:
    """A metric that is 1 for the current state and 0 for each other. Of several, the worst state shows."""

    name: str
    label: str
    key: str
    palette: states.Palette

    def now(self, *matchers: str) -> str:
        """The code of each owner's state."""
        return self._coded(metric(self.name, *matchers))

    def timeline(self, *matchers: str) -> str:
        """Likewise over time. A bad state fills its whole step, so that zooming out hides none."""
        return self._coded(f"max_over_time({metric(self.name, *matchers)}[$__rate_interval])")

    def _coded(self, samples: str) -> str:
        known = [state for state in self.palette if state != states.UNKNOWN]
        codes = [labelled(f"vector({states.code(self.palette, state)})", state=state) for state in known]
        if states.UNKNOWN in self.palette:
            codes.append(f"vector({states.code(self.palette, states.UNKNOWN)})")  # joins what has no `state`
        held = f'label_replace({samples} == 1, "state", "$1", "{self.label}", "({"|".join(known)})")'
        table = "\n  or ".join(codes)
        return f"max by ({self.key}) ({held} * on (state) group_left () (\n  {table}))"


AVAILABILITY = StateSet("application_availability", "availability", APPLICATION, states.AVAILABILITIES)
APPLICATION_STATUS = StateSet("application_status", "status", APPLICATION, states.APPLICATION_STATUSES)
DEPLOYMENT_STATUS = StateSet("deployment_status", "status", DEPLOYMENT, states.DEPLOYMENT_STATUSES)
