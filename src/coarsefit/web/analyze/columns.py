"""What a column's heading and its first values say about it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from coarsefit.model.numbers import exact, quantity
from coarsefit.model.rule import fold
from coarsefit.tables import dates, labels

_RESULT_WORDS = re.compile(
    r"(pos|neg)(itive?|ative?|itivo|ativo|itif|atif)?|négatif|(not |un|non-?)?(detected|reactive)"
    r"|confirmed|presumptive|present|absent|(no )?growth|[+-]"
)
_YES_OR_NO = frozenset(("0", "1", "0.0", "1.0", "yes", "no", "y", "n", "true", "false", "t", "f"))
_LABELLING = (
    "id code ref accession barcode index row year week epiweek wk month day date zone site trap "
    "station plate well block zip lat latitude lon long longitude age ct cq nights run"
)
_THING = "(pool|sample|tube|vial|lab|batch|lot)"
_NUMBER_OF_A_THING = re.compile(rf"^{_THING}$|\b{_THING} (number|num|no|nr|#)$")
_NUMBER_LIKE = re.compile(r"[-+\u2212.,]?\d")


@dataclass(frozen=True)
class Sample:
    """The first rows of one column."""

    name: str
    rows: Sequence[str]

    @cached_property
    def cells(self) -> list[str]:
        return [cell for cell in self.rows if cell not in ("", "NA")]

    @cached_property
    def heading(self) -> str:
        """Its words alone: `NumMosquitos` is `num mosquitos`."""
        parted = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|[A-Z]{2})", " ", self.name)
        return " ".join(re.findall(r"[^\W_]+|[#%]", parted.lower()))

    def says(self, words: str) -> bool:
        """Whether the heading has any of these words."""
        return not set(words.split()).isdisjoint(self.heading.split())

    def says_only(self, words: str) -> bool:
        return set(self.heading.split()) <= set(words.split())

    @cached_property
    def numbers(self) -> list[float | None]:
        return [self._number_in[cell] for cell in self.rows]

    @cached_property
    def _number_in(self) -> dict[str, float | None]:
        return {cell: _number(cell) for cell in set(self.rows)}

    @cached_property
    def is_numeric(self) -> bool:
        return self._mostly(lambda cell: self._number_in[cell] is not None)

    @cached_property
    def is_count(self) -> bool:
        numbers = [number for number in self.numbers if number is not None]
        return self.is_numeric and all(number >= 0 and number.is_integer() for number in numbers)

    @cached_property
    def is_dated(self) -> bool:
        days = (re.sub(dates.CLOCK, "", cell) for cell in self.cells[:50])
        found = [re.search(labels.LOOKS_LIKE_A_DATE, day) is not None for day in days]
        return 2 * sum(found) > len(found)

    @cached_property
    def has_result_words(self) -> bool:
        return self._mostly(lambda cell: _RESULT_WORDS.fullmatch(fold(cell)) is not None)

    @cached_property
    def is_yes_or_no(self) -> bool:
        others = [cell for cell in self.cells if fold(cell) not in _YES_OR_NO]
        return 2 * len(others) < len(self.cells) and all(self._number_in[c] is None for c in others)

    @cached_property
    def is_label(self) -> bool:
        """Whether its heading says that it names or places a row, and counts nothing."""
        return self.says(_LABELLING) or bool(_NUMBER_OF_A_THING.search(self.heading))

    @cached_property
    def is_serial(self) -> bool:
        """Whether its values look like ids: ever rising, or never the same twice."""
        numbers = [number for number in self.numbers if number is not None]
        steps = {after - before for before, after in pairwise(numbers)}
        if len(numbers) >= 3 and steps == {1}:
            return True
        rising = len(numbers) >= 6 and min(steps) > 0
        return rising or len(set(numbers)) == len(numbers) >= 30

    @cached_property
    def distinct(self) -> int:
        return len(set(map(fold, self.cells)))

    def settles(self, other: "Sample") -> bool:
        """Whether rows that agree here always agree in the other column."""
        return len(set(zip(self.rows, other.rows, strict=True))) == len(set(self.rows))

    def bounds(self, other: "Sample") -> bool:
        """Whether nearly every row has at least as much here as in the other column."""
        pairs = zip(self.numbers, other.numbers, strict=True)
        holds = [ours >= theirs for ours, theirs in pairs if ours is not None and theirs]
        return sum(holds) >= 0.9 * len(holds)

    def _mostly(self, holds: Callable[[str], bool]) -> bool:
        return 2 * sum(map(holds, self.cells)) > len(self.cells)


def _number(cell: str) -> float | None:
    if not _NUMBER_LIKE.match(cell):  # Most cells are settled without the slow, full grammar.
        return None
    if cell.isascii() and cell.isdigit() and len(cell) < 16:
        return float(cell)
    number = exact(cell)
    number = quantity(cell, ",") if number is None else number
    return float(number) if number is not None and abs(number) < 1e300 else None
