"""From rows to pools: which columns say what, and what each row holds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import InputError, listed, quoted
from coarsefit.model import validity
from coarsefit.model.groups import Groups
from coarsefit.model.hidden import Hidden
from coarsefit.model.numbers import exact
from coarsefit.model.rule import NEGATIVE, POSITIVE, Rule
from coarsefit.model.rules import Count
from coarsefit.tables import where, words
from coarsefit.tables.options import NumberOrColumn, flag, several
from coarsefit.tables.rows import Field, Rows, find_field, find_value, split_part
from coarsefit.tables.rule_files import choose_rule
from coarsefit.tables.sources import open_source
from coarsefit.tables.sources.headers import Wanted, matches
from coarsefit.tables.sources.source import Source
from coarsefit.tables.sources.typed import typed_source

_VALUES = ("size", "amount", "freq", "positives", "pools")
_COLUMNS = ("report", "pool_id", "retest")


class Pools(NamedTuple):
    """Runs of identical pools, each from one row of a tally."""

    row: Ints
    size: Floats
    code: Ints
    pools: Floats


@dataclass(frozen=True)
class Layout:
    """What each column of a source is for."""

    source: Source
    options: Mapping[str, Any]
    rule: Rule
    hidden: Hidden
    roles: Mapping[str, Field | float]
    by: Mapping[str, Field]
    tests: Sequence[tuple[Field, where.Condition]]

    def rows(self, more: Sequence[Field] = (), merge: bool = True, ordered: bool = False) -> Rows:
        """The tally of every column that is in use."""
        roles = [role for role in self.roles.values() if isinstance(role, Field)]
        fields = [*roles, *self.by.values(), *(field for field, _ in self.tests), *more]
        rows = Rows(self.source, fields, self.options, merge, ordered)
        if (
            "freq" not in self.roles
            and "report" in self.roles
            and matches(self.source.columns, "freq")
        ):
            rows.remarks.append(
                "Each row was read as one pool. To use the column 'freq', add --freq freq."
            )
        return rows


@contextmanager
def open_layout(
    data: object, options: Mapping[str, Any], more: Sequence[str] = ()
) -> Iterator[Layout]:
    """Open the data and find its columns. `more` names others that help to find the header."""
    rule = choose_rule(**options)
    if data is None:
        data, options = typed_source(options)
    elif "tally" in options:
        raise InputError("Give either a file or --tally, not both.", option="tally")
    _require_one_shape(options)
    conditions, by = where.conditions(options.get("where")), several(options.get("by"))
    named = [*by, *more, *(condition.column for condition in conditions)]
    with open_source(data, _wanted(options, named), options) as source:
        roles = _roles(source, options, rule)
        yield Layout(
            source,
            options,
            rule,
            validity.choose_hidden(roles.get("size"), roles.get("amount")),
            roles,
            {str(name): find_field(source, name, "by") for name in by},
            [
                (find_field(source, condition.column, "where"), condition)
                for condition in conditions
            ],
        )


def column_choices(names: Sequence[str]) -> Wanted:
    return [(str(name), split_part(str(name))[0]) for name in names]


def _require_one_shape(options: Mapping[str, Any]) -> None:
    if ("positives" in options) != ("pools" in options):
        raise InputError("--positives and --pools go together: give both.", option="pools")
    clashes = {
        "positives": ("report", "freq", "pool_id", "means"),
        "pool_id": ("size", "amount", "freq"),
    }
    for option, others in clashes.items():
        for other in others:
            if option in options and other in options:
                raise InputError(
                    f"Give either {flag(option)} or {flag(other)}, not both.", option=other
                )
    needs = {"retest": "pool_id", "retest_sensitivity": "retest", "retest_specificity": "retest"}
    for option, other in needs.items():
        if option in options and other not in options:
            raise InputError(f"{flag(option)} needs {flag(other)}.", option=other)


def _wanted(options: Mapping[str, Any], named: Sequence[str]) -> Wanted:
    values = [options.get(option) for option in (*_VALUES, *_COLUMNS)]
    columns = [
        v for v in values if type(v) is str or (isinstance(v, NumberOrColumn) and exact(v) is None)
    ]
    wanted = list(column_choices([*columns, *named]))
    if not options.keys() & {"size", "amount", "pool_id"}:
        wanted.append(("size", "amount"))
    if not options.keys() & {"report", "positives"}:
        wanted.append(("report", "result"))
    return wanted


def _roles(source: Source, options: Mapping[str, Any], rule: Rule) -> dict[str, Field | float]:
    roles = {name: find_value(source, options[name], name) for name in _VALUES if name in options}
    roles |= {
        name: find_field(source, options[name], flag(name)[2:])
        for name in _COLUMNS
        if name in options
    }
    if "pool_id" in roles:
        roles["size"] = 1.0
    if not roles.keys() & {"report", "positives"}:
        name = _usual_column(
            source, ("report", "result"), "Name the column of reports with --report"
        )
        roles["report"] = find_field(source, name, "report")
    if not roles.keys() & {"size", "amount"}:
        if rule.size is not None and not matches(source.columns, "size"):
            return roles | {"size": float(rule.size)}
        advice = (
            "Give --size (trials per pool) or --amount (volume, mass or dose), as a column or a "
            "number"
        )
        name = _usual_column(source, ("size", "amount"), advice)
        roles[name] = find_field(source, name, name)
    return roles


def _usual_column(source: Source, names: tuple[str, str], advice: str) -> str:
    present = [name for name in names if matches(source.columns, name)]
    if len(present) != 1:
        known = [column for column in source.columns if column.strip()]
        raise InputError(f"{advice}. The columns are {listed(known, 20)}.", option=names[0])
    return present[0]


def read_groups(rows: Rows, fields: Mapping[str, Field]) -> tuple[Groups, Ints]:
    """The groups of the live rows, and each row's group."""
    live = np.flatnonzero(rows.live)
    keys = {name: rows.key(field).take(live) for name, field in fields.items()}
    for name, key in keys.items():
        if key.labels[-1] == "" and (
            blank := rows.count[live][key.index == len(key.labels) - 1].sum()
        ):
            rows.remarks.append(
                f"{quoted(name)} is blank in {blank:,.0f} of the rows, which form a group of "
                "their own."
            )
    groups, found = Groups.of_rows(keys, len(live))
    if groups.count > limits.GROUPS:
        raise InputError(
            f"There are {groups.count:,} groups, past the limit of {limits.GROUPS:,}.", option="by"
        )
    group = np.zeros(len(rows.live), dtype=np.int64)
    group[live] = found
    return groups, group


