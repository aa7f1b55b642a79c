"""A plan's outcomes with their probabilities: all where they are few, else a sample."""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats, Ints, members
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.simulation import possible_codes, simulate

_NEGLIGIBLE = 1e-18
_MOST_IN_A_CLUSTER = 25_000


class Outcomes(NamedTuple):
    cells: Cells  # A group for each outcome.
    weight: Floats
    exact: bool


def outcomes(
    setting: Setting, plan: Plan, rate: float, most: int, draws: int, rough: bool = False
) -> Outcomes:
    """Listed if there are at most `most`, and otherwise drawn."""
    return listed(setting, plan, rate, most, rough) or sample(setting, plan, rate, draws)


def listed(
    setting: Setting, plan: Plan, rate: float, most: int, rough: bool = False
) -> Outcomes | None:
    """None if there are more than `most`.

    A `rough` list steps through a wide distribution a few times per standard deviation, which is
    as good for the mean of anything smooth.
    """
    setting.require_countable(plan.trials, rate)
    lister = _histograms if setting.rule.reports else _totals
    return lister(setting.design(plan), setting.log_intensity(rate), most, rough)


def sample(setting: Setting, plan: Plan, rate: float, draws: int) -> Outcomes:
    copies = np.zeros(draws, dtype=np.int64)
    drawn = simulate(
        setting.design(plan).take(copies),
        setting.log_intensity(rate)[copies],
        np.random.default_rng(setting.seed),
    )
    return Outcomes(drawn, np.full(draws, 1 / draws), False)


def every_outcome(setting: Setting, plan: Plan, highest: float) -> Cells | None:
    """Each outcome of equal pools at any log intensity up to the highest; None if too many."""
    rule = setting.rule
    hidden = setting.hidden
    (size,) = plan.sizes
    (pools,) = plan.pools
    if rule.reports:
        codes = np.flatnonzero(ReportProbabilities.of_all(rule, hidden, np.array([size])).possible)
        if math.comb(pools + len(codes) - 1, pools) > _MOST_IN_A_CLUSTER:
            return None
        code = np.array(list(combinations_with_replacement(codes.tolist(), pools)))
    else:
        size *= pools
        (first,), (width,) = possible_codes(setting.design(Plan.of(size, 1)), np.array([highest]))
        if first + width > _MOST_IN_A_CLUSTER:
            return None
        code = np.arange(first + width)[:, None]
    group = np.repeat(np.arange(len(code)), code.shape[1])
    one = np.ones(code.size)
    return Cells.tally(
        rule, hidden, size=size * one, code=code.ravel(), pools=one, group=group, groups=len(code)
    )


def _totals(design: Cells, log_intensity: Floats, most: int, rough: bool) -> Outcomes | None:
    """Counts matter only through their total, so all the pools are as one."""
    size = design.total(design.size)
    whole = Cells.tally(
        design.rule, design.hidden, size=size, code=design.code[:1], pools=np.ones(1)
    )
    (first,), (width,) = possible_codes(whole, log_intensity)
    stride = max(width // 100, 1) if rough else 1
    if width // stride > most:
        return None
    code = np.arange(first, first + width, stride)
    one = np.ones(len(code))
    cells = Cells(
        design.rule, design.hidden, len(code), np.arange(len(code)), size * one, code, one
    )
    return Outcomes(cells, stride * np.exp(cells.probabilities.log(log_intensity * one)), True)


def _histograms(design: Cells, log_intensity: Floats, most: int, rough: bool) -> Outcomes | None:
    """Deal each size's pools to one report after another; each step is binomial."""
    reports = len(design.rule.reports)
    probabilities = ReportProbabilities.of_all(design.rule, design.hidden, design.size)
    chance = np.exp(probabilities.log(np.repeat(log_intensity, len(probabilities.size)))).reshape(
        -1, reports
    )
    later = np.cumsum(chance[:, ::-1], axis=1)[:, ::-1] - chance
    weight = np.ones(1)
    dealt = np.zeros((1, 0))
    cell = []
    for stratum, pools in enumerate(design.pools):
        left = np.full(len(weight), pools)
        codes = np.flatnonzero(chance[stratum] * pools > _NEGLIGIBLE)
        for code in codes:
            count = left
            if code != codes[-1]:
                rest = max(later[stratum, code], chance[stratum, codes[-1]])
                step = _deal(left, np.log1p(chance[stratum, code] / rest), 40 * most, rough)
                if step is None:
                    return None
                source, count, share = step
                kept = weight[source] * share > _NEGLIGIBLE
                if np.count_nonzero(kept) > most:
                    return None
                source = source[kept]
                count = count[kept]
                weight = weight[source] * share[kept]
                dealt = dealt[source]
                left = left[source] - count
            dealt = np.c_[dealt, count]
            cell.append(stratum * reports + code)
    index = np.tile(cell, len(weight))
    cells = Cells.tally(
        design.rule,
        design.hidden,
        size=probabilities.size[index],
        code=index % reports,
        pools=dealt.ravel(),
        group=np.repeat(np.arange(len(weight)), len(cell)),
        groups=len(weight),
    )
    return Outcomes(cells, weight, True)


def _deal(pools: Floats, t: float, most: int, rough: bool) -> tuple[Ints, Floats, Floats] | None:
    """The likely values of Binomial(pools, 1 - e^-t) for each entry: which entry, value, mass."""
    mean = pools * -np.expm1(-t)
    sd = np.sqrt(mean * np.exp(-t))
    first = np.maximum(np.floor(mean - 9 * sd - 27), 0)
    last = np.minimum(np.ceil(mean + 9 * sd + 27), pools)
    stride = np.where(rough & (sd > 8), np.floor(sd / 3), 1)
    starts = np.r_[0, np.cumsum((last - first) // stride + 1)].astype(np.int64)
    if starts[-1] > most:
        return None
    place, source = members(starts, np.arange(len(pools)))
    count = first[source] + (place - starts[source]) * stride[source]
    mass = BINOMIAL.mass(count, np.maximum(pools[source], 1), np.full(len(count), t)).value
    return source, count, np.where(pools[source] > 0, stride[source] * np.exp(mass), 1.0)
