from coarsefit.cli.options import Data, Estimator, File, Interval, Level, Like, Output
from coarsefit.cli.running import deliver
from coarsefit.jobs.vector_index import vector_index
from coarsefit.tables.options import NumberOrColumn


def command(
    file: File = None,
    /,
    *,
    species: str,
    nights: str | None = None,
    trap: list[str] | None = None,
    total_nights: str | None = None,
    catches: str | None = None,
    caught: str = "caught",
    estimator: Estimator = None,
    interval: Interval = None,
    level: Level = 0.95,
    like: Like = None,
    data: Data | None = None,
    out: Output | None = None,
) -> None:
    """Estimate infected mosquitoes per trap-night.

    Parameters
    ----------
    species
        The column of species.
    nights
        Trap-nights of each collection: a column or a number.
    trap
        A column that tells collections apart, as in --trap Trap --trap Date.
    total_nights
        Trap-nights of a whole group: a column or a number.
    catches
        A second table, of all that was caught. It then holds the nights too.
    caught
        The column of --catches with the numbers caught.
    """
    deliver(
        vector_index,
        [file],
        data,
        out,
        species=species,
        nights=nights and NumberOrColumn(nights),
        trap=trap,
        total_nights=total_nights and NumberOrColumn(total_nights),
        catches=catches,
        caught=caught,
        estimator=estimator,
        interval=interval,
        level=level,
        like=like,
    )
