"""Turns a template into an answer."""

import functools
from datetime import datetime
from typing import TYPE_CHECKING, Any

from fastapi import Response
from markupsafe import Markup

from exporter import __version__
from exporter.history.phrases import release_result
from exporter.status import links, parts, phrases
from exporter.text import duration, printable
from exporter.web.pages.visit import Visit
from exporter.web.replies import reply

if TYPE_CHECKING:
    import jinja2

# Swagger UI sets styles inline. Nothing may come from, or go to, another origin.
_POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'"
)


def render(visit: Visit, template: str, status_code: int = 200, **context: Any) -> Response:
    """Every template also gets `visit`, `root` and `now`."""
    page = _templates().get_template(template)
    text = page.render(context, visit=visit, root=visit.root, now=parts.time(visit.now.wall))
    response = reply(visit.request, [text.encode()], "text/html")
    response.status_code = status_code
    response.headers["Content-Security-Policy"] = _POLICY
    return response


@functools.cache
def _templates() -> "jinja2.Environment":
    import jinja2  # most daemons are only ever scraped

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("exporter.web"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=_spelled_out,
    )
    templates.globals.update(links=links, phrases=phrases, release_result=release_result, version=__version__)
    templates.filters.update(lines=_lines, clock=_clock, duration=duration, count=_count, clip=_clip)
    return templates


def _spelled_out(value: object) -> object:
    """Whatever a template prints, no character in it can hide or reorder the text around it."""
    return printable(value) if type(value) is str else value


def _lines(text: str) -> Markup:
    return Markup("\n").join(map(printable, text.expandtabs(4).splitlines()))


def _clock(time: datetime, now: datetime) -> str:
    """With the date, unless that is today's."""
    return f"{time:%H:%M:%S}" if time.date() == now.date() else f"{time:%b} {time.day} {time:%H:%M:%S}"


def _count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' if noun and number != 1 else ''}".rstrip()


def _clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + "…"
