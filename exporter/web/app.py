"""The HTTP application: scraping and health here, the rest by routers."""

from collections.abc import AsyncIterator, Iterable, Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from exporter import __version__
from exporter.errors import NotFoundError
from exporter.metrics.page import CONTENT_TYPE, page_chunks
from exporter.polling.fleet import Fleet
from exporter.polling.turns import ScrapeTurns
from exporter.web.access import Access
from exporter.web.api import Error, api_routes
from exporter.web.pages.errors import error_page, wants_page
from exporter.web.pages.routes import page_routes
from exporter.web.replies import reply, wants_gzip
from exporter.web.waiting import wait_routes

_DESCRIPTION = """The state of Ray Serve's applications, and what has happened to them.

If the exporter runs with `--web.token-file`, press **Authorize** and give that token. Without one,
Ray's messages are included only on loopback."""


def create_app(fleet: Fleet, access: Access) -> FastAPI:
    """Every route and error handler, ready for uvicorn. It only reads the fleet."""
    app = FastAPI(
        title="ray-serve-exporter",
        version=__version__,
        description=_DESCRIPTION,
        # Relative to the schema, whatever prefix a proxy adds.
        servers=[{"url": ".", "description": "this exporter"}],
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # such a redirect would lose the prefix
    )
    app.state.access = access
    app.include_router(api_routes(fleet))
    app.include_router(wait_routes(fleet))
    _add_operations(app, fleet)
    app.include_router(page_routes(fleet))
    app.mount("/swagger-ui/assets", StaticFiles(packages=[("fastapi_swagger", "resources")]))
    app.mount("/static", StaticFiles(packages=[("exporter.web", "static")]))
    _add_errors(app)
    return app


def _add_operations(app: FastAPI, fleet: Fleet) -> None:
    turns = ScrapeTurns()

    @app.get("/metrics", response_class=PlainTextResponse, tags=["Operations"], operation_id="metrics")
    async def metrics(request: Request) -> Response:
        """Prometheus text, with gzip on request. It never waits for Ray, and needs no token."""
        # Compression lets go of the interpreter for each chunk, and would queue behind polls to get it back.
        async with turns.take():
            chunks = page_chunks(fleet.rows(), fleet.process())
            if wants_gzip(request):
                return reply(request, chunks, CONTENT_TYPE)
        return StreamingResponse(_on_the_loop(chunks), media_type=CONTENT_TYPE)

    @app.get(
        "/-/healthy",
        response_class=PlainTextResponse,
        tags=["Operations"],
        operation_id="healthy",
        responses={503: {"description": "Polling has stalled. Restart the exporter."}},
    )
    async def healthy(response: Response) -> str:
        """The exporter is alive, and polls. A Ray that is down does not fail this."""
        if fleet.stalled:
            response.status_code = 503
            return "Polling has stalled.\n"
        return "Healthy.\n"

    @app.get(
        "/-/ready",
        response_class=PlainTextResponse,
        tags=["Operations"],
        operation_id="ready",
        responses={503: {"description": "Discovery is still taking its first look."}},
    )
    async def ready(response: Response) -> str:
        """The exporter has looked for its clusters. A Ray that is down does not fail this."""
        if not fleet.ready:
            response.status_code = 503
            return "Looking for clusters.\n"
        return "Ready.\n"


async def _on_the_loop(chunks: Iterable[bytes]) -> AsyncIterator[bytes]:
    """Starlette would make each chunk in a thread, which costs more than the chunk."""
    for chunk in chunks:
        yield chunk


def _error(
    code: int, text: str, parameter: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    return JSONResponse(Error(error=text, parameter=parameter).model_dump(), code, headers)


def _add_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        if wants_page(request):
            return error_page(request, error.status_code, error.detail, error.headers)
        return _error(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(NotFoundError)
    async def not_found(_: Request, error: NotFoundError) -> Response:
        return _error(404, str(error), error.parameter)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        parameter = str(first["loc"][1])  # after "query"
        complaint = "there is no such parameter" if first["type"] == "extra_forbidden" else first["msg"]
        return _error(422, f"{parameter}: {complaint}", parameter)
