"""How often the model itself gives a statistic as large as the observed one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats, Ints
from coarsefit.inference.maximum import maximum_loglik
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.simulation import possible_codes, simulate

# One value for each data set, given the cells of all and each group's fitted log intensity.
Statistic = Callable[[Cells, Floats], Floats]

_FEWEST, _MOST = 199, 1_999
_ENOUGH_AS_LARGE = 60  # Past this many, further replicates cannot change the verdict.
_WORK, _CELLS_AT_ONCE = 20_000_000, 200_000
_MOST_HISTOGRAMS, _MOST_POOLS = 5_000, 200


class PValue(NamedTuple):
    value: float
    method: str


def p_value(
    cells: Cells, log_intensity: Floats, parent: Ints, statistic: Statistic, seed: int
) -> PValue:
    """Exact where the outcomes can be listed, and otherwise by a parametric bootstrap.

    The groups make up one data set. Those with the same `parent` are fitted with one rate.
    """
    observed = statistic(cells, log_intensity).item()
    cut = observed - 1e-9 * (1 + abs(observed))
    if (listed := _same_total(cells)) is not None:
        at = np.full(listed.groups, log_intensity[0])
        logs = likelihood.loglik(listed, at) + likelihood.log_orderings(listed)
        weight = np.exp(logs - logs.max())
        return PValue(float(weight[statistic(listed, at) >= cut].sum() / weight.sum()), "exact")

    generator, strata, parents = np.random.default_rng(seed), cells.strata, int(parent.max()) + 1
    cost = int(
        np.minimum(strata.pools, possible_codes(strata, log_intensity[strata.group])[1]).sum()
    )
    planned, done, as_large = int(np.clip(_WORK // cost, _FEWEST, _MOST)), 0, 0
    while done < planned and (done < _FEWEST or as_large < _ENOUGH_AS_LARGE):
        count = min(planned - done, max(_FEWEST, 2 * done), max(_CELLS_AT_ONCE // cost, 1))
        copies = np.tile(np.arange(cells.groups), count)
        drawn = simulate(strata.take(copies), log_intensity[copies], generator)
        shared = parent[copies] + parents * np.repeat(np.arange(count), cells.groups)
        refitted, _ = maximum_loglik(
            drawn if parents == cells.groups else drawn.merged(shared, parents * count)
        )
        as_large += int(np.count_nonzero(statistic(drawn, refitted[shared]) >= cut))
        done += count
    return PValue(float(as_large + 1) / (done + 1), "bootstrap")


def _same_total(cells: Cells) -> Cells | None:
    """Every histogram of counts with the observed total, given which the rate drops out."""
    if cells.rule.reports or cells.groups > 1 or cells.pools.sum() > _MOST_POOLS:
        return None
    size = np.repeat(cells.strata.size, cells.strata.pools.astype(np.int64))
    total = int(cells.pools @ cells.code)
    room = np.minimum(cells.hidden.most(size), total).astype(np.int64).tolist()
    found = list(islice(_shares(size.tolist(), room, total, total), _MOST_HISTOGRAMS + 1))
    if len(found) > _MOST_HISTOGRAMS:
        return None
    return Cells.tally(
        cells.rule,
        cells.hidden,
        size=np.tile(size, len(found)),
        code=np.ravel(found),
        pools=np.ones(len(found) * len(size)),
        group=np.repeat(np.arange(len(found)), len(size)),
        groups=len(found),
    )


def _shares(
    size: Sequence[float], room: Sequence[int], total: int, ceiling: int
) -> Iterator[tuple[int, ...]]:
    """Counts that add up to the total, and never rise within a run of pools of one size."""
    if not total or not size:
        yield (0,) * len(size)
        return
    run = size.count(size[0])
    least = max(-(-(total - sum(room[run:])) // run), 0)
    for count in range(least, min(room[0], ceiling, total) + 1):
        for rest in _shares(size[1:], room[1:], total - count, count if run > 1 else total):
            yield (count, *rest)
