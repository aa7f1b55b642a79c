"""The classical 50% endpoints of a dilution series, for reproducing numbers that were made so."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints, max_by, min_by, sum_by
from coarsefit.model.cells import Cells

_EVEN = 1.02  # The largest ratio of two steps that are equal, as in 1, 3.16, 10.


class Endpoints(NamedTuple):
    log_dose: Floats  # The natural log of the amount that infects half. NaN for a fault.
    faults: Mapping[str, Bools]  # The groups that break each assumption.


class _Series(NamedTuple):
    """Each group's dilutions, from the weakest to the strongest."""

    groups: int
    group: Ints
    log_dose: Floats
    pools: Floats
    positives: Floats

    @property
    def steps(self) -> Ints:
        """The dilutions that have a stronger one after them."""
        return np.flatnonzero(np.diff(self.group) == 0)

    def total(self, values: Floats | Bools) -> Floats:
        return sum_by(self.group, values, self.groups)

    def running(self, values: Floats) -> Floats:
        """The sum over each dilution and the weaker ones of its group."""
        totals = self.total(values)
        return np.asarray(np.cumsum(values) - (np.cumsum(totals) - totals)[self.group])

    def varies(self, group: Ints, values: Floats, ratio: float) -> Bools:
        most = max_by(group, values, self.groups)
        return np.asarray(most > ratio * min_by(group, values, self.groups))


def reed_muench(series: _Series) -> Endpoints:
    """Interpolate where the share of positives, each counted at all stronger doses, is a half.

    Each negative is counted likewise at all weaker doses.
    """
    negatives = series.pools - series.positives
    infected = series.running(series.positives)
    spared = series.total(negatives)[series.group] - series.running(negatives) + negatives
    share = infected / (infected + spared)
    low = series.steps
    low = low[(share[low] <= 0.5) & (share[low + 1] >= 0.5)]
    part = (0.5 - share[low]) / (share[low + 1] - share[low])
    log_dose = np.full(series.groups, np.nan)
    log_dose[series.group[low]] = series.log_dose[low] + part * np.diff(series.log_dose)[low]
    faults = {
        "as many wells at each dilution": series.varies(series.group, series.pools, 1),
        "dilutions on both sides of the 50% endpoint": np.isnan(log_dose),
    }
    return Endpoints(log_dose, faults)


def spearman_karber(series: _Series) -> Endpoints:
    """The mean log dose at which a well turns positive: each step's middle times its rise."""
    share = series.positives / series.pools
    low = series.steps
    middle = (series.log_dose[low] + series.log_dose[low + 1]) / 2
    log_dose = sum_by(series.group[low], middle * np.diff(share)[low], series.groups)
    rise = sum_by(series.group[low], np.diff(share)[low], series.groups)
    need = "every well positive at the strongest dilution, and none at the weakest"
    return Endpoints(log_dose, {need: rise < 1 - 1e-9})


class Method(NamedTuple):
    name: str
    endpoints: Callable[[_Series], Endpoints]


ENDPOINTS: Mapping[str, Method] = {
    "reed-muench": Method("Reed and Muench's method", reed_muench),
    "spearman-karber": Method("Spearman and K\u00e4rber's method", spearman_karber),
}


def endpoints(cells: Cells, estimator: str) -> Endpoints:
    """The endpoint of each group of positive and negative wells."""
    # 0.1 * 0.01 and 0.001 are one dilution, though their last binary digits differ.
    cells = cells.retally(size=np.exp(np.round(np.log(cells.size), 12)))
    strata = cells.strata
    positive = np.isin(cells.code, cells.rule.positives)
    positives = sum_by(cells.stratum, cells.pools * positive, len(strata.size))
    series = _Series(cells.groups, strata.group, np.log(strata.size), strata.pools, positives)
    log_dose, faults = ENDPOINTS[estimator].endpoints(series)
    steps = series.steps
    uneven = series.varies(series.group[steps], np.diff(series.log_dose)[steps], _EVEN)
    tested = cells.total() > 0
    faults = {"equal steps between dilutions": uneven, **faults}
    failed = np.logical_or.reduce([~tested, *faults.values()])
    return Endpoints(
        np.where(failed, np.nan, log_dose), {need: each & tested for need, each in faults.items()}
    )
