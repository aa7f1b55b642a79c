"""What the vector index's catches and trap-nights come to."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coarsefit.model.rule import fold
from coarsefit.options import several
from coarsefit.tables.conditions import conditions
from coarsefit.tables.effort import Effort, as_catches_where
from coarsefit.tables.regrouping import reading_options
from coarsefit.tables.trapping import read_trapped_pools
from coarsefit.views.numbers import count, short
from coarsefit.web.analyze.understanding import account_of, for_reading


def understand_trapping(data: Any, options: Mapping[str, Any]) -> tuple[str, list[str]]:
    """Such as: 1,200 were caught in 12 collections over 24 trap-nights."""
    latest = {"latest": options.get("latest")}
    reading, shown = reading_options(data, for_reading(options) | latest)
    by = [name for name in shown if fold(name) != fold(options["species"])]
    with as_catches_where():
        abundance_tests = conditions(options.get("catches_where"))
    effort = Effort(
        species=options["species"],
        by=by,
        nights=options.get("nights"),
        trap=several(options.get("trap")),
        total_nights=options.get("total_nights"),
        catches_where=abundance_tests,
        has_roster="roster" in options,
    )
    trapped = read_trapped_pools(
        data,
        {**reading, "by": by},
        effort,
        options.get("catches"),
        options.get("caught", "caught"),
        options.get("roster"),
    )
    trapping = trapped.trapping
    sentence = f"{count(trapping.caught.sum())} were caught"
    if effort.trap:  # Otherwise only each group's total is known.
        sentence += f" in {_counted(trapping.total(1).sum(), 'collection')}"
    sentence += f" over {_counted(np.nansum(trapping.total(trapping.nights)), 'trap-night')}"
    if "catches" not in options:
        sentence += ", if the pools hold the whole catch"
    return f"{sentence}.", account_of(trapped.origin)


def _counted(number: float, noun: str) -> str:
    return f"{short(number, 9)} {noun}{'s' * bool(number != 1)}"
