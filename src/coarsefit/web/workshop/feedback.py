"""Judging a learner's routes and answers, and naming the mistake behind a wrong one."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from coarsefit.errors import require_choice
from coarsefit.jobs.fit import fit
from coarsefit.jobs.posterior import posterior
from coarsefit.model.numbers import whole
from coarsefit.model.reports import Reports
from coarsefit.model.rule import fold
from coarsefit.web.messages import Message
from coarsefit.web.workshop.numerals import decimals, read_share, simplest
from coarsefit.web.workshop.sensor import CELLS, PAIRS, POOLS, RULES, SIZE, Sensor, read_mode

TOLERANCE = Fraction(1, 1_000_000)
_CLOSE = Fraction(1, 200)
_NEEDS_DECIMALS = "is close, but it must be within 0.000001. Give a fraction, or more decimals."
_NO_MAXIMUM = ("none", "no maximum", "undefined", "does not exist", "dne")

MISTAKES = {
    "one-success-each": (
        "That counts each positive pool as exactly one success. A pool that alarms may hold two."
    ),
    "alarm-frequency": (
        "That takes the alarm frequency for the trial rate. Alarms belong to pools, and each "
        "pool has two chances to sound one."
    ),
    "multiplied-pairs": (
        "That multiplies the pairs within a report instead of adding them. A pool holds just one "
        "pair, so the pairs behind a report are alternatives: add them, and multiply only across "
        "pools."
    ),
    "posterior": (
        "That is what you get by scaling the likelihood to area 1 and treating it as a "
        "posterior. With no prior it is not one. The estimate is simply where the curve is "
        "highest."
    ),
    "boundary": (
        "Do not reject a maximum at 0 or 1 because the derivative is not zero there. The curve "
        "is highest at the end of the range, and that end is the estimate."
    ),
    "erased-split": (
        "That uses the erased split between 1 and 2 as if it had been seen. An alarm sensor "
        "never recorded it."
    ),
}


def right_cell(mode: str, pair: str) -> int:
    return int(RULES[mode].likeliest(np.array([float(pair.count("1"))]))[0])


def judge_route(message: Message) -> dict[str, Any]:
    mode, pair = read_mode(message), message.text("pair")
    require_choice("pair", pair, PAIRS)
    cell, right = (
        whole(message.text("cell"), "A cell", 0, len(CELLS[mode]) - 1),
        right_cell(mode, pair),
    )
    holds = f"{pair} holds {('no success', 'one success', 'two successes')[pair.count('1')]}"
    if cell == right:
        return {
            "right": True,
            "reason": f"Yes: {holds}, so the sensor reports \u201c{CELLS[mode][cell]}\u201d.",
        }
    rule = (
        "A count is the number of 1s in the pair, in either order"
        if mode == "count"
        else "The alarm sounds for any success, and never without one"
    )
    return {
        "right": False,
        "reason": (
            f"Not there: {holds}. {rule}, so it cannot report \u201c{CELLS[mode][cell]}\u201d."
        ),
    }


def judge_answer(message: Message) -> dict[str, Any]:
    sensor, routes = Sensor.read(message), message.mapping("routes")
    best = _estimate(sensor)
    if best in (0, 1) and fold(message.text("estimate")) in _NO_MAXIMUM:
        return {"right": False, "mistakes": ["boundary"], "lines": [MISTAKES["boundary"]]}
    estimate, alarm = (read_share(message.text(field), field) for field in ("estimate", "alarm"))
    implied = _alarm_probability(best)
    implied = simplest(float(implied)) or implied
    good_estimate, good_alarm = _near(estimate, best), _near(alarm, implied)
    misrouted = [pair for pair in PAIRS if routes.get(pair) != str(right_cell(sensor.mode, pair))]
    if good_estimate and good_alarm and not misrouted:
        return {"right": True, "mistakes": [], "lines": [_praise(sensor, best, implied)]}

    erased = (
        Sensor.read(message, "count", "erased")
        if sensor.mode == "alarm" and "erased" in message
        else None
    )
    mistakes = (
        []
        if good_estimate
        else [name for name, value in _wrong_estimates(sensor, erased) if _near(estimate, value)]
    )
    if not good_estimate and best in (0, 1) and 0 < estimate < 1:
        mistakes.append("boundary")
    if not good_alarm and any(_near(alarm, p**4 * (1 - p) ** 2) for p in (estimate, best)):
        mistakes.append("multiplied-pairs")
    mistakes = list(dict.fromkeys(mistakes))
    if good_estimate:
        lines = ["The estimate is right."]
    elif not mistakes and abs(estimate - best) <= _CLOSE:
        lines = [f"The estimate {_NEEDS_DECIMALS}"]
    else:
        lines = ["The estimate is not yet where the likelihood is highest."]
    lines += [MISTAKES[name] for name in mistakes]
    lines.append(
        "The alarm probability is right."
        if good_alarm
        else _alarm_advice(sensor, estimate, alarm, implied)
    )
    if misrouted:
        lines.append(
            f"Success needs the right routes too. Look again at {', '.join(misrouted)} in step 1."
        )
    return {"right": False, "mistakes": mistakes, "lines": lines}


def _estimate(sensor: Sensor) -> Fraction:
    rate = fit(sensor.reports).rate
    assert rate is not None
    return simplest(rate) or Fraction(rate)


def _alarm_probability(rate: Fraction) -> Fraction:
    return Reports({}, size=SIZE).probability("positive", rate, SIZE)


def _near(answer: Fraction, value: Fraction | float | None) -> bool:
    return value is not None and abs(answer - Fraction(value)) <= TOLERANCE


def _wrong_estimates(
    sensor: Sensor, erased: Sensor | None
) -> Iterator[tuple[str, Fraction | float | None]]:
    yield "one-success-each", Fraction(sensor.alarms, POOLS * SIZE)
    yield "alarm-frequency", Fraction(sensor.alarms, POOLS)
    # Multiplying a cell's pairs treats all their trials as having happened.
    cells = [(sensor.markers[right_cell(sensor.mode, pair)], pair.count("1")) for pair in PAIRS]
    yield (
        "multiplied-pairs",
        Fraction(sum(n * k for n, k in cells), SIZE * sum(n for n, _ in cells)),
    )
    scaled = posterior(sensor.reports, prior="uniform")
    yield from (("posterior", scaled.mean), ("posterior", scaled.rate))
    if erased:
        yield "erased-split", _estimate(erased)


def _alarm_advice(sensor: Sensor, estimate: Fraction, alarm: Fraction, implied: Fraction) -> str:
    if _near(alarm, Fraction(sensor.alarms, POOLS)):
        return (
            "That is the share of pools that did alarm. The question is the probability that the "
            "fitted rate implies."
        )
    if _near(alarm, _alarm_probability(estimate)):
        return (
            "Your alarm probability does follow from your estimate, so it will come right when "
            "the estimate does."
        )
    if abs(alarm - implied) <= _CLOSE:
        return f"The alarm probability {_NEEDS_DECIMALS}"
    return (
        "The alarm probability is not right yet. Add up the pairs that hold a success, at your "
        "estimate."
    )


def _praise(sensor: Sensor, best: Fraction, implied: Fraction) -> str:
    shown = str(best) if best.denominator <= 256 else decimals(best)
    text = (
        f"Right. The likelihood is highest at p = {shown}, where a pool alarms with probability "
        f"{implied}."
    )
    if best in (0, 1):
        return f"{text} A maximum at the end of the range is a maximum all the same."
    if implied != Fraction(sensor.alarms, POOLS):
        return (
            f"{text} That is not the {sensor.alarms} in {POOLS} that did alarm: counts say more "
            "than alarms, and the fit uses all of it."
        )
    return text
