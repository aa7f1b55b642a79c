"""From a formula's text to its list of terms, in the notation of Wilkinson and Rogers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from coarsefit import limits
from coarsefit.errors import quoted
from coarsefit.tables.formulas.expressions import Call, Column, Expression, Operation, refusal
from coarsefit.tables.formulas.parsing import Interacts, Parser

Term = tuple[Expression, ...]  # The factors of an interaction. The intercept has none.

_RESPONSE = re.compile(r"((?:`[^`]*`|[^`~])*)~")
_MOST_PRODUCTS = 100 * limits.TERMS  # Products that repeat a term take time, too.


@dataclass(frozen=True)
class Formula:
    response: str | None
    terms: tuple[Term, ...]  # Main effects come before interactions.
    variables: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, interacts: Interacts | None = None) -> "Formula":
        """Without `interacts`, `Date:week` always names a part of a date."""
        text = str(text)
        if len(text) > limits.FORMULA_LENGTH:
            raise refusal(
                f"The formula has {len(text):,} characters, past the limit of "
                f"{limits.FORMULA_LENGTH:,}."
            )
        left = _RESPONSE.match(text)
        right = text[left.end() :] if left else text
        terms = _TermParser(right.strip() or "1", interacts).whole()
        if not terms:
            raise refusal("The formula has no terms. For one rate, write ~ 1.")
        names = (name for factor in chain(*terms) for name in factor.columns())
        return cls(
            response=(left[1].strip().strip("`") or None) if left else None,
            terms=tuple(sorted(terms, key=len)),
            variables=tuple(dict.fromkeys(names)),
        )

    @property
    def factors(self) -> list[Expression]:
        return list(dict.fromkeys(chain(*self.terms)))

    def is_label(self, variable: str) -> bool:
        """Whether a variable is only ever used as C(variable)."""
        return all(
            isinstance(factor, Call)
            and factor.function == "C"
            and isinstance(factor.operands[0], Column)
            for factor in self.factors
            if variable in factor.columns()
        )

    def is_quantity(self, variable: str) -> bool:
        """Whether a variable's size counts anywhere, and not just the class that it falls in."""
        return any(_is_quantity(variable, factor) for factor in self.factors)


def _is_quantity(variable: str, expression: Expression) -> bool:
    match expression:
        case Column():
            return expression.text == variable
        case Call(function="C") | Operation(is_condition=True):
            return False
    return any(_is_quantity(variable, operand) for operand in expression.operands)


def term_name(term: Term) -> str:
    return ":".join(factor.text for factor in term) or "Intercept"


class _TermParser(Parser):
    """From the loosest operators to the tightest: + and -, then * and /, then :, then ^."""

    _products = 0

    def whole(self) -> list[Term]:
        terms = self._sum([()])
        if self.peek().kind != "end":
            raise self.unexpected()
        return terms

    def _sum(self, terms: list[Term]) -> list[Term]:
        is_outermost = bool(terms)
        sign = self.accept("+", "-") or "+"
        while sign:
            stands_alone = self.peek(1).symbol in ("+", "-") or self.peek(1).kind == "end"
            if is_outermost and stands_alone and self._is_at_intercept():
                keeps_intercept = (self.advance().text == "1") == (sign == "+")
                terms = [()] * keeps_intercept + [term for term in terms if term]
            elif sign == "+":
                terms = _distinct(terms + self._product())
            else:
                terms = _without(terms, self._product())
            sign = self.accept("+", "-")
        return terms

    def _is_at_intercept(self) -> bool:
        return self.peek().kind == "number" and self.peek().text in ("0", "1")

    def _product(self) -> list[Term]:
        terms = self._interaction()
        while operator := self.accept("*", "/"):
            right = self._interaction()
            if operator == "*":
                terms = _distinct(terms + right + self._crossed(terms, right))
            else:
                terms = _distinct(terms + self._crossed([_joined(*terms)], right))
        return terms

    def _interaction(self) -> list[Term]:
        terms = self._power()
        while self.accept(":"):
            terms = self._crossed(terms, self._power())
        return terms

    def _power(self) -> list[Term]:
        base = self._atom()
        if not self.accept("**"):
            return base
        if len(base) == 1:
            raise _power_of_itself(base[0])
        if self.peek().kind != "number" or not self.peek().text.isdigit():
            raise self.unexpected()
        order = float(self.advance().text)
        if order == 0:
            raise refusal("A formula's terms cannot be raised to the power 0.")
        terms = base
        for _ in range(1, int(min(order, len(base)))):
            terms = self._crossed(terms, base)
        return terms

    def _atom(self) -> list[Term]:
        if self.accept("("):
            with self.nested():
                terms = self._sum([])
            self.expect(")")
            if not terms:
                raise refusal("A pair of brackets in the formula is left with no terms.")
            return terms
        if self.peek().kind == "number":
            number = self.advance().text
            if self.peek().symbol == "|":
                raise self.unexpected()
            raise refusal(
                f"The number {quoted(number)} cannot be a term of the formula. Arithmetic goes "
                "inside I(), as in I(x / 10). A name that begins with a digit goes between "
                "backticks."
            )
        factor = self.factor()
        if not any(factor.columns()):
            raise refusal(
                f"The formula's term {quoted(factor)} uses no column. A column's name goes between "
                "backticks, and not in quotes."
            )
        return [(factor,)]

    def _crossed(self, left: list[Term], right: list[Term]) -> list[Term]:
        if len(left) == len(right) == 1 and set(right[0]) <= set(left[0]):
            raise _power_of_itself(right[0])
        self._products += len(left) * len(right)
        _require_few(self._products, _MOST_PRODUCTS)
        return _distinct(_joined(first, second) for first in left for second in right)


def _joined(*terms: Term) -> Term:
    joined = tuple({factor.text: factor for factor in chain(*terms)}.values())
    if len(joined) > limits.INTERACTION_ORDER:
        raise refusal(
            f"The formula has an interaction of more than {limits.INTERACTION_ORDER} covariates, "
            "which is "
            "the limit."
        )
    return joined


def _identity(term: Term) -> frozenset[str]:
    """a:b and b:a are one term."""
    return frozenset(factor.text for factor in term)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    first: dict[frozenset[str], Term] = {}
    for term in terms:
        first.setdefault(_identity(term), term)
    _require_few(len(first), limits.TERMS)
    return list(first.values())


def _without(terms: list[Term], removed: list[Term]) -> list[Term]:
    identities = set(map(_identity, removed))
    kept = [term for term in terms if _identity(term) not in identities]
    if len(kept) == len(terms):
        raise refusal(
            f"The formula takes away {quoted(term_name(removed[0]))}, which is not among the "
            "terms before it. For a difference, write I(a - b)."
        )
    return kept


def _require_few(count: int, most: int) -> None:
    if count > most:
        raise refusal(f"The formula multiplies out to more than the limit of {limits.TERMS} terms.")


def _power_of_itself(term: Term) -> Exception:
    return refusal(
        f"The formula crosses {quoted(term_name(term))} with itself, which adds no term. For a "
        "square, write I(x^2) or poly(x, 2)."
    )
