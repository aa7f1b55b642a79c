"""Serving the app on this machine alone."""

import errno
import gc
import os
import socket
import threading
import webbrowser
from typing import Annotated

import uvicorn

from coarsefit.errors import InputError
from coarsefit.model.numbers import whole
from coarsefit.options import Option
from coarsefit.web.app import create_app


def serve(
    *,
    port: Annotated[int, Option("Port", "The port on 127.0.0.1. With 0, any free one.")] = 8000,
    no_browser: Annotated[
        bool, Option("No browser", "Print the address without opening it.", "switch")
    ] = False,
) -> None:
    """Open the workshop and the analysis page in a browser. Only this machine can reach them."""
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
            f"Port {port} {cause}. Choose another with --port, or `--port 0` for any free one.",
            option="port",
        ) from None
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    print(f"coarsefit is at {address} (Ctrl-C stops it)", flush=True)
    # The processes that do the jobs must not import from the folder that this was started in.
    os.environ["PYTHONSAFEPATH"] = "1"
    gc.freeze()  # So that the collection after each reading has little to look through.
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with listener:
        uvicorn.Server(
            uvicorn.Config(
                create_app(), log_level="warning", lifespan="off", timeout_graceful_shutdown=2
            )
        ).run([listener])
