from coarsefit.cli.options import Data, Estimator, File, Interval, Level, Like, Output
from coarsefit.cli.running import deliver
from coarsefit.jobs.fit import fit


def command(
    file: File = None,
    /,
    *,
    estimator: Estimator = None,
    interval: Interval = None,
    level: Level = 0.95,
    side: str = "both",
    like: Like = None,
    cluster: str | None = None,
    data: Data | None = None,
    out: Output | None = None,
) -> None:
    """Estimate the rate, with its interval.

    Parameters
    ----------
    side
        upper or lower for a one-sided bound.
    cluster
        A column of sites whose rates may differ. Gives the population rate.
    """
    deliver(
        fit,
        [file],
        data,
        out,
        estimator=estimator,
        interval=interval,
        level=level,
        side=side,
        like=like,
        cluster=cluster,
    )
