"""Flags that commands share. Each flag has an environment variable."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from exporter.errors import UserError
from exporter.net.address import parse_address, parse_listen_address
from exporter.net.endpoint import ApiType, Endpoint, NoToken
from exporter.net.tokens import TokenFile, ray_token
from exporter.polling.settings import PollSettings
from exporter.text import parse_duration, parse_size

Command = TypeVar("Command", bound=Callable[..., Any])
Flags = dict[str, Any]


class Parsed(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """A flag's type, from a function that parses text. Its UserError becomes click's usage error."""

    def __init__(self, name: str, parse: Callable[[str], Any], separator: str | None = None) -> None:
        self.name, self._parse, self._separator = name, parse, separator

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except UserError as error:
            self.fail(str(error), param, ctx)

    def split_envvar_value(self, rv: str) -> list[str]:
        return [part.strip() for part in rv.split(self._separator) if part.strip()]


def _name(text: str) -> str:
    if not (text.strip() and text.isprintable()):
        raise UserError("it must be printable text, and not empty")
    return text.strip()


def _header(text: str) -> tuple[str, str]:
    name, colon, value = text.partition(":")
    if not colon:
        raise UserError("write it as 'Name: value'")
    return name.strip(), value.strip()


ADDRESS = Parsed("url", parse_address)
DURATION = Parsed("duration", parse_duration)
FILE = Parsed("file", Path)
LISTEN_ADDRESS = Parsed("host:port", parse_listen_address)
NAME = Parsed("name", _name, ",")


def flag(*names: str, **options: Any) -> Callable[[Command], Command]:
    """The value's key is the last name, or else the flag's own with _ for . and -."""
    key = re.sub(r"[.-]", "_", names[0].removeprefix("--"))
    keyed = names if names[-1].isidentifier() else (*names, key)
    return click.option(*keyed, envvar=f"RAY_SERVE_EXPORTER_{key.upper()}", **options)


def ray_flags(api_type: ApiType, *address_aliases: str, interval: str = "2s") -> Callable[[Command], Command]:
    """Adds the --ray. and --poll. flags, with this command's defaults."""
    options: list[Callable[[Command], Command]] = [
        flag(
            "--ray.address",
            "-a",
            *address_aliases,
            type=ADDRESS,
            help="Ray's dashboard.  [default: $RAY_DASHBOARD_ADDRESS, else http://localhost:8265]",
        ),
        flag("--ray.name", type=NAME, default="default", help="The name of that cluster."),
        flag(
            "--ray.token-file",
            type=FILE,
            help="Its token.  [default: $RAY_AUTH_TOKEN, $RAY_AUTH_TOKEN_PATH, ~/.ray/auth_token]",
        ),
        flag("--ray.ca-file", type=FILE, help="The CA that signed its certificate."),
        flag("--ray.cert-file", type=FILE, help="A client certificate to show it."),
        flag("--ray.key-file", type=FILE, help="The key of that certificate."),
        flag(
            "--ray.header",
            type=Parsed("header", _header, "\n"),
            multiple=True,
            help="'Name: value' to send it.",
        ),
        flag(
            "--ray.api-type",
            type=click.Choice(get_args(ApiType)),
            default=api_type,
            help="Which applications.",
        ),
        flag("--poll.interval", type=DURATION, default=interval, help="The time from one poll to the next."),
        flag("--poll.timeout", type=DURATION, default="10s", help="The time allowed for a whole answer."),
        flag(
            "--poll.stale-after",
            type=DURATION,
            default="60s",
            help="How long state stands without an answer.",
        ),
        flag(
            "--poll.max-size",
            type=Parsed("size", parse_size),
            default="64MiB",
            help="The largest answer, unpacked.",
        ),
    ]
    return _together(options)


def daemon_flags(help: str) -> Callable[[Command], Command]:
    """--exporter, and what it takes to reach that daemon."""
    address = Parsed("url", functools.partial(parse_address, default_port=9265))
    return _together(
        [
            click.option("--exporter", type=address, help=help),
            flag("--web.token-file", type=FILE, help="That daemon's token."),
            flag("--web.ca-file", type=FILE, help="The CA that signed that daemon's certificate."),
        ]
    )


def _together(options: list[Callable[[Command], Command]]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def ray_endpoint(flags: Flags) -> Endpoint:
    """How to reach Ray. Reads the token and TLS files now, so that a wrong one fails at the start."""
    from exporter.net.transport import check_header, load_tls_files

    try:
        address = flags["ray_address"] or parse_address(
            os.environ.get("RAY_DASHBOARD_ADDRESS") or "localhost"
        )
    except UserError as error:
        raise UserError(f"RAY_DASHBOARD_ADDRESS: {error}") from None
    for name, value in flags["ray_header"]:
        check_header(name, value)
    tls = flags["ray_ca_file"], flags["ray_cert_file"], flags["ray_key_file"]
    load_tls_files(*tls)
    token = ray_token(flags["ray_token_file"])
    return Endpoint(address, token, flags["ray_api_type"], *tls, dict(flags["ray_header"]))


def asks_a_daemon(flags: Flags) -> bool:
    """Whether the command is to ask a daemon, and not Ray."""
    address_source = click.get_current_context().get_parameter_source("ray_address")
    if flags["exporter"] and address_source is click.core.ParameterSource.COMMANDLINE:
        raise UserError("Pass -a to ask Ray or --exporter to ask a daemon, not both.")
    return bool(flags["exporter"])


def daemon_endpoint(flags: Flags) -> Endpoint:
    """How to reach the daemon that --exporter names, with its token and CA."""
    from exporter.net.transport import load_tls_files

    path = flags["web_token_file"]
    token = TokenFile.open(path) if path else NoToken("Pass its token with --web.token-file.")
    load_tls_files(flags["web_ca_file"], None, None)
    return Endpoint(flags["exporter"], token, ca_file=flags["web_ca_file"])


def poll_settings(flags: Flags) -> PollSettings:
    """The --poll. flags as one value, which polling takes without knowing click."""
    return PollSettings(
        flags["poll_interval"], flags["poll_timeout"], flags["poll_stale_after"], flags["poll_max_size"]
    )
