"""The shipped inhibit rules, on a real Alertmanager."""

import pytest

from exporter.verdict.kinds import KINDS
from tests.alerts.alertmanager import inhibited


def labels(kind, severity, application="shop"):
    owner = {"application": application} if kind.level != "cluster" else {}
    return {"alertname": kind.alert, "severity": severity, "ray_cluster": "main", **owner}


WARNINGS = [labels(kind, "warning") for kind in KINDS.values()]
PAGES = [labels(kind, "critical") for kind in KINDS.values() if kind.severity == "critical"]


def names(alerts):
    return {alert["alertname"].removeprefix("RayServe") for alert in alerts}


def test_nothing_inhibits_a_page_for_a_condition(alertmanagers):
    shipped, _ = alertmanagers
    silenced = inhibited(shipped, [*WARNINGS, *PAGES])
    assert {alert["severity"] for alert in silenced} == {"warning"}


def test_under_the_released_rules_no_warning_of_an_application_inhibits_its_outage(alertmanagers):
    _, released = alertmanagers
    warnings = [labels(kind, "warning") for kind in KINDS.values() if kind.severity == "warning"]
    pages = [
        labels(KINDS[name], "critical") for name in ("down", "missing", "proxies_failing", "no_endpoints")
    ]
    assert [alert for alert in inhibited(released, [*warnings, *pages]) if alert in pages] == []


@pytest.mark.parametrize(
    ("cause", "beyond_its_deployments"),
    [("down", {"ApplicationDeployFailed", "ApplicationUnhealthy"}), ("unhealthy", set())],
)
def test_a_cause_inhibits_the_warnings_of_its_own_application(alertmanagers, cause, beyond_its_deployments):
    shipped, _ = alertmanagers
    kinds = [kind for kind in KINDS.values() if kind.severity == "warning" and kind.level != "cluster"]
    failures = [KINDS["deploy_failed"], KINDS["unhealthy"]]
    own = [labels(kind, "warning") for kind in kinds if cause == "down" or kind not in failures]
    others = [labels(kind, "warning", "cart") for kind in kinds if kind not in failures]
    silenced = inhibited(shipped, [labels(KINDS[cause], KINDS[cause].severity), *own, *others])
    assert {alert["application"] for alert in silenced} == {"shop"}
    assert names(silenced) == beyond_its_deployments | {
        "ApplicationFlapping",
        "DeployStuck",
        "DeploymentAtMaximum",
        "ReplicasFailing",
        "ReplicasNotScheduled",
    }


def test_a_lost_exporter_pages_and_its_warning_is_not_sent(alertmanagers):
    shipped, released = alertmanagers
    lost = {"alertname": "RayServeExporterLost", "severity": "critical", "job": "ray", "instance": "a:9265"}
    down = {"alertname": "RayServeExporterDown", "severity": "warning", "job": "ray"}
    alerts = [lost, down, down | {"job": "staging"}, *WARNINGS, *PAGES]
    assert [each for each in inhibited(shipped, alerts) if "job" in each] == [down]
    assert lost not in inhibited(released, alerts)


@pytest.mark.parametrize("faster", ["Failing", "Hanging", "Aborted"])
def test_unanswered_requests_are_no_second_page(alertmanagers, faster):
    def page(name, application):
        return {"alertname": f"RayServeRequests{name}", "severity": "critical", "application": application}

    alerts = [page(faster, "shop"), page("Unanswered", "shop"), page("Unanswered", "cart")]
    assert inhibited(alertmanagers[0], alerts) == [page("Unanswered", "shop")]
