"""`status`: picks the source and the form."""

import functools
import gc
from typing import Any

import click

from exporter.cli.flags import FILE, Flags, Parsed, flag, poll_settings, ray_endpoint, ray_flags
from exporter.discovery.target import Target
from exporter.errors import FetchError, UserError
from exporter.net.address import parse_address
from exporter.net.endpoint import Endpoint, NoToken
from exporter.net.tokens import TokenFile


@click.command()
@click.option("--name", "-n", help="Only this application.")
@click.option("--verbose", "-v", is_flag=True, help="Problems, scaling and the summary of events.")
@click.option("--output", "-o", type=click.Choice(["text", "json"]), help="The form of the verbose status.")
@click.option("--watch", "-w", is_flag=True, help="Keep polling, and build a history.")
@click.option("--cluster", help="Only this cluster, or this RayService's.")
@click.option(
    "--exporter",
    type=Parsed("url", functools.partial(parse_address, default_port=9265)),
    help="Ask this daemon, which has the history, and not Ray.",
)
@flag("--web.token-file", type=FILE, help="That daemon's token.")
@flag("--web.ca-file", type=FILE, help="The CA that signed that daemon's certificate.")
@ray_flags("all", "--address")
def status(**flags: Any) -> None:
    """Print the YAML of Ray's `serve status`, or with -v the verbose status.

    --output, --watch, --cluster and --exporter imply -v.
    """
    address_source = click.get_current_context().get_parameter_source("ray_address")
    if flags["exporter"] and address_source is click.core.ParameterSource.COMMANDLINE:
        raise UserError("Pass -a to ask Ray or --exporter to ask a daemon, not both.")
    if not flags["watch"]:
        gc.disable()  # the process is over before collecting could pay off
    if any(flags[key] for key in ("verbose", "output", "watch", "cluster", "exporter")):
        _verbose(flags)
    else:
        _plain(flags)


def _plain(flags: Flags) -> None:
    from exporter.serve.client import RayClient
    from exporter.serve.reader import SnapshotReader
    from exporter.status.plain import render_yaml

    endpoint = ray_endpoint(flags)
    client = RayClient(endpoint, flags["poll_timeout"], flags["poll_max_size"])
    try:
        snapshot = client.snapshot(SnapshotReader(endpoint.api_type))
    except FetchError as error:
        raise UserError(f"Cannot poll {endpoint.shown_address}: {error}") from None
    unreadable = sorted(name for name in snapshot.unreadable if flags["name"] in (None, name))
    if not (unreadable and flags["name"]):
        click.echo(render_yaml(snapshot, client.version(), flags["name"]), nl=False)
    if unreadable:
        raise UserError(f"Ray's description of {', '.join(unreadable)} cannot be read.")


def _verbose(flags: Flags) -> None:
    from exporter.net.transport import load_tls_files
    from exporter.status import command

    settings = poll_settings(flags)
    if flags["exporter"]:
        path = flags["web_token_file"]
        token = TokenFile.open(path) if path else NoToken("Pass its token with --web.token-file.")
        load_tls_files(flags["web_ca_file"], None, None)
        daemon = Endpoint(flags["exporter"], token, ca_file=flags["web_ca_file"])
        fetch = command.from_daemon(daemon, settings.timeout, flags["cluster"], flags["name"])
    else:
        target = Target(flags["ray_name"], ray_endpoint(flags))
        fetch = command.from_ray(target, settings, flags["cluster"], flags["name"])
    has_history = bool(flags["exporter"] or flags["watch"])
    command.show(fetch, flags["output"] == "json", has_history, settings.interval if flags["watch"] else None)
