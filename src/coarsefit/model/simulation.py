"""Random reports from the model."""

import numpy as np

from coarsefit.arrays import Floats, Ints
from coarsefit.model.cells import Cells
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.validity import require_complete

_NEGLIGIBLE_SPREADS = 9


def simulate(design: Cells, log_intensity: Floats, generator: np.random.Generator) -> Cells:
    """New reports for the same pools, with each group at its own log intensity."""
    require_complete(design.rule)
    strata = design.strata
    at = log_intensity[strata.group]
    first, width = possible_codes(strata, at)
    # Many pools are dealt out among the reports at once; few are drawn one by one.
    dealt = np.flatnonzero(strata.pools >= width.max(initial=0))
    drawn = np.repeat(
        np.arange(len(at)),
        np.where(strata.pools < width.max(initial=0), strata.pools, 0).astype(np.int64),
    )
    codes = first[dealt, None] + np.arange(width[dealt].max(initial=1))
    stratum = np.repeat(dealt, codes.shape[1])
    probabilities = ReportProbabilities.of(
        design.rule, design.hidden, strata.size[stratum], codes.ravel()
    )
    chance = np.exp(probabilities.log(at[stratum])).reshape(codes.shape)
    pools = generator.multinomial(
        strata.pools[dealt].astype(np.int64), chance / chance.sum(axis=1, keepdims=True)
    )
    stratum = np.r_[stratum, drawn]
    return Cells.tally(
        design.rule,
        design.hidden,
        size=strata.size[stratum],
        code=np.r_[codes.ravel(), _draw(strata, strata.size[drawn], at[drawn], generator)],
        pools=np.r_[pools.ravel(), np.ones(len(drawn))],
        group=strata.group[stratum],
        groups=design.groups,
    )


def possible_codes(strata: Cells, log_intensity: Floats) -> tuple[Ints, Ints]:
    """The first code and the number of codes that hold all of each cell's probability."""
    if strata.rule.reports:
        return 0 * strata.code, np.full_like(strata.code, len(strata.rule.reports))
    mean = strata.size * strata.hidden.rate(log_intensity)
    reach = _NEGLIGIBLE_SPREADS * (np.sqrt(mean) + 3)
    first = np.floor(np.maximum(mean - reach, 0))
    last = np.minimum(np.ceil(mean + reach), strata.hidden.most(strata.size))
    return first.astype(np.int64), (last - first + 1).astype(np.int64)


def _draw(
    cells: Cells, size: Floats, log_intensity: Floats, generator: np.random.Generator
) -> Ints:
    """One report for each size: first the hidden count, then what the rule makes of it."""
    rule, hidden = cells.rule, cells.hidden
    counts = hidden.draw(generator, size, np.minimum(hidden.rate(log_intensity), 1e15 / size))
    if rule.error_free:
        return rule.likeliest(counts)
    below = np.cumsum(rule.weights(rule.edges), axis=1)[:, :-1]
    band = np.searchsorted(rule.edges, counts, side="right") - 1
    codes: Ints = (below[band] <= generator.random(len(counts))[:, None]).sum(axis=1)
    return codes
