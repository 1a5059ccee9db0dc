"""An application whose requests go wrong as they ask to, while its replica stays healthy. Ray imports it."""

import asyncio

import sample_apps  # noqa: F401  It keeps each replica's own port on loopback.
from ray import serve
from starlette.responses import StreamingResponse


async def _stream(seconds, then_raise):
    yield "the first token"
    await asyncio.sleep(seconds)
    if then_raise:
        raise RuntimeError("the engine died")


class Model:
    async def __call__(self, request):
        behaviour, seconds = request.query_params["do"], float(request.query_params["seconds"])
        if behaviour in ("stream", "break"):
            return StreamingResponse(_stream(seconds, then_raise=behaviour == "break"))
        if behaviour == "raise":
            raise ValueError("no such customer")
        if behaviour == "hang":
            await asyncio.Event().wait()
        return "done"


model = serve.deployment(Model, max_ongoing_requests=8, ray_actor_options={"num_cpus": 0}).bind()
