"""How rates vary between clusters: the mixing distributions of `fit`, `regress` and `design`.

A cluster's predictor, the link of its rate, is drawn around that of its parent. At the outermost
level the parent is the *centre*. Each level has one *dispersion*: the variance of the predictor
for a normal form, and icc / (1 - icc) for beta and gamma. Levels are an array's last axis.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from coarsefit.arrays import Floats, Ints
from coarsefit.errors import InputError, require_choice
from coarsefit.inference.links import LINKS, Link
from coarsefit.inference.roots import Evaluate, solve
from coarsefit.model.hidden import Hidden

LARGEST_SD = 12.0
LARGEST_ICC = 0.9999


@dataclass(frozen=True)
class Form(ABC):
    name: str
    link: Link

    @abstractmethod
    def log_density(self, predictor: Floats, parent: Floats, dispersion: Floats) -> Floats:
        """The log-density of a cluster's predictor, less a constant."""

    @abstractmethod
    def unit_dispersion(self, parent: Floats) -> Floats:
        """A small dispersion over the variance that it gives the predictor."""

    @abstractmethod
    def odds(self, centre: Floats, dispersions: Floats) -> Floats:
        """icc / (1 - icc) for each level."""

    @abstractmethod
    def dispersions(self, mean: Floats, correlations: Floats) -> Floats:
        """The dispersions that give these correlations, where `mean` is as below."""

    def correlations(self, centre: Floats, dispersions: Floats) -> Floats:
        """Each level's icc: the correlation of two trials, or unit amounts, in one cluster."""
        odds = self.odds(centre, dispersions)
        return np.asarray(odds / (1 + odds))

    def mean(self, centre: Floats, dispersions: Floats) -> Floats:
        """The link of the population's mean rate."""
        return centre

    def centre(self, mean: Floats, dispersions: Floats) -> Floats:
        """The inverse of `mean`."""
        return mean


class Clustering(NamedTuple):
    form: Form
    assumed: tuple[float, ...] = ()  # Each level's icc, where they are not estimated.


class Beta(Form):
    """Beta(p / d, (1 - p) / d), for a parent's rate p and a dispersion d."""

    def log_density(self, predictor: Floats, parent: Floats, dispersion: Floats) -> Floats:
        a = expit(parent) / dispersion
        b = expit(-parent) / dispersion
        return np.asarray(a * log_expit(predictor) + b * log_expit(-predictor))

    def unit_dispersion(self, parent: Floats) -> Floats:
        return np.asarray(expit(parent) * expit(-parent))

    def odds(self, centre: Floats, dispersions: Floats) -> Floats:
        return np.asarray(np.expm1(np.log1p(dispersions).cumsum(axis=-1)))

    def dispersions(self, mean: Floats, correlations: Floats) -> Floats:
        return np.asarray(np.expm1(np.diff(-np.log1p(-correlations), prepend=0)))


class Gamma(Form):
    """A gamma distribution with the parent's rate as its mean and the dispersion as its scale."""

    def log_density(self, predictor: Floats, parent: Floats, dispersion: Floats) -> Floats:
        mean = self.link.rate(parent)
        rate = np.exp(np.minimum(predictor, 300))
        return np.asarray((mean * (predictor - parent) - (rate - mean)) / dispersion)

    def unit_dispersion(self, parent: Floats) -> Floats:
        return self.link.rate(parent)

    def odds(self, centre: Floats, dispersions: Floats) -> Floats:
        return dispersions.cumsum(axis=-1)

    def dispersions(self, mean: Floats, correlations: Floats) -> Floats:
        return np.diff(correlations / (1 - correlations), prepend=0)


