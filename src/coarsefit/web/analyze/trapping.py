"""What the vector index's catches and trap-nights come to."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coarsefit.tables.regrouping import reading_options
from coarsefit.tables.trapping import read_trapped_pools
from coarsefit.views.numbers import count, short
from coarsefit.web.analyze.understanding import account_of, for_reading


def understand_trapping(data: Any, options: Mapping[str, Any]) -> tuple[str, list[str]]:
    """Such as: 1,200 were caught in 12 collections over 24 trap-nights."""
    latest = {"latest": options.get("latest")}
    reading, shown = reading_options(data, for_reading(options) | latest)
    trapped = read_trapped_pools(data, reading, shown, options)
    trapping = trapped.trapping
    sentence = f"{count(trapping.caught.sum())} were caught"
    if options.get("trap"):  # Otherwise only each group's total is known.
        sentence += f" in {_counted(trapping.total(1).sum(), 'collection')}"
    sentence += f" over {_counted(np.nansum(trapping.total(trapping.nights)), 'trap-night')}"
    if "catches" not in options:
        sentence += ", if the pools hold the whole catch"
    return f"{sentence}.", account_of(trapped.origin)


def _counted(number: float, noun: str) -> str:
    return f"{short(number, 9)} {noun}{'s' * bool(number != 1)}"
