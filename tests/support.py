"""What tests share: paths, and a slow, plain model to compare with."""

import csv
import json
import math
import re
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

import coarsefit as cf
from coarsefit.errors import worded

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
REFERENCE = ROOT / "tests/reference"
CASES = json.loads((REFERENCE / "rates.json").read_text())
CHICAGO = {"size": "NumMosquitos", "report": "WnvPresent"}
Z = stats.norm.ppf(0.975)

# Each rule beside its P(report | count), written out independently.
RULES = {
    "alarm": (cf.Alarm(), lambda k: {"negative": k == 0, "positive": k > 0}),
    "imperfect": (
        cf.Alarm(sensitivity=0.9, specificity=0.95),
        lambda k: {"negative": 0.1 if k else 0.95, "positive": 0.9 if k else 0.05},
    ),
    "threshold": (cf.Threshold(2), lambda k: {"negative": k < 2, "positive": k >= 2}),
    "count": (cf.Count(), lambda k: {k: 1}),
    "capped": (cf.Count(3), lambda k: {k if k < 3 else "3+": 1}),
    "bins": (cf.Bins("0,1-2,3+"), lambda k: {"0" if k == 0 else "1-2" if k < 3 else "3+": 1}),
    "table": (
        cf.Table({"low": [0.9, 0.3, 0.1], "mid": [0.1, 0.5, 0.2], "high": [0, 0.2, 0.7]}),
        lambda k: dict(
            zip(
                ("low", "mid", "high"),
                [(0.9, 0.1, 0), (0.3, 0.5, 0.2), (0.1, 0.2, 0.7)][min(k, 2)],
                strict=True,
            )
        ),
    ),
}


@contextmanager
def refused(message):
    """Expect an error, and match it as the command line words it."""
    with pytest.raises(cf.InputError) as caught:
        yield caught
    assert re.search(message, worded(caught.value.message)), caught.value.message


def reference_cases(name):
    return json.loads((REFERENCE / name).read_text())["cases"]


def shared(name):
    """Other people's data, or figures derived from them. Neither is part of the project."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"../shared/{name} is absent")
    return path


def shared_rows(name):
    return list(csv.DictReader(shared(name).read_text().splitlines()))


def shared_cases(name):
    return json.loads(shared(name).read_text())["cases"]


def close(expected, rel=1e-7, floor=0.0):
    """Equal to a relative tolerance. The references spell infinity as text."""
    if isinstance(expected, list | tuple):
        return pytest.approx([float(value) for value in expected], rel=rel, abs=floor)
    return pytest.approx(float(expected), rel=rel, abs=floor)


def case_reports(case):
    rule, rows = case["rule"], case["rows"]
    errors = {name: rule[name] for name in ("sensitivity", "specificity")}
    made = {
        "alarm": lambda: cf.Alarm(**errors),
        "threshold": lambda: cf.Threshold(rule["t"], **errors),
        "count": cf.Count,
        "bins": lambda: cf.Bins([each["label"] for each in rule["bins"]]),
        "matrix": lambda: cf.Table(rule["matrix"]),
        "sets": lambda: cf.Table(
            {
                r: [int(k in ks) for k in range(rows[0]["size"] + 1)]
                for r, ks in rule["sets"].items()
            }
        ),
    }[rule["kind"]]()
    columns = {name: [row[name] for row in rows] for name in ("report", "size", "n")}
    return cf.Reports(columns["report"], size=columns["size"], freq=columns["n"], rule=made)


def plain_chance(name, report, size, rate, poisson=False):
    """The model's one line, summed count by count."""
    rate = np.asarray(rate, dtype=float)[..., None]
    counts = np.arange(int(2 * size * rate.max() + 80) if poisson else int(size) + 1)
    weights = np.array([float(RULES[name][1](k).get(report, 0)) for k in counts.tolist()])
    masses = (
        stats.poisson.pmf(counts, size * rate) if poisson else stats.binom.pmf(counts, size, rate)
    )
    return masses @ weights


def plain_loglik(name, rows, rate, poisson=False):
    with np.errstate(divide="ignore"):
        return sum(np.log(plain_chance(name, report, size, rate, poisson)) for size, report in rows)


def draw_rows(generator, name, sizes, rate, poisson=False):
    """(size, report) for each pool, from hidden counts."""
    sizes = np.asarray(sizes)
    counts = generator.poisson(sizes * rate) if poisson else generator.binomial(sizes, rate)
    rows = []
    for size, count in zip(sizes.tolist(), counts.tolist(), strict=True):
        probabilities = RULES[name][1](count)
        rows.append(
            (
                size,
                list(probabilities)[
                    generator.choice(
                        len(probabilities), p=np.array(list(probabilities.values()), float)
                    )
                ],
            )
        )
    return rows


def as_reports(name, rows, poisson=False):
    measure = {"amount" if poisson else "size": [size for size, _ in rows]}
    return cf.Reports([report for _, report in rows], rule=RULES[name][0], **measure)


def maximum(function, low, high):
    found = optimize.minimize_scalar(
        lambda x: -function(x), bounds=(low, high), options={"xatol": 1e-13}
    )
    return max(-found.fun, function(low), function(high), -math.inf)


def doc_blocks(page, language):
    """The text of each of a page's code blocks in one language."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
