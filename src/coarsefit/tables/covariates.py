"""Pools, or members of pools, with their covariates."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import InputError, listed, quoted
from coarsefit.inference.regression.outcomes import MemberOutcomes, Outcomes
from coarsefit.model.groups import Groups, Key
from coarsefit.model.members import Members
from coarsefit.model.reports import Origin, Recorded
from coarsefit.model.rule import fold
from coarsefit.tables.formulas import Covariates, Formula, Terms, label_places
from coarsefit.tables.labels import LOOKS_LIKE_A_DATE
from coarsefit.tables.members import SPLIT_BY_GROUP
from coarsefit.tables.numbers import LOOKS_LIKE_A_NUMBER
from coarsefit.tables.pools import read_groups, read_pools
from coarsefit.tables.reading import layout_of, require_some, roster_of
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field
from coarsefit.tables.seasons import IN_A_YEAR, part_number, season_start
from coarsefit.tables.source import companion
from coarsefit.tables.table import OpenTable, open_table

_MISSING = r"(?i)^(|na|n/a|#n/a|nan|null|\.|-)$"


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows in order of group, cluster and pool."""

    terms: Terms
    covariates: Covariates
    matrix: Floats
    outcomes: Outcomes
    clusters: tuple[Ints, ...]  # Each row's label at each level, outermost first.
    group: Ints
    groups: Groups
    origin: Origin
    dated_clusters: tuple[bool, ...]


def read_observations(
    data: object, options: Mapping[str, Any], text: str, cluster: tuple[str, ...] | None
) -> Observations:
    """`cluster` is an option and the columns that it names, outermost first."""
    formula = Formula.parse(text)
    if formula.response and "positives" not in options and not isinstance(data, Recorded):
        if fold(options.get("report", formula.response)) != fold(formula.response):
            raise InputError(
                "The formula's left side is not the --report column. Begin it with ~.",
                option="formula",
            )
        options = {**options, "report": formula.response}
    layout = layout_of(data, options, [*formula.variables, *(cluster or ())[1:]], "formula")
    if isinstance(data, Recorded) and data.rule != layout.rule and data.rule.complete:
        raise InputError("regress cannot take reports that were coarsened.", option="file")
    table = layout.table
    formula = Formula.parse(text, partial(_interacts, table))
    fields = {name: table.field(name, "formula") for name in formula.variables}
    site = [table.field(name, cluster[0]) for name in cluster[1:]] if cluster else []
    rows = layout.rows([*fields.values(), *site], merge=not table.scan.in_memory, ordered=True)
    roster = roster_of(rows, layout)
    found, row = roster.members() if roster else read_pools(rows, layout)
    covariates = {}
    starts = {name: _season_start(rows, field, name, formula) for name, field in fields.items()}
    for name, field in fields.items():
        values, missing = _covariate(rows, field, formula.is_label(name) or None, starts[name])
        covariates[name] = values
        if isinstance(values, Key) and values.dated and not formula.is_label(name):
            rows.remarks.append(
                f"Each day of {quoted(name)} is a label. For a trend, use {name}:day."
            )
        rows.skip(roster.whole_pools(missing) if roster else missing, f"missing covariate {name}")
    for field in site:
        blank = rows.blank(field)
        rows.skip(roster.whole_pools(blank) if roster else blank, "missing cluster")
    require_some(rows)
    groups, group = read_groups(rows, layout.by)
    site_keys = [rows.key(field) for field in site]
    labels = [key.index for key in site_keys]

    if roster:
        roster.require_shared(group, SPLIT_BY_GROUP)
        for each in labels:
            roster.require_shared(each, "fall in different clusters. Give each pool its own id.")
    outcomes: Outcomes = MemberOutcomes(found) if isinstance(found, Members) else found
    weight = found.copies if isinstance(found, Members) else found.pools
    if site or layout.by or not rows.live[row].all():
        order = np.lexsort([key[row] for key in [*labels[::-1], group]])
        order = order[rows.live[row[order]]]
        row, weight, outcomes = row[order], weight[order], outcomes.take(order)
    if len(row) != len(rows.live) or (np.diff(row) != 1).any():
        covariates = {name: values.take(row) for name, values in covariates.items()}
    terms = Terms(formula, covariates, weight, outcomes.reactive)
    terms.season_starts = starts
    rows.remarks += terms.remarks
    matrix = _finite_matrix(terms, covariates, rows, row)
    return Observations(
        terms,
        covariates,
        matrix,
        outcomes,
        tuple(each[row] for each in labels),
        group[row],
        groups,
        layout.origin(rows),
        tuple(bool(key.dated) for key in site_keys),
    )


