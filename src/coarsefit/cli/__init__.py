"""The command line. Each command is made from its function's declared options."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from coarsefit.cli.commands import dispatch
from coarsefit.errors import InputError, quoted, worded


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that unfinished files are removed.
    # A short run is mostly imports, whose objects live to the end and need no collecting.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # A console keeps its own encoding, and shows what that lacks as an escape.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        _discard_output()
        status = 0
    except OSError as error:
        _discard_output()
        status = 2
        with suppress(OSError):
            subject = quoted(error.filename, 200) if error.filename else "the output"
            print(f"Error: Cannot write {subject}: {error.strerror or error}.", file=sys.stderr)
    sys.exit(status)


def _discard_output() -> None:
    """Python would try to write what is left again on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run(words: Sequence[str]) -> int:
    """Run a command. The status is 0, or 2 after one message about bad input."""
    try:
        dispatch(words)
    except InputError as error:
        from coarsefit.views.view import printable

        print(printable("Error: " + " ".join(worded(error.message).splitlines())), file=sys.stderr)
        return 2
    return 0
