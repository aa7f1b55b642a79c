"""What the chosen columns come to, in a sentence that holds no rate."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from coarsefit.errors import flag
from coarsefit.model.groups import Groups
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.reports import Origin, Recorded
from coarsefit.options import declared
from coarsefit.tables.dilutions import column_reading, read_dilutions
from coarsefit.tables.layout import Layout
from coarsefit.tables.nouns import Nouns
from coarsefit.tables.pools import read_pools
from coarsefit.tables.reading import read
from coarsefit.tables.results import ResultTable
from coarsefit.views import notes
from coarsefit.views.numbers import count, short

_MOST_REPORTS = 4


def understand(data: Any, options: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The sentence, and the account of skipped rows, whose options are yet to be worded."""
    reports = read(data, **for_reading(options))
    account = account_of(reports.origin) if data else _account(reports.origin)
    return _sentence(reports, options), account


def for_reading(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in declared(read) if name in options}


def account_of(origin: Origin) -> list[str]:
    return _account(origin) or ["No rows were skipped."]


def _account(origin: Origin) -> list[str]:
    return notes.account(ResultTable({}, Groups(), {}, origin), _as_written)


def _as_written(option: str, value: str | None) -> str:
    return flag(option) if value is None else f"`{flag(option)} {value}`"


def _sentence(reports: Recorded, options: Mapping[str, Any]) -> str:
    """Such as: 200 pools of 1 to 50 mosquitoes, 6,000 in all; 41 positive."""
    cells = reports.cells
    noun = options.get("pool_name") or reports.origin.nouns.get("pools", "pools")
    pools = "1 pool" if (reports.pools, noun) == (1, "pools") else f"{count(reports.pools)} {noun}"
    ends = dict.fromkeys((cells.size.min(), cells.size.max()))
    span = " to ".join(_figure(end) for end in ends)
    total = _figure(cells.total(cells.size).sum())
    if cells.hidden is BINOMIAL:
        trials = options.get("trial_name") or reports.origin.nouns.get("trials", Nouns().trials)
        measured = f"of {span} {trials}, {total} in all"
    else:
        amounts = f"with {'an amount' if len(ends) == 1 else 'amounts'} of {span}, {total} in all"
        measured = _dilutions(reports, options.get("unit", "")) or amounts
    groups = f" They fall into {reports.groups.count:,} groups." * (reports.groups.count > 1)
    return f"{pools} {measured}; {_outcomes(reports)}.{groups}"


def _figure(value: float) -> str:
    return re.sub(r"\.?0+e", "e", short(value, 6))


def _dilutions(reports: Recorded, unit: str) -> str:
    """As the bench knows them: at 5 dilutions from 1:10 to 1:100,000, with 0.05 mL in each."""
    layout = reports.kept
    if not isinstance(layout, Layout) or not {"dilution", "amount"} <= layout.roles.keys():
        return ""
    rows = layout.rows()
    read_pools(rows, layout)  # This skips the rows that hold no pool.
    roles = [each["dilution"] for each in layout.series]
    reading = column_reading(rows, roles, layout.options.get("dilution_as"))
    shares = np.unique([read_dilutions(rows, role, reading)[rows.live] for role in roles])
    folds = list(dict.fromkeys(f"1:{short(1 / share, 6)}" for share in shares[::-1] if share))
    amounts = np.unique([rows.numbers(each["amount"])[rows.live] for each in layout.series])
    span = " to ".join(map(_figure, dict.fromkeys((amounts[0], amounts[-1]))))
    amount = f"{span} {unit}" if unit else f"an amount of {span}"
    if len(folds) == 1:
        return f"at a dilution of {folds[0]}, with {amount} in each"
    return f"at {len(folds):,} dilutions from {folds[0]} to {folds[-1]}, with {amount} in each"


def _outcomes(reports: Recorded) -> str:
    cells, rule = reports.cells, reports.rule
    if rule.positives:
        return f"{count(cells.positives().sum())} positive"
    codes = np.unique(cells.code).tolist()
    if len(codes) > _MOST_REPORTS:
        return f"results from {rule.report(codes[0])} to {rule.report(codes[-1])}"
    return ", ".join(
        f"{count(cells.pools[cells.code == code].sum())} with the result {rule.report(code)}"
        for code in codes
    )
