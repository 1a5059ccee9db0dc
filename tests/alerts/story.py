"""Tells what happens to a fleet, and which alerts fire at every evaluation meanwhile."""

import pytest

from tests.alerts.fleet import INSTALLATION, Application, Cluster, Deployment, Exporter
from tests.alerts.rules import FIRING, RuleTest, series


def alert(name, severity, cluster=None, **labels):
    """An alert's full set of labels."""
    cluster = cluster or Cluster()
    if "ray_namespace" in cluster.labels:
        labels["namespace"] = cluster.labels["ray_namespace"]
    return (
        {"alertname": f"RayServe{name}", "severity": severity, "ray_cluster": cluster.name}
        | cluster.labels
        | labels
    )


def exporter_alert(name, severity):
    return {"alertname": f"RayServe{name}", "severity": severity, **INSTALLATION}


SHOP = {"application": "shop"}
RANKER = {**SHOP, "deployment": "Ranker"}
DEPLOY_FAILED = alert("ApplicationDeployFailed", "critical", **SHOP)
UNHEALTHY = alert("ApplicationUnhealthy", "critical", **SHOP)
MISSING = alert("ApplicationMissing", "critical", **SHOP)
DOWN = alert("DeploymentDown", "critical", **RANKER)
CONTROLLER_GONE = alert("ControllerGone", "critical")
UNREACHABLE = alert("ClusterUnreachable", "critical")
DEPLOY_STUCK = alert("DeployStuck", "warning", **SHOP)
DELETE_STUCK = alert("DeleteStuck", "warning", **SHOP)
NOT_SCHEDULED = alert("ReplicasNotScheduled", "warning", **RANKER)
FLAPPING = alert("ApplicationFlapping", "warning", **SHOP)
REPLICAS_FAILING = alert("ReplicasFailing", "warning", **RANKER)
AT_MAXIMUM = alert("DeploymentAtMaximum", "warning", **RANKER)
PROXY_UNHEALTHY = alert("ProxyUnhealthy", "warning")
CONTROLLER_RESTARTING = alert("ControllerRestarting", "warning")
UNREADABLE = alert("ApplicationUnreadable", "warning")
EXPORTER_ABSENT = {"alertname": "RayServeExporterAbsent", "severity": "critical"}
SHARD_MISSING = exporter_alert("ExporterShardMissing", "critical")
EXPORTER_DOWN = exporter_alert("ExporterDown", "warning")
RELOAD_FAILED = exporter_alert("ConfigReloadFailed", "warning")
DISCOVERY_FAILING = exporter_alert("DiscoveryFailing", "warning")
DISCOVERY_EMPTY = exporter_alert("DiscoveryEmpty", "warning")
SERVICE_UNREADABLE = exporter_alert("ServiceUnreadable", "warning")


at_both_intervals = pytest.mark.parametrize("story", ["15s", "1m", "1m-left-open"], indirect=True)


class Story(RuleTest):
    """Begins with one exporter on one healthy cluster. Times are in minutes."""

    def __init__(self, step, edit=None):
        super().__init__(step, edit)
        self.ranker = Deployment()
        self.shop = Application(deployments={"Ranker": self.ranker})
        self.cluster = Cluster(applications={"shop": self.shop})
        self.clusters = [self.cluster]
        self.exporters, self.pods = [], 0
        self.exporter = self.start_exporter()
        self.other_series, self.firing = {}, []
        self.each_minute = lambda: None
        self.unchanged(1)

    def start_exporter(self, **options):
        self.pods += 1
        options = {"pod": f"exporter-{self.pods}", "clusters": self.clusters, "started": self.now} | options
        self.exporters.append(Exporter(**options))
        return self.exporters[-1]

    def restart_exporter(self, away=1, **options):
        """No alert may change while it is away. It comes back under a new pod name."""
        self.exporters.remove(self.exporter)
        self.unchanged(away)
        self.exporter = self.start_exporter(**options)

    def add_cluster(self, **options):
        self.clusters.append(Cluster(**options))
        return self.clusters[-1]

    def unchanged(self, minutes, but=()):
        """Time passes. The same alerts fire at every evaluation, bar those in `but`."""
        query = " unless ".join([FIRING, *(series("ALERTS", labels) for labels in but)])
        steady = [labels | {"alertstate": "firing"} for labels in self.firing if labels not in but]
        for _ in range(-int(-minutes * 60 // self.step)):
            now = self.now + self.step
            if now % 60 == 0:
                self.each_minute()
            page = dict(self.other_series)
            for exporter in self.exporters:
                page |= exporter.scrape(now)
            self.scrapes.append(page)
            self.expect(query, {series("ALERTS", labels): 1 for labels in steady})

    def changes(self, fires=(), resolves=(), *, within):
        self.unchanged(within, but=[*fires, *resolves])
        self.firing = [labels for labels in [*self.firing, *fires] if labels not in resolves]
        self.unchanged(self.step / 60)

    def fires(self, *alerts, after):
        """They wait for `after` minutes, and fire within three more evaluations."""
        self.unchanged(after)
        self.changes(fires=alerts, within=2 * self.step / 60)

    def resolves(self, *alerts):
        """They are gone by the second evaluation."""
        self.changes(resolves=alerts, within=self.step / 60)

    def fail_deploy(self):
        self.shop.status, self.shop.problem = "DEPLOY_FAILED", "build_failed"
        self.fires(DEPLOY_FAILED, after=1)

    def recover(self):
        self.shop.status, self.shop.problem, self.shop.hidden = "RUNNING", None, False
        self.ranker.replicas, self.ranker.problem = {"RUNNING": self.ranker.target}, None
        self.each_minute = lambda: None
