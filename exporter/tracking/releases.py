"""Each deploy of an application, from its start to its result."""

from msgspec.structs import replace

from exporter.serve.snapshot import Application
from exporter.tracking.state import Release, ReleaseResult, Step

_RESULTS: dict[str, ReleaseResult] = {
    "RUNNING": "succeeded",
    "DEPLOY_FAILED": "failed",
    "DELETING": "cancelled",
}


def begin(step: Step, name: str, before: Release | None, current: Application, first: bool) -> Release:
    """A release that Ray has just been given. It cancels one that is still under way."""
    cancel(step, before)
    started = step.since_last_answer(current.last_deployed).wall
    if before and started <= before.started:
        started = step.now.wall
    changes = () if first else current.changes
    config_id = step.config_id if current.source == "declarative" else None
    release = Release(name, started, first=first, changes=changes, config_id=config_id)
    step.releases.append(release)
    return release


def follow(step: Step, release: Release | None, status: str) -> Release | None:
    """Ends the release if the status says how it went. A retry can still make a failed one succeed."""
    result = _RESULTS.get(status)
    if release is None or result is None:
        return release
    if release.result == "in_progress" or (release.result, result) == ("failed", "succeeded"):
        return _end(step, release, result)
    return release


def cancel(step: Step, release: Release | None) -> None:
    """Ends a release that is under way without a result."""
    if release and release.result == "in_progress":
        _end(step, release, "cancelled")


def _end(step: Step, release: Release, result: ReleaseResult) -> Release:
    release = replace(release, result=result, ended=max(step.now.wall, release.started))
    step.releases.append(release)
    return release
