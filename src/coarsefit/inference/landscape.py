"""Every turning point of each group's log-likelihood.

With error-free reports that are ranges of counts, the log-likelihood is concave and has one.
Otherwise the range is cut into tiles, each with an upper bound (`ReportProbabilities.envelope`),
and a tile is split in three until its bound is within TOLERANCE of the best value seen. So no rate
beats the best turning point by more than TOLERANCE. Lower tiles that could still reach a
likelihood-ratio interval are split until they are clearly sloped, or hide less than TOLERANCE.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints, max_by, run_starts
from coarsefit.inference.roots import Equations, Evaluate, solve
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells

TOLERANCE = 1e-6
_TILE = 0.25
_NOISE = 1e-11  # A score below this share of the terms that cancel in it has no sign.


class Landscape(NamedTuple):
    """Both boundaries and the turning points between them, in order of group and log intensity."""

    group: Ints
    log_intensity: Floats
    value: Floats
    curvature: Floats  # NaN at a boundary.
    peak: Bools


class _Turns(NamedTuple):
    """Brackets around turning points, and which boundaries are local maxima."""

    group: Ints
    rising: Floats
    falling: Floats
    start: Floats | None
    peak_at_zero: Bools
    peak_at_limit: Bools


def survey(cells: Cells, depth: float) -> Landscape:
    """The landscape of groups that all have pools, down to `depth` below each maximum."""
    cells = cells.condensed
    with np.errstate(divide="ignore"):
        zero, limit = (
            cells.total(np.log(cells.probabilities.at_boundary(end))) for end in (False, True)
        )
    if cells.probabilities.concave:
        turns = _one_turn(cells, zero, limit)
    else:
        turns = _all_turns(cells, np.maximum(zero, limit), depth)
    log_intensity = solve(_score(cells, turns.group), turns.rising, turns.falling, turns.start)
    value, _, curvature = likelihood.sample(
        cells, turns.group, log_intensity, lambda part, at: part.probabilities.terms(at)
    )
    every = np.arange(cells.groups)
    far = np.full(cells.groups, np.inf)
    pieces = (
        (every, turns.group, every),
        (-far, log_intensity, far),
        (zero, value, limit),
        (far * np.nan, curvature, far * np.nan),
        (turns.peak_at_zero, turns.rising < turns.falling, turns.peak_at_limit),
    )
    order = np.argsort(np.concatenate(pieces[0]), kind="stable")
    return Landscape._make(np.concatenate(piece)[order] for piece in pieces)


def _score(cells: Cells, groups: Ints) -> Equations:
    def restrict(rows: Ints) -> Evaluate:
        part = cells.take(groups[rows])

        def evaluate(log_intensity: Floats) -> tuple[Floats, Floats]:
            terms = part.probabilities.terms(log_intensity[part.group])
            return part.total(terms.slope), part.total(terms.curvature)

        return evaluate

    return restrict


def _one_turn(cells: Cells, zero: Floats, limit: Floats) -> _Turns:
    """A boundary at which every band is certain cannot be beaten. Otherwise the peak is inside."""
    inside = np.flatnonzero((zero == -np.inf) & (limit == -np.inf))
    least = cells.probabilities.layers.low[0]
    # A pool that may hold more than its least count is taken to have been searched half way.
    searched = np.where(cells.probabilities.layers.high[0] > least, cells.size / 2, cells.size)
    start = np.log(cells.total(least)[inside] / cells.total(searched)[inside])
    far = np.full(len(inside), np.inf)
    return _Turns(inside, -far, far, start, zero > -np.inf, limit > -np.inf)


def _tile_measure(reach: float, cells: Cells, log_intensity: Floats) -> tuple[Floats, ...]:
    value, slope, below, above = cells.probabilities.envelope(log_intensity, reach)
    return value, slope, below, above, np.abs(slope)


def _signs(tiles: Floats) -> Floats:
    return np.where(np.abs(tiles[1]) > _NOISE * tiles[4] + 1e-280, np.sign(tiles[1]), 0.0)


def _unsettled(tiles: Floats, best: Floats, reach: float, depth: float) -> Bools:
    value, slope, below, above, _ = tiles
    bound = np.maximum(below, above)
    tolerance = TOLERANCE + 1e-13 * np.abs(best)
    sloped = np.minimum(below, above) <= value - np.abs(slope) * reach / 2
    hiding = (bound > best - depth) & (bound > value + tolerance) & ~sloped
    return np.asarray((bound > best + tolerance) | hiding)


def _all_turns(cells: Cells, best: Floats, depth: float) -> _Turns:
    low, high = likelihood.search_range(cells)
    lattice = _TILE * np.arange(np.floor(low.min() / _TILE), np.ceil(high.max() / _TILE) + 1)
    reach = _TILE / 2
    tiles = likelihood.tabulate(cells, lattice, partial(_tile_measure, reach))
    within = (lattice > low[:, None] - _TILE) & (lattice < high[:, None] + _TILE)
    best = np.maximum(best, tiles[0].max(axis=1))
    split = _unsettled(tiles, best[:, None], reach, depth) & within
    signs = _signs(tiles) * within
    # Of a run of equal signs only the ends matter.
    needed = np.ones_like(split)
    needed[:, 1:-1] = (signs[:, 1:-1] != signs[:, :-2]) | (signs[:, 1:-1] != signs[:, 2:])
    group, column = np.nonzero(needed)
    seen = [(group, lattice[column], signs[needed])]

    group, column = np.nonzero(split)
    log_intensity = lattice[column]
    while len(group) and reach > 1e-13:
        reach /= 3
        group = np.repeat(group, 3)
        log_intensity = (log_intensity[:, None] + [-2 * reach, 0, 2 * reach]).ravel()
        tiles = likelihood.sample(cells, group, log_intensity, partial(_tile_measure, reach))
        seen.append((group, log_intensity, _signs(tiles)))
        best = np.maximum(best, max_by(group, tiles[0], cells.groups))
        split = _unsettled(tiles, best[group], reach, depth)
        group = group[split]
        log_intensity = log_intensity[split]
    return _sign_changes(cells.groups, *(np.concatenate(part) for part in zip(*seen, strict=True)))


def _sign_changes(groups: int, group: Ints, log_intensity: Floats, sign: Floats) -> _Turns:
    order = np.lexsort((log_intensity, group))
    order = order[sign[order] != 0]
    group = group[order]
    log_intensity = log_intensity[order]
    up = sign[order] > 0
    first = run_starts(group)
    last = np.roll(first, -1)
    at_zero = np.ones(groups, dtype=np.bool_)
    at_limit = np.ones(groups, dtype=np.bool_)
    at_zero[group[first]] = ~up[first]
    at_limit[group[last]] = up[last]
    before = np.flatnonzero(~last & (up != np.roll(up, -1)))
    rising = log_intensity[before + ~up[before]]
    falling = log_intensity[before + up[before]]
    return _Turns(group[before], rising, falling, None, at_zero, at_limit)
