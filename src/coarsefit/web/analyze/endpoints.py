"""Each request brings its files and its choices, and the server keeps neither."""

import asyncio
import gc
import signal
import tempfile
from contextlib import suppress
from importlib import import_module
from typing import Any

from anyio import BrokenWorkerProcess, to_process
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from coarsefit import limits
from coarsefit.web.analyze import running
from coarsefit.web.analyze.review import review
from coarsefit.web.analyze.submission import Submission, receive
from coarsefit.web.analyze.tasks import TASKS
from coarsefit.web.messages import disconnection, json_reply, work_apart


async def tasks(_: Request) -> Response:
    """What the page needs first. Meanwhile a process gets ready for its first job."""
    reply = json_reply({"tasks": TASKS, "upload_bytes": limits.UPLOAD_BYTES})
    reply.background = BackgroundTask(_prepare_a_process)
    return reply


async def _prepare_a_process() -> None:
    with suppress(asyncio.CancelledError, BrokenWorkerProcess):  # Ctrl-C came first.
        await to_process.run_sync(_load_libraries, cancellable=True)


def _load_libraries() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for module in ("jobs.fit", "plots.estimates"):
        import_module(f"coarsefit.{module}")


async def analyze(request: Request) -> Response:
    part = request.path_params["part"]
    if part != "review" and part not in running.PARTS:
        raise HTTPException(404)
    try:
        sent = await receive(request)
    except ClientDisconnect:
        return Response(status_code=400)
    if part == "review":
        return await work_apart(request, lambda: _reviewed(sent))
    try:
        return await _in_a_process(request, part, sent)
    except asyncio.CancelledError:  # Ctrl-C, which deserves no traceback.
        return json_reply({"error": "coarsefit was stopped. Your entries are kept."}, 503)


def _reviewed(sent: Submission) -> Response:
    try:
        return json_reply(review(sent))
    finally:
        gc.collect()  # A table's temporary copy goes when the table does, and that must be now.


async def _in_a_process(request: Request, part: str, sent: Submission) -> Response:
    """One step of a job may take minutes, and only a process can be stopped in the middle of it."""
    with tempfile.TemporaryDirectory(prefix="coarsefit-") as scratch:
        work = asyncio.create_task(to_process.run_sync(_run, scratch, part, sent, cancellable=True))
        left = asyncio.create_task(disconnection(request))
        try:
            await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
        finally:
            left.cancel()
            work.cancel()
            await asyncio.wait([work])
    if work.cancelled():
        return Response(status_code=400, background=BackgroundTask(_prepare_a_process))
    answer = work.result()
    if isinstance(answer, bytes):
        return Response(answer, media_type="application/octet-stream")
    return json_reply(answer, 422 if "prompt" in answer else 200)


def _run(scratch: str, part: str, sent: Submission) -> dict[str, Any] | bytes:
    # A process that is killed removes nothing, so its copies go where the server will.
    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server ends this process, and tidies up.
    return running.run(part, sent)
