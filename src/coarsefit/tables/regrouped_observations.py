"""`--overall` and `--latest` for a regression, whose rows are pools and not a histogram."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from coarsefit.arrays import members
from coarsefit.tables import covariates
from coarsefit.tables.regrouping import is_regrouped, reading_options, regrouping


def read_observations(
    data: object, options: Mapping[str, Any], *formula_and_clusters: Any
) -> covariates.Observations:
    reading, by = reading_options(data, options)
    seen = covariates.read_observations(data, reading, *formula_and_clusters)
    if not is_regrouped(options):
        return seen
    starts = np.searchsorted(seen.group, np.arange(seen.groups.count + 1))
    new = regrouping(seen.groups, by, np.diff(starts) > 0, options, seen.origin)
    row, place = members(starts, new.source)
    # Taken in two steps, so that a pool and its copy are told apart before they can meet.
    outcomes = seen.outcomes.take(row)
    group = new.target[place]
    order = np.lexsort([*(labels[row] for labels in seen.clusters[::-1]), group])
    row = row[order]
    return replace(
        seen,
        covariates={name: values.take(row) for name, values in seen.covariates.items()},
        matrix=seen.matrix[row],
        outcomes=outcomes.take(order),
        clusters=tuple(labels[row] for labels in seen.clusters),
        group=group[order],
        groups=new.groups,
        origin=new.origin,
    )
