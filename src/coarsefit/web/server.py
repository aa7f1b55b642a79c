"""Serving the app on this machine alone."""

import errno
import socket
import threading
import webbrowser
from importlib import import_module

import uvicorn

from coarsefit.errors import InputError
from coarsefit.model.numbers import whole
from coarsefit.web.app import create_app


def serve(port: int, open_browser: bool) -> None:
    port = whole(port, "--port", 0, 65_535, "port")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = (
            "is already in use"
            if error.errno == errno.EADDRINUSE
            else f"cannot be used ({error.strerror})"
        )
        raise InputError(
            f"Port {port} {cause}. Choose another with --port, or --port 0 for any free one.",
            option="port",
        ) from None
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    print(f"coarsefit is at {address} (Ctrl-C stops it)", flush=True)
    # The first plot would otherwise wait for matplotlib to load.
    threading.Thread(target=import_module, args=("coarsefit.plots.estimates",), daemon=True).start()
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with listener:
        uvicorn.Server(
            uvicorn.Config(
                create_app(), log_level="warning", lifespan="off", timeout_graceful_shutdown=2
            )
        ).run([listener])
