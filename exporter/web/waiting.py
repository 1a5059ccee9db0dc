"""The route that `wait --exporter` asks. It is a POST, so that a config's digests are in no URL."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from exporter.errors import NotFoundError, UserError
from exporter.polling.fleet import Fleet
from exporter.tracking.clock import now
from exporter.wait.look import PATH, Question, take_look
from exporter.web.access import Withheld
from exporter.web.replies import reply

_LARGEST_QUESTION = 16 * 2**20


def wait_routes(fleet: Fleet) -> APIRouter:
    """It changes nothing, and is not part of the documented API."""
    router = APIRouter()

    def answer(request: Request, body: bytes, withheld: str | None) -> Response:
        try:
            question = Question.model_validate_json(body)
        except ValidationError:
            return _refusal(
                422, "The exporter cannot read the question. Use a `wait` of its version.", "body"
            )
        # Whether a config matches would tell whether a guess at its secrets is right.
        if question.submitted and withheld:
            return _refusal(403, "Confirming a config needs an exporter with --web.token-file.", "submitted")
        if not fleet.ready:
            return _refusal(503, "The exporter is still looking for its clusters.", None)
        discovery = fleet.process().discovery
        try:
            look = take_look(fleet.views(), question, now(), withheld, discovery is None or discovery.up)
        except UserError as error:
            return _refusal(404 if isinstance(error, NotFoundError) else 422, str(error), "cluster")
        return reply(request, [look.model_dump_json().encode()], "application/json")

    @router.post(PATH, include_in_schema=False)
    async def wait(request: Request, withheld: Withheld) -> Response:
        # Read here: FastAPI would take in a body of any size before it asks for the token.
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_QUESTION:
                return _refusal(413, "The config has too many settings to confirm.", "submitted")
        return await run_in_threadpool(answer, request, bytes(body), withheld)

    return router


def _refusal(code: int, text: str, parameter: str | None) -> Response:
    return JSONResponse({"error": text, "parameter": parameter}, code)
