from coarsefit.cli.options import Data, File, Level, Output
from coarsefit.cli.running import deliver
from coarsefit.jobs.regress import regress


def command(
    file: File = None,
    /,
    *,
    formula: str,
    link: str | None = None,
    cluster: str | None = None,
    random: str | None = None,
    interval: str = "wald",
    level: Level = 0.95,
    predict: str | None = None,
    data: Data | None = None,
    out: Output | None = None,
) -> None:
    """Let the rate vary with covariates.

    Parameters
    ----------
    formula
        The covariates, as in "~ species + bs(Date:epiweek, 4)".
    link
        logit (the default) or cloglog for sizes; log for amounts.
    cluster
        A column of sites, for cluster-robust errors.
    random
        A column of sites, for a random intercept.
    interval
        wald or profile.
    predict
        A file of covariates to predict the rate for.
    """
    deliver(
        regress,
        [file],
        data,
        out,
        formula=formula,
        link=link,
        cluster=cluster,
        random=random,
        interval=interval,
        level=level,
        predict=predict,
    )
