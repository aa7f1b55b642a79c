"""`compare`: whether groups differ in their rates, and by how much."""

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Bools, Floats, Ints, min_by, sum_by
from coarsefit.errors import InputError, listed, quoted, suggestion
from coarsefit.inference.comparison import DIFFERENCES, holm
from coarsefit.inference.methods import Method, choose
from coarsefit.jobs.common import job, note_lists, parts_by_group, scale, settings_of, split_off
from coarsefit.jobs.options import Estimator, Level, Like, Per
from coarsefit.jobs.pairs import Compared, Pairing, compare_independent, compare_surveys
from coarsefit.jobs.results import Result, Results
from coarsefit.jobs.survey import AssumedIcc, ClusterForm, Clusters, Survey
from coarsefit.model.cells import Cells
from coarsefit.model.groups import Key
from coarsefit.model.reports import Recorded
from coarsefit.model.rule import fold
from coarsefit.options import Option
from coarsefit.tables.options import ReadOptions
from coarsefit.tables.results import ResultTable, plain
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
    statistic: float | None
    p_value: float | None
    p_holm: float | None  # Adjusted for all the pairs of this comparison.
    notes: tuple[str, ...]


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Result):
    """The likelihood-ratio test that all the rates are equal, and the pairs of groups."""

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
    pairs: Annotated[
        str | None,
        Option(
            "Pairs",
            "Set each group against the baseline (the default), or against every other.",
            choices=("baseline", "all"),
        ),
    ] = None,
    estimator: Estimator = None,
    interval: Annotated[
        str | None,
        Option(
            "Interval",
            "How the limits of a difference are found. The default is lr.",
            choices=tuple(DIFFERENCES),
        ),
    ] = None,
    level: Level = 0.95,
    like: Like = None,
    cluster: Clusters = None,
    form: ClusterForm = None,
    icc: AssumedIcc = None,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> Comparisons:
    """Compare the rates of groups."""
    method = _method(estimator, interval, level, like)
    per = scale(per)
    survey = Survey.of(cluster, form, icc)
    if fold(between) in map(fold, survey.columns):
        raise InputError(
            f"{quoted(between)} cannot be both what is compared and a cluster.", option="cluster"
        )
    fine = survey.gather(data, options, between=between)
    modelled = survey.needs_model(fine, method)
    groups, samples = survey.samples(fine) if modelled else (fine, [])
    merged, family = split_off(groups, between)
    key = groups.groups.keys[between]
    base = _baseline(key, groups.cells.total() > 0, between, baseline)
    every_pair = pairs == "all" or (pairs is None and like == "elda")
    pairing = _pairing(parts_by_group(groups, family, merged.groups.count), key, base, every_pair)
    if modelled:
        found = compare_surveys(groups.cells, pairing, method, survey, samples)
    else:
        found = compare_independent(groups.cells, pairing, method, family)

    df = np.array([len(each) - 1 for each in pairing.families])
    listed_pairs = _pairs(found, pairing, key, family, per)
    flags = {
        "one-group": df < 1,
        "no-baseline": (df > 0) & [not each for each in listed_pairs],
        "few-positives": (df > 0) & _few_positives(groups.cells, family, len(df)),
    }
    for note in ("one-cluster", "few-clusters") if survey.columns else ():
        flags[note] = sum_by(family, found.group_notes[note], len(df)) > 0
    columns = {
        "statistic": found.overall.statistic,
        "df": np.where(df > 0, df, np.nan),
        "p_value": found.overall.p_value,
        "pairs": listed_pairs,
        "notes": note_lists(flags, len(df)),
    }
    settings = settings_of(fine.rule, method, per, between=between, like=like)
    settings |= {"baseline": key.labels[base], "pairs": "all" if every_pair else "baseline"}
    settings |= survey.settings(fine.cells) if modelled else {}
    origin = groups.origin
    reactive = groups.cells.reactive()
    if baseline is None and not every_pair and not reactive[key.index == base].any():
        origin = origin.remarking(
            f"The baseline, {quoted(key.labels[base])}, has no positive pool, so no ratio is "
            "finite. Choose another with --baseline."
        )
    if like == "pooledinfrate" and (reactive[np.r_[pairing.first, pairing.second]] == 0).any():
        origin = origin.remarking(
            "PooledInfRate has a method of its own for a group with no positive pool, so its "
            "limits differ from these for such a pair."
        )
    if survey.columns and _share_clusters(fine, between, survey):
        origin = origin.remarking(
            f"Some labels in {quoted(survey.columns[0])} occur in several groups, whose clusters "
            "are taken as separate. To compare within the same clusters, use regress with --random."
        )
    return Comparisons(ResultTable(settings, merged.groups, columns, origin))


