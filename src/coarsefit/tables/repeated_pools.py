"""`--pool-id` with a size or an amount: several rows for one pool, which counts once."""

from collections.abc import Mapping, Sequence

import numpy as np

from coarsefit.arrays import Ints, run_starts
from coarsefit.errors import quoted
from coarsefit.model.groups import Groups
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field


def count_once(rows: Rows, names: Sequence[Field], values: Mapping[Field, Ints]) -> None:
    """Keep each pool's fullest row. `names` are its id and then the columns that divide the ids.

    The rows of a pool must agree in their `values`, of which a negative one is a blank.
    """
    quiet = rows.among(rows.live)
    keys = {str(place): quiet.key(field) for place, field in enumerate(names)}
    _, pool = Groups.of_rows(keys, len(rows.live))
    named = rows.live & ~rows.blank(names[0])
    blanks = np.sum([each < 0 for each in values.values()], axis=0)
    order = np.flatnonzero(named)
    order = order[np.lexsort((blanks[order], pool[order]))]
    starts = run_starts(pool[order])
    fullest = np.arange(len(pool))
    fullest[order] = order[starts][np.cumsum(starts) - 1]
    for field, each in values.items():
        rows.refuse(
            (each >= 0) & (each != each[fullest]),
            field,
            lambda row, field=field: (  # type: ignore[misc]
                f"pool {quoted(rows.texts(names[0]).of_row(row))} has "
                f"{quoted(rows.texts(field).of_row(row))} here and "
                f"{quoted(rows.texts(field).of_row(int(fullest[row])))} in another row. If "
                "these are different pools or targets, tell them apart with --by; otherwise leave "
                "one row out with --where."
            ),
            "pool_id",
        )
    kept = named & (fullest == np.arange(len(pool)))
    live = rows.live & (kept | ~named)
    # One row of the tally may stand for a pool's first row and for its repeats.
    count = rows.count
    rows.count = count - kept
    rows.skip(named, "a further row of one pool")
    rows.count = np.where(kept, 1.0, count)
    rows.live = live
