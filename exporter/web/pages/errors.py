"""What a browser gets in the place of a JSON error."""

from collections.abc import Mapping, Sequence

from fastapi import Request, Response

from exporter.web.pages.notes import Note
from exporter.web.pages.render import render
from exporter.web.pages.visit import Visit


def wants_page(request: Request) -> bool:
    """The API answers in JSON, whoever asks."""
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/api/")


def message_page(
    visit: Visit, status_code: int, heading: str, text: str = "", notes: Sequence[Note] = ()
) -> Response:
    """It refreshes like any other page, so a link to what is about to exist comes alive."""
    return render(visit, "message.html", status_code, heading=heading, text=text, notes=notes)


def error_page(request: Request, status_code: int, text: str, headers: Mapping[str, str] | None) -> Response:
    """It needs no token, and shows nothing of any cluster."""
    if status_code == 401:
        wrong = "authorization" in request.headers
        response = render(Visit(request), "sign_in.html", status_code, wrong=wrong)
    else:
        response = message_page(Visit(request), status_code, text)
    response.headers.update(headers or {})
    return response
