"""What a design question gives back: a sentence, plans with the best first, and a chart."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from coarsefit.inference.design.performance import Performance
from coarsefit.inference.design.plans import Plan
from coarsefit.jobs.common import settings_of
from coarsefit.jobs.design.study import Study
from coarsefit.jobs.results import Results
from coarsefit.lazy import Lazy
from coarsefit.model.groups import Groups
from coarsefit.model.reports import Origin
from coarsefit.tables.results import ResultTable
from coarsefit.views import design as design_view
from coarsefit.views.design import Chart
from coarsefit.views.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_UNSCALED = "--per scales only the output. To give a rate or a width per 1,000, write 2/1000."


@dataclass(frozen=True, kw_only=True)
class Design:
    """One plan. Each question fills in the fields that bear on it; docs/design.md defines them."""

    group: Mapping[str, str]
    size: int | None = None  # None for a mix of sizes.
    amount: float | None = None
    pools: int | None
    plan: str
    clusters: int | None = None
    cluster_pools: int | None = None
    rate: float
    bias: float | None = None
    rmse: float | None = None
    mse: float | None = None
    relative_error: float | None = None
    width: float | None = None
    coverage: float | None = None
    all_positive: float | None = None
    information: float | None = None
    pools_versus: float | None = None
    design_effect: float | None = None
    cost: float | None = None
    cost_variance: float | None = None
    power: float | None = None
    first_pools: int | None = None
    large_sample_power: float | None = None
    large_sample_pools: int | None = None
    probability: float | None = None
    any_positive: float | None = None
    false_alarm: float | None = None
    freedom: float | None = None
    pools_for_95: int | None = None
    clusters_for_95: int | None = None
    rmse_se: float | None = None
    width_se: float | None = None
    coverage_se: float | None = None
    power_se: float | None = None
    method: str
    status: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Designs(Results[Design]):
    row_type = Design
    chart: Callable[[], Chart]

    @property
    def answer(self) -> str:
        return str(self.table.settings["answer"])

    @property
    def best(self) -> Design:
        return self[0]

    def view(self) -> View:
        return design_view.view(self.table)

    def draw(self) -> "Figure":
        from coarsefit.plots.design import plot_design

        return plot_design(self.chart())


def plan_fields(study: Study, plan: Plan, rate: float, reached: bool = True) -> dict[str, Any]:
    fields = {
        study.setting.hidden.measure: plan.sizes[0] if len(plan.sizes) == 1 else np.nan,
        "pools": plan.total,
        "plan": str(plan),
    }
    if study.setting.icc or plan.cluster_pools > 1:
        fields |= {"clusters": plan.clusters, "cluster_pools": plan.cluster_pools}
    return fields | {"rate": rate * study.per, "status": "ok" if reached else "unreachable"}


def performance_fields(study: Study, found: Performance, rate: float) -> dict[str, Any]:
    fields = {name: value for name, value in found._asdict().items() if name != "undefined"}
    fields |= {
        name: fields[name] * study.per for name in ("bias", "rmse", "width", "rmse_se", "width_se")
    }
    return fields | {"mse": fields["rmse"] ** 2, "relative_error": found.rmse / rate}


def answer(
    study: Study,
    sentence: str,
    rows: Sequence[Mapping[str, Any]],
    chart: Callable[[], Chart],
    **more: object,
) -> Designs:
    names = [name for name in Design.__dataclass_fields__ if name in rows[0]]
    columns = {
        name: [row[name] for row in rows]
        if isinstance(rows[0][name], str)
        else np.array([row[name] for row in rows], dtype=np.float64)
        for name in names
    }
    setting = study.setting
    clustered = {"icc": setting.icc, "form": setting.form} if setting.icc else {}
    settings = settings_of(
        setting.rule,
        setting.method,
        study.per,
        **clustered,
        **more,
        answer=sentence[0].upper() + sentence[1:],
    )
    origin = Origin(remarks=(_UNSCALED,) if study.per != 1 else (), paths=())
    return Designs(
        ResultTable(settings, Groups(count=len(rows)), columns, origin), chart=Lazy(chart)
    )
