"""What is asked of an interval, and what an interval method gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import ndtri

from coarsefit import limits
from coarsefit.arrays import Bools, Floats
from coarsefit.errors import InputError, require_choice
from coarsefit.model.numbers import probability

SIDES = ("both", "upper", "lower")


@dataclass(frozen=True)
class Confidence:
    """A level, for both limits together or for one bound alone."""

    level: float = 0.95
    side: str = "both"

    def __post_init__(self) -> None:
        require_choice("side", self.side, SIDES)
        level = float(probability(self.level, "--level", "level"))
        least = 0 if self.side == "both" else 0.5
        if not least < level <= limits.LEVEL:
            raise InputError(
                f"The level{' of a one-sided bound' if least else ''} must be above {least} and "
                f"at most {limits.LEVEL:.9f}, not {self.level}.",
                option="level",
            )
        object.__setattr__(self, "level", level)

    @property
    def alpha(self) -> float:
        return 1 - self.level

    @property
    def tail(self) -> float:
        """The error allowed beyond one limit."""
        return self.alpha / 2 if self.side == "both" else self.alpha

    @property
    def z(self) -> float:
        return -float(ndtri(self.tail))


class Limits(NamedTuple):
    """Each group's limits on the rate; NaN where no rate is accepted."""

    low: Floats
    high: Floats
    notes: Mapping[str, Bools]
