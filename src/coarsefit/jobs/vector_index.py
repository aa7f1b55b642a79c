"""`vector_index`: infected mosquitoes per trap-night, summed over species."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Unpack

import numpy as np
import polars as pl

from coarsefit.arrays import Floats, Ints, max_by, sum_by
from coarsefit.errors import InputError, listed
from coarsefit.inference.fitting import AT_LIMIT, estimate
from coarsefit.inference.methods import choose
from coarsefit.inference.weighted_sum import weighted_sum
from coarsefit.jobs.common import job, note_lists, scale, settings_of, tallies
from coarsefit.jobs.options import Estimator, Interval, Level, Like, Per
from coarsefit.jobs.results import Result, Results
from coarsefit.model.groups import Groups
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.reports import Recorded
from coarsefit.model.rule import fold
from coarsefit.options import Option, several
from coarsefit.tables.effort import Catch, Effort, read_catches
from coarsefit.tables.labels import label_key
from coarsefit.tables.layout import open_layout
from coarsefit.tables.options import Names, ReadOptions
from coarsefit.tables.reading import reports_of
from coarsefit.tables.results import ResultTable
from coarsefit.tables.rows import Rows
from coarsefit.views import notes
from coarsefit.views import vector_index as vector_index_view
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_METHOD = (
    "The limits combine each species' {} limits by adding their distances in squares. They "
    "take the species as independent, the numbers caught as known, and the tested pools as "
    "typical of the catch."
)


class SpeciesIndex(NamedTuple):
    species: str
    caught: float
    abundance: float
    rate: float | None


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

        return plot_fits(self.table, "vector_index")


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
    estimator: Estimator = None,
    interval: Interval = None,
    level: Level = 0.95,
    like: Like = None,
    per: Per = 1,
    **options: Unpack[ReadOptions],
) -> VectorIndices:
    """Estimate infected mosquitoes per trap-night.

    Each group's sum over `species` of the number caught per trap-night times the rate.

    `nights` is for each collection, which the `trap` columns tell apart; `total_nights` is for a
    whole group. They are columns of `catches` if that table is given, and otherwise of `data`.
    With the species among `by`, each has a row of its own.
    """
    method, per = choose(estimator, interval, level, like=like), scale(per)
    reading: dict[str, Any] = dict(options)
    if (nights is None) == (total_nights is None) or (trap and nights is None):
        raise InputError(
            "Effort is never guessed. Give either --nights (for each collection, with --trap "
            "naming the columns that tell collections apart) or --total-nights (for each group).",
            option="nights",
        )
    if isinstance(data, Recorded) or data is None or "pool_id" in reading:
        raise InputError(
            "vector-index needs a file or dataframe with one row for each pool.", option="file"
        )
    by = several(reading.get("by"))
    apart = [name for name in by if fold(name) == fold(species)]
    species, reading["by"] = [*apart, species][0], [name for name in by if name not in apart]
    effort = Effort(
        species, total_nights if nights is None else nights, several(trap), nights is None
    )
    reports, catch = _read(data, reading, effort, from_pools=catches is None)
    catch = catch or read_catches(catches, caught, effort, reports.origin.options)
    pairs, tested_at, caught_at = _joined(reports.groups, catch.groups)
    cells, number, night = (
        reports.cells.merged(tested_at, pairs.count),
        *np.full((2, pairs.count), np.nan),
    )
    number[caught_at], night[caught_at] = catch.caught, catch.nights
    names, trials = np.array(pairs.names()), cells.total(cells.size)
    for bad, fault in (
        (np.isnan(number) & (trials > 0), "These have tested pools but no row in --catches"),
        (number < trials, "More were tested than --catches says were caught for"),
    ):
        if bad.any():
            raise InputError(
                f"{fault}: {listed(names[bad])}. Correct the tables, or use --where.",
                option="catches",
            )

    groups, group = pairs.without(species)
    number, night = np.nan_to_num(number), max_by(group, np.nan_to_num(night), groups.count)
    if apart:  # Each species has a row, over all the nights of its group.
        groups, group, night = pairs, np.arange(pairs.count), night[group]
    abundance, fits = number / np.maximum(night[group], 1e-300), estimate(cells, method)
    index = weighted_sum(group, groups.count, abundance, fits, cells.hidden)
    index[:, night == 0] = np.nan
    untested = (number > 0) & (trials == 0)
    flags = {
        note: sum_by(group, marked, groups.count) > 0
        for note, marked in {
            **fits.notes,
            "untested-species": untested,
            "all-positive-species": fits.status == AT_LIMIT,
        }.items()
    }
    status = np.select(
        [
            flags["untested-species"] | (night == 0),
            np.isnan(index[0]),
            flags["all-positive-species"],
            index[0] == 0,
        ],
        ["no-data", "not-identified", "at-limit", "at-zero"],
        "ok",
    )
    columns = {
        "nights": night,
        "caught": sum_by(group, number, groups.count),
        **tallies(cells.merged(group, groups.count)),
        **dict(zip(("vector_index", "low", "high"), index * per, strict=True)),
        "species": _by_species(
            pairs, species, group, groups.count, np.array([number, abundance, fits.rate * per])
        ),
        "status": status.tolist(),
        "notes": note_lists(flags, groups.count),
    }
    remarks = [f"Caught but not tested: {listed(names[untested])}."] if untested.any() else []
    origin = reports.origin.remarking(*catch.remarks, *remarks)
    origin = replace(origin, options={**origin.options, "by": by} if by else origin.options)
    words = _METHOD.format(notes.INTERVALS[method.interval])
    settings = settings_of(cells.rule, method, per, like=like, species=species) | {"method": words}
    return VectorIndices(ResultTable(settings, groups, columns, origin))


def _read(
    data: object, options: Mapping[str, Any], effort: Effort, from_pools: bool
) -> tuple[Recorded, Catch | None]:
    """The pools by group and species; and the catch, if that is simply what the pools held."""
    layout = open_layout(data, options, [effort.species, *(effort.trap if from_pools else ())])
    if layout.hidden is not BINOMIAL:
        raise InputError("The vector index counts individuals, so it needs --size.", option="size")
    species = layout.further(effort.species, "species")
    nights, traps = effort.fields(layout.table) if from_pools else (0.0, {})
    rows = layout.rows([species, *traps.values(), nights])

    def held(rows: Rows) -> Floats:
        each = rows.numbers(layout.roles.get("pools", layout.roles.get("freq", 1.0)))
        return np.maximum(np.nan_to_num(rows.numbers(layout.roles["size"]) * each), 0)

    catch = effort.catch(layout.table, rows, layout.by, held, False) if from_pools else None
    return reports_of(rows, layout, {**layout.by, effort.species: species}), catch


def _joined(first: Groups, second: Groups) -> tuple[Groups, Ints, Ints]:
    """The groups of either, matched as labels are, and where each one's groups are among them."""
    keys, rows = {}, first.count + second.count
    for name, key in first.keys.items():
        texts = pl.Series([*key.texts(), *second.keys[name].texts()], dtype=pl.String)
        keys[name] = label_key(
            texts, np.arange(rows), np.r_[np.ones(first.count), np.zeros(second.count)], key.dated
        )
    groups, place = Groups.of_rows(keys, rows)
    return groups, place[: first.count], place[first.count :]


def _by_species(
    pairs: Groups, column: str, group: Ints, groups: int, values: Floats
) -> list[tuple[SpeciesIndex, ...]]:
    found: list[tuple[SpeciesIndex, ...]] = [()] * groups
    for g, name, (caught, abundance, rate) in zip(
        group.tolist(), pairs.keys[column].texts(), values.T.tolist(), strict=True
    ):
        found[g] += (SpeciesIndex(name, caught, abundance, None if rate != rate else rate),)
    return found
