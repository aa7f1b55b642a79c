"""Which columns of a source say what."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from coarsefit.errors import InputError, flag, listed, quoted
from coarsefit.model import validity
from coarsefit.model.hidden import Hidden
from coarsefit.model.reports import Origin
from coarsefit.model.rule import Rule
from coarsefit.options import declared, several
from coarsefit.tables.commands import storable
from coarsefit.tables.pool_options import PoolOptions
from coarsefit.tables.rows import Rows
from coarsefit.tables.rule_files import choose_rule
from coarsefit.tables.scans.headers import matches
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.scans.typed import Typed, is_array, typed_source, with_arrays
from coarsefit.tables.source import source_of
from coarsefit.tables.table import OpenTable, open_table

# The options that give a column its role.
_ROLES = {n: o for n, o in declared(PoolOptions).items() if o.takes in ("value", "column")}
# An option, the usual headings of its column, the option it goes with, and what its lack means.
_EASILY_OVERLOOKED = (
    (
        "freq",
        ("freq", "frequency", "frequencies", "n pools", "n_pools", "number of pools", "pools"),
        "report",
        "Each row was read as one pool",
    ),
    ("dilution", ("dilution",), "amount", "The amounts were read as undiluted"),
)


@dataclass(frozen=True)
class Layout:
    """What each column of a table is for."""

    table: OpenTable
    options: Mapping[str, Any]
    paths: tuple[str, ...] | None  # What a command would name as its files.
    rule: Rule
    hidden: Hidden
    roles: Mapping[str, Field | float]

    @property
    def by(self) -> dict[str, Field]:
        return {str(name): self.table.field(name, "by") for name in several(self.options.get("by"))}

    def further(self, name: str, option: str) -> Field:
        """A column by which a job divides each group."""
        found = self.table.field(name, option)
        if found._replace(option="by") in self.by.values():
            raise InputError(
                f"{flag(option)} divides each group by {quoted(name)}, so leave that out of --by.",
                option="by",
            )
        return found

    def rows(
        self, more: Iterable[Field | float] = (), merge: bool = True, ordered: bool = False
    ) -> Rows:
        """The tally of every column that is in use."""
        rows = self.table.rows([*self.roles.values(), *self.by.values(), *more], merge, ordered)
        for name, headings, beside, reading in _EASILY_OVERLOOKED:
            found = [i for heading in headings for i in matches(self.table.scan.columns, heading)]
            unused = found and rows.tally.cells.keys().isdisjoint(found)
            if unused and name not in self.roles and beside in self.roles:
                column = rows.name(Field(found[0], name))
                rows.remarks.append(
                    f"{reading}. To use the column {quoted(column)}, add `--{name} {column}`."
                )
        return rows

    def origin(self, rows: Rows) -> Origin:
        remarks = tuple(dict.fromkeys(rows.remarks))
        return Origin(
            rows.scan.name, self.options, rows.skipped, remarks, self.paths, self.table.inputs
        )


def open_layout(data: object, options: Mapping[str, Any], more: Sequence[str] = ()) -> Layout:
    """Open the data and find its columns. `more` names others that help to find the header."""
    rule = choose_rule(**options)
    asked = options
    if data is None:
        data, options = typed_source(options)
    elif any(map(is_array, map(options.get, _ROLES))):
        data, options = with_arrays(data, options, _ROLES)
    elif "tally" in options:
        raise InputError("Give either a file or --tally, not both.", option="tally")
    _require_one_shape(options)
    names = [*map(options.get, _ROLES), *map(str, several(options.get("by"))), *more]
    usual = []
    if not options.keys() & {"size", "amount", "pool_id"}:
        usual.append(("size", "amount"))
    if not options.keys() & {"report", "positives"}:
        usual.append(("report", "result"))
    table = open_table(source_of(data, options), names, usual)
    roles = _roles(table, options, rule)
    if "dilution" in roles and "amount" not in roles:
        raise InputError("--dilution multiplies an --amount, so give one.", option="dilution")
    hidden = validity.choose_hidden(roles.get("size"), roles.get("amount"))
    paths = (
        () if isinstance(data, Typed) and not is_array(asked.get("report")) else table.source.paths
    )
    return Layout(table, storable({**asked, **table.source.options}), paths, rule, hidden, roles)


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


def _roles(table: OpenTable, options: Mapping[str, Any], rule: Rule) -> dict[str, Field | float]:
    roles = {
        name: (table.value if option.takes == "value" else table.field)(options[name], name)
        for name, option in _ROLES.items()
        if name in options
    }
    if "pool_id" in roles:
        roles["size"] = 1.0
    if not roles.keys() & {"report", "positives"}:
        name = _usual_column(
            table, ("report", "result"), "Name the column of reports with --report"
        )
        roles["report"] = table.field(name, "report")
    if not roles.keys() & {"size", "amount"}:
        if rule.size is not None and not table.has("size"):
            return roles | {"size": float(rule.size)}
        advice = (
            "Give --size (trials per pool) or --amount (volume, mass or dose), as a column or a "
            "number"
        )
        name = _usual_column(table, ("size", "amount"), advice)
        roles[name] = table.field(name, name)
    return roles


def _usual_column(table: OpenTable, names: tuple[str, str], advice: str) -> str:
    present = [name for name in names if table.has(name)]
    if len(present) != 1:
        known = [column for column in table.scan.columns if column.strip()]
        raise InputError(f"{advice}. The columns are {listed(known, 20)}.", option=names[0])
    return present[0]
