"""What a regression's plot shows: the fitted rate along one covariate, and the pools in bins."""

from collections.abc import Sequence

import numpy as np

from coarsefit.arrays import Floats, Ints, run_starts, sum_by
from coarsefit.inference.confidence import Confidence
from coarsefit.inference.fitting import estimate
from coarsefit.inference.methods import Method
from coarsefit.inference.regression.contrasts import Effects
from coarsefit.inference.regression.outcomes import PoolOutcomes
from coarsefit.model.groups import Key
from coarsefit.plots.regression import Panel, Series
from coarsefit.tables.covariates import Observations

_MOST_PANELS = 9
_MOST_BINS = 25
_MOST_LABELS = 40
_SAMPLE = 300


def fitted_panels(seen: Observations, fits: Sequence[Effects]) -> tuple[str, list[Panel]]:
    """Along the first numeric covariate, with a panel for each group or level of the first label.

    The curve is averaged over the panel's own rows, so it estimates what the points do.
    """
    labels = {name: values for name, values in seen.covariates.items() if isinstance(values, Key)}
    along = next((name for name in seen.covariates if name not in labels), next(iter(labels), ""))
    panel, names = seen.group, seen.groups.names()
    splits = [n for n in labels if n != along and len(seen.terms.levels[n]) <= _MOST_PANELS]
    if splits and not seen.groups.keys:
        panel, names = labels[splits[0]].index, list(labels[splits[0]].labels)
    panels = []
    for index in np.unique(panel)[:_MOST_PANELS]:
        rows = np.flatnonzero(panel == index)
        panels.append(_panel(names[index], seen, fits[seen.group[rows[0]]], rows, along))
    return along, panels


def _panel(name: str, seen: Observations, fit: Effects, rows: Ints, along: str) -> Panel:
    values = seen.covariates[along] if along else Key([""], 0 * seen.group)
    x = (values.index if isinstance(values, Key) else values)[rows].astype(np.float64)
    grouped = _grouped(seen, rows, x, isinstance(values, Key), fit.confidence)
    if isinstance(values, Key):
        at = np.unique(x)[:_MOST_LABELS]
        fitted = [_average(seen, fit, rows[x == level], {}) for level in at]
        labels = [values.labels[int(level)] for level in at]
        return Panel(name, Series(at, np.array(fitted).T), grouped, labels)
    at = seen.terms.grid(along, x, 50)
    fitted = [_average(seen, fit, rows, {along: value}) for value in at]
    return Panel(name, Series(at, np.array(fitted).T), grouped, None)


def _average(seen: Observations, fit: Effects, rows: Ints, fixed: dict[str, float]) -> Floats:
    """The fitted rate over the trials of some rows, with some covariates set to one value."""
    rows = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE), replace=False)
    covariates = {name: column.take(rows) for name, column in seen.covariates.items()}
    covariates |= {name: np.full(len(rows), value) for name, value in fixed.items()}
    trials = np.ones(len(rows))
    if isinstance(seen.outcomes, PoolOutcomes):
        trials = seen.outcomes.size[rows] * seen.outcomes.pools[rows]
    return fit.average_rate(seen.terms.matrix(covariates, len(rows)), trials)


def _grouped(
    seen: Observations, rows: Ints, x: Floats, labelled: bool, confidence: Confidence
) -> Series:
    """Where each bin of pools stands, and its own estimate. A pool stands at its members' mean."""
    starts = seen.outcomes.starts
    pool = np.searchsorted(starts, rows, side="right") - 1
    whole = np.bincount(pool)[pool] == np.diff(starts, append=len(seen.group))[pool]
    rows, x = rows[whole], x[whole]
    pool = np.cumsum(run_starts(pool[whole])) - 1
    place = (sum_by(pool, x, 0) / np.bincount(pool))[pool]
    if labelled:
        kept = (sum_by(pool, place != x, 0) == 0)[pool] & np.isin(x, np.unique(x)[:_MOST_LABELS])
        rows, place = rows[kept], place[kept]
    if not len(rows):
        return Series(np.zeros(0), np.zeros((3, 0)))
    edges = np.unique(place)
    if len(edges) > _MOST_BINS and not labelled:
        edges = np.quantile(place, np.linspace(0, 1, 11)[:-1])
    _, group = np.unique(np.searchsorted(edges, place, side="right"), return_inverse=True)
    cells = seen.outcomes.take(rows).cells(group, group.max() + 1)
    found = estimate(cells, Method("mle", "lr", confidence))
    at = sum_by(group, place, 0) / np.bincount(group)
    return Series(at, np.array([found.rate, found.low, found.high]))
