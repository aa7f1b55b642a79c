"""The name and the scale of what a table estimates."""

from coarsefit.tables.results import ResultTable
from coarsefit.views import numbers
from coarsefit.views.included import column_name, joined


def has_amounts(table: ResultTable) -> bool:
    return bool(table.nouns.unit) or "adjusted" in table.columns or "amount" in table.options


def quantity(table: ResultTable) -> str:
    if "quantity" in table.settings:
        return str(table.settings["quantity"])
    if table.command == "vector-index":
        return "vector index"
    # In a limiting-dilution assay the amounts are cells, and the rate is a frequency.
    is_counted = table.nouns.trials != "trials" and not table.nouns.unit
    return "concentration" if has_amounts(table) and not is_counted else "rate"


def scale(table: ResultTable) -> str:
    """Such as `per 1,000 mosquitoes` or `per mL`. Empty for a plain rate."""
    per = table.settings["per"]
    number = "" if per == 1 else numbers.short(per, 10)
    nouns = table.nouns
    if table.command == "vector-index":
        unit = "trap-nights" if number else ""
    else:
        unit = nouns.unit or (nouns.trials if number and nouns.trials != "trials" else "")
    return " ".join(filter(None, ["per", number, unit])) if number or unit else ""


def scaled(table: ResultTable, text: str) -> str:
    return f"{text} {scale(table)}".strip()


def axis_name(table: ResultTable) -> str:
    """Such as `rate per 1,000 mosquitoes`."""
    return scaled(table, quantity(table))


def heading(table: ResultTable) -> str:
    name = axis_name(table)
    return name[0].upper() + name[1:]


def by_groups(table: ResultTable) -> str:
    """Such as `, by week and zone`."""
    names = [column_name(name) for name in table.groups.keys]
    return f", by {joined(names)}" if names else ""
