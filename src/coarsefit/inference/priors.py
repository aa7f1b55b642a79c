"""Priors for the rate, as log-densities of the log intensity, up to a constant."""

from dataclasses import dataclass

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.errors import InputError, quoted
from coarsefit.model.hidden import BINOMIAL, Hidden
from coarsefit.model.numbers import exact
from coarsefit.model.special import log_one_minus_exp

_SMALLEST, _LARGEST = 1e-6, 1e9


@dataclass(frozen=True)
class Prior:
    """Beta(a, b) for a size and Gamma(shape a, rate b) for an amount; Jeffreys' has neither."""

    name: str
    a: float = 1.0
    b: float = 1.0

    def log_density(self, hidden: Hidden, log_intensity: Floats) -> Floats:
        t = np.exp(log_intensity)
        log_rate = log_one_minus_exp(-t) if hidden is BINOMIAL else log_intensity
        return (self.a - 1) * log_rate - self.b * t + log_intensity


def choose_prior(text: str | None, hidden: Hidden) -> Prior:
    family = "beta" if hidden is BINOMIAL else "gamma"
    choices = f"jeffreys, uniform or {family}:a,b"
    if text is None:
        raise InputError(
            "A likelihood is not a posterior. It gives the probability of the data at each rate, "
            "and scaling it to area 1 would quietly assume a prior, with another answer on every "
            f"other scale. Say what you believed beforehand with --prior {choices}.",
            option="prior",
        )
    name, _, detail = "".join(str(text).lower().split()).partition(":")
    if name in ("jeffreys", "uniform") and not detail:
        return Prior(name, 1.0, float(hidden is BINOMIAL))
    numbers = [exact(part) or 0 for part in detail.split(",")]
    if name != family or len(numbers) != 2:
        raise InputError(
            f"With --{hidden.measure}, --prior is {choices}, not {quoted(text)}.", option="prior"
        )
    if not all(_SMALLEST <= number <= _LARGEST for number in numbers):
        raise InputError(
            f"A prior's a and b must be numbers from {_SMALLEST:g} to {_LARGEST:g}, unlike in "
            f"{quoted(text)}.",
            option="prior",
        )
    return Prior(f"{name}:{detail}", *map(float, numbers))
