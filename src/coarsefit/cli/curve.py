from coarsefit.cli.options import Data, File, Level, Output
from coarsefit.cli.running import deliver
from coarsefit.jobs.curve import curve


def command(
    file: File = None,
    /,
    *,
    at: str | None = None,
    points: int = 20,
    histogram: bool = False,
    level: Level = 0.95,
    data: Data | None = None,
    out: Output | None = None,
) -> None:
    """Tabulate or draw the likelihood.

    Parameters
    ----------
    at
        Rates such as 0.1,0.2. Fractions such as 1/2,3/4 give exact likelihoods too.
    points
        About how many rates to list, without --at.
    histogram
        Include the multinomial factor.
    """
    deliver(curve, [file], data, out, at=at, points=points, histogram=histogram, level=level)
