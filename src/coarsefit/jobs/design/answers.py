"""What a design question gives back: its answer in words, plans with the best first, and charts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from coarsefit.inference.design.least_error import LargeStudy
from coarsefit.inference.design.performance import Assessed
from coarsefit.inference.design.plans import Candidate
from coarsefit.inference.design.power import PowerCandidate
from coarsefit.jobs.common import settings_of
from coarsefit.jobs.design.assumptions import Assumptions
from coarsefit.jobs.results import Results
from coarsefit.model.groups import Groups
from coarsefit.model.reports import Origin
from coarsefit.tables.results import ResultTable
from coarsefit.views.design import table as design_table
from coarsefit.views.design.charts import Chart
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
    accept_at_most: int | None = None
    reject_at_least: int | None = None
    power: float | None = None
    risk_at_threshold: float | None = None
    risk_at_rate: float | None = None
    first_pools: int | None = None
    large_sample_power: float | None = None
    large_sample_pools: int | None = None
    probability: float | None = None
    any_positive: float | None = None
    false_alarm: float | None = None
    freedom: float | None = None
    pools_needed: int | None = None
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
    paragraphs: Sequence[str]
    charts: Callable[[], Sequence[Chart]]  # They cost more than the answer, so are made on demand.

    @property
    def answer(self) -> str:
        return str(self.table.settings["answer"])

    @property
    def best(self) -> Design:
        return self[0]

    def view(self) -> View:
        return design_table.view(self.table, self.paragraphs)

    def draw(self) -> "Figure":
        from coarsefit.plots.design import plot_design

        return plot_design(self.charts())


def answer(
    assumed: Assumptions,
    found: Sequence[Candidate],
    paragraphs: Sequence[str],
    charts: Callable[[], Sequence[Chart]],
    **more: object,
) -> Designs:
    """`more` adds to the settings that head the results."""
    setting = assumed.setting
    rows = [_plan_fields(assumed, each) | _figures(each, assumed.per) for each in found]
    columns = {
        field.name: _column([row[field.name] for row in rows])
        for field in fields(Design)
        if rows[0].get(field.name) is not None
    }
    if setting.icc:
        more = {"icc": setting.icc, "form": setting.form, **more}
    settings = settings_of(setting.rule, setting.method, assumed.per, **more)
    if isinstance(best := found[0], Assessed | PowerCandidate):
        settings["interval"] = best.interval
    settings["answer"] = " ".join(paragraphs)
    origin = Origin(remarks=(_UNSCALED,) if assumed.per != 1 else (), paths=())
    table = ResultTable(settings, Groups(count=len(rows)), columns, origin)
    return Designs(table, paragraphs=paragraphs, charts=charts)


def _column(values: list[Any]) -> Any:
    return values if isinstance(values[0], str) else np.array(values, dtype=np.float64)


def _plan_fields(assumed: Assumptions, candidate: Candidate) -> dict[str, Any]:
    plan = candidate.plan
    unnumbered = isinstance(candidate, LargeStudy)
    row = {
        assumed.setting.hidden.measure: plan.sizes[0] if len(plan.sizes) == 1 else np.nan,
        "pools": np.nan if unnumbered else plan.total,
        "plan": f"any x {plan.sizes[0]:g}" if unnumbered else str(plan),
        "status": "ok" if candidate.reached else "unreachable",
    }
    if assumed.setting.icc or plan.cluster_pools > 1:
        row["clusters"] = np.nan if unnumbered else plan.clusters
        row["cluster_pools"] = plan.cluster_pools
    return row


def _figures(candidate: Candidate, per: float) -> dict[str, Any]:
    """A candidate's figures have the names of the result's fields."""
    row = {name: value for name, value in vars(candidate).items() if name != "plan"}
    if isinstance(candidate, Assessed):
        row |= candidate.performance._asdict()
        row["relative_error"] = candidate.relative_error
        row["mse"] = (candidate.performance.rmse * per) ** 2
    return row | {name: row[name] * per for name in design_table.SCALED if name in row}
