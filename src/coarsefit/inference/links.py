"""Links between a linear predictor and the rate per trial."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.errors import InputError, require_choice
from coarsefit.model.hidden import BINOMIAL, POISSON, Hidden
from coarsefit.model.special import log_one_minus_exp

_FARTHEST = 200.0


class Link(NamedTuple):
    name: str
    hidden: Hidden
    ratio: str  # What the exponential of a coefficient is.
    # The log intensity at a predictor, with two derivatives; None where it is the predictor itself.
    transform: Callable[[Floats], tuple[Floats, Floats, Floats]] | None
    predictor: Callable[[Floats], Floats]  # At a log intensity.

    def log_intensity(self, predictor: Floats) -> Floats:
        predictor = np.clip(predictor, -_FARTHEST, _FARTHEST)
        return self.transform(predictor)[0] if self.transform else predictor

    def rate(self, predictor: Floats) -> Floats:
        rate = self.hidden.rate(self.log_intensity(predictor))
        return np.where(np.isinf(predictor), np.where(predictor > 0, self.hidden.limit, 0.0), rate)

    def rate_terms(self, predictor: Floats) -> tuple[Floats, Floats]:
        """The rate and its derivative in the predictor."""
        log_intensity = self.log_intensity(predictor)
        slope = self.transform(predictor)[1] if self.transform else 1.0
        return self.hidden.rate(log_intensity), self.hidden.rate_derivatives(log_intensity)[
            0
        ] * slope

    def of_rate(self, rate: Floats) -> Floats:
        return self.predictor(self.hidden.log_intensity(rate))


def _logit_terms(predictor: Floats) -> tuple[Floats, Floats, Floats]:
    odds = np.exp(np.clip(predictor, -_FARTHEST, _FARTHEST))
    t = np.log1p(odds)
    miss = 1 / (1 + odds)
    slope = odds * miss / t
    return np.log(t), slope, slope * (miss - slope)


def _logit(log_intensity: Floats) -> Floats:
    t = np.exp(log_intensity)
    return t + log_one_minus_exp(-t)


LINKS: Mapping[str, Link] = {
    "logit": Link("logit", BINOMIAL, "odds ratio", _logit_terms, _logit),
    "cloglog": Link("cloglog", BINOMIAL, "rate ratio", None, np.asarray),
    "log": Link("log", POISSON, "rate ratio", None, np.asarray),
}


def choose_link(name: str | None, hidden: Hidden) -> Link:
    suited = [link for link in LINKS.values() if link.hidden is hidden]
    if name is None:
        return suited[0]
    require_choice("link", name, LINKS)
    if LINKS[name] not in suited:
        raise InputError(
            f"With --{hidden.measure}, --link is {' or '.join(link.name for link in suited)}, not "
            f"{name}.",
            option="link",
        )
    return LINKS[name]
