"""Finding a model's maximum: first with independent pools, and from there with clusters."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.inference.maximum import DEPTH, maximise
from coarsefit.inference.mixing import Form
from coarsefit.inference.newton import Optimum, ascend, ascend_within, best_of
from coarsefit.inference.regression.accuracy import AccuracyBlock
from coarsefit.inference.regression.basis import orthonormalise
from coarsefit.inference.regression.likelihood import Likelihood
from coarsefit.inference.regression.marginal import Marginal
from coarsefit.inference.regression.model import Model
from coarsefit.inference.regression.quadrature import FLAT
from coarsefit.inference.regression.rows import ModelRows
from coarsefit.inference.regression.separation import SILENT, Separation, find_separation
from coarsefit.inference.regression.spread import SpreadBlock
from coarsefit.model.cells import Cells

_FIRST_SPREAD = 0.5
_NO_GAIN = 1e-5
# How far each random start moves the predictor. Few rows can have steep maxima far out.
_REACHES = (3,) * 6
_REACHES_FOR_FEW = (3, 10, 30) * 8
_FEW_ROWS = 300
_MANY_COLUMNS = 30  # Among so many directions, a few random ones find nothing.
_KEPT_STARTS = 6
_SAMPLE = 20_000


def fit_model(rows: ModelRows, pooled: Cells) -> Model:
    """Fit independent pools. The matrix is overwritten, and `pooled` holds them as one group."""
    matrix, basis = orthonormalise(rows.matrix)
    rows = replace(rows, matrix=matrix, accuracy=AccuracyBlock.of(pooled))
    likelihood = Likelihood(rows)
    top = maximise(pooled)
    level = float(rows.link.predictor(top.starting_point)[0])
    concave = pooled.probabilities.concave and not rows.accuracy
    starts = [np.r_[start, rows.accuracy.start] for start in _starts(matrix, level, concave)]
    near = _from_a_sample(rows, starts[0]) if concave else None
    if near is None:
        optima = [ascend(likelihood.objective, start) for start in starts]
    else:  # With no infinite estimate to run toward, the last step can go unchecked.
        optima = [ascend(likelihood.objective, near, 1e-7)]
    best = best_of(optima)
    if not concave:
        best = _at_a_level_boundary(likelihood, best)
    others = _other_maxima(optima, best)
    return Model(
        likelihood,
        basis,
        best,
        find_separation(rows, best.x) if near is None else Separation.none(rows),
        starts=[*starts[:_KEPT_STARTS], *others],
        several=bool(others),
        at_edge=bool(top.at_edge[0]),
        independent=best,
    )


def _at_a_level_boundary(likelihood: Likelihood, found: Optimum) -> Optimum:
    """Go on to a boundary that the likelihood meets with no slope, where a search stops short.

    That happens when the share of positive pools equals the test's sensitivity, or its share of
    false positives.
    """
    rows, own = likelihood.rows, likelihood.coefficients
    if not found.converged:
        return found
    curvatures, axes = np.linalg.eigh(-found.point.hessian)
    flat = axes[own, np.abs(curvatures) < 1e-3]
    moves = rows.matrix @ flat
    moved = np.linalg.norm(moves, axis=1) > 0.05
    if not moved.any() or rows.activity(found.x, np.zeros(1))[moved].max() < SILENT:
        return found
    sides = rows.outcomes.sides(rows.link.log_intensity(rows.matrix @ found.x[own]))
    start = found.x.copy()
    start[own] += flat @ np.linalg.lstsq(moves, 25 * sides * moved)[0]
    farther = ascend(likelihood.objective, start)
    return farther if farther.converged and farther.value > found.value - 1e-7 else found


def _from_a_sample(rows: ModelRows, start: Floats) -> Floats | None:
    """Of very many pools, the maximum of a sample, if that pins down every coefficient."""
    if len(rows.matrix) < 20 * _SAMPLE:
        return None
    sample = rows.take(np.flatnonzero(rows.pool_of_row % (len(rows.matrix) // _SAMPLE) == 0))
    found = ascend(Likelihood(sample).objective, start, 0.1)
    # A level that the sample hardly holds would be sent far off.
    sharp = found.converged and np.linalg.eigvalsh(-found.point.hessian)[0] > 100
    return found.x if sharp else None


def _starts(matrix: Floats, level: float, concave: bool) -> Iterator[Floats]:
    """The best single rate; and where there may be several maxima, others around it."""
    constant = matrix.mean(axis=0)
    yield level * constant
    if concave:
        return
    yield from ((level + shift) * constant for shift in (-2, 2))
    if 1 < len(constant) <= _MANY_COLUMNS:
        generator = np.random.default_rng(0)
        for reach in _REACHES_FOR_FEW if len(matrix) <= _FEW_ROWS else _REACHES:
            shift = generator.normal(size=len(constant))
            yield level * constant + reach * shift / max(np.abs(matrix @ shift).max(), 1e-300)


def _other_maxima(optima: list[Optimum], best: Optimum) -> list[Floats]:
    """One for each height that is near enough to the best to matter."""
    return list(
        {
            round(each.value, 2): each.x
            for each in optima
            if each.converged and 1e-3 < best.value - each.value < DEPTH
        }.values()
    )


def add_clusters(
    fixed: Model, form: Form, assumed: tuple[float, ...] = (), about_mean: bool = False
) -> Model:
    """The same model with rates that vary between its rows' clusters. See `SpreadBlock`."""
    rows = fixed.rows
    # Where an estimate is infinite, the data have their shape nearer to the start.
    free = fixed.likelihood.padded(fixed.separation.free.T)
    pilot = fixed.optimum.x - (fixed.optimum.x - fixed.starts[0]) @ free.T @ free
    marginal = Marginal(rows, form, pilot, fixed.separation.silent)
    spread = SpreadBlock.of(form, len(rows.clusters), marginal.centre(pilot), assumed, about_mean)
    likelihood = Likelihood(rows, spread, marginal)
    starts = [likelihood.with_spreads(x, _FIRST_SPREAD) for x in [pilot, *fixed.starts[1:3]]]
    alike = likelihood.with_spreads(fixed.optimum.x, 0)
    model = replace(
        fixed,
        likelihood=likelihood,
        optimum=Optimum(alike, likelihood.evaluate(alike), fixed.optimum.converged),
        starts=starts,
    )
    if fixed.at_edge:
        return replace(model, spread_unknown=not assumed)

    first = starts[0] if about_mean else likelihood.with_spreads(fixed.optimum.x, _FIRST_SPREAD)
    optima = [ascend(likelihood.objective, first)]
    others = replace(model, optimum=optima[0]).rivals(first, narrow=False)
    optima += [ascend(likelihood.objective, start) for start in others]
    best = best_of(optima)
    if abs(best.value - fixed.loglik) < _NO_GAIN or (best.value < fixed.loglik and not assumed):
        if not assumed:
            return replace(model, spread_unknown=_fits_a_wide_spread(model))
        if free.size:
            return model
    several = bool(_other_maxima(optima, best)) and len(fixed.starts) > 1 and not about_mean
    model = replace(model, optimum=best, several=several)
    if about_mean:
        # A mean at a boundary would have done no better than independent pools.
        separation = Separation.none(rows)
        # Where some clusters are saturated and the rest empty, an amount's mean runs off.
        unbounded = form.link.hidden.limit > 1 and best.x[0] > marginal.resolution.high + FLAT
    else:
        sd = float(np.linalg.norm(likelihood.spreads_at(best.x)))
        separation = find_separation(rows, best.x, sd)
        # With no finite sd, a typical cluster has no finite coefficients.
        unbounded = model.spread_at_limit
    best = best._replace(converged=best.converged and not unbounded)
    return replace(model, optimum=best, separation=separation)


def _fits_a_wide_spread(model: Model) -> bool:
    """If it does as well as none, the likelihood is a ridge, and no point on it is an estimate."""
    likelihood = model.likelihood
    if model.spread_is_sharp:
        return False
    held = np.eye(likelihood.size)[likelihood.spreads]
    start = likelihood.with_spreads(model.optimum.x, 2.0)
    return ascend_within(likelihood.objective, start, held, 1e-7).value > model.loglik - 1e-4
