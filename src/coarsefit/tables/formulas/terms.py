"""A formula's matrix, with one column for each coefficient."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import combinations, product
from math import prod

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Bools, Floats
from coarsefit.errors import quoted
from coarsefit.inference.curve_bases import Transform
from coarsefit.model.groups import Key
from coarsefit.tables.formulas.expressions import Call, refusal
from coarsefit.tables.formulas.factors import Factor, learn_factor
from coarsefit.tables.formulas.formula import Formula, Term, term_name
from coarsefit.tables.formulas.values import Covariates, Evaluator

# A block of columns is the product of some factors, each with whether it leaves out its baseline.
Block = Mapping[str, bool]

_CELLS_AT_ONCE = 1 << 20


class Terms:
    """A formula with what it learnt from the data: its levels, knots and centres."""

    @np.errstate(all="ignore")  # What is not finite is refused by row.
    def __init__(
        self, formula: Formula, covariates: Covariates, weight: Floats, reactive: Bools
    ) -> None:
        """`reactive` marks the rows whose pool is positive."""
        self.formula = formula
        self.remarks: list[str] = []
        self.season_starts: dict[str, float] = {}  # Of weeks or months that run through New Year.
        self.levels = {
            name: [values.labels[i] for i in np.flatnonzero(np.bincount(values.index)).tolist()]
            for name, values in covariates.items()
            if isinstance(values, Key)
        }
        self._learnt: dict[Call, Transform] = {}
        fitted = Evaluator(covariates, len(weight), self._learnt, weight)
        self._factors: dict[str, Factor] = {
            factor.text: learn_factor(factor, fitted, reactive, self.remarks)
            for factor in formula.factors
        }
        self.names: list[str] = []
        self._blocks: list[Block] = []
        self._columns: dict[Term, range] = {}
        spanned: set[frozenset[str]] = set()
        for term in formula.terms:
            start = len(self.names)
            for block in _merged(list(self._margins(term, spanned))):
                self.names += self._names(block)
                self._blocks.append(block)
            self._columns[term] = range(start, len(self.names))

    def droppable(self) -> dict[str, list[int]]:
        """The columns of each term that is not part of a larger one."""
        factors = [set(term) for term in self._columns]
        return {
            term_name(term): list(columns)
            for own, (term, columns) in zip(factors, self._columns.items(), strict=True)
            if term and not any(own < other for other in factors)
        }

    def grid(self, variable: str, seen: Floats, count: int) -> Floats:
        """Values along which to draw a curve. Numbers that serve as labels must be ones seen."""
        labels = (factor.expression for factor in self._factors.values() if factor.is_label)
        if not any(variable in label.columns() for label in labels):
            return np.linspace(seen.min(), seen.max(), count)
        distinct = np.unique(seen)
        return np.unique(np.quantile(distinct, np.linspace(0, 1, count), method="nearest"))

    @np.errstate(all="ignore")
    def matrix(self, covariates: Covariates, rows: int) -> Floats:
        if rows * len(self.names) > limits.MATRIX_CELLS:
            raise refusal(
                f"{rows:,} distinct rows times {len(self.names)} coefficients is past the limit of "
                f"{limits.MATRIX_CELLS:,}."
            )
        matrix = np.empty((rows, len(self.names)), order="F")
        step = _CELLS_AT_ONCE // len(self.names)
        for start in range(0, rows, step):
            piece = slice(start, start + step)
            some = {
                name: Key(values.labels, values.index[piece])
                if isinstance(values, Key)
                else values[piece]
                for name, values in covariates.items()
            }
            self._fill(matrix[piece], Evaluator(some, len(matrix[piece]), self._learnt))
        return matrix

    def _fill(self, matrix: Floats, rows: Evaluator) -> None:
        start = 0
        for block in self._blocks:
            parts = [self._factors[name].columns(rows, reduced) for name, reduced in block.items()]
            columns = reduce(_row_products, parts) if parts else np.ones((1, 1))
            matrix[:, start : start + columns.shape[1]] = columns
            start += columns.shape[1]

    def _margins(self, term: Term, spanned: set[frozenset[str]]) -> Iterator[Block]:
        """The parts of a term that no earlier term spans.

        A label spans a constant and its contrasts, so a:b spans 1, a, b and their interaction.
        """
        names = [factor.text for factor in term]
        optional = [name for name in names if self._factors[name].baseline is not None]
        for count in range(len(optional) + 1):
            for chosen in combinations(optional, count):
                block = {n: n in chosen for n in names if n in chosen or n not in optional}
                if frozenset(block) not in spanned:
                    spanned.add(frozenset(block))
                    yield block

    def _names(self, block: Block) -> list[str]:
        parts = [self._factors[name].names(reduced) for name, reduced in block.items()]
        for name, part in zip(block, parts, strict=True):
            if not part:
                raise refusal(
                    f"{quoted(name)} is {quoted(self._factors[name].suffixes[0])} in every row, so "
                    "it has no effect to estimate. Leave it out of the formula."
                )
        if len(self.names) + prod(map(len, parts)) > limits.TERMS:
            raise refusal(
                f"The formula is past the limit of {limits.TERMS} coefficients. For a column of "
                "many sites, use --random."
            )
        return [":".join(names[::-1]) or "Intercept" for names in product(*parts[::-1])]


def _merged(margins: list[Block]) -> list[Block]:
    """Two blocks that differ by one factor's contrasts are one block with all of its levels."""
    blocks: list[Block] = []
    for block in sorted(margins, key=len):
        for smaller in blocks:
            extra = block.items() - smaller.items()
            if len(block) == len(smaller) + 1 and len(extra) == 1:
                ((name, reduced),) = extra
                if reduced:
                    others = [other for other in blocks if other is not smaller]
                    blocks = _merged([*others, {**block, name: False}])
                    break
        else:
            blocks.append(block)
    return blocks


def _row_products(first: Floats, second: Floats) -> Floats:
    """Every column of one times every column of the other, with the first's changing fastest."""
    return (second[:, :, None] * first[:, None, :]).reshape(len(first), -1)
