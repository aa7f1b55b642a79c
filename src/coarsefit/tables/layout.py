"""Which columns of a source say what."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coarsefit.arrays import Ints
from coarsefit.errors import InputError, flag, listed, quoted
from coarsefit.model import validity
from coarsefit.model.hidden import Hidden
from coarsefit.model.reports import Origin
from coarsefit.model.rule import Rule, fold
from coarsefit.options import several
from coarsefit.tables import trays, words
from coarsefit.tables.commands import storable
from coarsefit.tables.exports import Recognised
from coarsefit.tables.readings import CutOff
from coarsefit.tables.repeated_pools import count_once
from coarsefit.tables.roles import MEASURES, ROLES, Roles, find_roles, has_arrays, named_columns
from coarsefit.tables.rows import Rows
from coarsefit.tables.rule_files import choose_rule
from coarsefit.tables.scans.headers import matches
from coarsefit.tables.scans.scan import BLOCK, Field
from coarsefit.tables.scans.typed import Typed, is_array, typed_source, with_arrays
from coarsefit.tables.source import source_of
from coarsefit.tables.table import OpenTable, open_table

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


@dataclass(frozen=True)
class Layout:
    """What each column of a table is for."""

    table: OpenTable
    options: Mapping[str, Any]
    paths: tuple[str, ...] | None  # What a command would name as its files.
    rule: Rule
    hidden: Hidden
    series: Sequence[Roles]  # One for each column of outcomes.
    has_members: bool  # Whether each row is one member of a pool.
    export: Recognised | None
    nouns: Mapping[str, str]
    remarks: Sequence[str]

    @property
    def roles(self) -> Roles:
        """Those of the first column of outcomes. Any others have the same names."""
        return self.series[0]

    @property
    def means(self) -> dict[str, int]:
        usual = self.export.export.words if self.export else {}
        return words.meanings(self.rule, self.options.get("means"), usual)

    @property
    def cut_off(self) -> CutOff | None:
        return CutOff.parse(self.options["positive_if"]) if "positive_if" in self.options else None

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

    def keeping_apart(self, named: Sequence[str] = ()) -> "Layout":
        """Grouped also by what a known assay keeps apart, unless a job has `named` that column."""
        by = list(self.by)
        if self.export:
            rows = self._tally(())
            taken = {place for name in named for place in matches(self.table.scan.columns, name)}
            apart = [*self.by.values(), *(f for f in self.export.targets if f.column in taken)]
            samples = self.export.samples(rows) if self.export.unnamed and not by else []
            samples = [field for field in samples if field.column not in taken]
            targets = self.export.pooled_over(rows, [*apart, *samples])
            by = [*map(self.export.name, [*targets, *samples]), *by]
        elif "tray" in self.options and not by and not named:
            by = list(filter(self.table.has, trays.SAMPLE_HEADINGS))[:1]
        return replace(self, options={**self.options, "by": by}) if by != list(self.by) else self

    def rows(
        self, more: Iterable[Field | float] = (), merge: bool = True, ordered: bool = False
    ) -> Rows:
        """The tally of every column that is in use, in which no pool stands twice."""
        further = [each for each in more if isinstance(each, Field)]
        rows = self._tally(further, merge, ordered)
        rows.remarks[:0] = self.remarks
        used = [*self.by.values(), *(field for field in further if field.option != "keep")]
        if self.export:
            self.export.require_apart(rows, used)
        if "pool_id" in self.roles and not self.has_members:
            self._count_once(rows, used)
        count = rows.count[rows.live].sum()
        if "tray" in self.options and not used and count > 1 and self.paths != ():
            rows.remarks.append(
                f"The {count:,.0f} trays were read as one sample. For each sample's own result, "
                "name its column with --by."
            )
        self._remark_on_overlooked(rows)
        return rows

    def origin(self, rows: Rows) -> Origin:
        targets = {field.column for field in self.export.targets} if self.export else set()
        return Origin(
            rows.scan.name,
            self.options,
            rows.skipped,
            tuple(dict.fromkeys(rows.remarks)),
            self.paths,
            self.table.inputs,
            self.nouns,
            tuple(name for name, field in self.by.items() if field.column in targets),
        )

    def _tally(self, further: Sequence[Field], merge: bool = True, ordered: bool = False) -> Rows:
        roles = [role for roles in self.series for role in roles.values()]
        safeguards = self.export.fields if self.export else []
        rows = self.table.rows([*roles, *self.by.values(), *further, *safeguards], merge, ordered)
        if self.export:
            self.export.skip_summaries(rows)
        return rows

    def _count_once(self, rows: Rows, used: Sequence[Field]) -> None:
        """Ids may start again in each group, but a pool has one value of each covariate."""
        roles = [role for roles in self.series for role in roles.values()]
        covariates = [field for field in used if field.option == "formula"]
        pool_id = self.roles["pool_id"]
        assert isinstance(pool_id, Field)
        targets = self.export.targets if self.export else []

        def values(field: Field) -> Ints:
            if field.option == "report":
                return words.report_codes(rows, field, self.rule, self.means, self.cut_off)
            return np.where(rows.blank(field), -1, rows.among(rows.live).key(field).index)

        count_once(
            rows,
            [pool_id, *targets, *(field for field in used if field not in covariates)],
            {each: values(each) for each in (*roles, *covariates) if isinstance(each, Field)},
        )

    def _remark_on_overlooked(self, rows: Rows) -> None:
        for name, headings, beside, reading in _EASILY_OVERLOOKED:
            found = [i for heading in headings for i in matches(self.table.scan.columns, heading)]
            unused = found and rows.tally.cells.keys().isdisjoint(found)
            if unused and name not in self.roles and beside in self.roles:
                column = rows.name(Field(found[0], name))
                rows.remarks.append(
                    f"{reading}. To use the column {quoted(column)}, add `--{name} {column}`."
                )


def open_layout(data: object, asked: Mapping[str, Any], more: Sequence[str] = ()) -> Layout:
    """Open the data and find its columns. `more` names others that help to find the header."""
    rule = choose_rule(**asked)
    tray = asked.get("tray")
    options = {**asked, **(trays.tray_options(asked) if tray else {})}
    if data is None:
        data, options = typed_source(options)
    elif "tally" in options:
        raise InputError("Give either a file or --tally, not both.", option="tally")
    elif not tray and has_arrays(data, options):
        data, options = with_arrays(data, options, ROLES)
    _refuse_clashes(options)
    source = source_of(data, options)
    by = several(options.get("by"))
    if source.options.get("blocks") == "split" and BLOCK not in map(fold, [*by, *more]):
        by = [BLOCK, *by]
        asked = {**asked, "by": by}
    names = [*named_columns(options), *map(str, by), *more]
    usual = []
    if not options.keys() & {*MEASURES, "pool_id"}:
        usual.append(("size", "amount"))
    if not options.keys() & {"report", "positives"}:
        usual.append(("report", "result"))
    table = open_table(source, names, usual)

    if tray and "positives" not in options:
        options["positives"] = trays.tray_columns(tray, table.scan.columns)
    export = None if tray else Recognised.of(table, options)
    remarks = []
    if export:
        remarks.append(export.remark(export.options(options)))
        options |= export.options(options)
    _require_companions(options)
    options |= _usual_outcome(table, options)
    nouns = trays.NOUNS if tray else export.export.nouns if export else {}
    if export and options.keys().isdisjoint(MEASURES) and not _has_usual_measure(table):
        roles = find_roles(table, options)[0][0]
        options["amount"] = volume = export.volume(table, roles, options.get("dilution_as"))
        remarks.append(
            f"Rates are copies per \u00b5L. One partition was taken to hold {1000 * volume:g} nL, "
            "which gives the file's own concentrations."
        )
        nouns = {**nouns, "unit": "\u00b5L"}
    has_members = "pool_id" in asked and options.keys().isdisjoint((*MEASURES, "positives", "freq"))
    options |= {"size": 1} if has_members else _usual_measure(table, options, rule)
    series, readings = find_roles(table, options)

    amount = options.get("amount", options.get("total_amount"))
    if "dilution" in options and amount is None:
        raise InputError("--dilution multiplies an --amount, so give one.", option="dilution")
    size = options.get("size", options.get("total_size"))
    paths = (
        () if isinstance(data, Typed) and not is_array(asked.get("report")) else table.source.paths
    )
    return Layout(
        table,
        storable({**asked, **table.source.options}),
        paths,
        rule,
        validity.choose_hidden(size, amount),
        series,
        has_members,
        export,
        nouns,
        [*remarks, *readings],
    )


def _refuse_clashes(options: Mapping[str, Any]) -> None:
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
    return {"report": _usual_column(table, ("report", "result"), advice)}


def _has_usual_measure(table: OpenTable) -> bool:
    return table.has("size") or table.has("amount")


def _usual_measure(table: OpenTable, options: Mapping[str, Any], rule: Rule) -> dict[str, object]:
    if options.keys() & set(MEASURES):
        return {}
    if rule.size is not None and not table.has("size"):
        return {"size": rule.size}
    advice = (
        "Give --size (trials per pool) or --amount (volume, mass or dose), as a column or a number"
    )
    name = _usual_column(table, ("size", "amount"), advice)
    return {name: name}


def _usual_column(table: OpenTable, names: tuple[str, str], advice: str) -> str:
    present = [name for name in names if table.has(name)]
    if len(present) != 1:
        known = [column for column in table.scan.columns if column.strip()]
        raise InputError(
            f"{advice}. The columns are {listed(known, 20)}.{table.scan.advice}", option=names[0]
        )
    return present[0]
