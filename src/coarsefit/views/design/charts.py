"""What each design question's chart shows, and its labels."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from coarsefit.arrays import Floats
from coarsefit.inference.design.detection import DetectionCandidate
from coarsefit.inference.design.least_error import Costed, LargeStudy
from coarsefit.inference.design.performance import Assessed
from coarsefit.inference.design.power import PowerCandidate
from coarsefit.inference.design.precision import Precision
from coarsefit.views import numbers
from coarsefit.views.design.phrases import Phrases, typed_percent

Line = tuple[Floats, Floats]


class Mark(NamedTuple):
    x: float
    y: float
    label: str = ""


class Chart(NamedTuple):
    """Lines over one axis, with the answer's points marked on them."""

    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, Line]
    marks: Sequence[Mark]
    target: float | None = None  # A height.
    log_x: bool = False
    share: bool = True  # Whether the heights are shares, to be shown as percentages.


def error_by_rate(say: Phrases, worst: Assessed, line: Line) -> Chart:
    rates, errors = line
    return Chart(
        f"The error of {say.plan(worst.plan)} by the true rate (dot: the answer)",
        say.with_unit("true rate"),
        "RMSE / rate",
        {"error": (rates * say.per, errors)},
        [Mark(worst.rate * say.per, worst.relative_error)],
        log_x=True,
    )


def error_by_size(say: Phrases, best: Costed | LargeStudy, line: Line) -> Chart:
    if isinstance(best, LargeStudy):
        height = 1.0
        name = "RMSE against the best, at equal cost"
    else:
        height = best.relative_error
        name = "worst RMSE / rate" if len(say.rates) > 1 else "RMSE / rate"
    answer = "dots: the mix that is the answer" if len(best.plan.sizes) > 1 else "dot: the answer"
    return Chart(
        f"The error by pool {say.measure} ({answer})",
        f"pool {say.measure}",
        name,
        {"error": line},
        [Mark(size, height) for size in best.plan.sizes],
        log_x=True,
    )


def width_by_pools(say: Phrases, question: Precision, best: Assessed, line: Line) -> Chart:
    pools, widths = line
    scale = 1 if question.relative else say.per
    width = best.performance.width / (best.rate if question.relative else 1)
    return Chart(
        "The interval's width by the number of pools (dot: the answer; dashes: the target)",
        "pools",
        "mean width / rate" if question.relative else say.with_unit("mean width"),
        {"width": (pools, widths * scale)},
        [Mark(best.plan.total, width * scale)],
        question.width * scale,
        share=question.relative,
    )


def passing_by_rate(say: Phrases, threshold: float, best: PowerCandidate, line: Line) -> Chart:
    """The operating characteristic curve."""
    rates, chances = line
    passing = "showing a rate above the threshold" if best.rate > threshold else "passing"
    title = f"The chance of {passing} with {say.plan(best.plan)}"
    if not math.isnan(best.accept_at_most):
        title += f" and a pass mark of {numbers.count(best.accept_at_most)}"
    points = {
        "assumed rate": (best.rate, 1 - best.risk_at_rate),
        "threshold": (threshold, best.risk_at_threshold),
    }
    return Chart(
        title,
        say.with_unit("true rate"),
        "chance of showing it" if best.rate > threshold else "chance of passing",
        {"chance": (rates * say.per, chances)},
        [
            Mark(rate * say.per, chance, f"{name}\n{numbers.percent(chance)}")
            for name, (rate, chance) in points.items()
        ],
    )


def power_by(name: str, place: float, best: PowerCandidate, target: float, line: Line) -> Chart:
    """The power by the number of pools, or by their size; `place` is the answer's."""
    return Chart(
        f"Power by {name} (dot: this plan; dashes: {typed_percent(target)})",
        name,
        "power",
        {"power": line},
        [Mark(place, 1 - best.risk_at_rate)],
        target,
    )


def detection_by_pools(
    best: DetectionCandidate, target: float, pools: Floats, true: Floats, false: Floats
) -> Chart:
    lines = {"true detection": (pools, true)}
    if best.false_alarm:
        lines["false alarm"] = (pools, false)
    return Chart(
        "The chance of detection by pools (dot: the answer; dashes: the target)",
        "pools",
        "probability",
        lines,
        [Mark(best.plan.total, best.probability)],
        target,
    )
