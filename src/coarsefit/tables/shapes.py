"""The shape of a table: what the options say, and what its headings add to them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from coarsefit.errors import InputError, flag, listed
from coarsefit.model import validity
from coarsefit.model.hidden import Hidden
from coarsefit.model.rule import Rule
from coarsefit.tables import trays
from coarsefit.tables.exports import Recognised
from coarsefit.tables.roles import MEASURES, Roles, find_roles
from coarsefit.tables.table import OpenTable

# The headings that need no option.
_REPORT = ("report", "result")
_MEASURE = ("size", "amount")
_CLASHES = {
    "positives": ("report", "freq", "positive_if"),
    "pools": ("negatives",),
    "total_size": ("size", "amount", "total_amount"),
    "total_amount": ("size", "amount"),
    "retest": MEASURES,
}
# An option needs one of some others.
_NEEDS = {
    "pools": ("positives",),
    "negatives": ("positives",),
    "retest": ("pool_id",),
    "retest_sensitivity": ("retest",),
    "retest_specificity": ("retest",),
    "dilution_as": ("dilution",),
}


class Shape(NamedTuple):
    series: Sequence[Roles]  # One for each column of outcomes.
    hidden: Hidden
    has_members: bool  # Whether each row is one member of a pool.
    export: Recognised | None
    nouns: Mapping[str, str]
    remarks: Sequence[str]


def usual_headings(options: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Those that the header should have, for the columns that no option names."""
    needed = {_MEASURE: (*MEASURES, "pool_id"), _REPORT: ("report", "positives")}
    return [headings for headings, names in needed.items() if options.keys().isdisjoint(names)]


def find_shape(table: OpenTable, given: Mapping[str, Any], rule: Rule) -> Shape:
    options = dict(given)
    export = None
    nouns: dict[str, str] = {}
    remarks = []
    if "tray" in options:
        nouns |= trays.NOUNS
        if "positives" not in options:
            options["positives"] = trays.tray_columns(options["tray"], table.scan.columns)
    elif export := Recognised.of(table, given):
        nouns |= export.export.nouns
        options |= export.options(given)
        remarks.append(export.remark(export.options(given)))
    _require_companions(options)
    options |= _usual_outcome(table, options)

    if export and options.keys().isdisjoint(MEASURES) and not any(map(table.has, _MEASURE)):
        (roles, *_), _ = find_roles(table, options)
        options["amount"] = export.volume(table, roles, options.get("dilution_as"))
        nouns["unit"] = "\u00b5L"
        remarks.append(
            f"Rates are copies per \u00b5L. One partition was taken to hold "
            f"{1000 * options['amount']:g} nL, which gives the file's own concentrations."
        )
    has_members = "pool_id" in given and options.keys().isdisjoint((*MEASURES, "positives", "freq"))
    options |= {"size": 1} if has_members else _usual_measure(table, options, rule)
    series, on_dilutions = find_roles(table, options)
    size = options.get("size", options.get("total_size"))
    amount = options.get("amount", options.get("total_amount"))
    if "dilution" in options and amount is None:
        raise InputError("--dilution multiplies an --amount, so give one.", option="dilution")
    hidden = validity.choose_hidden(size, amount)
    return Shape(series, hidden, has_members, export, nouns, [*remarks, *on_dilutions])


def refuse_clashes(options: Mapping[str, Any]) -> None:
    for option, others in _CLASHES.items():
        for other in others:
            if option in options and other in options:
                raise InputError(
                    f"Give either {flag(option)} or {flag(other)}, not both.", option=other
                )


def _require_companions(options: Mapping[str, Any]) -> None:
    for option, others in _NEEDS.items():
        if option in options and options.keys().isdisjoint(others):
            raise InputError(
                f"{flag(option)} needs {' or '.join(map(flag, others))}.", option=others[0]
            )


def _usual_outcome(table: OpenTable, options: Mapping[str, Any]) -> dict[str, str]:
    if options.keys() & {"report", "positives"}:
        return {}
    advice = "Name the column of reports with --report"
    return {"report": _usual_column(table, _REPORT, advice)}


def _usual_measure(table: OpenTable, options: Mapping[str, Any], rule: Rule) -> dict[str, object]:
    if options.keys() & set(MEASURES):
        return {}
    if rule.size is not None and not table.has("size"):
        return {"size": rule.size}
    advice = (
        "Give --size (trials per pool) or --amount (volume, mass or dose), as a column or a number"
    )
    name = _usual_column(table, _MEASURE, advice)
    return {name: name}


def _usual_column(table: OpenTable, names: tuple[str, str], advice: str) -> str:
    present = [name for name in names if table.has(name)]
    if len(present) != 1:
        known = [column for column in table.scan.columns if column.strip()]
        raise InputError(
            f"{advice}. The columns are {listed(known, 20)}.{table.scan.advice}", option=names[0]
        )
    return present[0]
