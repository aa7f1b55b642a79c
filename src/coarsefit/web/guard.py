"""What is refused before a request is read: other hosts, other origins, and large bodies."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coarsefit import limits

_THIS_MACHINE = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_MESSAGE_BYTES = 100_000
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; "
        "form-action 'self'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(scope) if scope["type"] == "http" else None
        app = (
            JSONResponse({"error": refusal[1], "option": "file"}, refusal[0])
            if refusal
            else self._app
        )
        await app(scope, receive, send_with_headers)


def _refusal(scope: Scope) -> tuple[int, str] | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    # Another name that resolves here would let a web page read the replies.
    if not _THIS_MACHINE.fullmatch(host):
        return 400, "coarsefit answers only at 127.0.0.1 or localhost."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "coarsefit takes requests only from its own pages."
    if scope["method"] != "POST":
        return None
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return 403, "coarsefit takes requests only from its own pages."
    length = headers.get("content-length", "")
    if "transfer-encoding" in headers or not re.fullmatch(r"[0-9]{1,18}", length):
        return 411, "A request must state its length."
    if scope["path"].startswith("/api/analyze/"):
        if int(length) > limits.UPLOAD_BYTES + _MESSAGE_BYTES:
            return (
                413,
                f"The files are past the page's limit of {limits.UPLOAD_BYTES // 10**6} MB. The "
                "command line has no such limit.",
            )
    elif int(length) > _MESSAGE_BYTES:
        return 413, "The request is too large."
    return None
