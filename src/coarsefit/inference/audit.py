"""What a coarse rule cost: the information it kept, and how wrong the naive answers are."""

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.model import likelihood
from coarsefit.model.cells import Cells
from coarsefit.model.coarsening import coarse_codes
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.rule import Report, Rule

_PAST_THE_RANGE = 16.0


def information_kept(fine: Cells, coarse: Rule, log_intensity: Floats) -> Floats:
    """The ratio of Fisher information at each group's log intensity; at a boundary, its limit."""
    kept = np.full(fine.groups, np.nan)
    known = np.flatnonzero(~np.isnan(log_intensity))
    if not len(known):
        return kept
    part, log_intensity = fine.take(known), log_intensity[known]
    low, high = likelihood.search_range(part)
    at = np.where(log_intensity > 0, np.log(np.exp(high) + _PAST_THE_RANGE), low - _PAST_THE_RANGE)
    at = np.where(np.isfinite(log_intensity), log_intensity, at)
    before = likelihood.moments(part, at).information
    after = likelihood.moments(part.strata.retally(rule=coarse), at).information
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.minimum(after / np.where(before > 0, before, np.nan), 1)
    kept[known] = np.where(np.isfinite(log_intensity), ratio, ratio.round(6))
    return kept


def naive_rates(cells: Cells) -> dict[str, Floats]:
    """The two shortcuts that people take. A pool counts as positive unless it is quiet."""
    positives = cells.reactive()
    with np.errstate(invalid="ignore"):
        return {
            "positives_per_pool": positives / cells.total(),
            "positives_per_trial": positives / cells.total(cells.size),
        }


def frequencies(cells: Cells, log_intensity: float) -> list[tuple[Report, float, float]]:
    """Each report of one group with its observed and its fitted number of pools.

    Of a rule with many reports, only those that were seen or are to be expected are listed.
    """
    strata, codes = cells.strata, np.arange(len(cells.rule.reports))
    if not len(codes):
        most = min(cells.code.max() + 2, cells.hidden.most(cells.size).max(), 30)
        codes = np.union1d(cells.code, np.arange(int(most) + 1))
    found = []
    for code in codes.tolist():
        probabilities = ReportProbabilities.of(
            cells.rule, cells.hidden, strata.size, strata.code + code
        )
        fitted = float(
            strata.pools @ np.exp(probabilities.log(np.full(len(strata.size), log_intensity)))
        )
        observed = float(cells.pools[cells.code == code].sum())
        if len(codes) <= 12 or observed or fitted >= 0.5:
            found.append((cells.rule.report(code), observed, fitted))
    return found


def merged_reports(fine: Cells, coarse: Rule) -> dict[str, list[str]]:
    """For each coarse report, the fine ones that it stands for in the largest pool."""
    rule, size = fine.rule, fine.size.max(initial=1)
    if not rule.reports and coarse.error_free:
        return _merged_counts(coarse, float(fine.hidden.most(np.array([size]))[0]))
    codes = np.arange(len(rule.reports))
    every = Cells.tally(
        rule, fine.hidden, size=np.full(len(codes), size), code=codes, pools=np.ones(len(codes))
    )
    every = every.retally(group=(~every.probabilities.possible).astype(np.int64), groups=2).take(
        np.array([0])
    )
    merged: dict[str, list[str]] = {}
    for old, new in zip(every.code.tolist(), coarse_codes(every, coarse).tolist(), strict=True):
        merged.setdefault(str(coarse.report(new)), []).append(str(rule.report(old)))
    return {new: olds for new, olds in merged.items() if len(olds) > 1}


def _merged_counts(coarse: Rule, most: float) -> dict[str, list[str]]:
    """Counts are listed one by one where they are few, and otherwise as ranges."""
    merged = {}
    for code, report in enumerate(coarse.reports):
        spans = [(b.low, min(b.high, most)) for b in coarse.bands(code) if b.low <= most]
        counts = sum(high - low + 1 for low, high in spans)
        if 1 < counts <= 6:
            merged[str(report)] = [str(k) for low, high in spans for k in range(low, int(high) + 1)]
        elif counts > 1:
            merged[str(report)] = [
                f"{low}+" if high == np.inf else f"{low}-{high:.0f}" for low, high in spans
            ]
    return merged
