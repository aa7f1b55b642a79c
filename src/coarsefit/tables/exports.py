"""A known export in one table: its columns, its rows that measure nothing, and its targets."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import InputError, flag, listed, quoted
from coarsefit.model.groups import Groups
from coarsefit.model.rule import fold
from coarsefit.tables.assays import EXPORTS, Export, Headings, Skip
from coarsefit.tables.dilutions import column_reading, read_dilutions
from coarsefit.tables.roles import MEASURES, Roles
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.headers import matches, unique_names
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.table import OpenTable

# An export's column is not used for an option if the user has given any of these.
_RIVALS = {
    "positives": ("report",),
    "pools": ("report", "negatives"),
    "report": ("positives",),
    "size": MEASURES,
    "pool_id": ("positives", "freq"),
    "dilution": ("size", "total_size"),
}
_PINNED = 0.02  # The widest range of volumes, relative to them, that counts as one volume.


@dataclass(frozen=True)
class Recognised:
    export: Export
    columns: Sequence[str]
    channel: int  # Which of several columns of one name is read, from 0.
    unnamed: bool  # Whether the user left all its columns to be recognised.
    renamed: Mapping[str, str]  # By the folded heading that the export gave.

    @classmethod
    def of(cls, table: OpenTable, options: Mapping[str, Any]) -> "Recognised | None":
        columns = table.scan.columns
        renamed = {fold(pair.left): pair.right for pair in table.renamed}

        def has(heading: str) -> bool:
            return fold(heading) in renamed or table.has(heading)

        for export in EXPORTS:
            if all(any(map(has, headings)) for headings in export.signature):
                numbered = re.search(r"#([1-9]\d?)$", str(options.get("positives", "")))
                channel = int(numbered[1]) - 1 if numbered else 0
                unnamed = options.keys().isdisjoint(export.roles)
                return cls(export, columns, channel, unnamed, renamed)
        return None

    def field(self, headings: Headings) -> Field | None:
        for heading in headings:
            if found := matches(self.columns, self.renamed.get(fold(heading), heading)):
                return Field(found[min(self.channel, len(found) - 1)], "export", chosen=True)
        return None

    def name(self, field: Field) -> str:
        return unique_names(self.columns)[field.column]

    def _fields(self, columns: Iterable[Headings]) -> list[Field]:
        return [field for headings in columns if (field := self.field(headings))]

    @property
    def targets(self) -> list[Field]:
        return self._fields(self.export.targets)

    @property
    def fields(self) -> list[Field]:
        """The columns that its safeguards read."""
        export = self.export
        skips = [skip.column for skip in (*export.summaries, *export.failures)]
        others = [*export.samples, export.well, export.merged, export.stage]
        return self._fields([*export.targets, *skips, *others])

    def options(self, given: Mapping[str, Any]) -> dict[str, str]:
        """The options that the user left out, with its columns for them."""
        return {
            option: headings[0] if len(matches(self.columns, headings[0])) > 1 else self.name(field)
            for option, headings in self.export.roles.items()
            if given.keys().isdisjoint((option, *_RIVALS[option]))
            and (field := self.field(headings))
        }

    def remark(self, options: Mapping[str, str]) -> str:
        uses = ", ".join(f"{quoted(name)} for {flag(option)}" for option, name in options.items())
        return f"Read as an export of {self.export.name}" + (f", with {uses}." if uses else ".")

    def skip_summaries(self, rows: Rows) -> None:
        self._skip(rows, self.export.summaries)
        rows.skip(self._merged(rows), "a merged row, which repeats its wells")

    def skip_failures(self, rows: Rows) -> None:
        self._skip(rows, self.export.failures)
        rows.skip(
            self._follow_ups(rows),
            "a follow-up test, which only pools that were positive in a screen are given",
        )

    def _skip(self, rows: Rows, skips: Iterable[Skip]) -> None:
        for skip in skips:
            if field := self.field(skip.column):
                texts = rows.texts(field)
                marked = texts.distinct.str.contains(f"(?i)^({skip.pattern})$")
                rows.skip(texts.where(marked), skip.reason)

    def _merged(self, rows: Rows) -> Bools:
        """Where an export leaves out the single wells, their merged row stands for them."""
        marked = np.zeros_like(rows.live)
        merged = self.field(self.export.merged)
        well = self.field(self.export.well)
        if not merged or not well:
            return marked
        assay = _groups(rows, [*self.targets[:1], *self._fields(self.export.samples)[:1]])
        wells = rows.texts(well)
        present = {(assay[row], wells.of_row(row)) for row in np.flatnonzero(rows.live).tolist()}
        for row in np.flatnonzero(~rows.blank(merged)).tolist():
            parts = re.findall(r"[A-Z]\d+", rows.texts(merged).of_row(row))
            repeats = any((assay[row], part) in present for part in parts)
            marked[row] = repeats and wells.of_row(row) not in parts
        return marked

    def _follow_ups(self, rows: Rows) -> Bools:
        """Later tests of a pool for a target that its first test did not seek."""
        stage = self.field(self.export.stage)
        if not stage:
            return np.zeros_like(rows.live)
        later = rows.numbers(stage, strict=False) > 1
        sought = _groups(rows, [*self.targets, *self._fields([self.export.well])])
        return np.asarray(later & ~np.isin(sought, sought[~later]))

    def pooled_over(self, rows: Rows, apart: Sequence[Field]) -> Iterator[Field]:
        """The columns of targets whose values would be pooled, if only these were kept apart."""
        apart = list(apart)
        for place, field in enumerate(self.targets):
            if all(field.column != each.column for each in apart) and _divides(
                rows, field, apart if place else []
            ):
                apart.append(field)
                yield field

    def samples(self, rows: Rows) -> list[Field]:
        """The columns that tell samples apart. Samples with no names go by their wells."""
        fields = self._fields(self.export.samples)
        if self.export.samples and all(rows.blank(field)[rows.live].all() for field in fields):
            fields = self._fields([self.export.well])
        found: list[Field] = []
        for field in fields:
            if _divides(rows, field, found):
                found.append(field)
        return found

    def require_apart(self, rows: Rows, apart: Sequence[Field]) -> None:
        for field in self.pooled_over(rows, apart):
            name = self.name(field)
            key = rows.key(field)
            values = [key.labels[place] for place in np.unique(key.index[rows.live])]
            raise InputError(
                f"This export of {self.export.name} has results for {listed(values, 6)} in "
                f"{quoted(name)}, and one rate over them would mean nothing. Add `--by {name}`, "
                f"or choose one, as in `--where {name}={values[0]}`.",
                option="by",
                column=name,
            )

    def volume(self, table: OpenTable, roles: Roles, dilution_as: str | None) -> float:
        """The one volume of a partition that gives all the instrument's own concentrations."""
        volume = self._implied_volume(table, roles, dilution_as)
        if volume is None:
            unsettled = self.field(self.export.concentration)
            cause = " Its concentrations do not settle one volume." if unsettled else ""
            raise InputError(
                f"This is an export of {self.export.name}.{cause} {self.export.lacking}",
                option="size" if "size" in self.export.roles else "amount",
            )
        return volume

    def _implied_volume(
        self, table: OpenTable, roles: Roles, dilution_as: str | None
    ) -> float | None:
        field = self.field(self.export.concentration)
        if not field or not roles.keys() >= {"positives", "pools"}:
            return None
        rows = table.rows([field, *roles.values(), *self.fields])
        self.skip_summaries(rows)
        stated = rows.numbers(field, strict=False)
        share = rows.numbers(roles["positives"]) / np.fmax(rows.numbers(roles["pools"]), 1)
        role = roles.get("dilution", 1.0)
        reading = column_reading(rows, [role], dilution_as)
        # The wells that a filter keeps may all be empty.
        for among in (rows.live, rows.live | rows.left_out):
            used = among & (share > 0) & (share < 1) & (stated > 0)
            dilution = read_dilutions(rows.among(used), role, reading)
            copies = -np.log1p(-share[used]) / dilution[used]
            if used.any() and (volume := _common_volume(copies, stated[used])):
                return volume
        return None


