"""The tests of the model's assumptions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from coarsefit.inference.checks.assumptions import FLAGGED_BELOW, Test
from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers
from coarsefit.views.view import Column, Grid, View, label_columns

_ALL_LISTED_UP_TO = 8


def view(table: ResultTable, brief: bool = False) -> View:
    """A `brief` view of many groups lists only the tests that were flagged."""
    tests: list[Sequence[Test]] = table.columns["tests"]
    blocks: list[Grid | str] = []
    if len(table) > 1:
        blocks += [
            _summary(tests),
            f"Even where the model holds, about 1 test in {1 / FLAGGED_BELOW:.0f} is flagged by "
            "chance.",
        ]
    heading = ""
    if brief and len(table) > _ALL_LISTED_UP_TO:
        tests, heading = [[test for test in each if test.flagged] for each in tests], "Flagged"
    if any(tests):
        flat = [test for each in tests for test in each]
        blocks.insert(
            len(blocks) if brief else 0,
            Grid([*label_columns(table, map(len, tests)), *_columns(flat)], heading),
        )
    if common := common_test(table):
        heading = "One slope for all groups, each with its own intercept"
        blocks.append(Grid(_columns([common]), heading))
    return View(f"Checks of the model. Rule: {notes.rule_name(table.settings)}.", blocks)


def common_test(table: ResultTable) -> Test | None:
    records = table.parts["common"]().records() if "common" in table.parts else []
    return next((Test(**{k: v for k, v in r.items() if k != "group"}) for r in records), None)


def _columns(tests: Sequence[Test]) -> list[Column]:
    return [
        Column("test", [test.name for test in tests], False),
        Column("statistic", [_statistic(test) for test in tests]),
        Column("p-value", [numbers.p_value(test.p_value) for test in tests]),
        Column("method", [test.method or numbers.NONE for test in tests], False),
        Column("verdict", [test.verdict for test in tests], False),
    ]


def _statistic(test: Test) -> str:
    if test.slope is not None:
        return f"slope {numbers.figure(test.slope)} (se {numbers.figure(test.se, 3)})"
    return numbers.figure(None if test.statistic is None else float(np.round(test.statistic, 9)))


def _summary(tests: Sequence[Sequence[Test]]) -> Grid:
    states = Counter(
        (t.name, None if t.p_value is None else t.flagged) for each in tests for t in each
    )
    names = list(dict.fromkeys(name for name, _ in states))
    headings = {"groups flagged": True, "not flagged": False, "cannot be tested": None}
    counts = [
        Column(heading, [f"{states[name, state]:,}" for name in names])
        for heading, state in headings.items()
    ]
    return Grid([Column("test", names, False), *counts])
