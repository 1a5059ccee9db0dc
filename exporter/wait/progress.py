"""Follows a release from look to look: which polls count, and for a RayService, which of its clusters."""

from collections.abc import Sequence

from exporter.status import document as doc
from exporter.wait.applications import what_serves
from exporter.wait.cluster import ClusterProgress
from exporter.wait.look import ClusterFacts, Look, Submitted
from exporter.wait.outcome import Outcome

DISCOVERY_LAG = 1.5  # seconds from a change of a RayService until the daemon acts on it
_TIME_TO_VALIDATE = 10  # KubeRay's refusal of the spec before stands until it has seen the new one


class Progress:
    """Times are this process's monotonic ones. A look has only ages, so no two clocks are compared."""

    def __init__(self, names: Sequence[str], submitted: Submitted | None, began: float) -> None:
        self._names, self._submitted, self._began = names, submitted, began
        self._polled_after = began  # an earlier poll may show the state before the deploy
        self._clusters: dict[str, ClusterProgress] = {}
        self._spec: tuple[bool, bool] | None = None  # whether it was observed, and whether it was invalid
        self._was_unapplied: set[str] = set()  # clusters
        self._upgrade_from: str | None = None  # the active cluster, once an upgrade is seen
        self._invalid_since: float | None = None

    def follow(self, look: Look, asked_at: float) -> Outcome | None:
        """None if the look is too old to tell anything."""
        clusters = {cluster.role: cluster for cluster in look.status.clusters}
        if "standalone" in clusters and not clusters["standalone"].service:
            return self._of_cluster(clusters["standalone"], look, asked_at)
        if not look.discovery_up:
            return Outcome(result="waiting", text="The exporter's discovery fails; its log says why.")
        return self._of_service(look, clusters.get("active"), clusters.get("pending"), asked_at)

    def _of_service(
        self, look: Look, active: doc.Cluster | None, pending: doc.Cluster | None, asked_at: float
    ) -> Outcome | None:
        newest = pending or active or look.status.clusters[0]
        facts = look.facts[newest.key]
        invalid = any(
            each.kind == "service_invalid" for one in look.status.clusters for each in one.conditions
        )
        # KubeRay gives Ray the config before it says so, and the last poll may be from before both.
        if self._spec not in (None, (facts.spec_observed, invalid)):
            self._polled_after = max(self._polled_after, asked_at)
        self._spec = facts.spec_observed, invalid
        self._polled_after = max(self._polled_after, self._began + DISCOVERY_LAG)
        if asked_at < self._began + DISCOVERY_LAG:
            return None

        def waiting(text: str) -> Outcome:
            return Outcome(result="waiting", text=text, cluster=newest.key)

        self._invalid_since = (self._invalid_since or asked_at) if invalid else None
        if self._invalid_since:
            text = "KubeRay refuses the RayService's spec; `kubectl describe rayservice` says why."
            refused = asked_at - self._invalid_since >= _TIME_TO_VALIDATE
            return Outcome(result="failed" if refused else "waiting", text=text, cluster=newest.key)
        acted_on = self._is_acted_on(newest, facts)
        if acted_on and active and self._is_rolled_back(look, active, pending):
            text = f"The upgrade is rolled back. {active.name} has {active.traffic_ratio:.0%} of the traffic."
            return Outcome(result="failed", text=text, cluster=active.key)
        if facts.other_images:
            return waiting("The RayService has other images than the manifest.")
        if newest.upgrade == "rolling_back" and active:
            return waiting(f"Rolling back: {active.name} has {active.traffic_ratio:.0%} of the traffic.")
        if not (active or pending):
            return waiting("KubeRay has named no cluster yet.")
        if not acted_on:
            return waiting("KubeRay has not acted on the RayService's spec yet, or Ray refuses its config.")
        if not pending:
            return self._of_cluster(newest, look, asked_at)
        if active and not any(facts.differences.values()):  # or it is an earlier release's upgrade
            self._upgrade_from = active.key
        return _of_upgrade(self._of_cluster(pending, look, asked_at), active, pending)

    def _is_rolled_back(self, look: Look, active: doc.Cluster, pending: doc.Cluster | None) -> bool:
        if self._upgrade_from:
            return active.upgrade == "rolling_back" or (not pending and active.key == self._upgrade_from)
        if active.upgrade != "rolling_back":
            return False
        # The rollback was there first. It is the release itself if the old manifest is what was submitted.
        facts = look.facts[active.key]
        return not self._submitted or facts.other_images or any(facts.differences.values())

    def _is_acted_on(self, cluster: doc.Cluster, facts: ClusterFacts) -> bool:
        if facts.spec_observed:
            self._was_unapplied.clear()
            return True
        # KubeRay may not say that it has seen a spec. But it sends a config only to the cluster that stays.
        if facts.unapplied:
            self._was_unapplied.add(cluster.key)
        return cluster.key in self._was_unapplied and not facts.unapplied

    def _of_cluster(self, cluster: doc.Cluster, look: Look, asked_at: float) -> Outcome | None:
        facts = look.facts[cluster.key]
        if facts.outage:
            text = f"No status from {cluster.address}: {facts.outage}"
            return Outcome(result="waiting", text=text, cluster=cluster.key)
        if facts.answer_age is None or asked_at - facts.answer_age < self._polled_after:
            return None

        progress = self._clusters.setdefault(cluster.key, ClusterProgress(self._names, self._submitted))
        return progress.follow(cluster, facts, asked_at)


def _of_upgrade(outcome: Outcome | None, active: doc.Cluster | None, pending: doc.Cluster) -> Outcome | None:
    """A pending cluster's release is over only when KubeRay has made that cluster the active one."""
    if outcome is None:
        return None
    old = {each.name: each for each in active.applications} if active else {}
    for each in outcome.applications:
        if active and each.serving_text:
            each.still_serves = what_serves(old[each.name])[0] if each.name in old else None
            verb = {True: "still serves it", False: "does not serve it", None: "may still serve it"}
            each.serving_text = (
                f"The old cluster {active.name} {verb[each.still_serves]}, "
                f"and has {active.traffic_ratio:.0%} of the traffic."
            )
    doing = "Upgrading to" if active else "Starting"
    upgrade = f"{doing} {pending.name}, which has {pending.traffic_ratio:.0%} of the traffic."
    outcome.text = f"{upgrade} {outcome.text}".strip()
    if outcome.result == "succeeded":
        outcome.result = "waiting"
    return outcome