def _groups(rows: Rows, fields: Sequence[Field]) -> Ints:
    quiet = rows.among(rows.live)
    keys = {str(place): quiet.key(field, strict=False) for place, field in enumerate(fields)}
    return Groups.of_rows(keys, len(rows.live))[1]


def _divides(rows: Rows, field: Field, others: Sequence[Field]) -> bool:
    """Whether live rows that agree in the other columns differ in this one."""
    coarse, fine = (_groups(rows, fields)[rows.live] for fields in (others, [*others, field]))
    return len(np.unique(fine)) > len(np.unique(coarse))


def _rounding(values: Floats) -> Floats:
    """A unit in each value's last digit that is not 0, since some readers cut digits off.

    That is at most 0.6 of the value, and at least what single precision loses.
    """
    digits = [len(f"{value:.14e}".partition("e")[0].rstrip("0")) - 1 for value in values]
    unit = 10 ** (np.floor(np.log10(values)) + 1 - np.array(digits))
    return np.asarray(np.clip(unit, 1e-5 * values, 0.6 * values))


def _common_volume(copies: Floats, concentrations: Floats) -> float | None:
    """The shortest decimal that suits every well within its rounding, if few volumes do."""
    rounding = _rounding(concentrations)
    low = (copies / (concentrations + rounding)).max()
    high = (copies / (concentrations - rounding)).min()
    if not low <= high <= low * (1 + _PINNED):
        return None
    roundings = (float(f"{(low + high) / 2:.{digits}e}") for digits in range(17))
    return next(value for value in roundings if low <= value <= high)
