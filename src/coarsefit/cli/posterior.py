from coarsefit.cli.options import Data, File, Level, Output
from coarsefit.cli.running import deliver
from coarsefit.jobs.posterior import posterior


def command(
    file: File = None,
    /,
    *,
    prior: str | None = None,
    below: str | None = None,
    level: Level = 0.95,
    data: Data | None = None,
    out: Output | None = None,
) -> None:
    """Combine the reports with a prior.

    Parameters
    ----------
    prior
        jeffreys, uniform, beta:a,b, or gamma:a,b (shape and rate) for amounts.
    below
        Also give the probability of a rate below this, such as 0.0005 or 0.5/1000.
    """
    deliver(posterior, [file], data, out, prior=prior, below=below, level=level)
