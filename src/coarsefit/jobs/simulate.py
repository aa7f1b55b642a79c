"""`simulate`: seeded reports from a design."""

from typing import Any, Unpack, overload

import numpy as np

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.inference.design.clusters import spread
from coarsefit.jobs.design.study import Numbers, Study, StudyOptions
from coarsefit.model import simulation
from coarsefit.model.groups import Groups, Key
from coarsefit.model.numbers import whole
from coarsefit.model.reports import GroupedReports, Recorded, Reports, require_rates
from coarsefit.model.validity import choose_hidden
from coarsefit.options import checked, declared


@overload
def simulate(
    rate: float,
    *,
    pools: Numbers,
    size: Numbers | None = None,
    amount: Numbers | None = None,
    replicates: int,
    **options: Unpack[StudyOptions],
) -> GroupedReports: ...
@overload
def simulate(
    rate: float,
    *,
    pools: Numbers,
    size: Numbers | None = None,
    amount: Numbers | None = None,
    replicates: None = None,
    **options: Unpack[StudyOptions],
) -> Any: ...
def simulate(
    rate: float,
    *,
    pools: Numbers,
    size: Numbers | None = None,
    amount: Numbers | None = None,
    replicates: int | None = None,
    **options: Unpack[StudyOptions],
) -> Recorded:
    """Reports for so many pools of each size, at a true rate. The same `seed` gives the same ones.

    `replicates` groups them by `replicate`, and `cluster_pools` by `cluster`.
    """
    checked(options, declared(StudyOptions))
    hidden = choose_hidden(size, amount)
    true = require_rates(hidden, rate).item()
    study = Study.of(true if 0 < true < hidden.limit else 0.5, hidden, **options)
    plan = study.plan(amount if size is None else size, pools)
    counts = (
        {}
        if replicates is None
        else {"replicate": whole(replicates, "replicates", 1, limits.GROUPS)}
    )
    if study.cluster_pools is not None:
        counts["cluster"] = int(plan.clusters)
        plan = plan._replace(pools=(plan.cluster_pools,))
    groups = int(np.prod(list(counts.values())))
    if (
        groups > limits.GROUPS
        or groups * min(plan.total, len(plan.sizes) * (len(study.setting.rule.reports) or 10**6))
        > limits.SIMULATED_POOLS
    ):
        raise InputError(
            f"That is past the limit of {limits.GROUPS:,} groups or {limits.SIMULATED_POOLS:,} "
            "simulated pools."
        )
    generator = np.random.default_rng(study.setting.seed)
    log_intensity = np.full(groups, hidden.log_intensity(np.array(true)))
    if study.setting.icc and np.isfinite(log_intensity[0]):
        nodes = spread(study.setting, true)
        log_intensity = generator.choice(
            nodes.log_intensity, groups, p=nodes.weight / nodes.weight.sum()
        )
    cells = simulation.simulate(
        study.setting.design(plan).take(np.zeros(groups, dtype=np.int64)), log_intensity, generator
    )
    if not counts:
        return Reports.of(cells)
    places = np.unravel_index(np.arange(groups), tuple(counts.values()))
    keys = {
        name: Key([str(i + 1) for i in range(n)], index, ordered=True)
        for (name, n), index in zip(counts.items(), places, strict=True)
    }
    return GroupedReports.of(cells, Groups(keys, groups))
