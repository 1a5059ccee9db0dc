"""`status`: picks the source and the form."""

import gc
from typing import Any

import click

from exporter.cli.flags import (
    Flags,
    asks_a_daemon,
    daemon_endpoint,
    daemon_flags,
    poll_settings,
    ray_endpoint,
    ray_flags,
)
from exporter.discovery.target import Target
from exporter.errors import FetchError, UserError


@click.command()
@click.option("--name", "-n", help="Only this application.")
@click.option("--verbose", "-v", is_flag=True, help="Problems, scaling and the summary of events.")
@click.option("--output", "-o", type=click.Choice(["text", "json"]), help="The form of the verbose status.")
@click.option("--watch", "-w", is_flag=True, help="Keep polling, and build a history.")
@click.option("--cluster", help="Only this cluster, or this RayService's.")
@daemon_flags("Ask this daemon, which has the history, and not Ray.")
@ray_flags("all", "--address")
def status(**flags: Any) -> None:
    """Print the YAML of Ray's `serve status`, or with -v the verbose status.

    --output, --watch, --cluster and --exporter imply -v.
    """
    from_daemon = asks_a_daemon(flags)
    if not flags["watch"]:
        gc.disable()  # the process is over before collecting could pay off
    if from_daemon or any(flags[key] for key in ("verbose", "output", "watch", "cluster")):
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
    from exporter.status import command

    settings = poll_settings(flags)
    if flags["exporter"]:
        fetch = command.from_daemon(daemon_endpoint(flags), settings.timeout, flags["cluster"], flags["name"])
    else:
        target = Target(flags["ray_name"], ray_endpoint(flags))
        fetch = command.from_ray(target, settings, flags["cluster"], flags["name"])
    has_history = bool(flags["exporter"] or flags["watch"])
    command.show(fetch, flags["output"] == "json", has_history, settings.interval if flags["watch"] else None)
