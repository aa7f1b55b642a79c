from coarsefit.cli.options import Data, File, Level, Output
from coarsefit.cli.running import deliver
from coarsefit.jobs.audit import audit


def command(
    file: File = None,
    /,
    *,
    to: str | None = None,
    level: Level = 0.95,
    data: Data | None = None,
    out: Output | None = None,
) -> None:
    """Show what a coarse rule throws away.

    Parameters
    ----------
    to
        The coarser rule. Without it, the reports are compared with exact counts.
    """
    deliver(audit, [file], data, out, to=to, level=level)
