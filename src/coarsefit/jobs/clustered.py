"""`fit --cluster`: the mean rate of clusters whose own rates differ."""

from typing import TYPE_CHECKING

import numpy as np

from coarsefit import progress
from coarsefit.inference.fitting import STATUSES, estimate
from coarsefit.inference.methods import Method
from coarsefit.inference.regression.clustered import LARGEST_SD, Clustered, fit_clustered
from coarsefit.jobs.common import (
    parts_by_group,
    settings_of,
    split_off,
)
from coarsefit.jobs.rates import Rates, rate_columns
from coarsefit.model.reports import Recorded
from coarsefit.tables.results import ResultTable

if TYPE_CHECKING:
    pass

FEW_CLUSTERS = 10


def fit_clusters(fine: Recorded, column: str, method: Method, per: float) -> Rates:
    data, parent = split_off(fine, column)
    pooled = estimate(data.cells, method)
    tested = parts_by_group(fine, parent, data.groups.count)
    clusters = np.array([len(each) for each in tested], dtype=np.float64)
    values = np.array(
        [
            Clustered(rate, loglik=loglik)
            for rate, loglik in zip(pooled.rate, pooled.loglik, strict=True)
        ]
    ).T
    several = (clusters > 1) & ~np.isnan(pooled.rate)
    for group in progress.track(np.flatnonzero(several).tolist(), "Fitting clusters"):
        values[:, group] = fit_clustered(fine.cells.take(tested[group]), method.confidence)
    found = Clustered(*values)
    status = np.select(
        [~several, np.isnan(found.rate), found.rate == 0, found.rate == fine.cells.hidden.limit],
        [np.take(STATUSES, pooled.status), "not-converged", "at-zero", "at-limit"],
        "ok",
    )
    flags = {
        **pooled.rule_notes(),
        "one-cluster": clusters == 1,
        "few-clusters": several & (clusters < FEW_CLUSTERS),
        "spread-unknown": several & ~np.isnan(found.rate) & np.isnan(found.sd),
        "spread-at-limit": values[-1] > LARGEST_SD - 1e-3,
    }
    columns = rate_columns(data, values[:3] * per, values[3], status.tolist(), flags)
    columns |= {"clusters": clusters, "icc": found.icc, "design_effect": found.design_effect}
    settings = settings_of(data.rule, method, per, cluster=column)
    return Rates(ResultTable(settings, data.groups, columns, data.origin), [data.cells])
