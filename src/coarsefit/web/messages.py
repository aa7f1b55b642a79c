"""Reading a request's JSON, and answering it without holding up other requests."""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from coarsefit import progress
from coarsefit.errors import InputError
from coarsefit.tables.results import plain

_LONGEST_TEXT = 2_000


class Message:
    """A JSON object whose fields are checked as they are taken."""

    def __init__(self, raw: str | bytes) -> None:
        try:
            self._fields = json.loads(raw)
        except (ValueError, RecursionError):
            self._fields = None
        if not isinstance(self._fields, dict):
            raise InputError("The request is not a JSON object.")

    def __contains__(self, name: str) -> bool:
        return self._fields.get(name) not in (None, "", [])

    def only(self, names: Collection[str]) -> None:
        for name in self._fields.keys() - set(names):
            raise InputError(f"The request has an unknown field {name[:40]!a}.")

    def text(self, name: str) -> str:
        return _text(name, self._fields.get(name, ""))

    def texts(self, name: str, most: int = 200) -> list[str]:
        values = self._fields.get(name, [])
        if not isinstance(values, list) or len(values) > most:
            raise InputError(f"{name} must be a list of at most {most} entries.", option=name)
        return [_text(name, value) for value in values]

    def mapping(self, name: str, most: int = 64) -> Mapping[str, str]:
        values = self._fields.get(name, {})
        if not isinstance(values, dict) or len(values) > most:
            raise InputError(f"{name} must be a small JSON object.", option=name)
        return {_text(name, key): _text(name, value) for key, value in values.items()}


def _text(name: str, value: object) -> str:
    if type(value) not in (str, int, float) or len(text := str(value)) > _LONGEST_TEXT:
        raise InputError(f"{name} must be a number or a short text.", option=name)
    return text.encode(errors="replace").decode()


def json_reply(content: object, status: int = 200) -> Response:
    text = json.dumps(plain(content), allow_nan=False)
    return Response(text, status, media_type="application/json")


def json_endpoint(answer: Callable[[Message], Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            message = Message(await request.body())
        except ClientDisconnect:
            return Response(status_code=400)
        return await work_apart(request, lambda: json_reply(answer(message)))

    return endpoint


async def disconnection(request: Request) -> None:
    """Wait until the page no longer wants the answer."""
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def work_apart(request: Request, work: Callable[[], Response]) -> Response:
    """Work on a thread, and stop at its next step if the page no longer wants the answer."""
    abandoned = threading.Event()

    def stop_if_abandoned(*_: object) -> None:
        if abandoned.is_set():
            raise ClientDisconnect

    def run() -> Response:
        progress.listener.set(stop_if_abandoned)
        try:
            return work()
        except ClientDisconnect:
            return Response(status_code=400)

    async def watch() -> None:
        try:
            await disconnection(request)
        finally:
            abandoned.set()

    watcher = asyncio.create_task(watch())
    try:
        return await run_in_threadpool(run)
    finally:
        watcher.cancel()
