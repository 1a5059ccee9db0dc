"""The rows of "What is broken". The exporter has decided them; each has `condition` and `severity`."""

from grafana.queries.promql import CLUSTER, DEPLOYMENT, exporter_metric, labelled, metric, selector

_HOLDING = f"{metric('condition_duration_seconds')} > 0"
# A replica that has lost sight of a cluster does not count while another has not.
_REFUTED = " or ".join(
    labelled(f"{selector(name)} == 1", condition=condition)
    for name, condition in {"rayserve_up": "unreachable", "rayserve_controller_up": "no_controller"}.items()
)
_IDENTITY = f"{DEPLOYMENT}, ray_service, condition"

# The value is in seconds. Of several replicas, the one that has seen it longest gives the details.
CONDITIONS = (
    f"topk by ({_IDENTITY}) (1, max by ({_IDENTITY}, severity, reason, exception, cause, replicas, url) (\n"
    f"{_HOLDING}\nunless on ({CLUSTER}, condition) ({_REFUTED})))"
)

_SHARDS = exporter_metric("shards")
_TROUBLES = {
    "exporter_stalled": f"{exporter_metric('stalled')} == 1",
    "discovery_failing": f"{exporter_metric('discovery_up')} == 0",
    "config_not_reloaded": f"{exporter_metric('config_last_reload_successful')} == 0",
    "shard_not_shown": f"count by (job) (group by (job, shard) ({_SHARDS})) < max by (job) ({_SHARDS})",
}

# With any of these, the table may lack rows.
EXPORTER_TROUBLES = labelled(
    "\nor ".join(labelled(f"group({rows})", condition=name) for name, rows in _TROUBLES.items()),
    severity="warning",
)

# Tells a healthy fleet from one of which nothing is known.
ALL_IS_WELL = labelled(
    f"group({metric('controller_up')} == 1) unless on () (\n"
    f"{_HOLDING}\nunless on ({CLUSTER}, condition) ({_REFUTED}))",
    condition="Nothing in sight is broken",
    severity="well",
)
