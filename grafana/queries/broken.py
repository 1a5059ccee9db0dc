"""The rows of "What is broken": `severity`, `status` and `reason` as labels, and seconds for a value."""

from grafana import states
from grafana.queries.promql import (
    APPLICATION,
    CLUSTER,
    DEPLOYMENT,
    exporter_metric,
    first_of,
    labelled,
    metric,
    numbered,
    with_labels_of,
)
from grafana.queries.statuses import APPLICATIONS, HAS_CONTROLLER, REACHED, in_status_for, seconds_since

NO_DURATION = -1


def _rated(severity: str, rows: str) -> str:
    return labelled(rows, severity=str(states.code(states.SEVERITIES, severity)))


def _untimed(rows: str, **labels: str) -> str:
    return labelled(numbered({NO_DURATION: rows}), **labels)


def _unreachable() -> str:
    last_answer = f"max by ({CLUSTER}) ({metric('last_success_timestamp_seconds')} > 0)"
    rows = first_of(CLUSTER, f"{seconds_since(last_answer)} and {REACHED} == 0", _untimed(f"{REACHED} == 0"))
    failures = f"max by ({CLUSTER}, reason) (rate({metric('poll_failures_total')}[$__rate_interval])) > 0"
    commonest = f"topk by ({CLUSTER}) (1, {failures}) > bool 0"
    explained = first_of(CLUSTER, with_labels_of(commonest, rows, CLUSTER, "reason"), rows)
    return labelled(explained, status="UNREACHABLE")


def _failures() -> str:
    since = f"min by ({APPLICATION}) ({metric('application_failing_since_timestamp_seconds')})"
    failing = with_labels_of(
        f"{metric('application_failing')} == 1", seconds_since(since), APPLICATION, "status"
    )
    missing = (
        f"group by ({APPLICATION}) ({metric('application_expected')})"
        f" unless on ({APPLICATION}) {metric('application_status')} and on ({CLUSTER}) {HAS_CONTROLLER} == 1"
    )
    rows = first_of(
        APPLICATION,
        APPLICATIONS.with_reason(failing),
        _untimed(missing, status="MISSING"),
        _unreachable(),
        _untimed(f"{HAS_CONTROLLER} == 0", status="NO_CONTROLLER"),
    )
    # As with the alerts, a cluster that takes no traffic only warns.
    traffic = f"max by ({CLUSTER}) ({metric('cluster_traffic_ratio')})"
    severity = first_of(
        CLUSTER,
        _rated("Failing", f"group by ({CLUSTER}) ({traffic} > 0)"),
        _rated("Warning", f"{traffic} + 1"),
    )
    return with_labels_of(severity, rows, CLUSTER, "severity")


def _unsettled() -> str:
    """Applications that have a problem but are not failing, then those that are merely on their way."""
    on_its_way = with_labels_of(
        f"""{metric("application_status", 'status!="RUNNING"')} == 1""",
        in_status_for(),
        APPLICATION,
        "status",
    )
    # How long a running application has had its problem is not known.
    running = _untimed(f"group by ({APPLICATION}) ({metric('application_status')})", status="RUNNING")
    with_problem = with_labels_of(
        metric("application_problem"), first_of(APPLICATION, on_its_way, running), APPLICATION, "reason"
    )
    serving = metric("deployment_replicas", 'state=~"RUNNING|RECOVERING|UPDATING|PENDING_MIGRATION"')
    without_replicas = (
        f"group by ({APPLICATION}) ({metric('deployment_target_replicas')} > 0"
        f" unless on ({DEPLOYMENT}) {serving} > 0)"
    )
    return first_of(
        APPLICATION,
        _rated("Warning", with_problem),
        _rated("In progress", on_its_way),
        _rated("Warning", _untimed(without_replicas, status="NO_REPLICAS")),
    )


def _warnings() -> str:
    unhealthy_proxies = metric("proxies", 'status="UNHEALTHY"')
    shards = exporter_metric("shards")
    shards_seen = f"count by (job) (group by (job, shard) ({shards}))"
    conditions = {
        "PROXY_UNHEALTHY": f"group by ({CLUSTER}) ({unhealthy_proxies} > 0)",
        "UNREADABLE_APPLICATIONS": f"group by ({CLUSTER}) ({metric('unreadable_applications')} > 0)",
        "DISCOVERY_FAILING": f"max({exporter_metric('discovery_up')} == 0)",
        "CONFIG_NOT_RELOADED": f"max({exporter_metric('config_last_reload_successful')} == 0)",
        "SHARD_NOT_SHOWN": f"max({shards_seen} < max by (job) ({shards}))",
    }
    return _rated("Warning", "\nor ".join(_untimed(rows, status=name) for name, rows in conditions.items()))


def rows() -> str:
    """With nothing to list, one row says so; but only while some controller answers."""
    trouble = f"({first_of(APPLICATION, _failures(), _unsettled())})\nor {_warnings()}"
    all_is_well = _rated("Fine", _untimed(f"max({HAS_CONTROLLER}) == 1", status="Nothing is broken"))
    return first_of("", trouble, all_is_well)
