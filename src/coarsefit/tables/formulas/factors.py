"""The columns of one factor of a term: a number, a curve's basis or a label's indicators."""

from dataclasses import dataclass

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import listed, quoted
from coarsefit.model.groups import Key
from coarsefit.tables.formulas.expressions import Call, Expression, Operation, Setting, refusal
from coarsefit.tables.formulas.functions import WHOLE_TERMS
from coarsefit.tables.formulas.values import Evaluator, label_places


@dataclass(frozen=True)
class Factor:
    """Where the columns add up to 1, the one at `baseline` is left out beside an intercept."""

    expression: Expression
    suffixes: tuple[str, ...]  # One for each column; none for a single number.
    baseline: int | None = None
    is_label: bool = False

    def names(self, reduced: bool) -> list[str]:
        mark = "T." if reduced and self.is_label else ""
        if not self.suffixes:
            return [self.expression.text]
        return [f"{self.expression}[{mark}{self.suffixes[i]}]" for i in self._kept(reduced)]

    def columns(self, rows: Evaluator, reduced: bool) -> Floats:
        value = rows.value(self.expression)
        if self.is_label or isinstance(value, Key):
            level = self._levels_of(_as_key(self.expression, value))
            return np.where((level < 0)[:, None], np.nan, level[:, None] == self._kept(reduced))
        return value[:, self._kept(reduced)] if self.suffixes else value[:, None]

    def _kept(self, reduced: bool) -> list[int]:
        return [i for i in range(len(self.suffixes)) if not (reduced and i == self.baseline)]

    def _levels_of(self, key: Key) -> Ints:
        """Each row's place among the fitted levels, or -1 where it has no value."""
        places = {label: i for i, label in enumerate(self.suffixes)}
        level = np.array([places.get(label, -1) for label in key.labels] + [-1])[key.index]
        unseen = (level < 0) & (key.index >= 0)
        if unseen.any():
            raise refusal(
                f"The model was fitted with no row in which {quoted(self.expression)} is "
                f"{quoted(key.labels[key.index[unseen][0]])}. It knows {listed(self.suffixes)}."
            )
        return level


def learn_factor(
    expression: Expression, fitted: Evaluator, reactive: Bools, remarks: list[str]
) -> Factor:
    """`reactive` marks the rows whose pool is positive."""
    function = expression.function if isinstance(expression, Call) else ""
    settings = dict(expression.settings) if isinstance(expression, Call) else {}
    if isinstance(expression, Call) and function in WHOLE_TERMS and function != "C":
        (values,) = fitted.numbers(expression)
        width = fitted.transform(expression, values)(np.zeros(1)).shape[1]
        first = 0 if settings.get("raw") else 1
        numbers = tuple(str(first + i) for i in range(width))
        return Factor(expression, numbers, baseline=0 if function == "cr" else None)
    value = fitted.value(expression)
    if function != "C" and not isinstance(value, Key):
        return Factor(expression, ())

    name = quoted(expression.operands[0] if function == "C" else expression)
    key = _as_key(expression, value, name)
    known = key.index >= 0
    used = np.flatnonzero(np.bincount(key.index[known])).tolist()
    _require_few_labels(len(used), name)
    labels = [key.labels[i] for i in used]
    if "baseline" in settings:
        baseline = _named_level(labels, settings["baseline"], name)
        return Factor(expression, tuple(labels), baseline, is_label=True)
    # Against a baseline with no positive pool every contrast would be infinite.
    positive = key.index[reactive & known]
    if len(positive) and positive.min() != used[0]:
        first_positive = key.labels[positive.min()]
        labels.sort(key=lambda label: label != first_positive)
        remarks.append(
            f"The baseline of {name} is {quoted(first_positive)}, the first of its labels that "
            "has a positive pool."
        )
    return Factor(expression, tuple(labels), baseline=0, is_label=True)


def _as_key(expression: Expression, value: Floats | Key, name: str = "") -> Key:
    """Numbers as labels, with the index -1 where there is no finite number."""
    if isinstance(value, Key):
        return value
    finite = np.isfinite(value)
    if not finite.any():
        raise refusal(f"The formula's {quoted(expression)} has no finite value in any row.")
    distinct = np.unique(value[finite])
    _require_few_labels(len(distinct), name or quoted(expression))
    inner = expression
    while isinstance(inner, Call) and inner.function in ("C", "I"):
        inner = inner.operands[0]
    is_condition = isinstance(inner, Operation) and inner.is_condition
    texts = [str(bool(x)) if is_condition else _number_label(x) for x in distinct]
    # Numbers that differ only by rounding share a label.
    places = {label: i for i, label in enumerate(dict.fromkeys(texts))}
    index = np.array([places[text] for text in texts] + [-1])
    return Key(list(places), index[np.where(finite, np.searchsorted(distinct, value), -1)])


def _number_label(number: float) -> str:
    return str(int(number)) if number % 1 == 0 and abs(number) < 2**53 else f"{number:.12g}"


def _named_level(labels: list[str], wanted: Setting, name: str) -> int:
    text = _number_label(wanted) if isinstance(wanted, float) else str(wanted)
    (place,) = label_places([text], labels)
    if place < 0:
        raise refusal(
            f"The baseline {quoted(text)} is not a label of {name}, which has {listed(labels)}."
        )
    return place


def _require_few_labels(count: int, name: str) -> None:
    if count > limits.TERMS:
        raise refusal(
            f"{name} has {count:,} different labels, past the limit of {limits.TERMS} "
            "coefficients. For a column of many sites, use --random."
        )