def read_pools(rows: Rows, layout: Layout) -> Pools:
    """The pools in the live rows. Rows that hold none are skipped, and impossible ones refused."""
    rule, hidden, roles = layout.rule, layout.hidden, layout.roles
    code, pools = (_batches if "positives" in roles else _reports)(rows, layout)
    rows.skip(~pools.any(axis=0), "no pools")
    role = roles[hidden.measure]
    size = rows.numbers(role)
    rows.refuse(
        np.isnan(size),
        role,
        lambda _: (
            f"there is a report but no {hidden.measure}. Fill it in, or leave the row out with "
            "--where."
        ),
    )

    def refuse(bad: Bools, option: str, message: Callable[[int], str]) -> None:
        rows.refuse(bad, roles.get(option, role), message, option)

    size = np.where(rows.live, size, 1.0)
    validity.require_sizes(hidden, size, refuse)
    loud = (code != rule.quiet) & (pools > 0)
    refuse(
        (size == 0) & loud.any(axis=0),
        hidden.measure,
        lambda row: (
            f"a pool of {hidden.measure} 0 cannot give the report "
            f"{quoted(rule.report(int(code[loud[:, row], row][0])))}. Correct the "
            f"{hidden.measure}, or leave the row out with --where."
        ),
    )
    rows.skip(size == 0, f"{hidden.measure} 0")
    for codes, counts in zip(code, pools, strict=True):
        used = rows.live & (counts > 0)
        validity.require_possible(
            rule,
            hidden,
            size,
            np.where(used, codes, 0),
            lambda bad, *rest, used=used: refuse(bad & used, *rest),
        )
    kind, row = np.nonzero(rows.live & (pools > 0))
    found = Pools(row, size[row], code[kind, row], pools[kind, row] * rows.count[row])
    if found.pools.sum() > limits.POOLS:
        raise InputError(
            f"There are more than {limits.POOLS:,} pools, which is the limit.", option="file"
        )
    return found


def _reports(rows: Rows, layout: Layout) -> tuple[Ints, Floats]:
    """One report in each row."""
    field, rule = layout.roles["report"], layout.rule
    assert isinstance(field, Field)
    code = words.report_codes(rows, field, rule)
    if isinstance(rule, Count) and rule.limit is not None:
        rows.refuse(
            code == words.BLANK,
            field,
            lambda _: (
                "the count is blank. Leaving out a plate that was too numerous to count would "
                "bias the rate, so write TNTC there, or add --means =TNTC or --means =skip for "
                "all blanks."
            ),
            "means",
        )
    rows.skip(code == words.BLANK, "no report")
    rows.skip(code == words.SKIP, "skipped by --means")
    return code[None], _counts(rows, layout.roles.get("freq", 1.0), "freq")[None]


def _batches(rows: Rows, layout: Layout) -> tuple[Ints, Floats]:
    """So many positives among so many pools in each row."""
    codes = [layout.rule.code(report) for report in (NEGATIVE, POSITIVE)]
    if None in codes or len(layout.rule.reports) != 2:
        raise InputError(
            "--positives needs a rule whose reports are positive and negative, unlike "
            f"{layout.rule}. Use --report or --tally.",
            option="positives",
        )
    role = layout.roles["positives"]
    rows.skip(rows.blank(role), "no report")
    positives, pools = (
        _counts(rows, role, "positives"),
        _counts(rows, layout.roles["pools"], "pools"),
    )
    rows.refuse(
        positives > pools,
        role,
        lambda row: (
            f"there cannot be {positives[row]:.0f} positives among {pools[row]:.0f} pools. "
            "Check --positives and --pools."
        ),
    )
    return np.repeat(np.array(codes)[:, None], len(pools), axis=1), np.array(
        [pools - positives, positives]
    )


def _counts(rows: Rows, role: Field | float, option: str) -> Floats:
    counts = rows.numbers(role)
    rows.refuse(np.isnan(counts), role, lambda _: "the number of pools is blank. Fill it in.")
    counts = np.where(rows.live, counts, 0.0)
    validity.require_pools(
        counts, option, lambda bad, name, message: rows.refuse(bad, role, message, name)
    )
    return counts
