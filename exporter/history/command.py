"""`history`: fetches a document from a daemon, and prints it."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from typing import TypeVar
from urllib.parse import quote, urlencode

import click
from pydantic import BaseModel

from exporter.history.document import IncidentDetail, Report
from exporter.history.terminal import incident_text, report_text
from exporter.net.daemon import DaemonClient
from exporter.net.endpoint import Endpoint

_TIMEOUT = 60
_Document = TypeVar("_Document", bound=BaseModel)


def show_report(daemon: Endpoint, filters: Mapping[str, object], as_json: bool) -> None:
    """Prints a period's availability, incidents and releases. A filter that is None is not sent."""
    query = urlencode({key: value for key, value in filters.items() if value is not None})
    _print(DaemonClient(daemon, _TIMEOUT).ask(f"/api/v1/history?{query}", Report), report_text, as_json)


def show_incident(daemon: Endpoint, id: str, as_json: bool) -> None:
    """Prints one incident with its timeline, for --incident."""
    _print(
        DaemonClient(daemon, _TIMEOUT).ask(f"/api/v1/incidents/{quote(id, safe='')}", IncidentDetail),
        incident_text,
        as_json,
    )


def _print(document: _Document, as_text: Callable[[_Document], str], as_json: bool) -> None:
    # The JSON is ASCII only, so that no name can steer the terminal.
    text = json.dumps(document.model_dump(mode="json"), indent=2) if as_json else as_text(document)
    click.echo(text, color=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
