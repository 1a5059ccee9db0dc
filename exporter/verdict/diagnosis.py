"""What to act on: the deployment at fault, its reason, error and cause."""

from exporter.tracking.events import Exit
from exporter.tracking.state import ApplicationState, DeploymentState, Problem
from exporter.verdict.availability import live_replicas, wanted_replicas
from exporter.verdict.model import Diagnosis


def diagnose(state: ApplicationState, deployment: str | None, problem: Problem | None) -> Diagnosis:
    """Ray's message for a replica that died is always the same, so the replica's own error replaces it."""
    reason, error = (problem.reason, problem.error) if problem else (None, None)
    member = state.deployments.get(deployment) if deployment is not None else None
    if member is None:
        return Diagnosis(None, reason, error)
    exit = _latest_exit(member)
    if exit and exit.error and not (error and error.exception):
        error = exit.error
    replicas = live_replicas(member), wanted_replicas(member)
    return Diagnosis(deployment, reason, error, exit.cause if exit else None, replicas)


def _latest_exit(state: DeploymentState) -> Exit | None:
    """The last replica to fail in the present trouble."""
    beginnings = [state.capacity.lost_at, state.failure.began.time if state.failure else None]
    began = min([time for time in beginnings if time is not None], default=None)
    if began is None or not state.failed_replicas:
        return None
    time, exit = state.failed_replicas[-1]
    return exit if time >= began else None
