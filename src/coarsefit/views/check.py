"""The tests of the model's assumptions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from coarsefit.inference.checks.assumptions import FLAGGED_BELOW, Test
from coarsefit.tables.results import ResultTable
from coarsefit.views import notes, numbers, quantities
from coarsefit.views.view import Column, Grid, View, label_columns

_ALL_LISTED_UP_TO = 8
_MOST_FLAGGED = 10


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
        flagged = sorted(t.p_value or 0 for each in tests for t in each if t.flagged)
        weakest = flagged[:_MOST_FLAGGED][-1] if flagged else 0
        tests = [[t for t in each if t.flagged and (t.p_value or 0) <= weakest] for each in tests]
        heading = "Flagged" if len(flagged) <= _MOST_FLAGGED else "Flagged most strongly"
    if any(tests):
        flat = [test for each in tests for test in each]
        labels = label_columns(table, map(len, tests))
        if heading:
            name, _, p_value, *_ = _columns(flat)
            blocks.append(Grid([*labels, name, p_value], heading))
            blocks += dict.fromkeys(f"Where {t.name} is flagged: {t.verdict}" for t in flat)
        else:
            blocks.insert(len(blocks) if brief else 0, Grid([*labels, *_columns(flat)]))
    if common := common_test(table):
        heading = "One slope for all groups, each with its own intercept"
        together = f"For all groups together (p-value {numbers.p_value(common.p_value)})"
        is_told = any(str(block).endswith(common.verdict) for block in blocks)
        verdict = f"{common.name} is flagged too." if is_told else common.verdict
        blocks.append(f"{together}: {verdict}" if brief else Grid(_columns([common]), heading))
    title = "Checks of the model" + quantities.by_groups(table)
    return View(title, blocks, answer=_answer(table), method=[notes.reading(table)])


def _answer(table: ResultTable) -> str:
    made = [test for each in table.columns["tests"] for test in each if test.p_value is not None]
    flagged = sum(test.flagged for test in made)
    if not made:
        return "These data are too few or too uniform for any check of the model."
    if not flagged:
        return f"No check finds fault with the model ({len(made):,} could be made)."
    chance = f", where chance alone would flag up to about {FLAGGED_BELOW * len(made):,.0f}"
    verb = "is" if flagged == 1 else "are"
    return f"{flagged:,} of {len(made):,} checks {verb} flagged{chance * (len(made) >= 20)}."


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
