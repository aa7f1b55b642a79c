"""The routes."""

import mimetypes
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from coarsefit.errors import InputError, worded
from coarsefit.web.analyze import endpoints as analyze
from coarsefit.web.guard import Guard
from coarsefit.web.messages import json_endpoint
from coarsefit.web.workshop import feedback, people, sandbox, sensor

_STATIC = Path(__file__).with_name("static")
# Windows takes these from its registry, and a browser refuses a script that comes as text/plain.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


def create_app() -> Starlette:
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    questions = {
        "workshop/figures": sensor.figures,
        "workshop/merge": sensor.merge,
        "workshop/route": feedback.judge_route,
        "workshop/answer": feedback.judge_answer,
        "workshop/people": people.curves,
        "workshop/sandbox": sandbox.simulate,
    }
    return Starlette(
        routes=[
            *(
                _page(path, name)
                for path, name in (
                    ("/", "index"),
                    ("/workshop", "workshop"),
                    ("/analyze", "analyze"),
                )
            ),
            *(
                Route(f"/api/{path}", json_endpoint(answer), methods=["POST"])
                for path, answer in questions.items()
            ),
            Route("/api/tasks", analyze.tasks, methods=["POST"]),
            Route("/api/analyze/{part}", analyze.analyze, methods=["POST"]),
            Mount("/static", StaticFiles(directory=_STATIC)),
        ],
        middleware=[Middleware(Guard)],
        exception_handlers={InputError: _bad_input},
    )


def _page(path: str, name: str) -> Route:
    return Route(path, lambda _: FileResponse(_STATIC / f"{name}.html"))


def _bad_input(_: Request, error: Exception) -> Response:
    assert isinstance(error, InputError)
    text = worded(error.message).encode(errors="replace").decode()
    return JSONResponse({"error": text, "option": error.option}, 422)
