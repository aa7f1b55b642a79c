"""The arithmetic inside a formula's functions, as a tree. Its text is the name of a term."""

from collections.abc import Iterator
from dataclasses import dataclass

from coarsefit.errors import InputError

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
PRECEDENCE = {
    "|": 1,
    "&": 2,
    **dict.fromkeys(COMPARISONS, 3),
    **dict.fromkeys(("+", "-"), 4),
    **dict.fromkeys(("*", "/", "//", "%"), 5),
    "**": 7,
}
SIGN_PRECEDENCE = 6

Setting = float | str | tuple[float, ...]


def refusal(message: str) -> InputError:
    return InputError(message, option="formula")


@dataclass(frozen=True)
class Expression:
    """`text` is the one spelling of an expression, whatever spaces and brackets were typed."""

    text: str
    operands: tuple["Expression", ...] = ()

    def __str__(self) -> str:
        return self.text

    @property
    def precedence(self) -> int:
        return max(PRECEDENCE.values()) + 1

    @property
    def depth(self) -> int:
        return 1 + max((operand.depth for operand in self.operands), default=0)

    def columns(self) -> Iterator[str]:
        for operand in self.operands:
            yield from operand.columns()


@dataclass(frozen=True)
class Column(Expression):
    def columns(self) -> Iterator[str]:
        yield self.text


@dataclass(frozen=True, kw_only=True)
class Constant(Expression):
    value: Setting


@dataclass(frozen=True, kw_only=True)
class Call(Expression):
    function: str
    settings: tuple[tuple[str, Setting], ...] = ()


@dataclass(frozen=True, kw_only=True)
class Operation(Expression):
    """An operator between two operands, or a sign before one."""

    operator: str

    @property
    def precedence(self) -> int:
        return PRECEDENCE[self.operator] if len(self.operands) == 2 else SIGN_PRECEDENCE

    @property
    def is_condition(self) -> bool:
        return self.operator in (*COMPARISONS, "&", "|")

    @classmethod
    def signed(cls, sign: str, operand: Expression) -> "Operation":
        return cls(sign + _bracketed(operand, SIGN_PRECEDENCE), (operand,), operator=sign)

    @classmethod
    def between(cls, left: Expression, operator: str, right: Expression) -> "Operation":
        least = PRECEDENCE["+"] if operator in ("&", "|") else PRECEDENCE[operator]
        from_right = operator == "**"
        before = _bracketed(left, least + from_right)
        after = _bracketed(right, least + (not from_right))
        return cls(f"{before} {operator} {after}", (left, right), operator=operator)


def _bracketed(operand: Expression, least_precedence: int) -> str:
    return f"({operand})" if operand.precedence < least_precedence else operand.text
