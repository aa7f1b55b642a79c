"""Exercise 1: eight pools of two trials, seen as counts or as alarms."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from coarsefit.errors import InputError, require_choice
from coarsefit.model.numbers import whole
from coarsefit.model.reports import Reports
from coarsefit.model.rule import Rule
from coarsefit.model.rules import Alarm, Count
from coarsefit.web.messages import Message
from coarsefit.web.workshop.numerals import decimals, likelihood_text

POOLS, SIZE = 8, 2
PAIRS = ("00", "01", "10", "11")
RULES: Mapping[str, Rule] = {"count": Count(), "alarm": Alarm()}
CELLS = {"count": ("0", "1", "2"), "alarm": ("quiet", "alarm")}


@dataclass(frozen=True)
class Sensor:
    """The markers in each cell. A cell's place is its report's code."""

    mode: str
    markers: tuple[int, ...]

    @classmethod
    def read(cls, message: Message, mode: str | None = None, field: str = "markers") -> "Sensor":
        mode = mode or read_mode(message)
        markers = tuple(
            whole(text, "A number of markers", 0, POOLS) for text in message.texts(field, 3)
        )
        if len(markers) != len(CELLS[mode]) or sum(markers) != POOLS:
            raise InputError(f"There must be {POOLS} markers, in {len(CELLS[mode])} cells.")
        return cls(mode, markers)

    @property
    def reports(self) -> Reports:
        rule = RULES[self.mode]
        return Reports(
            {rule.report(code): n for code, n in enumerate(self.markers)}, size=SIZE, rule=rule
        )

    @property
    def alarms(self) -> int:
        return POOLS - self.markers[0]


def read_mode(message: Message) -> str:
    require_choice("mode", message.text("mode"), RULES)
    return message.text("mode")


def figures(message: Message) -> dict[str, Any]:
    """The likelihood curve, all nine probes, and the hints."""
    sensor = Sensor.read(message)
    reports, rates = sensor.reports, np.linspace(0, 1, 161)
    probes = []
    for rate in (Fraction(eighths, 8) for eighths in range(9)):
        chances, likelihood = reports.probabilities(rate).values(), reports.likelihood(rate)
        probes.append(
            {
                "rate": float(rate),
                "reports": [
                    {"decimal": decimals(c), "fraction": str(c), "value": float(c)} for c in chances
                ],
                "likelihood": {
                    "decimal": likelihood_text(likelihood),
                    "fraction": str(likelihood),
                    "value": float(likelihood),
                },
            }
        )
    return {
        "rates": rates.tolist(),
        "curve": reports.likelihood(rates).tolist(),
        "probes": probes,
        "hints": _hints(sensor),
    }


def merge(message: Message) -> dict[str, Any]:
    """The same pools as alarms."""
    histogram = Sensor.read(message, "count").reports.coarsen(Alarm()).histogram
    return {"markers": [histogram.get(report, 0) for report in Alarm().reports]}


def _hints(sensor: Sensor) -> list[str]:
    if sensor.mode == "count":
        return [
            "A count says how many of the two trials were successes, but not which. So 01 and 10 "
            "share a cell.",
            "Each marker stands for two trials. A marker in cell 1 holds one success, and one in "
            "cell 2 holds two.",
            f"The likelihood peaks at successes / trials, and here there are {POOLS * SIZE} "
            "trials. That holds at 0 and at 1 too.",
            "An alarm is anything but 00. Put your estimate into 1 - (1 - p)\u00b2; do not count "
            "the alarms that were seen.",
        ]
    return [
        "Only 00 is quiet. The other three pairs all sound the alarm, so their probabilities add.",
        "A pool is quiet with probability (1 - p)\u00b2, and so alarms with probability 1 - (1 - "
        "p)\u00b2.",
        "The likelihood peaks where the alarm probability equals the share of alarms seen, here "
        f"{sensor.alarms}/{POOLS}.",
        f"Solve (1 - p)\u00b2 = {sensor.markers[0]}/{POOLS} for p. If the root is not neat, give "
        "six decimals or more.",
    ]