def _method(estimator: str | None, interval: str | None, level: float, like: str | None) -> Method:
    """A tool with no limits of its own for a difference gets `lr`."""
    preset = choose(estimator, interval, level, like=like)
    named = preset.interval if preset.interval in DIFFERENCES else "lr"
    return Method(preset.estimator, named, preset.confidence)


def _baseline(key: Key, tested: Bools, between: str, baseline: object) -> int:
    present = np.unique(key.index[tested]).tolist()
    labels = [key.labels[i] for i in present]
    if len(present) < 2:
        raise InputError(
            f"There is nothing to compare: {quoted(between)} has pools only for {listed(labels)}.",
            option="between",
        )
    if baseline is None:
        return int(present[0])
    alike = [i for i in present if fold(key.labels[i]) == fold(baseline)]
    if not alike:
        raise InputError(
            f"There are no pools with {quoted(baseline)} in "
            f"{quoted(between)}.{suggestion(str(baseline), labels)} Choose --baseline from "
            f"{listed(labels)}.",
            option="baseline",
        )
    return int(next((i for i in alike if key.labels[i] == str(baseline)), alike[0]))


def _pairing(families: list[Ints], key: Key, base: int, every_pair: bool) -> Pairing:
    """In each pair the second is the baseline, or else the earlier group."""
    count = sum(len(each) * (len(each) - 1) // 2 for each in families)
    if every_pair and count > limits.PAIRS:
        raise InputError(
            f"That makes {count:,} pairs, and the limit is {limits.PAIRS:,}. Use "
            "`--pairs baseline`.",
            option="pairs",
        )
    pairs: list[tuple[int, int]] = []
    for family in families:
        ordered = sorted(family.tolist(), key=lambda group: key.index[group] != base)
        if every_pair:
            pairs += combinations(ordered, 2)
        elif ordered and key.index[ordered[0]] == base:
            pairs += [(ordered[0], group) for group in ordered[1:]]
    second, first = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    return Pairing(families, first, second)


def _pairs(
    found: Compared, pairing: Pairing, key: Key, family: Ints, per: float
) -> list[tuple[Pair, ...]]:
    """For each family of groups."""
    _, first, second = pairing
    rate, base = found.rate[first], found.rate[second]
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = np.array([rate, base, rate - base, *found.limits[:2]]) * per
        values: Floats = np.array([*scaled, rate / base, *found.limits[2:], *found.pairwise])
    flags = {note: marked[first] | marked[second] for note, marked in found.group_notes.items()}
    notes = note_lists(flags | {"lr-at-boundary": found.swapped}, len(first))
    starts = np.searchsorted(family[first], np.arange(1, len(pairing.families)))
    adjusted = np.concatenate([holm(each) for each in np.split(found.pairwise.p_value, starts)])
    pairs = []
    for i, row in enumerate(plain(np.c_[values.T, adjusted].tolist(), finite=False)):
        label, baseline = key.labels[key.index[first[i]]], key.labels[key.index[second[i]]]
        pair = Pair(
            label=label,
            baseline=baseline,
            contrast=f"{label} minus (or over) {baseline}",
            rate=row[0],
            baseline_rate=row[1],
            difference=Contrast(*row[2:5]),
            ratio=Contrast(*row[5:8]),
            statistic=row[8],
            p_value=row[9],
            p_holm=row[10],
            notes=notes[i],
        )
        pairs.append(pair)
    return [tuple(pairs[i:j]) for i, j in zip([0, *starts], [*starts, None], strict=True)]


def _few_positives(cells: Cells, family: Ints, families: int) -> Bools:
    trials = cells.total(cells.size)
    smallest = min_by(family[trials > 0], trials[trials > 0], families)
    share = np.minimum(smallest / np.maximum(sum_by(family, trials, families), 1e-300), 1)
    return np.asarray(share * sum_by(family, cells.reactive(), families) < _FEW_POSITIVES)


def _share_clusters(fine: Recorded, between: str, survey: Survey) -> bool:
    tested = fine.cells.total() > 0
    cluster, group = (fine.groups.keys[name].index[tested] for name in (survey.columns[0], between))
    return bool(np.unique([cluster, group], axis=1).shape[1] > len(np.unique(cluster)))
