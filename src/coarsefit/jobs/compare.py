"""`compare`: whether groups differ in their rates, and by how much."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np
from scipy.special import chdtrc

from coarsefit import progress
from coarsefit.arrays import BLOCK, Floats, Ints, blocks, min_by, sum_by
from coarsefit.errors import InputError, listed, quoted, suggestion
from coarsefit.inference.comparison import DIFFERENCES, profile_difference, profile_limits
from coarsefit.inference.fitting import STATUSES, Estimates, estimate
from coarsefit.inference.maximum import DEPTH, maximise, maximum_loglik
from coarsefit.inference.methods import Method, choose
from coarsefit.jobs.common import job, note_lists, scale, settings_of, split_off
from coarsefit.jobs.options import Estimator, Level, Per
from coarsefit.jobs.results import Result, Results
from coarsefit.model.cells import Cells
from coarsefit.model.groups import Key
from coarsefit.model.rule import fold
from coarsefit.options import Option
from coarsefit.tables.options import ReadOptions
from coarsefit.tables.reading import gather
from coarsefit.tables.results import ResultTable
from coarsefit.views import compare as compare_view
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEW_POSITIVES = 2.0  # Expected in a group, if the rates were equal.


@dataclass(frozen=True)
class Contrast:
    estimate: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Pair:
    """`difference` is rate - baseline_rate, and `ratio` is rate / baseline_rate."""

    label: str
    baseline: str
    contrast: str
    rate: float | None
    baseline_rate: float | None
    difference: Contrast
    ratio: Contrast
    notes: tuple[str, ...]


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Result):
    """The likelihood-ratio test that all the rates are equal, and each against the baseline."""

    statistic: float | None
    df: int | None
    p_value: float | None
    pairs: tuple[Pair, ...]
    notes: tuple[str, ...]


class Comparisons(Results[Comparison]):
    row_type = Comparison

    def view(self) -> View:
        return compare_view.view(self.table)

    def draw(self) -> "Figure":
        from coarsefit.plots.estimates import plot_differences

        return plot_differences(self.table)


@job(Comparison)
def compare(
    data: Any = None,
    /,
    *,
    between: Annotated[str, Option("Compare", "The column whose groups are compared.", "column")],
    baseline: Annotated[
        object,
        Option("Baseline", "The group that the others are set against. The default is the first."),
    ] = None,
    estimator: Estimator = None,
    interval: Annotated[
        str,
        Option("Interval", "How the limits of a difference are found.", choices=tuple(DIFFERENCES)),
    ] = "lr",
    level: Level = 0.95,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Comparisons:
    """Compare the rates of groups."""
    method, per = choose(estimator, interval, level), scale(per)
    fine = gather(data, options, between=between)
    merged, parent = split_off(fine, between)
    cells, key, count = fine.cells, fine.groups.keys[between], merged.groups.count
    tested = cells.total() > 0
    base = _baseline(key, tested, between, baseline)
    fits = estimate(cells, Method(method.estimator))
    df = sum_by(parent, tested, count) - 1
    gain = sum_by(parent, np.nan_to_num(fits.loglik), count) - maximum_loglik(merged.cells)[1]
    statistic = np.where(df > 0, 2 * np.maximum(gain, 0), np.nan)

    anchor = np.full(count, -1)
    anchor[parent[tested & (key.index == base)]] = np.flatnonzero(tested & (key.index == base))
    first = np.flatnonzero(tested & (key.index != base) & (anchor[parent] >= 0))
    pairs: list[tuple[Pair, ...]] = [()] * count
    for group, pair in zip(
        parent[first],
        _pairs(cells, key, fits, first, anchor[parent[first]], method, per),
        strict=True,
    ):
        pairs[group] += (pair,)
    share = min_by(parent[tested], cells.total(cells.size)[tested], count) / np.maximum(
        merged.cells.total(merged.cells.size), 1e-300
    )
    reactive = merged.cells.reactive()
    flags = {
        "one-group": df < 1,
        "no-baseline": (anchor < 0) & (df > 0),
        "few-positives": (df > 0) & (np.minimum(share, 1) * reactive < _FEW_POSITIVES),
    }
    columns = {
        "statistic": statistic,
        "df": np.where(df > 0, df, np.nan),
        "p_value": chdtrc(np.maximum(df, 1), statistic),
        "pairs": pairs,
        "notes": note_lists(flags, count),
    }
    settings = settings_of(cells.rule, method, per, between=between, baseline=key.labels[base])
    origin = fine.origin
    if baseline is None and not cells.reactive()[key.index == base].any():
        origin = origin.remarking(
            f"The baseline, {quoted(key.labels[base])}, has no positive pool, so no ratio is "
            "finite. Choose another with --baseline."
        )
    return Comparisons(ResultTable(settings, merged.groups, columns, origin))


def _baseline(key: Key, tested: np.ndarray, between: str, baseline: object) -> int:
    present = {fold(key.labels[i]): i for i in np.unique(key.index[tested]).tolist()}
    labels = [key.labels[i] for i in present.values()]
    if len(present) < 2:
        raise InputError(
            f"There is nothing to compare: {quoted(between)} has pools only for {listed(labels)}.",
            option="between",
        )
    if baseline is not None and fold(baseline) not in present:
        raise InputError(
            f"There are no pools with {quoted(baseline)} in "
            f"{quoted(between)}.{suggestion(str(baseline), labels)} Choose --baseline from "
            f"{listed(labels)}.",
            option="baseline",
        )
    return int(next(iter(present.values())) if baseline is None else present[fold(baseline)])


def _pairs(
    cells: Cells, key: Key, fits: Estimates, first: Ints, second: Ints, method: Method, per: float
) -> list[Pair]:
    z, limits = method.confidence.z, np.empty((4, len(first)))
    swapped, cost = np.zeros(len(first), dtype=np.bool_), np.diff(cells.starts)
    for block in progress.track(
        [b for b in blocks(cost[first] + cost[second], BLOCK // 4) if len(b)], "Comparing"
    ):
        tops = [maximise(cells.take(groups[block]), max(DEPTH, z**2)) for groups in (first, second)]
        ends = DIFFERENCES[method.interval](tops[0], tops[1], z)
        swapped[block] = np.isnan(ends).any(axis=0) & (method.interval != "lr")
        if swapped[block].any():
            ends = np.where(swapped[block], profile_difference(tops[0], tops[1], z), ends)
        limits[:, block] = *(ends * per), *profile_limits(tops[0], tops[1], z, np.divide)
    # Where both rates may be 0, or both infinite, a contrast may be anything.
    limits = np.where(np.isnan(limits), np.c_[[-np.inf, np.inf, 0, np.inf]], limits)
    rate, base = fits.rate[first], fits.rate[second]
    with np.errstate(divide="ignore", invalid="ignore"):
        values: Floats = np.array(
            [rate * per, base * per, (rate - base) * per, *limits[:2], rate / base, *limits[2:]]
        )
    flags = {note: marked[first] | marked[second] for note, marked in fits.notes.items()}
    flags = {
        status: (fits.status[first] == i) | (fits.status[second] == i)
        for i, status in enumerate(STATUSES)
        if i
    } | flags
    pairs = []
    for i, notes in enumerate(note_lists(flags | {"lr-at-boundary": swapped}, len(first))):
        row = [None if value != value else value for value in values[:, i].tolist()]
        label, baseline = key.labels[key.index[first[i]]], key.labels[key.index[second[i]]]
        words = f"{label} minus (or over) {baseline}"
        pairs.append(
            Pair(
                label,
                baseline,
                words,
                row[0],
                row[1],
                Contrast(*row[2:5]),
                Contrast(*row[5:]),
                notes,
            )
        )
    return pairs
