"""`history`: asks a daemon what happened."""

import functools
import re
from datetime import datetime, timedelta, timezone
from typing import Any

import click

from exporter.cli.flags import FILE, NAME, Parsed, flag
from exporter.errors import UserError
from exporter.net.address import parse_address
from exporter.net.endpoint import Endpoint, NoToken
from exporter.net.tokens import TokenFile

_SECONDS = {"y": 31_536_000, "w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:\.\d+)?)([ywdhms])"


def _period(text: str) -> float:
    """Longer than the durations of polling may be."""
    if not re.fullmatch(f"(?:{_PART})+", text.strip()):
        raise UserError(f"{text!r} is not a duration; write it with a unit, such as 12h or 30d")
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
    if not 1 <= seconds <= 10 * _SECONDS["y"]:
        raise UserError(f"{text!r} is out of range; it must be from 1s to 10y")
    return seconds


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
@click.option(
    "--exporter",
    type=Parsed("url", functools.partial(parse_address, default_port=9265)),
    help="The daemon to ask.  [default: 127.0.0.1:9265]",
)
@flag("--web.token-file", type=FILE, help="That daemon's token.")
@flag("--web.ca-file", type=FILE, help="The CA that signed that daemon's certificate.")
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
    from exporter.net.transport import load_tls_files

    if flags["until"] and flags["until"] <= flags["since"]:
        raise click.UsageError("--since must be earlier than --until. Without it, it is 24h.")
    flags["exporter"] = flags["exporter"] or "http://127.0.0.1:9265"
    path = flags["web_token_file"]
    token = TokenFile.open(path) if path else NoToken("Pass its token with --web.token-file.")
    load_tls_files(flags["web_ca_file"], None, None)
    daemon, as_json = (
        Endpoint(flags["exporter"], token, ca_file=flags["web_ca_file"]),
        flags["output"] == "json",
    )
    if flags["incident"]:
        command.show_incident(daemon, flags["incident"], as_json)
    else:
        filters = {"application": flags["name"], "cluster": flags["cluster"], "limit": flags["limit"]}
        filters |= {key: flags[key].isoformat() for key in ("since", "until") if flags[key]}
        command.show_report(daemon, filters, as_json)
