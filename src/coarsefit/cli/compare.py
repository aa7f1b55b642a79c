from coarsefit.cli.options import Data, Estimator, File, Level, Output
from coarsefit.cli.running import deliver
from coarsefit.jobs.compare import compare


def command(
    file: File = None,
    /,
    *,
    between: str,
    baseline: str | None = None,
    estimator: Estimator = None,
    interval: str = "lr",
    level: Level = 0.95,
    data: Data | None = None,
    out: Output | None = None,
) -> None:
    """Compare the rates of groups.

    Parameters
    ----------
    between
        The column whose groups are compared.
    baseline
        The group that the others are set against. The default is the first.
    interval
        For the difference: lr, score, skew-score or wald.
    """
    deliver(
        compare,
        [file],
        data,
        out,
        between=between,
        baseline=baseline,
        estimator=estimator,
        interval=interval,
        level=level,
    )
