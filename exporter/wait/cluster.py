"""Follows a release on one cluster: whether Ray has its config, and how each application stands."""

from collections import Counter
from collections.abc import Sequence

from exporter.status import document as doc
from exporter.wait.applications import Retries, describe, runs
from exporter.wait.look import ClusterFacts, Submitted
from exporter.wait.outcome import ApplicationOutcome, Outcome

_PATHS_SHOWN = 5


class ClusterProgress:
    """It is given only polls that began after the deploy, if there was one."""

    def __init__(self, names: Sequence[str], submitted: Submitted | None) -> None:
        self._names, self._submitted = names, submitted
        self._retries: dict[str, Retries] = {}
        self._seen: set[str] = set()
        self._had_config = False

    def follow(self, cluster: doc.Cluster, facts: ClusterFacts, now: float) -> Outcome:
        listed = {each.name: each for each in cluster.applications}
        wanted, leaving = self._applications(cluster, facts)
        unapplied = {
            name: why for name in wanted if (why := self._why_unapplied(name, listed, cluster, facts))
        }
        kept = {
            name: "the config drops it, but Ray has it"
            for name in leaving
            if listed[name].status != "DELETING"
        }
        outcome = Outcome(result="waiting", cluster=cluster.key)
        if self._submitted and (unapplied or kept or facts.own_differences):
            # While any part of the config is another one, no status says anything about this release.
            return self._of_other_config(outcome, {**unapplied, **kept}, listed, facts)
        self._had_config = True

        failed_starts: Counter[str | None] = Counter()
        for count in cluster.summary:
            if count.event == "replica_start_failed":
                failed_starts[count.application] += count.count
        for name in wanted:
            if name in unapplied:
                outcome.applications.append(_waiting(name, unapplied[name], listed))
            else:
                outcome.applications.append(
                    self._of_application(listed[name], failed_starts[name], facts, now)
                )
        outcome.applications += [_waiting(name, "DELETING", listed) for name in leaving]

        results = {each.result for each in outcome.applications}
        if "failed" in results:
            outcome.result = "failed"
        elif not (results or self._submitted or self._seen):
            outcome.text = "Ray has no application yet."
        elif results == {"succeeded"} and cluster.proxies.keys() == {"STARTING"}:
            outcome.text = "No proxy takes requests yet."
        elif "waiting" not in results:
            outcome.result = "succeeded"
        return outcome

    def _applications(self, cluster: doc.Cluster, facts: ClusterFacts) -> tuple[list[str], list[str]]:
        """Those that must run, and those that must go."""
        if self._names:
            return list(self._names), []
        deleting = {each.name for each in cluster.applications if each.status == "DELETING"}
        declared = {each.name for each in cluster.applications if each.source == "declarative"}
        if self._submitted:
            wanted = self._submitted.applications
            return list(wanted), sorted((declared | deleting).difference(wanted))
        # A Serve config leaves the applications of serve.run alone, so they are no part of its release.
        chosen = declared or {each.name for each in cluster.applications}
        self._seen |= chosen
        unlisted = {
            name
            for each in cluster.conditions
            if (name := each.application)
            and (each.kind == "unreadable" or (each.kind == "missing" and name in self._seen))
        }
        staying = (chosen - deleting).union(unlisted, facts.unapplied)
        return sorted(staying), sorted(deleting - staying)

    def _why_unapplied(
        self, name: str, listed: dict[str, doc.Application], cluster: doc.Cluster, facts: ClusterFacts
    ) -> str | None:
        if any(each.kind == "unreadable" and each.application == name for each in cluster.conditions):
            return "Ray's description of it cannot be read"
        if name not in listed:
            return "Ray does not list it"
        if not self._submitted:
            return "KubeRay has not given Ray its config" if name in facts.unapplied else None
        if name not in facts.differences:
            return "Ray has no config for it"
        if paths := facts.differences[name]:
            more = ", ..." if len(paths) > _PATHS_SHOWN else ""
            return f"Ray has another config, which differs in {', '.join(paths[:_PATHS_SHOWN])}{more}"
        return None

    def _of_other_config(
        self, outcome: Outcome, why: dict[str, str], listed: dict[str, doc.Application], facts: ClusterFacts
    ) -> Outcome:
        outcome.applications = [_waiting(name, text, listed) for name, text in why.items()]
        if facts.own_differences and listed:
            outcome.text = f"Ray has another {' and '.join(facts.own_differences)} than the config."
        # Applications that are merely absent may have gone with their controller, and come back.
        replaced = outcome.text or any(facts.differences.get(name, name in listed) for name in why)
        if self._had_config and replaced:
            outcome.result, outcome.text = "failed", f"A later deploy has replaced it. {outcome.text}".strip()
        return outcome

    def _of_application(
        self, application: doc.Application, failed_starts: int, facts: ClusterFacts, now: float
    ) -> ApplicationOutcome:
        retries = self._retries.setdefault(application.name, Retries(failed_starts))
        in_a_row = facts.start_failures.get(application.name, 0)
        if application.status == "DELETING" or retries.are_over(application, failed_starts, in_a_row, now):
            return describe(application, "failed")
        return describe(application, "succeeded" if runs(application) else "waiting")


def _waiting(name: str, text: str, listed: dict[str, doc.Application]) -> ApplicationOutcome:
    status = listed[name].status if name in listed else None
    return ApplicationOutcome(name=name, result="waiting", text=text, status=status)
