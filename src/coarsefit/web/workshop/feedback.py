"""Judging a learner's routes and answers, and naming the mistake behind a wrong one."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from coarsefit.errors import InputError, require_choice
from coarsefit.inference.maximum import maximise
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
_HAS_MAXIMUM = "This likelihood does have a maximum. Probe for the highest point of the curve."
_NEXT = {
    "estimate": "Now give the estimate of p.",
    "alarm": "Then give the alarm probability that your estimate implies.",
}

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
    mode = read_mode(message)
    pair = message.text("pair")
    require_choice("pair", pair, PAIRS)
    cell = whole(message.text("cell"), "A cell", 0, len(CELLS[mode]) - 1)
    right = right_cell(mode, pair)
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
    """Each box is judged on its own, so one that is empty or unreadable hides nothing."""
    sensor = Sensor.read(message)
    routes = message.mapping("routes")
    best = _estimate(sensor)
    implied = _alarm_probability(best)
    implied = simplest(float(implied)) or implied
    denies_maximum = fold(message.text("estimate")) in _NO_MAXIMUM
    answers, errors = _read_boxes(message, ["alarm"] if denies_maximum else ["estimate", "alarm"])
    estimate = answers.get("estimate")
    alarm = answers.get("alarm")
    misrouted = [pair for pair in PAIRS if routes.get(pair) != str(right_cell(sensor.mode, pair))]
    if _near(estimate, best) and _near(alarm, implied) and not misrouted:
        return {"kind": "right", "lines": [_praise(sensor, best, implied)], "errors": {}}

    lines = []
    if denies_maximum:
        lines.append(MISTAKES["boundary"] if _slopes_at_maximum(sensor, best) else _HAS_MAXIMUM)
    if estimate is not None:
        lines += _judge_estimate(estimate, best, sensor, _erased(message, sensor))
    if alarm is not None:
        lines.append(_judge_alarm(alarm, implied, estimate, best, sensor))
    if lines:
        lines += [_NEXT[box] for box in _NEXT if not message.text(box).strip()]
        errors = {box: error for box, error in errors.items() if message.text(box).strip()}
    if misrouted and len(answers) == len(_NEXT):
        lines.append(
            f"Success needs the right routes too. Look again at {', '.join(misrouted)} in step 1."
        )
    wanted = {"estimate": best, "alarm": implied}
    wrong = denies_maximum or any(not _near(answers[box], wanted[box]) for box in answers)
    return {"kind": "wrong" if wrong else "unfinished", "lines": lines, "errors": errors}


def _read_boxes(message: Message, boxes: list[str]) -> tuple[dict[str, Fraction], dict[str, str]]:
    """The number in each box that holds one, and what is amiss with each other box."""
    answers = {}
    errors = {}
    for box in boxes:
        text = message.text(box)
        try:
            answers[box] = read_share(text, box)
        except InputError as error:
            errors[box] = error.message
    return answers, errors


def _erased(message: Message, sensor: Sensor) -> Sensor | None:
    """The counts that these alarms were merged from, if the learner saw any."""
    if sensor.mode == "alarm" and "erased" in message:
        return Sensor.read(message, "count", "erased")
    return None


def _judge_estimate(
    estimate: Fraction, best: Fraction, sensor: Sensor, erased: Sensor | None
) -> list[str]:
    if _near(estimate, best):
        return ["The estimate is right."]
    wrong_estimates = _wrong_estimates(sensor, best, erased)
    mistakes = dict.fromkeys(name for name, value in wrong_estimates if _near(estimate, value))
    if not mistakes and abs(estimate - best) <= _CLOSE:
        return [f"The estimate {_NEEDS_DECIMALS}"]
    return [
        "The estimate is not yet where the likelihood is highest.",
        *(MISTAKES[name] for name in mistakes),
    ]


def _slopes_at_maximum(sensor: Sensor, best: Fraction) -> bool:
    """Only a boundary can. With all alarms, though, the curve levels off as it reaches 1."""
    return best == 0 or (best == 1 and sensor.mode == "count")


def _estimate(sensor: Sensor) -> Fraction:
    rate = float(maximise(sensor.reports.cells).rate[0])
    return simplest(rate) or Fraction(rate)


def _alarm_probability(rate: Fraction) -> Fraction:
    return Reports({}, size=SIZE).probability("positive", rate, SIZE)


def _near(answer: Fraction | None, value: Fraction | float | None) -> bool:
    if answer is None or value is None:
        return False
    return abs(answer - Fraction(value)) <= TOLERANCE


def _wrong_estimates(
    sensor: Sensor, best: Fraction, erased: Sensor | None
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
    if _slopes_at_maximum(sensor, best):
        # The derivative is zero only at the other end, where the curve is lowest.
        yield "boundary", 1 - best
    if erased:
        yield "erased-split", _estimate(erased)


def _judge_alarm(
    alarm: Fraction, implied: Fraction, estimate: Fraction | None, best: Fraction, sensor: Sensor
) -> str:
    if _near(alarm, implied):
        return "The alarm probability is right."
    follows = estimate is not None and _near(alarm, _alarm_probability(estimate))
    if follows and not _near(estimate, best):
        return (
            "Your alarm probability does follow from your estimate, so it will come right when "
            "the estimate does."
        )
    if _near(alarm, Fraction(sensor.alarms, POOLS)):
        return (
            "Your alarm probability is the share of pools that did alarm. The question is the "
            "probability that the fitted rate implies."
        )
    # A product within the tolerance of 0 cannot be told from a plain answer of 0.
    products = [p**4 * (1 - p) ** 2 for p in (estimate, best) if p is not None]
    if any(_near(alarm, product) for product in products if product > TOLERANCE):
        return f"The alarm probability is not right yet. {MISTAKES['multiplied-pairs']}"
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
