"""Whether one application's release is over. What is broken, and what serves, is the verdict's to say."""

from dataclasses import dataclass

from exporter.serve.snapshot import FAILED_STATUSES
from exporter.status import document as doc
from exporter.status import phrases
from exporter.verdict.notices import resources
from exporter.wait.outcome import ApplicationOutcome, Result

_TIME_TO_MEND = 30  # seconds that a failed application may go with no replica being replaced
_RAYS_ATTEMPTS, _RAYS_LONGEST_BACKOFF, _RAYS_JITTER = 3, 64, 5


@dataclass
class Retries:
    """Follows Ray's attempts to mend a failed application.

    Ray goes on replacing the replicas of an UNHEALTHY deployment, and Ray 2.9 calls its application
    DEPLOY_FAILED meanwhile. So that status may be from before the deploy, or be over in a moment.
    """

    failed_starts: int  # as counted at the first look
    idle_since: float | None = None

    def are_over(self, application: doc.Application, failed_starts: int, in_a_row: int, now: float) -> bool:
        """`in_a_row` is 0 until so many starts have failed that Ray counts them."""
        replacing = any(
            each.replica_states.keys() & {"STARTING", "STOPPING"} for each in application.deployments
        )
        if application.status not in FAILED_STATUSES or replacing:
            self.idle_since = None
        elif self.idle_since is None:
            self.idle_since = now
        if application.status not in FAILED_STATUSES:
            return False
        if not _is_retried(application) or (in_a_row and failed_starts > self.failed_starts):
            return True
        return self.idle_since is not None and now - self.idle_since >= _patience(in_a_row)


def _is_retried(application: doc.Application) -> bool:
    failed = [each for each in application.deployments if each.status in FAILED_STATUSES]
    if not failed:
        return application.status == "UNHEALTHY"
    return all(each.status == "UNHEALTHY" or each.status_trigger == "HEALTH_CHECK_FAILED" for each in failed)


def _patience(in_a_row: int) -> float:
    if not in_a_row:
        return _TIME_TO_MEND
    return min(2.0 ** min(in_a_row - _RAYS_ATTEMPTS, 10), _RAYS_LONGEST_BACKOFF) + _RAYS_JITTER


def runs(application: doc.Application) -> bool:
    """Ray says RUNNING as soon as the autoscaler steps into a rollout, so its word is not enough."""
    rolled_out = all(map(_is_rolled_out, application.deployments))
    return application.status == "RUNNING" and application.availability == "serving" and rolled_out


def _is_rolled_out(deployment: doc.Deployment) -> bool:
    updated = deployment.updated_replicas
    if deployment.status == "HEALTHY" or updated is None:
        return deployment.status == "HEALTHY"
    return updated >= deployment.running_replicas and "UPDATING" not in deployment.replica_states


def describe(application: doc.Application, result: Result) -> ApplicationOutcome:
    """How the application stands, in words that change only when it does."""
    problem, release = application.problem, application.release
    words = [application.status]
    if application.status == "RUNNING" and application.availability != "serving":
        words = [f"RUNNING, but {application.availability}"]
    if problem:
        words.append(problem.reason + (f" in {problem.deployment}" if problem.deployment else ""))
        if problem.required_resources:
            words.append(f"a replica needs {resources(problem.required_resources)}")
    if result == "waiting":
        words += _progress(application)
    # An unchanged config makes no release, so the last one that succeeded may be long ago.
    changes = release.changes if release and release.result in ("in_progress", "failed") else []
    outcome = ApplicationOutcome(
        name=application.name,
        result=result,
        text="; ".join(words),
        status=application.status,
        availability=application.availability,
        changes=changes,
    )
    if problem:
        outcome.deployment, outcome.reason = problem.deployment, problem.reason
        outcome.exception, outcome.error = problem.exception, problem.error
    if application.status in FAILED_STATUSES:
        outcome.still_serves, outcome.serving_text = what_serves(application)
    return outcome


def _progress(application: doc.Application) -> list[str]:
    if application.deployments_hidden:
        return ["building"] if application.status in ("DEPLOYING", "NOT_STARTED") else []
    unfinished = [each for each in application.deployments if each.status != "HEALTHY"]
    words = [f"{each.name} {phrases.rollout(each) or phrases.replicas(each)}" for each in unfinished[:3]]
    return words + ([f"and {len(unfinished) - 3} more"] if len(unfinished) > 3 else [])


def what_serves(application: doc.Application) -> tuple[bool | None, str]:
    """Whether requests to an application that failed still have somewhere to go, and the sentence for it."""
    if application.availability == "unknown":
        return None, "Ray does not show whether the old release still serves."
    if application.availability in ("down", "starting"):
        return False, "It is down: the old release, if there was one, no longer serves."
    at_fault = [each for each in application.deployments if each.problem and each.running_replicas]
    new_replicas_run = any(each.updated_replicas for each in at_fault)
    old = application.status == "DEPLOY_FAILED" and not new_replicas_run
    short = ", with fewer replicas than it should have" if application.availability == "degraded" else ""
    return True, f"{'The old release' if old else 'It'} still serves{short}."
