"""`history`: asks a daemon what happened."""

import functools
import re
from datetime import datetime, timedelta, timezone
from typing import Any

import click

from exporter.cli.flags import NAME, Parsed, daemon_endpoint, daemon_flags
from exporter.errors import UserError
from exporter.text import parse_duration

_period = functools.partial(parse_duration, longest="10y")


def _time(text: str) -> datetime:
    if not re.match(r"\d{4}-", text):
        return datetime.now(timezone.utc) - timedelta(seconds=_period(text))
    try:
        time = datetime.fromisoformat(re.sub("Z$", "+00:00", text))
    except ValueError:
        raise UserError(f"{text!r} is not a time, such as 2027-01-02T09:30:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)


PERIOD = Parsed("duration", _period)
_TIME = Parsed("time", _time)


@click.command()
@daemon_flags("The daemon to ask.  [default: 127.0.0.1:9265]")
@click.option("--name", "-n", type=NAME, help="Only this application.")
@click.option("--cluster", type=NAME, help="Only this cluster, or this RayService's.")
@click.option("--since", type=_TIME, default="24h", help="So long ago, or a time in UTC: 2027-01-02T09:30.")
@click.option("--until", type=_TIME, help="Likewise.  [default: now]")
@click.option(
    "--limit", type=click.IntRange(1, 10_000), default=100, help="The most incidents, and releases."
)
@click.option("--incident", type=NAME, metavar="ID", help="The timeline of this incident instead.")
@click.option("--output", "-o", type=click.Choice(["text", "json"]), default="text")
def history(**flags: Any) -> None:
    """Tell what broke, why and for how long, and what was released."""
    from exporter.history import command

    if flags["until"] and flags["until"] <= flags["since"]:
        raise click.UsageError("--since must be earlier than --until. Without it, it is 24h.")
    flags["exporter"] = flags["exporter"] or "http://127.0.0.1:9265"
    daemon, as_json = daemon_endpoint(flags), flags["output"] == "json"
    if flags["incident"]:
        command.show_incident(daemon, flags["incident"], as_json)
    else:
        filters = {"application": flags["name"], "cluster": flags["cluster"], "limit": flags["limit"]}
        filters |= {key: flags[key].isoformat() for key in ("since", "until") if flags[key]}
        command.show_report(daemon, filters, as_json)
