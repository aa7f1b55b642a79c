"""`--positive-if`: a report that is a reading, such as a Ct, with its cut-off."""

import operator
import re
from dataclasses import dataclass

import numpy as np

from coarsefit.arrays import Bools, Floats
from coarsefit.errors import InputError, quoted
from coarsefit.model.numbers import exact
from coarsefit.model.rule import fold

_SIGNS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}
_COMPARISON = re.compile(r"(<=|>=|<|>) *(.+)")
_NO_SIGNAL = re.compile(
    r"undet(ermined|ected|\.)?|no ?(ct|cq|cp|amp|amplification|signal)|non-?detect"
)
_NO_CYCLE = ("n/a", "nan")  # Cyclers write these for a curve that never rises.


@dataclass(frozen=True)
class CutOff:
    sign: str
    value: float

    @classmethod
    def parse(cls, text: object) -> "CutOff":
        found = cls._parsed(str(text))
        if found is None:
            raise InputError(
                f"--positive-if takes a sign and a number, such as '<=37' or '>0.2', not "
                f"{quoted(text)}.",
                option="positive_if",
                value=text,
            )
        return found

    @classmethod
    def _parsed(cls, text: str) -> "CutOff | None":
        parts = _COMPARISON.fullmatch(text.strip().replace("\u2264", "<=").replace("\u2265", ">="))
        number = parts and exact(parts[2].replace(",", ".") if _is_decimal(parts[2]) else parts[2])
        if parts is None or number is None or abs(number) > 1e300:
            return None
        return cls(parts[1], float(number))

    @property
    def low_is_positive(self) -> bool:
        return self.sign.startswith("<")

    def calls(self, readings: Floats) -> Bools:
        return np.asarray(_SIGNS[self.sign](readings, self.value))

    def doubts(self, readings: Floats) -> Bools:
        """Where low is positive, 0 and -1 often stand for no signal."""
        return np.asarray((readings <= 0) & (self.low_is_positive and self.value > 0))

    def call_of_word(self, word: str) -> bool | None:
        """Whether a word such as `Undetermined` or `>40` is positive, if that is certain."""
        if _NO_SIGNAL.fullmatch(fold(word)) or (self.low_is_positive and fold(word) in _NO_CYCLE):
            return False
        bound = self._parsed(word)
        if bound is None:
            return None
        far = -np.inf if bound.low_is_positive else np.inf
        near = bound.value if bound.sign.endswith("=") else np.nextafter(bound.value, far)
        first, last = self.calls(np.array([near, far])).tolist()
        return first if first == last else None


def _is_decimal(text: str) -> bool:
    """A cut-off is never a list, so the comma of 37,5 is a decimal mark."""
    return bool(re.fullmatch(r"\d+,\d{1,2}", text))
