"""Which columns of a source say what."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coarsefit.arrays import Ints
from coarsefit.errors import InputError, flag, quoted
from coarsefit.model.hidden import Hidden
from coarsefit.model.reports import Origin
from coarsefit.model.rule import Rule, fold
from coarsefit.options import several
from coarsefit.tables import trays, words
from coarsefit.tables.commands import storable
from coarsefit.tables.exports import Recognised
from coarsefit.tables.periods import DAY_NAME, TIME_NAME
from coarsefit.tables.readings import CutOff
from coarsefit.tables.repeated_pools import count_once
from coarsefit.tables.roles import ROLES, Roles, has_arrays, named_columns
from coarsefit.tables.rows import Rows
from coarsefit.tables.rule_files import choose_rule
from coarsefit.tables.scans.headers import matches
from coarsefit.tables.scans.scan import BLOCK, Field
from coarsefit.tables.scans.typed import Typed, is_array, typed_source, with_arrays
from coarsefit.tables.shapes import Shape, find_shape, refuse_clashes, usual_headings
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
_POOLING = ("cluster", "random", "time")  # One rate is fitted over the values of their columns.


@dataclass(frozen=True)
class Layout:
    """What each column of a table is for."""

    table: OpenTable
    options: Mapping[str, Any]
    paths: tuple[str, ...] | None  # What a command would name as its files.
    rule: Rule
    shape: Shape

    @property
    def hidden(self) -> Hidden:
        return self.shape.hidden

    @property
    def series(self) -> Sequence[Roles]:
        return self.shape.series

    @property
    def export(self) -> Recognised | None:
        return self.shape.export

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
        elif "tray" in self.options and not named and all(map(TIME_NAME.search, by)):
            sample = list(filter(self.table.has, trays.SAMPLE_HEADINGS))[:1]
            by = [*sample, *(by or self._day_of_repeats(sample))]
        return replace(self, options={**self.options, "by": by}) if by != list(self.by) else self

    def rows(
        self, more: Iterable[Field | float] = (), merge: bool = True, ordered: bool = False
    ) -> Rows:
        """The tally of every column that is in use, in which no pool stands twice."""
        further = [each for each in more if isinstance(each, Field)]
        rows = self._tally(further, merge, ordered)
        rows.remarks[:0] = self.shape.remarks
        used = [*self.by.values(), *(field for field in further if field.option != "keep")]
        if self.export:
            self.export.require_apart(rows, [f for f in used if f.option not in _POOLING])
        if "pool_id" in self.roles and not self.shape.has_members:
            self._count_once(rows, used)
        if "tray" in self.options and self.paths != ():
            rows.remarks += trays.pooling_remarks(rows, used)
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
            self.shape.nouns,
            tuple(name for name, field in self.by.items() if field.column in targets),
        )

    def _day_of_repeats(self, sample: Sequence[str]) -> list[str]:
        """A tap that is sampled again on another day is another sample."""
        day = list(filter(DAY_NAME.search, self.table.scan.columns))[:1]
        if not sample or not day:
            return []
        fields = [self.table.field(name, "by") for name in (*sample, *day)]
        rows = self._tally(fields)
        return day if trays.samples(rows, fields) > trays.samples(rows, fields[:1]) else []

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
    data, options = _as_table(data, asked)
    refuse_clashes(options)
    source = source_of(data, options)
    by = several(options.get("by"))
    if source.options.get("blocks") == "split" and BLOCK not in map(fold, [*by, *more]):
        by = [BLOCK, *by]
        asked = {**asked, "by": by}
    names = [*named_columns(options), *map(str, by), *more]
    table = open_table(source, names, usual_headings(options))
    is_typed = isinstance(data, Typed) and not is_array(asked.get("report"))
    return Layout(
        table,
        storable({**asked, **source.options}),
        () if is_typed else source.paths,
        rule,
        find_shape(table, options, rule),
    )


def _as_table(data: object, asked: Mapping[str, Any]) -> tuple[object, dict[str, Any]]:
    """The data with any values that were given in options, and the options that read it."""
    options = {**asked, **(trays.tray_options(asked, data is None) if "tray" in asked else {})}
    if data is None:
        return typed_source(options)
    if "tally" in options:
        raise InputError("Give either a file or --tally, not both.", option="tally")
    if "tray" not in options and has_arrays(data, options):
        return with_arrays(data, options, ROLES)
    return data, options
