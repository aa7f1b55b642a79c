"""Which pool sizes, or amounts, are worth trying."""

from collections.abc import Callable, Sequence

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Floats
from coarsefit.inference.design.plans import Setting
from coarsefit.model.hidden import BINOMIAL

_SATURATED = 0.9  # The most informative size leaves about 80% of pools positive.


def useful_span(setting: Setting, rates: Sequence[float], largest: float) -> tuple[float, float]:
    """The least and greatest size to try. Far past a rule's last edge, all pools report alike."""
    rule = setting.rule
    if rule.size is not None:
        return rule.size, rule.size
    useful = 10 * (rule.edges[-1] + 1) / min(rates) if rule.reports else np.inf
    if setting.hidden is BINOMIAL:
        return 1.0, float(min(largest, rule.most, np.ceil(useful)))
    largest = min(largest, useful)
    return min(largest, 1 / max(rates)) / 200, largest


def least_size(
    setting: Setting, smallest: float, largest: float, score: Callable[[Floats], Floats]
) -> float:
    """The size with the least score: a wide scan, and then closer ones around the best."""
    scores: dict[float, float] = {}

    def untried(low: float, high: float, count: int) -> list[float]:
        sizes = setting.tidy_sizes(np.geomspace(low, high, count)).tolist()
        return [size for size in sizes if size not in scores and smallest <= size <= largest]

    sizes = untried(smallest, largest, 20) or [largest]
    while sizes:
        scores.update(zip(sizes, score(np.array(sizes)).tolist(), strict=True))
        tried = sorted(scores)
        best = tried.index(min(tried, key=scores.__getitem__))
        sizes = untried(tried[max(best - 1, 0)], tried[min(best + 1, len(tried) - 1)], 7)
    return min(scores, key=scores.__getitem__)


def most_informative_size(setting: Setting, rates: Sequence[float], largest: float) -> float:
    """The size with the least sum of large-sample standard errors at these rates."""

    def errors(sizes: Floats) -> Floats:
        information = np.array([setting.information(sizes, rate) for rate in rates])
        return np.asarray((np.maximum(information, 1e-300) ** -0.5).sum(axis=0))

    return least_size(setting, *useful_span(setting, rates, largest), errors)


def saturated(setting: Setting, size: float, rate: float) -> bool:
    """Whether nearly every pool of this size would be positive, and a smaller one would not."""
    can_shrink = setting.rule.size is None and (size > 1 or setting.hidden is not BINOMIAL)
    return can_shrink and setting.saturation(size, rate) > _SATURATED


def neighbours(setting: Setting, size: float) -> list[float]:
    """Sizes near one that the rule can serve."""
    if setting.rule.size is not None:
        return []
    sizes = setting.tidy_sizes(size * np.array([0.5, 0.75, 1.5, 2]))
    served = setting.hidden.most(sizes) <= setting.rule.most
    if setting.hidden is BINOMIAL:
        served &= sizes <= limits.POOL_SIZE
    return [other for other in sizes[served].tolist() if other != size]


def other_sizes(
    setting: Setting, size: float, rates: Sequence[float], nearby: bool = True
) -> list[float]:
    """Sizes to show beside one: the best smaller one if it is saturated, and any `nearby`."""
    others = neighbours(setting, size) if nearby else []
    if not saturated(setting, size, min(rates)):
        return others
    best = most_informative_size(setting, rates, size)
    return [other for other in dict.fromkeys([best, *others]) if other < size]
