"""The history's documents as text, with colour codes that click.echo strips where they are not wanted."""

import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from exporter.history import document as doc
from exporter.history import phrases
from exporter.status import phrases as status_phrases
from exporter.text import duration, printable

_WIDTH = 100
_INDENT = len("  09:30:00  ")
_CHANGES_SHOWN = 10
_ENDINGS = {
    "recovered": "Recovered",
    "replaced": "Another cluster took over",
    "deleted": "Deleted",
    "unwatched": "No longer watched",
}

_Item = tuple[datetime, list[str]]  # what happened then; the first line is its heading


def report_text(report: doc.Report) -> str:
    """What `history` prints: the table of availability, then incidents and releases by day."""
    owners = {(each.namespace, each.cluster) for each in report.applications}
    several = len(owners.union((each.namespace, each.cluster) for each in report.incidents)) > 1
    items = [_gap(gap, report) for gap in report.unwatched]
    items += [(each.started, _release(each, several)) for each in report.releases]
    items += [(each.started, _incident(each, several)) for each in report.incidents]
    lines = [click.style(f"From {_moment(report.since)} to {_moment(report.until)}, in UTC", bold=True), ""]
    lines += [*_uptimes(report.applications, several), "", *_by_day(items), ""]
    notes = [
        None if report.incidents or report.releases else "No incident and no release.",
        "Only the newest are listed. Raise --limit, or pass --until." if report.truncated else None,
        "For a timeline, add --incident ID." if report.incidents else None,
        report.storage.text,
        report.messages_withheld,
    ]
    return "\n".join([*lines, *(_wrapped(note, 0) for note in notes if note)]).rstrip()


def incident_text(incident: doc.IncidentDetail) -> str:
    """What `history --incident` prints: the cause, the release before, the timeline and the replicas."""
    lines = _incident(incident, with_cluster=True)
    if release := incident.release:
        heading, *changes = _release(release, with_cluster=False)
        lines += ["", f"Before it, at {_moment(release.started)}: {heading}", *changes]
    lines = [_wrapped(line, 0) for line in lines]
    items = [(entry.time, [_entry(entry)]) for entry in incident.timeline]
    lines += ["", *_by_day(items)]
    if incident.failed_replicas:
        lines += ["", click.style("Failed replicas", bold=True)]
    for replica in incident.failed_replicas:
        lines.append(_wrapped(f"  {replica.time:%H:%M:%S}  {replica.id}: {replica.cause}", _INDENT, False))
        details = [*_error(replica.error), ", ".join(status_phrases.whereabouts(replica))]
        lines += [_wrapped(line, _INDENT) for line in details if line]
    notes = ["Its events are so many that the middle is left out." if incident.truncated else None]
    lines += [f"\n{_wrapped(note, 0)}" for note in (*notes, incident.messages_withheld) if note]
    return "\n".join(lines)


def _uptimes(applications: Sequence[doc.Uptime], with_cluster: bool) -> Iterator[str]:
    if not applications:
        yield "No application was watched."
        return
    rows = [["APPLICATION", "AVAILABLE", "DOWN", "INCIDENTS", "TO RECOVER", "NOT COUNTED"]]
    for each in applications:
        owner = [each.namespace, each.cluster] if with_cluster else []
        recovery = each.mean_seconds_to_recover
        left_out = {kind: each.seconds.get(kind, 0) for kind in ("starting", "unknown", "unwatched")}
        rows.append(
            [
                printable("/".join(filter(None, [*owner, each.application]))),
                phrases.percent(each.availability),
                duration(each.seconds["down"]) if "down" in each.seconds else "-",
                str(each.incidents),
                "-" if recovery is None else duration(recovery),
                ", ".join(f"{duration(time)} {kind}" for kind, time in left_out.items() if time >= 1),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _by_day(items: Sequence[_Item]) -> Iterator[str]:
    day = None
    for time, (heading, *details) in sorted(items, key=lambda item: item[0]):
        if time.date() != day:
            day = time.date()
            yield click.style(str(day), bold=True)
        yield _wrapped(f"  {time:%H:%M:%S}  {heading}", _INDENT, False)
        yield from (_wrapped(line, _INDENT) for line in details)


def _gap(gap: doc.Period, report: doc.Report) -> _Item:
    until = "the end" if gap.end == report.until else _moment(gap.end, gap.start)
    return gap.start, [f"{phrases.not_watched((gap.end - gap.start).total_seconds())}, until {until}."]


def _release(release: doc.Release, with_cluster: bool) -> list[str]:
    name = " ".join(filter(None, ["First release" if release.first else "Release", release.config_id]))
    where = f" on {release.cluster_key}" if with_cluster else ""
    lines = [f"{name} of {release.application}{where} {phrases.release_result(release)}."]
    lines += map(status_phrases.change, release.changes[:_CHANGES_SHOWN])
    if len(release.changes) > _CHANGES_SHOWN:
        lines.append(f"and {len(release.changes) - _CHANGES_SHOWN} more")
    return lines


def _incident(incident: doc.Incident, with_cluster: bool) -> list[str]:
    where = f" on {incident.cluster_key}" if with_cluster else ""
    lasted = duration(incident.seconds)
    ending = f"Still open, after {lasted}."
    if incident.ended and incident.outcome:
        ending = (
            f"{_ENDINGS[incident.outcome]} at {_moment(incident.ended, incident.started)}, after {lasted}."
        )
    facts = [
        f"{incident.reason} in {incident.deployment}"
        if incident.reason and incident.deployment
        else incident.reason,
        incident.cause and f"replica: {incident.cause}",
        None if incident.error else incident.exception,
        f"at worst: {incident.availability}",
    ]
    heading = f"{incident.severity.upper()}  {incident.summary}{where} (incident {incident.id})."
    return [heading, "; ".join(filter(None, facts)), *_error(incident.error), ending]


def _entry(entry: doc.Entry) -> str:
    several = entry.count > 1 and entry.last_time != entry.time
    return entry.text + (f" The last at {_moment(entry.last_time, entry.time)}." if several else "")


def _error(error: str | None) -> list[str]:
    return [line for line in (error or "").split("\n") if line]


def _moment(time: datetime, beside: datetime | None = None) -> str:
    """Without the day, if that is the day of `beside`."""
    return f"{time:%H:%M:%S}" if beside and beside.date() == time.date() else f"{time:%Y-%m-%d %H:%M:%S}"


def _wrapped(text: str, indent: int, first_too: bool = True) -> str:
    margin = " " * indent
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=margin if first_too else "",
        subsequent_indent=margin + "  " if indent else "",
        break_on_hyphens=False,
    )
