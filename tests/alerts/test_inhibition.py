"""The shipped inhibit rules, on a real Alertmanager."""

import itertools

import pytest

from tests.alerts import story as alerts
from tests.alerts.alertmanager import alertmanager_running
from tests.alerts.rules import ALERTS, PROMETHEUS
from tests.support.programs import http, wait_until

OF_A_DEPLOYMENT = [alerts.DOWN, alerts.NOT_SCHEDULED, alerts.REPLICAS_FAILING, alerts.AT_MAXIMUM]
AFTER_A_FAILURE = [*OF_A_DEPLOYMENT, alerts.DEPLOY_STUCK, alerts.FLAPPING]
INSIDE_A_CLUSTER = [
    *AFTER_A_FAILURE,
    *(alerts.DEPLOY_FAILED, alerts.UNHEALTHY, alerts.MISSING, alerts.DELETE_STUCK, alerts.UNREADABLE),
    *(alerts.PROXY_UNHEALTHY, alerts.CONTROLLER_RESTARTING, alerts.alert("UpgradeStuck", "warning")),
]
OF_A_CLUSTER = [*INSIDE_A_CLUSTER, alerts.UNREACHABLE, alerts.CONTROLLER_GONE]
OF_AN_INSTALLATION = [
    *(alerts.SHARD_MISSING, alerts.EXPORTER_DOWN, alerts.RELOAD_FAILED),
    *(alerts.DISCOVERY_FAILING, alerts.DISCOVERY_EMPTY, alerts.SERVICE_UNREADABLE),
]


@pytest.fixture
def inhibiting_pairs(stack, tmp_path):
    """Fires pairs of alerts, and gives those in which the first inhibits the second."""
    address = stack.enter_context(alertmanager_running(tmp_path, PROMETHEUS / "alertmanager.yml"))
    url = f"http://{address}/api/v2/alerts"

    def apart(labels, number):
        label = "ray_cluster" if "ray_cluster" in labels else "service"
        return labels | {label: f"{labels.get(label)}-{number}"}

    def fire(pairs):
        # Alertmanager takes alerts in order: once this last pair has taken effect, all have.
        pairs = [*pairs, (alerts.UNREACHABLE, alerts.DOWN)]
        fired = [[apart(labels, number) for labels in pair] for number, pair in enumerate(pairs)]
        http.post(
            url, json=[{"labels": labels} for pair in fired for labels in pair], timeout=10
        ).raise_for_status()

        def inhibited():
            found = [
                alert["labels"]
                for alert in http.get(url, timeout=10).json()
                if alert["status"]["inhibitedBy"]
            ]
            return fired[-1][1] in found and found

        wait_until(inhibited)
        found = inhibited()
        return names(pair for pair, (_, second) in zip(pairs[:-1], fired, strict=False) if second in found)

    return fire


def names(pairs):
    return {(source["alertname"], target["alertname"]) for source, target in pairs}


def test_of_every_two_alerts_on_one_owner_only_a_cause_inhibits_its_effect(inhibiting_pairs):
    assert {
        alert["alertname"] for alert in [*OF_A_CLUSTER, *OF_AN_INSTALLATION, alerts.EXPORTER_ABSENT]
    } == set(ALERTS)
    pairs = [*itertools.permutations(OF_A_CLUSTER, 2), *itertools.permutations(OF_AN_INSTALLATION, 2)]
    assert inhibiting_pairs(pairs) == names(
        [
            *itertools.product([alerts.UNREACHABLE, alerts.CONTROLLER_GONE], INSIDE_A_CLUSTER),
            (alerts.CONTROLLER_GONE, alerts.UNREACHABLE),
            *itertools.product([alerts.DEPLOY_FAILED, alerts.UNHEALTHY], AFTER_A_FAILURE),
            *itertools.product(
                [alerts.DOWN], [alerts.NOT_SCHEDULED, alerts.REPLICAS_FAILING, alerts.AT_MAXIMUM]
            ),
            (alerts.NOT_SCHEDULED, alerts.AT_MAXIMUM),
            (alerts.SHARD_MISSING, alerts.EXPORTER_DOWN),
            (alerts.DISCOVERY_FAILING, alerts.DISCOVERY_EMPTY),
        ]
    )


@pytest.mark.parametrize(
    ("label", "owned"),
    [
        ("ray_cluster", OF_A_CLUSTER),
        ("ray_namespace", OF_A_CLUSTER),
        ("application", [alert for alert in OF_A_CLUSTER if "application" in alert]),
        ("deployment", OF_A_DEPLOYMENT),
        ("namespace", OF_AN_INSTALLATION),
    ],
)
def test_no_alert_inhibits_one_of_another_owner(inhibiting_pairs, label, owned):
    pairs = [(source, target | {label: "another"}) for source, target in itertools.permutations(owned, 2)]
    assert inhibiting_pairs(pairs) == set()


def test_an_absent_exporter_inhibits_only_the_warning_about_its_instances(inhibiting_pairs):
    pairs = [(alerts.EXPORTER_ABSENT, target) for target in [*OF_A_CLUSTER, *OF_AN_INSTALLATION]]
    assert inhibiting_pairs(pairs) == names([(alerts.EXPORTER_ABSENT, alerts.EXPORTER_DOWN)])
