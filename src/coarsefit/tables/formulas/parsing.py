"""A formula's tokens, and the grammar of what stands inside its functions."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from coarsefit import limits
from coarsefit.errors import InputError, quoted
from coarsefit.model.rule import fold
from coarsefit.tables.dates import PARTS
from coarsefit.tables.formulas.expressions import (
    COMPARISONS,
    PRECEDENCE,
    SIGN_PRECEDENCE,
    Call,
    Column,
    Constant,
    Expression,
    Operation,
    refusal,
)
from coarsefit.tables.formulas.functions import WHOLE_TERMS, Argument, checked_call, function_named

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<function>[^\W\d][\w.]*)\s*\(
      | (?P<name>[^\W\d][\w.]*) | `(?P<backticked>[^`]+)`
      | (?P<label>'[^']*'|"[^"]*")
      | (?P<symbol>\*\*|//|[<>=!]=|%\w*%|\S)""",
    re.VERBOSE,
)
_R_SPELLINGS = {"^": "**", "%%": "%", "factor": "C", "as.factor": "C"}
_TRUTHS = {"True": True, "TRUE": True, "False": False, "FALSE": False}

# Whether `left:right` is an interaction of two columns, though `right` names a part of a date.
Interacts = Callable[[str, str], bool]


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def symbol(self) -> str:
        return _R_SPELLINGS.get(self.text, self.text) if self.kind == "symbol" else ""


class Parser:
    """Reads a text from left to right."""

    def __init__(self, text: str, interacts: Interacts | None) -> None:
        self._text = text
        self._interacts = interacts
        self._tokens = [
            Token(str(found.lastgroup), found[str(found.lastgroup)], found.start())
            for found in _TOKEN.finditer(text)
        ]
        self._place = 0
        self._depth = 0

    def peek(self, ahead: int = 0) -> Token:
        place = self._place + ahead
        return (
            self._tokens[place] if place < len(self._tokens) else Token("end", "", len(self._text))
        )

    def advance(self) -> Token:
        self._place += 1
        return self.peek(-1)

    def accept(self, *symbols: str) -> str:
        """Pass the next token if it is one of these symbols, and say which."""
        return self.advance().symbol if self.peek().symbol in symbols else ""

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise self.unexpected()

    def unexpected(self) -> InputError:
        token = self.peek()
        if token.kind == "end":
            return refusal("The formula ends too soon: a term or a closing bracket is missing.")
        if token.symbol == "|":
            advice = "Give a random intercept as `--random COL`."
        elif token.symbol in (*COMPARISONS, "&", "//", "%"):
            advice = "Arithmetic and conditions go inside I(), as in I(age > 40)."
        elif token.symbol == "=":
            advice = "To compare, write ==."
        elif token.symbol in ("'", '"', "`"):
            advice = "Its closing mark is missing."
        else:
            advice = (
                "Join terms with +, * or :, and put a name that has spaces or signs between "
                "backticks."
            )
        before = self._text[: token.start].strip()[-30:]
        place = f"after {quoted(before)}" if before else "at its start"
        return refusal(f"The formula cannot have {quoted(token.text)} {place}. {advice}")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        _require_shallow(self._depth)
        yield
        self._depth -= 1

    def factor(self) -> Expression:
        """A column, a part of its dates, or a function."""
        if self.peek().kind == "function":
            return self._call()
        if self.peek().kind not in ("name", "backticked"):
            raise self.unexpected()
        name = self.advance().text
        part = self.peek(1)
        if self.peek().symbol != ":" or part.kind != "name" or fold(part.text) not in PARTS:
            return Column(name)
        if self._interacts and self._interacts(name, part.text):
            return Column(name)
        self._place += 2
        return Column(f"{name}:{fold(part.text)}")

    def _call(self) -> Expression:
        typed = self.advance().text
        spelling = _R_SPELLINGS.get(typed, typed)
        if spelling == "c":
            return self._numbers(")")
        function = function_named(spelling)
        arguments = [self._argument()]
        while self.accept(","):
            arguments.append(self._argument())
        self.expect(")")
        call = checked_call(spelling, arguments)
        _require_single_columns(call)
        if function not in PARTS:
            return call
        if not isinstance(call.operands[0], Column):
            raise refusal(f"The formula's {quoted(call)} needs the name of a column of dates.")
        return Column(f"{call.operands[0]}:{function}")

    def _argument(self) -> Argument:
        if self.peek().kind != "name" or self.peek(1).symbol != "=":
            return None, self._expression()
        keyword = self.advance().text
        self.expect("=")
        return keyword, self._expression()

    def _expression(self, least_precedence: int = 0) -> Expression:
        """By precedence climbing."""
        with self.nested():
            left = self._operand()
            while PRECEDENCE.get(self.peek().symbol, -1) >= least_precedence:
                operator = self.advance().symbol
                right = self._expression(PRECEDENCE[operator] + (operator != "**"))
                left = Operation.between(left, operator, right)
                _require_single_columns(left)
                if operator in COMPARISONS and self.peek().symbol in COMPARISONS:
                    raise refusal("Join a formula's comparisons with &, as in I(x > 1 & x < 5).")
            return left

    def _operand(self) -> Expression:
        token = self.peek()
        if sign := self.accept("+", "-"):
            operand = self._expression(SIGN_PRECEDENCE)
            signed = Operation.signed(sign, operand)
            if isinstance(operand, Constant) and isinstance(operand.value, float):
                return Constant(signed.text, value=operand.value * (-1 if sign == "-" else 1))
            _require_single_columns(signed)
            return signed
        if self.accept("("):
            inner = self._expression()
            self.expect(")")
            return inner
        if self.accept("["):
            return self._numbers("]")
        if token.kind == "number":
            number = float(self.advance().text)
            return Constant(f"{number:.0f}" if token.text.isdigit() else repr(number), value=number)
        if token.kind == "label":
            label = self.advance().text[1:-1]
            return Constant(repr(label), value=label)
        if token.kind == "name" and token.text in _TRUTHS:
            truth = _TRUTHS[self.advance().text]
            return Constant(str(truth), value=truth)
        return self.factor()

    def _numbers(self, closing: str) -> Constant:
        items = [self._expression()]
        while self.accept(","):
            items.append(self._expression())
        self.expect(closing)
        text = f"[{', '.join(item.text for item in items)}]"
        values = [item.value for item in items if isinstance(item, Constant)]
        numbers = tuple(value for value in values if isinstance(value, float))
        if len(numbers) < len(items):
            raise refusal(f"The formula's list {quoted(text)} may hold only numbers.")
        return Constant(text, value=numbers)


def _require_single_columns(expression: Expression) -> None:
    """Each operand must give one value for each row."""
    _require_shallow(expression.depth)
    for operand in expression.operands:
        is_whole = isinstance(operand, Call) and operand.function in WHOLE_TERMS
        is_setting = (isinstance(operand, Call) and operand.function == "contr.treatment") or (
            isinstance(operand, Constant) and isinstance(operand.value, tuple)
        )
        if is_whole or is_setting:
            raise refusal(
                f"The formula's {quoted(operand)} is not one value for each row, so it cannot "
                f"stand inside {quoted(expression)}."
            )


def _require_shallow(depth: int) -> None:
    if depth > limits.FORMULA_DEPTH:
        raise refusal(
            f"The formula has brackets or steps of arithmetic more than "
            f"{limits.FORMULA_DEPTH} deep, "
            "which is the limit."
        )
