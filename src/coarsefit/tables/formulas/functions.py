"""Every operator and function that a formula may use inside a term."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from coarsefit import limits
from coarsefit.errors import quoted
from coarsefit.inference import curve_bases
from coarsefit.tables.dates import PARTS
from coarsefit.tables.formulas.expressions import Call, Constant, Expression, Setting, refusal

OPERATORS: Mapping[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "//": np.floor_divide,
    "%": np.mod,
    "**": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
ROW_BY_ROW: Mapping[str, np.ufunc] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
    "sin": np.sin,
    "cos": np.cos,
    "pmin": np.minimum,
    "pmax": np.maximum,
}
# Each takes the fitted rows' values and weights, and gives the function that then serves any row.
LEARNT: Mapping[str, Callable[..., curve_bases.Transform]] = {
    "center": curve_bases.centred,
    "scale": curve_bases.standardised,
    "mean": curve_bases.mean,
    "median": curve_bases.median,
    "sd": curve_bases.standard_deviation,
    "poly": curve_bases.polynomial,
    "bs": curve_bases.b_spline,
    "cr": curve_bases.natural_spline,
}
WHOLE_TERMS = ("C", "poly", "bs", "cr")  # These give several columns.

_FUNCTIONS = ("C", "I", *ROW_BY_ROW, *LEARNT, *PARTS)
_SPELLINGS = {"minimum": "pmin", "maximum": "pmax", "Treatment": "contr.treatment"}
_SETTINGS = {
    "C": ("contrasts",),
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree"),
    "cr": ("df", "knots"),
}
_EXAMPLES = {
    "C": 'C(x) or C(x, contr.treatment("b"))',
    "poly": "poly(x, 2) or poly(x, 2, raw=True)",
    "bs": "bs(x, 4), bs(x, df=4, degree=2) or bs(x, knots=[20, 30])",
    "cr": "cr(x, 4) or cr(x, knots=[20, 30])",
    "contr.treatment": 'C(x, contr.treatment("b"))',
    "pmin": "pmin(x, 10)",
    "pmax": "pmax(x, 10)",
}
_INSTEAD = {
    "offset": "The size or amount is allowed for without an offset.",
    "ns": "For a natural spline, write cr(x, 4).",
    "s": "For a smooth curve, write cr(x, 4).",
    "relevel": 'To choose a baseline, write C(x, contr.treatment("b")).',
    "cut": "For bands, write C(x // 10) or C(x > 40).",
    "std": "Write sd(x) or scale(x).",
}

Argument = tuple[str | None, Expression]  # With its keyword, if it has one.


def function_named(spelling: str) -> str:
    name = spelling.removeprefix("np.")
    name = _SPELLINGS.get(name, name)
    if name not in (*_FUNCTIONS, "contr.treatment"):
        advice = _INSTEAD.get(name, f"It may use {', '.join(_FUNCTIONS)}.")
        raise refusal(f"A formula cannot use the function {quoted(spelling)}. {advice}")
    return name


def checked_call(spelling: str, arguments: Sequence[Argument]) -> Call:
    """A call whose arguments are those that its function takes."""
    function = function_named(spelling)
    typed = ", ".join(f"{key}={value}" if key else value.text for key, value in arguments)
    text = f"{spelling}({typed})"
    example = _EXAMPLES.get(function, f"{function}(x)")
    misuse = refusal(f"The formula's {quoted(text)} cannot be used. Write it like {example}.")
    if function == "contr.treatment":
        match arguments:
            case [(None | "base" | "reference", Constant(value=str() | float() as baseline))]:
                return Call(text, function=function, settings=(("baseline", baseline),))
        raise misuse

    count = ROW_BY_ROW[function].nin if function in ROW_BY_ROW else 1
    operands = tuple(value for key, value in arguments[:count] if key is None)
    known = _SETTINGS.get(function, ())
    if len(operands) < count or len(arguments) > count + len(known):
        raise misuse
    settings: dict[str, Setting] = {}
    for (key, value), in_order in zip(arguments[count:], known, strict=False):
        match key or in_order, value:
            case "contrasts", Call(function="contr.treatment") if function == "C":
                settings |= dict(value.settings)
            case name, Constant() if name in known and name not in settings:
                settings[name] = value.value
            case _:
                raise misuse
    if not _settings_fit(function, settings):
        raise misuse
    return Call(text, operands, function=function, settings=tuple(settings.items()))


def _settings_fit(function: str, settings: Mapping[str, Any]) -> bool:
    if function == "C":
        return "contrasts" not in settings
    degree = settings.get("degree", 3)
    if degree not in range(1, 21) or settings.get("raw", False) not in (True, False):
        return False
    if "knots" in settings:
        knots = settings["knots"]
        return "df" not in settings and isinstance(knots, tuple) and len(knots) < limits.TERMS
    if function == "cr":
        return settings.get("df") in range(2, limits.TERMS + 1)
    return settings.get("df", degree) in range(int(degree), limits.TERMS + 1)
