"""Formulas, through formulaic. A formula is Python, so it never comes from a web request."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import formulaic
import numpy as np
import pandas as pd

from coarsefit import limits
from coarsefit.arrays import Floats
from coarsefit.errors import InputError, quoted
from coarsefit.model.groups import Key
from coarsefit.tables.dates import PARTS
from coarsefit.tables.sources.headers import matches

# A number for each row, or a label.
Covariates = Mapping[str, Floats | Key]

_NAME = r"(?:`([^`]+)`|([^\W\d][\w.]*))"
_PART = "|".join(PARTS)
_MOST_REPEATED = 1_000_000


@dataclass(frozen=True)
class Formula:
    text: str
    response: str | None
    variables: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, columns: Sequence[str] = ()) -> "Formula":
        """R's `^` and `factor` are understood. `Date:week` and `week(Date)` name a date's part."""
        response, _, right = str(text).rpartition("~")
        code = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "", right)
        if "|" in code or "offset(" in code:
            raise InputError(
                "A formula holds only covariates. Give a random intercept as --random COL; the size "
                "or amount is allowed for without an offset.",
                option="formula",
            )

        def part(found: re.Match[str]) -> str:
            interaction = matches(columns, found[3]) and not matches(columns, found[0])
            return found[0] if interaction else f"`{found[1] or found[2]}:{found[3]}`"

        right = re.sub(rf"(?<![\w`]){_NAME}:({_PART})\b(?!`)", part, right)
        right = re.sub(
            rf"\b({_PART})\(\s*{_NAME}\s*\)", lambda f: f"`{f[2] or f[3]}:{f[1]}`", right
        )
        right = re.sub(r"(`[^`]*`)|\^", lambda found: found[1] or "**", right)
        right = re.sub(r"\b(as\.)?factor\(", "C(", right).strip() or "1"
        with _formula_errors(text):
            variables = sorted(
                map(str, formulaic.Formula(right).required_variables), key=right.find
            )
        return cls(right, response.strip().strip("`") or None, tuple(variables))

    def is_label(self, variable: str) -> bool:
        """Whether a variable is only ever used as C(variable)."""
        name = rf"(?<![\w.])`?{re.escape(variable)}`?(?![\w.])"
        return len(re.findall(rf"\bC\(\s*{name}\s*[,)]", self.text)) == len(
            re.findall(name, self.text)
        )


class Terms:
    """A formula with what it learnt from the data: its levels, knots and centres."""

    def __init__(self, formula: Formula, covariates: Covariates, weight: Floats) -> None:
        self.formula = formula
        self.levels = {
            name: [values.labels[i] for i in np.unique(values.index)]
            for name, values in covariates.items()
            if isinstance(values, Key)
        }
        for name, levels in self.levels.items():
            _require_few(len(levels), f"{quoted(name)} has {len(levels):,} different labels")
        # Knots and centres must not depend on how equal rows were merged, so rows are repeated.
        rows = np.arange(len(weight))
        learns = re.search(r"(?<![\w.])(?!(C|I|log|log2|log10|exp)\()[\w.]+\(", formula.text)
        if learns:
            rows = np.repeat(
                rows, np.ceil(weight * min(1, _MOST_REPEATED / weight.sum())).astype(np.int64)
            )
        with _formula_errors(formula.text):
            frame = self._frame(covariates, len(weight)).iloc[rows if learns else rows[:1]]
            self._spec = (
                formulaic.Formula(formula.text)
                .get_model_matrix(frame, output="numpy", na_action="ignore", context={"np": np})
                .model_spec
            )
        self.names = [name.replace("`", "") for name in self._spec.column_names]
        if not self.names:
            raise InputError("The formula has no terms. For one rate, write ~ 1.", option="formula")
        _require_few(len(self.names), f"The formula has {len(self.names):,} coefficients")

    def droppable(self) -> dict[str, list[int]]:
        """The columns of each term that is not part of a larger one."""
        terms = {term: set(map(str, term.factors)) for term in self._spec.term_indices}
        return {
            str(term).replace("`", ""): list(self._spec.term_indices[term])
            for term, factors in terms.items()
            if factors != {"1"} and not any(factors < other for other in terms.values())
        }

    def matrix(self, covariates: Covariates, rows: int) -> Floats:
        if rows * len(self.names) > limits.MATRIX_CELLS:
            raise InputError(
                f"{rows:,} distinct rows times {len(self.names)} coefficients is past the limit of "
                f"{limits.MATRIX_CELLS:,}.",
                option="formula",
            )
        frame, matrix = self._frame(covariates, rows), np.empty((rows, len(self.names)), order="F")
        step = max(2_000_000 // len(self.names), 1)
        with _formula_errors(self.formula.text):
            for start in range(0, rows, step):
                piece = frame.iloc[start : start + step]
                matrix[start : start + step] = self._spec.get_model_matrix(
                    piece, context={"np": np}
                )
        return matrix

    def _frame(self, covariates: Covariates, rows: int) -> Any:
        columns = {
            name: pd.Categorical.from_codes(values.index, values.labels).set_categories(
                self.levels[name]
            )
            if isinstance(values, Key)
            else values
            for name, values in covariates.items()
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(rows), copy=False)


def _require_few(count: int, what: str) -> None:
    if count > limits.TERMS:
        raise InputError(
            f"{what}, past the limit of {limits.TERMS} coefficients. For a column of many sites, use --random.",
            option="formula",
        )


@contextmanager
def _formula_errors(text: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # What is not finite is refused by row.
            yield
    except Exception as error:
        cause = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip().partition("\n")[0]
        raise InputError(
            f"The formula {quoted(text, 200)} cannot be used: {cause}", option="formula"
        ) from None
