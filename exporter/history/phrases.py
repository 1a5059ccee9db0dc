"""The history in words that hold none of Ray's free text."""

from exporter.history import document as doc
from exporter.text import duration, lasted
from exporter.tracking.sentences import owner_name
from exporter.verdict.kinds import KINDS
from exporter.verdict.stored import StoredIncident

_PAST = {
    "is": "was",
    "has": "had",
    "does": "did",
    "cannot": "could not",
    "fail": "failed",
    "keep": "kept",
    "keeps": "kept",
    "waits": "waited",
    "refuses": "refused",
}
_RESULTS = {
    "in_progress": "is under way",
    "succeeded": "succeeded",
    "failed": "failed",
    "cancelled": "was cancelled",
    "unknown": "was not watched to its end",
}
_PATHS_NAMED = 3


def summary(incident: StoredIncident, over: bool) -> str:
    """By its gravest condition. A replica that is soon replaced makes none."""
    kinds = [KINDS[kind] for kind in incident.conditions if kind in KINDS]
    kind = min(kinds, key=lambda each: each.severity != "critical", default=None)
    template = kind.summary if kind else "{owner} lost a replica"
    if over:
        template = " ".join(_PAST.get(word, word) for word in template.split())
    deployment = incident.diagnosis.deployment if kind and kind.level == "deployment" else None
    return template.format(owner=owner_name(incident.application, deployment))


def release_result(release: doc.Release) -> str:
    """Such as `failed after 12s`."""
    return _RESULTS[release.result] + (
        "" if release.seconds is None else f" after {duration(release.seconds)}"
    )


def release_sentence(release: doc.Release) -> str:
    """For a timeline: the first few paths that changed, and how the release ended."""
    paths = [change.path for change in release.changes[:_PATHS_NAMED]]
    if len(release.changes) > _PATHS_NAMED:
        paths.append(f"{len(release.changes) - _PATHS_NAMED} more")
    what = f"{'The first' if release.first else 'A'} release of {release.application}"
    return f"{what}{' (' + ', '.join(paths) + ')' if paths else ''} {release_result(release)}."


def percent(ratio: float | None) -> str:
    """Rounded down, so that no outage passes for 100%."""
    return "-" if ratio is None else f"{int(round(ratio * 10**5, 6)) / 1000:g}%"


def not_watched(seconds: float) -> str:
    """How a gap in the history begins its sentence."""
    return f"Not watched for {lasted(seconds) or 'a moment'}"