class Normal(Form):
    """The predictor is the parent's plus sd * z, with z standard normal."""

    def log_density(self, predictor: Floats, parent: Floats, dispersion: Floats) -> Floats:
        return (predictor - parent) ** 2 / (-2 * dispersion)

    def unit_dispersion(self, parent: Floats) -> Floats:
        return np.ones_like(parent)

    def mean(self, centre: Floats, dispersions: Floats) -> Floats:
        shift, weight = _normal_nodes(dispersions.sum(axis=-1), 0.4)
        intensity = np.exp(self.link.log_intensity(centre[..., None] + shift))
        rate = -np.expm1(-intensity) @ weight
        # Near a rate of 1 it is the share of failures that keeps its digits.
        least = intensity.min(axis=-1)
        failures = np.log(np.exp(least[..., None] - intensity) @ weight) - least
        overall = -np.where(rate < 0.5, np.log1p(-np.minimum(rate, 0.5)), failures)
        return self.link.predictor(np.log(overall))

    def centre(self, mean: Floats, dispersions: Floats) -> Floats:
        variance = dispersions.sum(axis=-1)
        return _increasing_root(
            lambda rows, centre: self.mean(centre, dispersions[rows]) - mean[rows],
            mean - np.minimum(variance / 2, 1) * -np.tanh(mean),
            250,
        )

    def odds(self, centre: Floats, dispersions: Floats) -> Floats:
        outer = dispersions.cumsum(axis=-1)
        found = [self._correlation(centre, each, outer[..., -1] - each) for each in outer.T]
        correlations = np.stack(found, axis=-1)
        return np.asarray(correlations / (1 - correlations))

    def dispersions(self, mean: Floats, correlations: Floats) -> Floats:
        def excess(rows: Ints, log_variance: Floats) -> Floats:
            variance = np.exp(np.minimum(log_variance, 2 * np.log(LARGEST_SD)))
            centre = self.centre(mean[rows], variance[:, None])
            return np.asarray(
                self._correlation(centre, variance, 0 * variance) - correlations[rows, -1]
            )

        total = np.minimum(np.exp(_increasing_root(excess, 0 * mean, 40)), LARGEST_SD**2)
        centre = self.centre(mean, total[:, None])
        outer = [self._outer_variance(centre, total, each) for each in correlations.T[:-1]]
        return np.maximum(np.diff(np.stack([*outer, total], axis=-1), prepend=0), 0)

    def _outer_variance(self, centre: Floats, total: Floats, correlation: Floats) -> Floats:
        def excess(rows: Ints, logit: Floats) -> Floats:
            parts = total[rows] * expit(logit), total[rows] * expit(-logit)
            return self._correlation(centre[rows], *parts) - correlation[rows]

        return np.asarray(total * expit(_increasing_root(excess, 0 * centre, 40)))

    def _correlation(self, centre: Floats, between: Floats, within: Floats) -> Floats:
        """The variance of the clusters' own mean rates, over that of one trial."""
        outer, outer_weight = _normal_nodes(between, 0.7)
        inner, inner_weight = _normal_nodes(np.maximum(within, 0), 0.7)
        predictor = (centre[:, None] + outer)[..., None] + inner[:, None, :]
        intensity = np.exp(self.link.log_intensity(predictor))
        rarer = np.where(centre[:, None, None] < 0, -np.expm1(-intensity), np.exp(-intensity))
        own = rarer @ inner_weight
        mean = own @ outer_weight
        return np.asarray((own - mean[:, None]) ** 2 @ outer_weight / (mean * (1 - mean) + 1e-300))


class LogNormal(Normal):
    """For amounts, where the moments have closed forms."""

    def mean(self, centre: Floats, dispersions: Floats) -> Floats:
        return np.asarray(centre + dispersions.sum(axis=-1) / 2)

    def centre(self, mean: Floats, dispersions: Floats) -> Floats:
        return np.asarray(mean - dispersions.sum(axis=-1) / 2)

    def odds(self, centre: Floats, dispersions: Floats) -> Floats:
        rate = self.link.rate(self.mean(centre, dispersions))
        return np.asarray(rate[..., None] * np.expm1(dispersions.cumsum(axis=-1)))

    def dispersions(self, mean: Floats, correlations: Floats) -> Floats:
        odds = correlations / (1 - correlations)
        return np.diff(np.log1p(odds / self.link.rate(mean)[..., None]), prepend=0)


def _normal_nodes(variance: Floats, step: float) -> tuple[Floats, Floats]:
    """Equally spaced values of sd * z along a new axis, and their weights."""
    sd = np.sqrt(variance)
    widest = float(sd.max())
    step /= max(1.0, widest)
    reach = np.ceil((8 + min(2 * widest, 8)) / step) if widest else 0
    z = step * np.arange(-reach, reach + 1)
    weight = np.exp(-(z**2) / 2)
    return sd[..., None] * z, weight / weight.sum()


def _increasing_root(
    function: Callable[[Ints, Floats], Floats], start: Floats, farthest: float
) -> Floats:
    def restrict(rows: Ints) -> Evaluate:
        return lambda x: (function(rows, x), None)

    far = np.full(len(start), float(farthest))
    return solve(restrict, far, -far, start)


# The first form that suits the data is the default.
FORMS: Mapping[str, Form] = {
    form.name: form
    for form in (
        Beta("beta", LINKS["logit"]),
        Normal("logitnorm", LINKS["logit"]),
        Normal("cloglognorm", LINKS["cloglog"]),
        Gamma("gamma", LINKS["log"]),
        LogNormal("lognorm", LINKS["log"]),
    )
}


def form_names(hidden: Hidden) -> tuple[str, ...]:
    return tuple(name for name, form in FORMS.items() if form.link.hidden is hidden)


def choose_form(name: str | None, hidden: Hidden) -> Form:
    suited = form_names(hidden)
    if name is None:
        return FORMS[suited[0]]
    require_choice("form", name, FORMS)
    if name not in suited:
        raise InputError(
            f"With --{hidden.measure}, --form is {' or '.join(suited)}, not {name}.", option="form"
        )
    return FORMS[name]


def normal_form(link: Link) -> Form:
    return FORMS[f"{link.name}norm"]
