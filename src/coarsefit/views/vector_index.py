"""The vector index."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities
from coarsefit.views.fit import Records, count_columns, estimate_columns, figure_column
from coarsefit.views.methods import estimation
from coarsefit.views.view import Column, Grid, View, label_columns


def method(settings: Mapping[str, Any], fixed_catch: bool) -> str:
    catch = (
        "and take the numbers caught as known"
        if fixed_catch
        else "with the variation of the catch between collections, where that is known"
    )
    return (
        f"Rates are by {notes.ESTIMATORS[settings['estimator']]}. The limits combine "
        f"{notes.INTERVALS[settings['interval']]} limits for each species {catch}. The tested "
        "pools are taken as typical of the catch."
    )


def abundance_and_rate(species: Sequence[Any]) -> dict[str, float | None]:
    """For a row of one species. The row for all species has no one rate."""
    first = species[0]
    abundance = None if first.abundance is None else sum(each.abundance for each in species)
    return {"abundance": abundance, "rate": first.rate if len(species) == 1 else None}


def view(table: ResultTable) -> View:
    settings = table.settings
    records = table.records()
    species = settings["species"]
    is_summed = species not in table.groups.keys
    words = [notes.words_of(record) for record in records]
    index = numbers.rate_name(settings, "vector index")
    parts = [part._asdict() for record in records for part in record["species"]]
    own = parts if is_summed else [abundance_and_rate(record["species"]) for record in records]
    factors = [
        figure_column(own, "abundance"),
        figure_column(own, numbers.rate_name(settings), "rate"),
    ]
    columns = [
        *label_columns(table),
        _amounts(records, "nights"),
        _amounts(records, "caught"),
        *count_columns(records, "pools", "positives"),
        *([] if is_summed else factors),
        *estimate_columns(records, index, numbers.level_name(settings), "vector_index"),
        *notes.note_column(words),
    ]
    grids = [Grid(columns)]
    if is_summed:
        rows = [row for row, record in enumerate(records) for _ in record["species"]]
        by_species = [
            *label_columns(table.take(np.array(rows, dtype=np.int64))),
            Column(species, [part["species"] or "(blank)" for part in parts], numeric=False),
            _amounts(parts, "caught"),
            *factors,
            figure_column(parts, index, "vector_index"),
        ]
        grids.append(Grid(by_species, "Each species' abundance (caught per trap-night) and rate"))
    title = quantities.heading(table) + quantities.by_groups(table)
    summed = f", summed over {species}" if is_summed else ""
    meaning = f"The vector index is the number infected per trap-night{summed}."
    return View(title, grids, notes.legend(words), method=[meaning, *estimation(table)])


def _amounts(records: Records, name: str) -> Column:
    return Column(name, [numbers.short(record[name], 7) for record in records])
