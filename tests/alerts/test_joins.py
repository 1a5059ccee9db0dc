"""The rule that follows a RayService, and the joins exactly as docs/alerts.md prints them."""

import re

from tests.alerts.fleet import Application
from tests.alerts.rules import series
from tests.support.programs import ROOT

SERVICE = {"ray_namespace": "prod", "ray_service": "shop"}


def documented(metric):
    queries = re.findall(r"```promql\n(.*?)```", (ROOT / "docs/alerts.md").read_text(), re.DOTALL)
    (query,) = (query for query in queries if metric in query)
    return query


def test_the_status_of_a_service_is_one_series_through_an_upgrade_with_two_exporters(story):
    def status_is(status):
        story.unchanged(1)
        record = "ray_service:rayserve_application_status:active"
        story.expect(
            f"{record} == 1", {series(record, SERVICE | {"application": "shop", "status": status}): 1}
        )

    story.start_exporter()
    pending = story.add_cluster(name="shop-b", role="pending", traffic=0)
    pending.applications = {"shop": Application("DEPLOYING")}
    status_is("RUNNING")
    story.shop.status, story.exporter.sees_ray = "UNHEALTHY", False
    status_is("UNHEALTHY")
    pending.role, pending.traffic, pending.applications = "active", 1, {"shop": Application()}
    story.clusters.remove(story.cluster)
    status_is("RUNNING")
    story.expect(documented("ray_service:"), {series("", SERVICE | {"application": "shop"}): 3 / 4})


def test_requests_for_each_running_replica_joins_with_rays_metrics(story):
    story.start_exporter()
    for minute in range(7):
        for cluster, replica in [("shop-a", "1"), ("shop-a", "2"), ("unwatched", "3")]:
            labels = {
                "namespace": "prod",
                "ray_io_cluster": cluster,
                "pod": f"worker-{replica}",
                "replica": replica,
            }
            labels |= {"application": "shop", "deployment": "Ranker", "route": "/"}
            story.other_series[series("ray_serve_deployment_request_counter_total", labels)] = minute * 60 * 5
        story.unchanged(1)
    owner = {"ray_namespace": "prod", "ray_cluster": "shop-a", "application": "shop", "deployment": "Ranker"}
    story.expect(documented("ray_serve_deployment_request_counter_total"), {series("", owner): 5})


def test_why_a_service_is_not_ready_joins_with_kuberays_metrics(story):
    story.start_exporter()
    story.add_cluster(name="cart-a", labels={"ray_namespace": "prod", "ray_service": "cart"})
    for cluster in story.clusters:
        cluster.applications["shop"].problem = "startup_failed"
    for name, ready in [("shop", "false"), ("cart", "true")]:
        labels = {"namespace": "prod", "name": name, "condition": ready}
        story.other_series[series("kuberay_service_condition_ready", labels)] = 1
    story.unchanged(1)
    problem = SERVICE | {"ray_cluster": "shop-a", "application": "shop", "reason": "startup_failed"}
    story.expect(documented("kuberay_service_condition_ready"), {series("", problem): 1})
