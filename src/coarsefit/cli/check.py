from coarsefit.cli.options import Data, File, Output
from coarsefit.cli.running import deliver
from coarsefit.jobs.check import check


def command(
    file: File = None,
    /,
    *,
    time: str | None = None,
    cluster: str | None = None,
    seed: int = 0,
    data: Data | None = None,
    out: Output | None = None,
) -> None:
    """Test whether the model holds.

    Parameters
    ----------
    time
        A column of dates or numbers, to test for drift.
    cluster
        A column of sites, to test for differences between them.
    seed
        The seed of the bootstrap.
    """
    deliver(check, [file], data, out, time=time, cluster=cluster, seed=seed)
