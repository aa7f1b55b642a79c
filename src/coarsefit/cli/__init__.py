"""The command line. Each command's file is imported only when it is run."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from coarsefit.errors import InputError
from coarsefit.version import __version__

_COMMANDS = {
    "fit": "Estimate the rate, with its interval.",
    "audit": "Show what a coarse rule throws away.",
    "check": "Test whether the model holds.",
    "curve": "Tabulate or draw the likelihood.",
    "posterior": "Combine the reports with a prior.",
    "compare": "Compare the rates of groups.",
    "vector-index": "Estimate infected mosquitoes per trap-night.",
    "regress": "Let the rate vary with covariates.",
    "design": "Plan a study before collecting it.",
    "serve": "Open the workshop and the analysis page in a browser.",
}


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that unfinished files are removed.
    # A short run is mostly imports, whose objects live to the end and need no collecting.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    sys.exit(status)


def run(words: Sequence[str]) -> int:
    """Run a command. The status is 0, or 2 after one message about bad input."""
    from cyclopts import App, CycloptsError, Parameter

    app = App(
        name="coarsefit",
        help="Estimate a hidden rate from pooled tests, dilution assays and other coarsened "
        "reports.",
        version=__version__,
        default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
        help_format="plaintext",
        result_action="return_value",
    )
    for order, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(
            f"coarsefit.cli.{name.replace('-', '_')}:command",
            name=name,
            help=summary,
            sort_key=order,
        )
    try:
        command, arguments, _ = app.parse_args(list(words), exit_on_error=False, print_error=False)
        command(*arguments.args, **arguments.kwargs)
    except (InputError, CycloptsError) as error:
        from coarsefit.views.view import printable

        print(printable("Error: " + " ".join(str(error).splitlines())), file=sys.stderr)
        return 2
    return 0
