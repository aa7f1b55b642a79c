"""`simulate`: seeded reports from a design."""

import math
from collections.abc import Mapping
from typing import Any, Unpack, overload

import numpy as np

from coarsefit import limits
from coarsefit.errors import InputError
from coarsefit.inference.design.drawing import draw_groups
from coarsefit.inference.design.plans import Plan
from coarsefit.jobs.design.assumptions import Assumptions, DesignOptions, Numbers
from coarsefit.model.groups import Groups, Key
from coarsefit.model.numbers import whole
from coarsefit.model.reports import GroupedReports, Recorded, Reports, require_rates
from coarsefit.model.rule import Rule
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
    **options: Unpack[DesignOptions],
) -> GroupedReports: ...
@overload
def simulate(
    rate: float,
    *,
    pools: Numbers,
    size: Numbers | None = None,
    amount: Numbers | None = None,
    replicates: None = None,
    **options: Unpack[DesignOptions],
) -> Any: ...
def simulate(
    rate: float,
    *,
    pools: Numbers,
    size: Numbers | None = None,
    amount: Numbers | None = None,
    replicates: int | None = None,
    **options: Unpack[DesignOptions],
) -> Recorded:
    """Reports for so many pools of each size, at a true rate. The same `seed` gives the same ones.

    `replicates` groups them by `replicate`, and `cluster_pools` by `cluster`. An accuracy such as
    "45/50" is drawn at that share, and the reports keep the counts for `fit`.
    """
    checked(options, declared(DesignOptions))
    hidden = choose_hidden(size, amount)
    true = require_rates(hidden, rate).item()
    assumed = Assumptions.of(true if 0 < true < hidden.limit else 0.5, hidden, **options)
    plan = assumed.plan(amount if size is None else size, pools)
    levels = {}
    if replicates is not None:
        levels["replicate"] = whole(replicates, "replicates", 1, limits.GROUPS)
    if assumed.cluster_pools is not None:
        levels["cluster"] = int(plan.clusters)
        plan = plan._replace(pools=(plan.cluster_pools,))
    groups = math.prod(levels.values())
    _require_within_limits(assumed.setting.rule, plan, groups)
    cells = draw_groups(assumed.setting, plan, true, groups)
    return GroupedReports.of(cells, _numbered(levels)) if levels else Reports.of(cells)


def _require_within_limits(rule: Rule, plan: Plan, groups: int) -> None:
    """Pools that give the same report are held as one."""
    held = min(plan.total, len(plan.sizes) * (len(rule.reports) or 10**6))
    if groups > limits.GROUPS or groups * held > limits.SIMULATED_POOLS:
        raise InputError(
            f"That is past the limit of {limits.GROUPS:,} groups or {limits.SIMULATED_POOLS:,} "
            "simulated pools."
        )


def _numbered(levels: Mapping[str, int]) -> Groups:
    """A group for each combination of the levels' members, which are numbered from 1."""
    groups = math.prod(levels.values())
    places = np.unravel_index(np.arange(groups), tuple(levels.values()))
    keys = {
        name: Key([str(i + 1) for i in range(members)], index, ordered=True)
        for (name, members), index in zip(levels.items(), places, strict=True)
    }
    return Groups(keys, groups)
