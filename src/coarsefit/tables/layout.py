"""Which columns of a source say what."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from coarsefit.errors import InputError, listed, quoted
from coarsefit.model import validity
from coarsefit.model.hidden import Hidden
from coarsefit.model.numbers import exact
from coarsefit.model.rule import Rule
from coarsefit.tables import where
from coarsefit.tables.options import VALUES, NumberOrColumn, flag, several
from coarsefit.tables.rows import Field, Rows, find_field, find_value, split_part
from coarsefit.tables.rule_files import choose_rule
from coarsefit.tables.sources import open_source
from coarsefit.tables.sources.headers import Wanted, matches
from coarsefit.tables.sources.source import Source
from coarsefit.tables.sources.typed import typed_source

_COLUMNS = ("report", "pool_id", "retest")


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

    def further(self, name: str, option: str) -> Field:
        """A column by which a job divides each group."""
        found = find_field(self.source, name, option)
        if found._replace(option="by") in self.by.values():
            raise InputError(
                f"--{option} divides each group by {quoted(name)}, so leave that out of --by.",
                option="by",
            )
        return found

    def rows(self, more: Sequence[Field] = (), merge: bool = True, ordered: bool = False) -> Rows:
        """The tally of every column that is in use."""
        roles = [role for role in self.roles.values() if isinstance(role, Field)]
        fields = [*roles, *self.by.values(), *(field for field, _ in self.tests), *more]
        rows = Rows(self.source, fields, self.options, merge, ordered)
        for name, beside, reading in (
            ("freq", "report", "Each row was read as one pool"),
            ("dilution", "amount", "The amounts were read as undiluted"),
        ):
            found = matches(self.source.columns, name)
            unused = found and all(field.column not in found for field in fields)
            if unused and name not in self.roles and beside in self.roles:
                column = rows.name(Field(found[0], name))
                rows.remarks.append(
                    f"{reading}. To use the column {quoted(column)}, add --{name} {column}."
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
        if "dilution" in roles and "amount" not in roles:
            raise InputError("--dilution multiplies an --amount, so give one.", option="dilution")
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
    values = [options.get(option) for option in (*VALUES, *_COLUMNS)]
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
    roles = {name: find_value(source, options[name], name) for name in VALUES if name in options}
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
