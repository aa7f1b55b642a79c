"""The value of an expression in each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.errors import InputError, listed, quoted
from coarsefit.inference.curve_bases import Transform
from coarsefit.model.groups import Key
from coarsefit.model.rule import fold
from coarsefit.tables.formulas.expressions import (
    Call,
    Column,
    Constant,
    Expression,
    Operation,
    refusal,
)
from coarsefit.tables.formulas.functions import LEARNT, OPERATORS, ROW_BY_ROW

# A number for each row, or a label.
Covariates = Mapping[str, Floats | Key]


def label_places(texts: Sequence[str], labels: Sequence[str]) -> list[int]:
    """Each text's place among the labels, or -1. An exact spelling wins over one in other case."""
    exact = {label: i for i, label in enumerate(labels)}
    loose = {fold(label): i for i, label in enumerate(labels)}
    # A spelling that fits two labels names neither.
    loose |= {fold(label): -1 for i, label in enumerate(labels) if loose[fold(label)] != i}
    return [exact.get(text, loose.get(fold(text), -1)) for text in texts]


@dataclass(frozen=True)
class Evaluator:
    """Some rows. Those that are fitted have weights, and fill `learnt` for all later rows."""

    covariates: Covariates
    rows: int
    learnt: dict[Call, Transform]
    weight: Floats | None = None

    def value(self, expression: Expression) -> Floats | Key:
        """A condition is 1 or 0. A value that does not exist is NaN, in all that is made of it."""
        match expression:
            case Column():
                return self.covariates[expression.text]
            case Constant(value=float() | bool() as number):
                return np.full(self.rows, float(number))
            case Call(function="C" | "I"):
                return self.value(expression.operands[0])
            case Call(function=function) if function in ROW_BY_ROW:
                return np.asarray(ROW_BY_ROW[function](*self.numbers(expression)))
            case Call():
                return self._through_learnt(expression)
            case Operation():
                return self._operation(expression)
        raise refusal(
            f"The formula's label {expression} can only be compared with a column of labels, as "
            "in I(site == 'North'). The name of a column goes between backticks."
        )

    def transform(self, call: Call, values: Floats) -> Transform:
        """A function such as `center` or `bs`, with what the fitted rows settled."""
        if self.weight is not None and call not in self.learnt:
            finite = np.isfinite(values)
            if not finite.any():
                raise refusal(f"The formula's {quoted(call)} has no finite value in any row.")
            learn = partial(LEARNT[call.function], **dict(call.settings))
            try:
                self.learnt[call] = learn(values[finite], self.weight[finite])
            except InputError as error:
                raise refusal(f"The formula's {quoted(call)} cannot be used: {error}") from None
        return self.learnt[call]

    def numbers(self, expression: Expression) -> list[Floats]:
        """The values of an expression's operands."""
        numbers = []
        for operand in expression.operands:
            value = self.value(operand)
            if isinstance(value, Key):
                advice = f" For dates as numbers, write {operand}:day." if value.dated else ""
                raise refusal(
                    f"The formula's {quoted(expression)} needs numbers, but {quoted(operand)} "
                    f"holds labels: {listed(value.labels, 3)}.{advice}"
                )
            numbers.append(value)
        return numbers

    def _operation(self, operation: Operation) -> Floats:
        operator = operation.operator
        if operator in ("==", "!="):
            for column, label in (operation.operands, operation.operands[::-1]):
                key = self.covariates[column.text] if isinstance(column, Column) else None
                if isinstance(key, Key) and isinstance(label, Constant):
                    matches = self._has_label(key, column, label)
                    return np.asarray(matches if operator == "==" else 1 - matches)
        operands = self.numbers(operation)
        if len(operands) == 1:
            return -operands[0] if operator == "-" else operands[0]
        unknown = np.isnan(operands[0]) | np.isnan(operands[1])
        return np.where(unknown, np.nan, OPERATORS[operator](*operands))

    def _has_label(self, key: Key, column: Expression, label: Constant) -> Floats:
        (place,) = label_places(
            [label.value if isinstance(label.value, str) else label.text], key.labels
        )
        matches = key.index == place
        if self.weight is not None and not matches.any():
            used = [key.labels[i] for i in np.unique(key.index)]
            raise refusal(
                f"The formula compares {quoted(column)} with {label}, which no row has. Its "
                f"labels are {listed(used)}."
            )
        return np.asarray(matches, dtype=np.float64)

    def _through_learnt(self, call: Call) -> Floats:
        (values,) = self.numbers(call)
        finite = np.isfinite(values)
        result = self.transform(call, values)(np.where(finite, values, 0))
        result[~finite] = np.nan
        return result
