"""`history`: fetches a document from a daemon, and prints it."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from typing import TypeVar
from urllib.parse import quote, urlencode

import click
from pydantic import BaseModel

from exporter.errors import FetchError, UserError
from exporter.history.document import IncidentDetail, Report
from exporter.history.terminal import incident_text, report_text
from exporter.net.endpoint import Endpoint
from exporter.net.transport import Transport

_LARGEST_DOCUMENT = 2**28
_TIMEOUT = 60
_Document = TypeVar("_Document", bound=BaseModel)


def show_report(daemon: Endpoint, filters: Mapping[str, object], as_json: bool) -> None:
    query = urlencode({key: value for key, value in filters.items() if value is not None})
    _print(_fetch(daemon, f"/api/v1/history?{query}", Report), report_text, as_json)


def show_incident(daemon: Endpoint, id: str, as_json: bool) -> None:
    _print(_fetch(daemon, f"/api/v1/incidents/{quote(id, safe='')}", IncidentDetail), incident_text, as_json)


def _fetch(daemon: Endpoint, path: str, model: type[_Document]) -> _Document:
    where, token = f"the exporter at {daemon.shown_address}", daemon.token.get()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        code, body = Transport(daemon, _LARGEST_DOCUMENT).get(path, headers, _TIMEOUT, read_errors=True)
    except FetchError as error:
        hint = "Pass a private CA with --web.ca-file" if error.reason == "tls" else "Name it with --exporter"
        raise UserError(f"Cannot reach {where}: {error.cause}. {hint}.") from None
    if code == 401:
        raise UserError(f"Refused by {where}. {daemon.token.rejected()}")
    try:
        if code == 200:
            return model.model_validate_json(body)
        refusal = json.loads(body)
        if refusal["parameter"]:
            raise UserError(str(refusal["error"]))
    except (ValueError, LookupError, TypeError):
        pass
    raise UserError(f"No history from {where} (HTTP {code}). Is that its address, and version?")


def _print(document: _Document, as_text: Callable[[_Document], str], as_json: bool) -> None:
    # The JSON is ASCII only, so that no name can steer the terminal.
    text = json.dumps(document.model_dump(mode="json"), indent=2) if as_json else as_text(document)
    click.echo(text, color=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
