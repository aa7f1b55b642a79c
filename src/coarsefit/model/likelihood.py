"""The log-likelihood of every group at once: the sum over its pools of log P(report | rate)."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import gammaln

from coarsefit.arrays import BLOCK, Floats, Ints, blocks, max_by, run_starts, sum_by
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import Hidden, Moments, Terms
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.rule import Rule
from coarsefit.model.validity import require_complete

# Some values for each pool of a (size, report) pair, given log intensities.
Measure = Callable[[Cells, Floats], Sequence[Floats]]


def loglik(cells: Cells, log_intensity: Floats) -> Floats:
    """Each group's log-likelihood of the ordered sequence, anywhere in the closed range."""
    return cells.total(cells.probabilities.log(log_intensity[cells.group]))


def terms(cells: Cells, log_intensity: Floats) -> Terms:
    """Each group's log-likelihood, score and curvature at its own finite log intensity."""
    return Terms(*map(cells.total, cells.probabilities.terms(log_intensity[cells.group])))


def moments(cells: Cells, log_intensity: Floats) -> Moments:
    """Each group's sums over all the reports that its pools could have given."""
    strata = cells.strata
    each = pool_moments(cells.rule, cells.hidden, strata.size, log_intensity[strata.group])
    return Moments(*map(strata.total, each))


def pool_moments(rule: Rule, hidden: Hidden, size: Floats, log_intensity: Floats) -> Moments:
    """The sums over all reports for one pool of each size, at finite log intensities."""
    require_complete(rule)
    size, log_intensity = np.broadcast_arrays(size, log_intensity)
    if not rule.reports:
        return hidden.count_moments(size, np.exp(log_intensity))
    reports = len(rule.reports)
    sizes = size.ravel()
    log_intensities = log_intensity.ravel()
    sums = np.empty((3, len(sizes)))
    cost = reports * len(rule.layers(np.zeros(1, dtype=np.int64)).weight)
    for block in blocks(np.full(len(sizes), cost)):
        probabilities = ReportProbabilities.of_all(rule, hidden, sizes[block])
        value, slope, curvature = probabilities.terms(np.repeat(log_intensities[block], reports))
        rise = np.exp(value) * slope
        parts = rise * slope, rise * (curvature + slope**2), rise * slope**2
        sums[:, block] = np.reshape(parts, (3, -1, reports)).sum(axis=-1)
    return Moments(*sums.reshape(3, *size.shape))


def search_range(cells: Cells) -> tuple[Floats, Floats]:
    """The log intensities outside which each group's likelihood is that of a boundary.

    At the lower one, the chance of even one success in all the pools is 1e-7. At the upper one,
    the same holds of one failure, or every amount's count is past the rule's last edge.
    """
    total = cells.total(cells.size)
    edge = np.full(cells.groups, cells.rule.edges[-1])
    if not cells.rule.reports:
        edge = max_by(cells.group, cells.code.astype(np.float64), cells.groups)
    smallest = cells.size[cells.starts[:-1]]
    return np.log(1e-7 / total), np.log(cells.hidden.saturation(total, smallest, edge))


def log_orderings(cells: Cells) -> Floats:
    """The log of the multinomial factor that turns a sequence's likelihood into a histogram's."""
    strata = cells.strata
    within = sum_by(cells.group, gammaln(cells.pools + 1), cells.groups)
    return sum_by(strata.group, gammaln(strata.pools + 1), cells.groups) - within


def tabulate(cells: Cells, log_intensities: Floats, measure: Measure) -> Floats:
    """Each group's sums of a measure at log intensities that all groups share.

    The measure is worked out once for each distinct (size, report), so groups cost one sparse
    product. The result's axes are (the measure's values, groups, log intensities).
    """
    from scipy.sparse import csr_array

    order = np.lexsort((cells.code, cells.size))
    first = run_starts(cells.size[order], cells.code[order])
    kind = np.empty_like(order)
    kind[order] = np.cumsum(first) - 1
    size = cells.size[order[first]]
    code = cells.code[order[first]]
    kinds = Cells(cells.rule, cells.hidden, 1, 0 * code, size, code, np.ones_like(size))
    pools = csr_array((cells.pools, kind, cells.starts), shape=(cells.groups, len(size)))
    parts = [
        np.array([pools @ table.T for table in measure(kinds, log_intensities[block, None])])
        for block in blocks(
            np.full(len(log_intensities), len(size) * kinds.probabilities.depth), 4 * BLOCK
        )
    ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def sample(cells: Cells, groups: Ints, log_intensities: Floats, measure: Measure) -> Floats:
    """The sums of a measure for pairs of a group and a log intensity, in bounded memory."""
    parts = []
    for block in blocks(np.diff(cells.starts)[groups] * cells.probabilities.depth):
        chosen = cells.take(groups[block])
        parts.append(
            [chosen.total(v) for v in measure(chosen, log_intensities[block][chosen.group])]
        )
    return np.concatenate(parts, axis=-1)


def log_probabilities(cells: Cells, log_intensity: Floats) -> tuple[Floats]:
    """The measure whose sum is the log-likelihood."""
    return (cells.probabilities.log(log_intensity),)
