"""`vector_index`: infected mosquitoes per trap-night, summed over species."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from coarsefit import limits
from coarsefit.arrays import Ints, sum_by
from coarsefit.errors import InputError, quoted
from coarsefit.inference.methods import Method, choose
from coarsefit.inference.vector_index import Indices, vector_indices
from coarsefit.jobs.common import job, note_lists, scale, settings_of, tallies
from coarsefit.jobs.estimate_options import EstimateOptions
from coarsefit.jobs.options import Estimator, Interval, Level, Like, Per
from coarsefit.jobs.results import Result, Results
from coarsefit.model.reports import Recorded
from coarsefit.model.rule import fold
from coarsefit.options import Option
from coarsefit.tables.options import Names, Pairs
from coarsefit.tables.regrouping import reading_options, regrouping
from coarsefit.tables.results import ResultTable
from coarsefit.tables.trapping import TrappedPools, read_trapped_pools
from coarsefit.views import vector_index as vector_index_view
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_SPECIES_COLUMNS = ("abundance", "rate", "vector_index")
_NOTES_OF_THE_WHOLE = {"no-catch": "part-without-catch", "untested-species": "part-untested"}


class SpeciesIndex(NamedTuple):
    species: str
    caught: float
    abundance: float | None
    rate: float | None
    vector_index: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class VectorIndex(Result):
    nights: float
    caught: float
    pools: int
    positives: int | None
    trials: int
    vector_index: float | None
    low: float | None
    high: float | None
    species: tuple[SpeciesIndex, ...]
    status: str
    notes: tuple[str, ...]


class VectorIndices(Results[VectorIndex]):
    row_type = VectorIndex

    def view(self) -> View:
        return vector_index_view.view(self.table)

    def draw(self) -> "Figure":
        from coarsefit.plots.estimates import plot_fits

        return plot_fits(self.table)


class _SpeciesTable(ResultTable):
    """JSON keeps the list of species. A spreadsheet gets ordinary columns for each."""

    def to_polars(self) -> pl.DataFrame:
        columns = dict(self.columns)
        entries = columns.pop("species")
        if self.settings["species"] in self.groups.keys:
            own = [vector_index_view.abundance_and_rate(each) for each in entries]
            for name in ("abundance", "rate"):
                columns[name] = np.array([each[name] for each in own], dtype=np.float64)
        else:
            # A species that a group did not catch adds 0, provided that its traps were set.
            nothing = np.where(columns["nights"] > 0, 0.0, np.nan)
            for label in sorted({one.species for each in entries for one in each}, key=fold):
                for name in _SPECIES_COLUMNS:
                    columns[f"{name}_{label}"] = nothing * (np.nan if name == "rate" else 1)
            for row, each in enumerate(entries):
                for one in each:
                    for name in _SPECIES_COLUMNS:
                        columns[f"{name}_{one.species}"][row] = getattr(one, name)
        for last in ("status", "notes"):
            columns[last] = columns.pop(last)
        return ResultTable.to_polars(replace(self, columns=columns))


@job(VectorIndex)
def vector_index(
    data: Any = None,
    /,
    *,
    species: Annotated[str, Option("Species", "The column of species.", "column")],
    nights: Annotated[
        str | float | None,
        Option("Trap-nights", "The trap-nights of each collection: a column or a number.", "value"),
    ] = None,
    trap: Annotated[
        Names | None,
        Option(
            "Collection",
            "A column that tells collections apart, such as the trap or the date.",
            "column",
            repeats=True,
        ),
    ] = None,
    total_nights: Annotated[
        str | float | None,
        Option(
            "Trap-nights in all", "The trap-nights of a whole group: a column or a number.", "value"
        ),
    ] = None,
    catches: Annotated[
        Any,
        Option(
            "Catches",
            "A second table, of all that was caught. It then holds the nights too.",
            "table",
        ),
    ] = None,
    caught: Annotated[
        str,
        Option(
            "Number caught", "The column of the catches that holds the numbers caught.", "column"
        ),
    ] = "caught",
    catches_where: Annotated[
        Pairs,
        Option(
            "Filter for abundance",
            "Take abundance and nights only from rows with COL=VALUE. Rates still use all pools.",
            repeats=True,
        ),
    ] = None,
    roster: Annotated[
        Any,
        Option(
            "Roster of traps",
            "A table of all traps that were set, with their nights, even if they caught nothing.",
            "table",
        ),
    ] = None,
    fixed_catch: Annotated[
        bool,
        Option(
            "Take the catch as known",
            "Leave the variation of the catch between collections out of the limits.",
            "switch",
        ),
    ] = False,
    estimator: Estimator = None,
    interval: Interval = None,
    level: Level = 0.95,
    like: Like = None,
    per: Per = 1,
    **options: Unpack[EstimateOptions],
) -> VectorIndices:
    """Estimate infected mosquitoes per trap-night.

    This is each group's sum over `species` of the number caught per trap-night times the rate. The
    rate is Firth's estimate, unless `estimator` or `like` chooses another. With the species among
    `by`, each has a row of its own.
    """
    method = choose(estimator or (None if like else "firth"), interval, level, like=like)
    per = scale(per)
    has_members = "pool_id" in options and options.keys().isdisjoint(("size", "total_size"))
    if isinstance(data, Recorded) or data is None or has_members:
        raise InputError(
            "vector-index needs a file or dataframe with one row for each pool.", option="file"
        )
    reading, shown = reading_options(data, options)
    own = {
        "species": species,
        "nights": nights,
        "trap": trap,
        "total_nights": total_nights,
        "catches": catches,
        "caught": caught,
        "catches_where": catches_where,
        "roster": roster,
    }
    trapped = read_trapped_pools(data, reading, shown, own)
    species = trapped.species
    count = len(np.unique(trapped.pairs.keys[species].index))
    if count > limits.SPECIES:
        raise InputError(
            f"{quoted(species)} has {count:,} different species, past the limit of "
            f"{limits.SPECIES}.",
            option="species",
        )

    table = _indices(trapped, species in shown, method, fixed_catch, per)
    interval_used = table.settings["interval"]
    has_data = (table.columns["pools"] > 0) | (table.columns["caught"] > 0)
    chosen = regrouping(table.groups, shown, has_data, options, trapped.origin)
    origin = chosen.origin
    if options.get("overall"):
        table = _with_overall(table, trapped, shown, method, fixed_catch, per)
        if shown[-1] != species:
            origin = origin.remarking(
                f"In the row for all, the nights of every {quoted(shown[-1])} are added up."
            )
    if options.get("latest"):
        table = table.take(chosen.places)
    settings = settings_of(trapped.cells.rule, method, per, like=like, species=species)
    settings["interval"] = interval_used
    settings["method"] = vector_index_view.method(settings, fixed_catch)
    return VectorIndices(_SpeciesTable(settings, table.groups, table.columns, origin))


def _indices(
    trapped: TrappedPools, by_species: bool, method: Method, fixed_catch: bool, per: float
) -> ResultTable:
    groups, group = trapped.pairs.without(trapped.species)
    if by_species:  # Each species has a row, over all the nights of its group.
        rows, row, home = trapped.pairs, np.arange(trapped.pairs.count), group
    else:
        rows, row, home = groups, group, np.arange(groups.count)
    found = vector_indices(trapped.trapping, trapped.cells, row, home, method, fixed_catch)
    caught = sum_by(row, found.caught, rows.count)
    no_catch = (caught == 0) & (found.nights > 0)
    notes = {
        **found.notes,
        "catch-taken-as-known": found.notes["catch-taken-as-known"] & ~no_catch,
        "no-catch": no_catch,
    }
    columns = {
        "nights": found.nights,
        "caught": caught,
        **tallies(trapped.cells.merged(row, rows.count)),
        "vector_index": found.index * per,
        "low": found.low * per,
        "high": found.high * per,
        "species": _species_lists(trapped, found, row, per),
        "status": found.status,
        "notes": note_lists(notes, rows.count),
    }
    return ResultTable({"interval": found.interval}, rows, columns)


def _with_overall(
    parts: ResultTable,
    trapped: TrappedPools,
    by: list[str],
    method: Method,
    fixed_catch: bool,
    per: float,
) -> ResultTable:
    """The row for all has the collections of all its parts, and so the sum of their nights."""
    rows, part_at, whole_at = parts.groups.with_overall(by[-1] if by else None)
    wider = trapped if by[-1] == trapped.species else trapped.without(by[-1])
    wholes = _indices(wider, trapped.species in by[:-1], method, fixed_catch, per)
    if by[-1] != trapped.species:
        wholes = _noting_gaps(wholes, parts, parts.groups.without(by[-1])[1])
    columns = {
        name: column + wholes.columns[name]
        if isinstance(column, list)
        else np.r_[column, wholes.columns[name]]
        for name, column in parts.columns.items()
    }
    order = np.argsort(np.r_[part_at, np.unique(whole_at)])
    places = np.argsort(order)
    return ResultTable(parts.settings, rows.take(places), columns).take(order)


def _noting_gaps(wholes: ResultTable, parts: ResultTable, whole: Ints) -> ResultTable:
    """A whole has an index even where a part lacks data, so it must say what it assumed."""
    notes = list(wholes.columns["notes"])
    for gap, note in _NOTES_OF_THE_WHOLE.items():
        has_gap = np.array([gap in words for words in parts.columns["notes"]], dtype=np.bool_)
        for row in np.unique(whole[has_gap]).tolist():
            if wholes.columns["caught"][row] > 0 and wholes.columns["status"][row] != "no-data":
                notes[row] += (note,)
    return replace(wholes, columns={**wholes.columns, "notes": notes})


def _species_lists(
    trapped: TrappedPools, found: Indices, row: Ints, per: float
) -> list[tuple[SpeciesIndex, ...]]:
    lists: list[tuple[SpeciesIndex, ...]] = [()] * len(found.index)
    labels = trapped.pairs.keys[trapped.species].texts()
    figures = np.column_stack([found.abundance, found.rate * per, found.part * per])
    known = [[None if math.isnan(value) else value for value in row] for row in figures.tolist()]
    for place, label, caught, own in zip(
        row.tolist(), labels, found.caught.tolist(), known, strict=True
    ):
        lists[place] += (SpeciesIndex(label, caught, *own),)
    return lists