def _interacts(table: OpenTable, left: str, right: str) -> bool:
    """Whether `site:year` is an interaction of two columns, and not a part of a date."""
    if not table.has(right) or table.has(f"{left}:{right}"):
        return False
    field = table.field(left, "formula")
    texts = table.rows([field]).texts(field).distinct
    return bool(2 * texts.str.contains(LOOKS_LIKE_A_DATE).sum() < len(texts))


def read_new_rows(
    data: object, terms: Terms, options: Mapping[str, Any]
) -> tuple[Groups, Covariates, Floats]:
    """The rows to predict for, in their own order: their labels, covariates and matrix."""
    data = pl.DataFrame(data) if isinstance(data, Mapping) else data
    table = open_table(companion(data, {**options, "totals": "keep"}), terms.formula.variables)
    fields = {name: table.field(name, "predict") for name in terms.formula.variables}
    rows = table.rows(fields.values(), merge=False)
    live = np.flatnonzero(rows.live)
    covariates, keys = {}, {}
    for name, field in fields.items():
        values, missing = _covariate(rows, field, name in terms.levels, terms.season_starts[name])
        rows.refuse(missing, field, lambda _: "a row to predict for needs every covariate.")
        if isinstance(values, Key):
            values = _known_levels(rows, field, values, terms.levels[name])
        covariates[name] = values.take(live)
        keys[name] = rows.key(field).take(live)
    return Groups(keys, len(live)), covariates, _finite_matrix(terms, covariates, rows, live)


def _season_start(rows: Rows, field: Field, name: str, formula: Formula) -> float:
    """Weeks and months that wrap round at New Year would turn a rise into a fall."""
    if field.part not in IN_A_YEAR or not formula.is_quantity(name):
        return 0
    key = rows.key(field)
    labels = [label for i in np.unique(key.index[rows.live]) if (label := key.labels[i])]
    if len({label[:4] for label in labels}) < 2:
        return 0
    start = season_start(labels, field.part)
    if start:
        first = "January is 13" if field.part == "month" else "week 1 is 53 or 54"
        rows.remarks.append(
            f"The season runs through New Year, so {quoted(name)} counts on: {first}."
        )
    elif not any(variable.lower().endswith("year") for variable in formula.variables):
        rows.remarks.append(
            f"{quoted(name)} starts again each year, so it gives the place in the season. For a "
            f"trend over the years, use {rows.name(field)}:day."
        )
    return start


def _covariate(
    rows: Rows, field: Field, is_label: bool | None, start: float
) -> tuple[Floats | Key, Bools]:
    """A column's values, and where they are missing. By default, what is not numbers is labels."""
    if field.part:
        key = rows.key(field)
        each = [part_number(label, field.part, start) for label in key.labels]
        numbers = np.array(each)[key.index]
        if not is_label:
            return numbers, np.isnan(numbers)
        distinct, index = np.unique(numbers, return_inverse=True)
        return Key([f"{number:.0f}" for number in distinct], index), np.isnan(numbers)
    if rows.is_numeric(field) and not is_label:
        values = rows.numbers(field)
        return values, np.isnan(values)
    texts = rows.texts(field)
    missing = texts.where(texts.distinct.str.contains(_MISSING))
    given = rows.live & ~missing
    numeric = texts.where(texts.distinct.str.contains(LOOKS_LIKE_A_NUMBER))
    # A column that is mostly numbers has a slip in it, and must not turn into labels unseen.
    if not given.any() or rows.count[given & numeric].sum() < 0.5 * rows.count[given].sum():
        if is_label is not False:
            return rows.key(field), rows.blank(field)  # Here NA is a label, such as a region's.
    elif is_label is None:
        ids = texts.where(texts.distinct.str.contains(r"^0\d+$"))[given].any()
        dated = texts.where(texts.distinct.str.contains(r"^\d+\.\d+\.\d+$"))[given].all()
        is_label = bool(ids or dated)
    return rows.key(field) if is_label else rows.numbers(field, given), missing


def _known_levels(rows: Rows, field: Field, key: Key, levels: list[str]) -> Key:
    index = np.array(label_places(key.labels, levels))[key.index]
    rows.refuse(
        index < 0,
        field,
        lambda row: (
            f"the model was fitted with no {quoted(key.labels[key.index[row]])}. It knows "
            f"{listed(levels)}."
        ),
    )
    return Key(levels, index)


def _finite_matrix(terms: Terms, covariates: Covariates, rows: Rows, row: Ints) -> Floats:
    matrix = terms.matrix(covariates, len(row))
    for name, column in zip(terms.names, matrix.T, strict=True):
        if not -1e100 < column.min(initial=0) <= column.max(initial=0) < 1e100:
            bad = np.zeros_like(rows.live)
            bad[row[~(np.abs(column) < 1e100)]] = True
            fault = f"the term {quoted(name)} has no finite value there."
            rows.refuse(bad, None, lambda _: fault, "formula")  # noqa: B023
    return matrix
