"""`status -v`: fetches the document from Ray or from a daemon, and prints it."""

import json
import os
import sys
import time
from collections.abc import Callable
from urllib.parse import urlencode

import click

from exporter.discovery.target import Target
from exporter.errors import UserError
from exporter.net.daemon import DaemonClient
from exporter.net.endpoint import Endpoint
from exporter.polling.poller import Poller
from exporter.polling.settings import PollSettings
from exporter.polling.store import ClusterStore
from exporter.status.build import build_status
from exporter.status.document import Status
from exporter.status.selection import select
from exporter.status.verbose import render_text
from exporter.text import printable

# Gives the document, and the seconds that its source wants to be left alone.
Fetch = Callable[[], tuple[Status, float]]


def from_ray(target: Target, settings: PollSettings, cluster: str | None, name: str | None) -> Fetch:
    """Each call of the result polls Ray once, and adds to a history that lives in this process."""
    store = ClusterStore(target, settings.stale_after)
    poller = Poller(store, settings)

    def fetch() -> tuple[Status, float]:
        rest = poller.poll()
        polls = store.view.polls
        if polls.outage and polls.last_success is None:
            raise UserError(f"Cannot poll {target.endpoint.shown_address}: {polls.outage.text}")
        return build_status(select([store.view], cluster, name), time.time(), name), rest

    return fetch


def from_daemon(endpoint: Endpoint, timeout: float, cluster: str | None, name: str | None) -> Fetch:
    """Each call of the result asks a daemon for /api/v1/status."""
    client = DaemonClient(endpoint, timeout)
    filters = {
        key: value for key, value in (("cluster", cluster), ("application", name)) if value is not None
    }
    return lambda: (client.ask(f"/api/v1/status?{urlencode(filters)}", Status), 0)


def show(fetch: Fetch, as_json: bool, has_history: bool, every: float | None) -> None:
    """With `every`, goes on until interrupted, and only the first fetch may fail."""
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")

    def render(status: Status) -> str:
        if not as_json:
            return render_text(status, has_history)
        # ASCII only, so that no name can steer the terminal. A watch prints one document a line.
        return json.dumps(status.model_dump(mode="json"), indent=None if every else 2)

    status, rest = fetch()
    text = render(status)
    while every:
        if not as_json:
            click.clear()
        click.echo(text if as_json else text + "\n", color=colour)
        time.sleep(rest or every)
        try:
            status, rest = fetch()
            text = render(status)
        except UserError as error:
            text = json.dumps({"error": str(error)}) if as_json else printable(str(error))
    click.echo(text, color=colour)
