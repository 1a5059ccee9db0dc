"""`wait`: flags become a source of looks, and what to wait for."""

import functools
import sys
import time
from typing import Any

import click

from exporter.cli.flags import (
    DURATION,
    FILE,
    NAME,
    Flags,
    asks_a_daemon,
    daemon_endpoint,
    daemon_flags,
    poll_settings,
    ray_endpoint,
    ray_flags,
)
from exporter.discovery.target import Target
from exporter.errors import UserError


@click.command()
@click.option(
    "--name", "-n", type=NAME, multiple=True, help="Only this application; may be repeated.  [default: all]"
)
@click.option("--config", type=FILE, help="The Serve config or RayService manifest. Only that one counts.")
@click.option("--timeout", type=DURATION, default="10m", help="How long to wait.")
@click.option(
    "--output", "-o", type=click.Choice(["text", "json"]), default="text", help="The result's form."
)
@click.option("--cluster", type=NAME, help="The cluster or RayService, if there are several.")
@daemon_flags("Ask this daemon, which can follow a RayService's upgrade, and not Ray.")
@ray_flags("all", "--address", interval="500ms")
def wait(**flags: Any) -> None:
    """Wait until a release runs, or fails. Run it after `serve deploy` or `kubectl apply`.

    Exits with 0 when the release runs, 1 when it fails, 2 for a wrong flag, file, token or cluster, and 3
    when time runs out.
    """
    try:
        sys.exit(_wait(flags, time.monotonic()))
    except UserError as error:
        # Not 1, on which a pipeline may roll back: nothing is known about the release.
        raise click.UsageError(str(error)) from None


def _wait(flags: Flags, began: float) -> int:
    from exporter.wait import command, sources
    from exporter.wait.look import Question
    from exporter.wait.progress import Progress
    from exporter.wait.survivors import add_survivors

    names = list(dict.fromkeys(flags["name"]))
    question = Question(cluster=flags["cluster"], application=names[0] if len(names) == 1 else None)
    if flags["config"]:
        from exporter.wait.config_file import read_submitted

        question.submitted, question.service = read_submitted(flags["config"], flags["cluster"])
        if unknown := [name for name in names if name not in question.submitted.applications]:
            raise UserError(f'{flags["config"]} has no application "{unknown[0]}".')

    settings, add_detail = poll_settings(flags), None
    if asks_a_daemon(flags):
        source: sources.Source = sources.FromDaemon(daemon_endpoint(flags), settings, question)
    else:
        if question.service:
            question.cluster = None  # it has picked the RayService in the manifest
        target = Target(flags["ray_name"], ray_endpoint(flags))
        source = sources.from_ray(target, settings, question)
        add_detail = functools.partial(add_survivors, endpoint=target.endpoint)
    progress, timeout = Progress(names, question.submitted, began), flags["timeout"]
    return command.follow(source, progress, began, timeout, flags["output"] == "json", add_detail)
