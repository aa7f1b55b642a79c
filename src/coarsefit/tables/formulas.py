"""Formulas, through formulaic. A formula is Python, so it never comes from a web request."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import formulaic
import numpy as np
import pandas as pd

from coarsefit import limits
from coarsefit.arrays import Bools, Floats
from coarsefit.errors import InputError, quoted
from coarsefit.model.groups import Key
from coarsefit.tables.dates import PARTS

# A number for each row, or a label.
Covariates = Mapping[str, Floats | Key]

_NAME = r"(?:`([^`]+)`|([^\W\d][\w.]*))"
_PART = "|".join(PARTS)
_DOTTED, _RESERVED = r"[^\W\d]\w*(?:\.\w+)+", "class|from|global|lambda|pass|return|yield"
_MOST_REPEATED = 1_000_000


@dataclass(frozen=True)
class Formula:
    text: str
    response: str | None
    variables: tuple[str, ...]
    quoted_names: tuple[str, ...]  # In `text` these stand as aliases, which are plain identifiers.

    @classmethod
    def parse(cls, text: str, interacts: Callable[[str, str], bool] | None = None) -> "Formula":
        """R's `^` and `factor` are understood. `Date:week` and `week(Date)` name a date's part."""
        response, _, right = str(text).rpartition("~")
        code = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "", right)
        if "|" in code or "offset(" in code:
            raise InputError(
                "A formula holds only covariates. Give a random intercept as --random COL; the "
                "size or amount is allowed for without an offset.",
                option="formula",
            )

        def part(found: re.Match[str]) -> str:
            left = found[1] or found[2]
            return found[0] if interacts and interacts(left, found[3]) else f"`{left}:{found[3]}`"

        right = re.sub(rf"(?<![\w`]){_NAME}:({_PART})\b(?!`)", part, right)
        right = re.sub(
            rf"\b({_PART})\(\s*{_NAME}\s*\)", lambda f: f"`{f[2] or f[3]}:{f[1]}`", right
        )
        right = re.sub(r"(`[^`]*`)|\^", lambda found: found[1] or "**", right)
        right = re.sub(r"\b(as\.)?factor\(", "C(", right).strip() or "1"
        # Names that Python would misread: Trap.ID, or class.
        right = re.sub(
            rf"`[^`]*`|'[^']*'|\"[^\"]*\"|\b(?!np\.|contr\.)({_DOTTED}|{_RESERVED})\b(?![(.])",
            lambda found: f"`{found[1]}`" if found[1] else found[0],
            right,
        )
        names = tuple(dict.fromkeys(re.findall(r"`([^`]+)`", right)))
        right = re.sub(r"`([^`]+)`", lambda found: f"column_{names.index(found[1])}_", right)
        with _formula_errors(text):
            aliases = sorted(_variables(formulaic.Formula(right)), key=right.find)
        formula = cls(right, response.strip().strip("`") or None, (), names)
        return replace(formula, variables=tuple(dict.fromkeys(map(formula.spelled, aliases))))

    def spelled(self, text: str) -> str:
        """Text with the columns' own names in the place of their aliases."""
        return re.sub(r"\bcolumn_(\d+)_", lambda found: self.quoted_names[int(found[1])], text)

    def aliases(self, variable: str) -> list[str]:
        return [
            variable,
            *(f"column_{i}_" for i, n in enumerate(self.quoted_names) if n == variable),
        ]

    def is_label(self, variable: str) -> bool:
        """Whether a variable is only ever used as C(variable)."""
        name = rf"(?<![\w.])(?:{'|'.join(map(re.escape, self.aliases(variable)))})(?![\w.])"
        return len(re.findall(rf"\bC\(\s*{name}\s*[,)]", self.text)) == len(
            re.findall(name, self.text)
        )


class Terms:
    """A formula with what it learnt from the data: its levels, knots and centres."""

    def __init__(
        self, formula: Formula, covariates: Covariates, weight: Floats, reactive: Bools
    ) -> None:
        """`reactive` marks the rows whose pool is positive."""
        self.formula, self.remarks = formula, list[str]()
        self.levels = {
            name: self._levels(name, values, reactive)
            for name, values in covariates.items()
            if isinstance(values, Key)
        }
        # Knots and centres must not depend on how equal rows were merged, so rows are repeated.
        rows = np.arange(len(weight))
        learns = re.search(r"(?<![\w.])(?!(C|I|log|log2|log10|exp)\()[\w.]+\(", formula.text)
        if learns:
            rows = np.repeat(
                rows, np.ceil(weight * min(1, _MOST_REPEATED / weight.sum())).astype(np.int64)
            )
        with _formula_errors(formula.spelled(formula.text)):
            frame = self._frame(covariates, len(weight)).iloc[rows if learns else rows[:1]]
            self._spec = (
                formulaic.Formula(formula.text)
                .get_model_matrix(frame, output="numpy", na_action="ignore", context={"np": np})
                .model_spec
            )
        self.names = [formula.spelled(name) for name in self._spec.column_names]
        if not self.names:
            raise InputError("The formula has no terms. For one rate, write ~ 1.", option="formula")
        _require_few(len(self.names), f"The formula has {len(self.names):,} coefficients")

    def droppable(self) -> dict[str, list[int]]:
        """The columns of each term that is not part of a larger one."""
        terms = {term: set(map(str, term.factors)) for term in self._spec.term_indices}
        return {
            self.formula.spelled(str(term)): list(self._spec.term_indices[term])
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
        with _formula_errors(self.formula.spelled(self.formula.text)):
            for start in range(0, rows, step):
                piece = frame.iloc[start : start + step]
                matrix[start : start + step] = self._spec.get_model_matrix(
                    piece, context={"np": np}
                )
        return matrix

    def _levels(self, name: str, key: Key, reactive: Bools) -> list[str]:
        """Against a baseline with no positive pool every contrast would be infinite."""
        levels = np.unique(key.index).tolist()
        _require_few(len(levels), f"{quoted(name)} has {len(levels):,} different labels")
        baseline = int(key.index[reactive].min()) if reactive.any() else levels[0]
        if baseline != levels[0] and "contr." not in self.formula.text:
            self.remarks.append(
                f"The baseline of {quoted(name)} is {quoted(key.labels[baseline])}, the first of "
                "its labels that has a positive pool."
            )
            levels.sort(key=lambda level: level != baseline)
        return [key.labels[level] for level in levels]

    def _frame(self, covariates: Covariates, rows: int) -> Any:
        columns = {
            alias: pd.Categorical.from_codes(values.index, values.labels).set_categories(
                self.levels[name]
            )
            if isinstance(values, Key)
            else values
            for name, values in covariates.items()
            for alias in self.formula.aliases(name)
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(rows), copy=False)


def _variables(terms: Any) -> set[str]:
    """The names that are data. formulaic's own list leaves out those inside bs() and its kin."""
    found = set()
    for factor in (factor for term in terms for factor in term.factors):
        nodes = list(ast.walk(ast.parse(factor.expr, mode="eval")))
        code = [getattr(node, "func", None) for node in nodes]
        code += [node.value for node in nodes if isinstance(node, ast.Attribute)]
        found |= {node.id for node in nodes if isinstance(node, ast.Name) and node not in code}
    return found


def _require_few(count: int, what: str) -> None:
    if count > limits.TERMS:
        raise InputError(
            f"{what}, past the limit of {limits.TERMS} coefficients. For a column of many sites, "
            "use --random.",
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
