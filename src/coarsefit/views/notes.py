"""Every status and note, in plain words."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from coarsefit.errors import Spelling, as_flag, quoted, worded
from coarsefit.model.rule import fold
from coarsefit.options import several
from coarsefit.tables.commands import pair_texts
from coarsefit.tables.recipe_text import as_key, without_repeats
from coarsefit.tables.results import ResultTable
from coarsefit.views.numbers import at_least, figure, short
from coarsefit.views.quantities import has_amounts, quantity, scale
from coarsefit.views.view import Column

_ANY_TOOL = "the tool that is imitated"
_TOOLS = {"pooledinfrate": "PooledInfRate", "cdc-excel": "the CDC's Excel add-in"}

MEANINGS: Mapping[str, str] = {
    "at-zero": (
        "The results show no sign of a positive, so the estimate is 0. The rate may still be as "
        "high as the upper limit."
    ),
    "at-limit": (
        "The results were as high as this test can show, so the rate is at least the lower limit. "
        "Dilute further, or test smaller pools."
    ),
    "not-identified": (
        "Several rates fit these results equally well, so there is no estimate. Test pools of "
        "another size, or record the results in more detail."
    ),
    "no-data": "Nothing was tested here, so there is no estimate. That is not a rate of 0.",
    "not-converged": (
        "The search did not settle on a maximum, so no numbers are given. Try a simpler model."
    ),
    "separated": (
        "The best value is infinite, as when a level has no positive pool. Only the finite "
        "limit, from the profile likelihood, is informative."
    ),
    "unreachable": "No plan within the limits meets the target. This is the nearest.",
    "several-maxima": (
        "The likelihood has more than one peak. The highest is reported; see them with curve."
    ),
    "split-interval": (
        "The plausible rates form separate ranges, and the interval spans the gaps between them."
    ),
    "empty-interval": (
        "This method accepts no rate at all, so it gives no limits. Leave out --interval."
    ),
    "limit-too-tight": (
        "These results are unusual for the stated test errors, which makes this method's limit "
        "far tighter than the data warrant. Leave out --interval."
    ),
    "lr-used": (
        "No exact interval can be worked out for this group, so its limits are likelihood-ratio "
        "ones, which are approximate."
    ),
    "widened": (
        "These results are unusual for the stated test errors, which would squeeze the exact "
        "limit. It has been widened, and keeps its guarantee."
    ),
    "firth-several-roots": (
        "Firth's equation has several roots, so the maximum-likelihood estimate is given."
    ),
    "gart-undefined": (
        "Gart's correction is undefined here, so the maximum-likelihood estimate is given."
    ),
    "gart-out-of-range": (
        "Gart's value is outside the range of a rate, so the maximum-likelihood estimate is given."
    ),
    "lr-at-boundary": (
        "The method asked for has no meaning at a boundary, so the limits are likelihood-ratio "
        "ones."
    ),
    "estimate-outside-interval": (
        "This estimator falls outside the interval, which is built around the maximum of the "
        "likelihood."
    ),
    "poor-fit": (
        "No single rate comes near to explaining these results, so do not trust the estimate. "
        "Look for mistakes in the sizes and results, and run check."
    ),
    "worse-than-chance": (
        "Sensitivity plus specificity is below 1, so a positive result speaks for a lower rate. "
        "Check both."
    ),
    "wilson-on-trials": "As in PooledInfRate, the limit is Wilson's for as many single trials.",
    "score-used": (f"As in {_ANY_TOOL}, the limits here are those of the score interval."),
    "rare-outcome": (
        "This pattern of positives is improbable at any rate: fewer than 1 in 100 sound series "
        "give one so rare. Check the order of the dilutions, and look for contamination."
    ),
    "no-endpoint": (
        "This series does not meet the classical method's assumptions, so it has no titer by that "
        "method. Leave out --estimator."
    ),
    "one-cluster": (
        "With a single cluster nothing shows how clusters vary, so there is no interval unless "
        "--icc states a correlation."
    ),
    "few-clusters": (
        "This rests on fewer than 10 clusters, so their variation is poorly known and the "
        "interval is only rough."
    ),
    "spread-unknown": (
        "These results say nothing of how clusters vary, so the limits allow for the strongest "
        "clustering. If the survey was planned with a correlation, fit and compare take it as "
        "--icc."
    ),
    "spread-at-limit": (
        "Clusters differ more than this form of the spread can describe, so the estimate is "
        "unreliable."
    ),
    "saturated-clusters": (
        "Some clusters were too high to measure, and the mean depends on how high they are. Rely "
        "on the lower limit, and test smaller pools or dilute further there."
    ),
    "no-robust-error": (
        "This rests on one cluster, or on clusters with identical results, so it has no "
        "cluster-robust error. Use --random."
    ),
    "collinear": (
        "This term is a combination of others in the data, so its own effect cannot be told. "
        "Drop one of them."
    ),
    "extrapolated": "A covariate is outside the range of the data.",
    "boundary-limit": "The estimate is at a boundary, so the information kept is its limit there.",
    "information-undefined": (
        "There is no single estimate with any information, so the share kept is undefined."
    ),
    "extended-to-boundary": (
        "The maximum-likelihood estimate is at a boundary, so Jeffreys' interval is extended to it."
    ),
    "improper-posterior": (
        "This prior and these results give no posterior with a finite area. Use a proper prior."
    ),
    "few-positives": (
        "The groups hold little information, so the p-value and the limits are only approximate."
    ),
    "one-group": "Fewer than two groups have tested pools here, so there is nothing to compare.",
    "no-baseline": "The baseline has no tested pool here, so there are no contrasts.",
    "untested-species": "A species was caught but none of it was tested, so the index is unknown.",
    "all-positive-species": (
        "Every pool of a species was positive, or as many as the test can find, so its rate may "
        "be far above the estimate. The upper limit counts all of its catch as infected."
    ),
    "catch-taken-as-known": (
        "There is one collection, or only totals, so the limits cannot include the variation of "
        "the catch between traps and nights."
    ),
    "no-trap-nights": "No collection is known for this group, so it has no abundance and no index.",
    "no-catch": (
        "No catch is recorded here, so the index is taken as 0. If records are missing, or the "
        "traps were not set, it is unknown."
    ),
    "part-without-catch": (
        "This includes the nights of a group with no recorded catch. If its records are missing, "
        "this index may be too low."
    ),
    "part-untested": (
        "This includes the catch of a group in which a species was not tested. That catch is "
        "given the rate found in the other groups, which may be far from its own."
    ),
    "earlier-at-limit": (
        "In an earlier season every pool was positive here. Its lower limit stands for it, so the "
        "earlier mean and range may be too low."
    ),
    "underflow": (
        "The likelihood is too small for a floating-point number, and is null in files. Use loglik."
    ),
}

WARNINGS = ("poor-fit", "worse-than-chance")

# Each gives the cause of a status, whose usual meaning would be untrue beside it.
_CAUSES = {"no-catch", "untested-species", "no-trap-nights"}

ESTIMATORS = {
    "mle": "maximum likelihood",
    "firth": "Firth's bias-reduced estimator",
    "gart": "Gart's bias-corrected estimator",
    "mir": "the minimum infection rate",
    "reed-muench": "Reed and Muench's method",
    "spearman-karber": "Spearman and K\u00e4rber's method",
}
INTERVALS = {
    "lr": "likelihood-ratio",
    "lr-plain": "plain likelihood-ratio",
    "score": "score",
    "skew-score": "skewness-corrected score",
    "wald": "Wald",
    "log-wald": "log-scale Wald",
    "exact": "exact",
    "blaker": "Blaker's exact",
    "jarvis": "Jarvis's log-scale Wald",
    "cloglog-wald": "complementary log-log Wald",
    "share-wald": "positive-share Wald",
}


def words_of(record: Mapping[str, Any]) -> list[str]:
    status = record.get("status", "ok")
    notes = list(record.get("notes", ()))
    return notes if status == "ok" or _CAUSES.intersection(notes) else [status, *notes]


def note_column(words: Iterable[Iterable[str]]) -> list[Column]:
    """A column of statuses and notes, if there are any."""
    cells = [", ".join(dict.fromkeys(each)) for each in words]
    return [Column("notes", cells, numeric=False)] if any(cells) else []


def legend(words: Iterable[Iterable[str]]) -> dict[str, str]:
    found = {word for each in words for word in each}
    return {word: meaning for word, meaning in MEANINGS.items() if word in found}


def table_legend(table: ResultTable) -> dict[str, str]:
    """The meaning of every status and note in a table."""
    statuses = table.columns.get("status", ["ok"] * len(table))
    kinds = set(zip(statuses, table.columns.get("notes", [()] * len(table)), strict=True))
    found = legend(words_of({"status": status, "notes": notes}) for status, notes in kinds)
    return explained(found, table)


def warnings_in(legend: Mapping[str, str]) -> dict[str, str]:
    """What must be said even where the table is not shown."""
    return {word: text for word, text in legend.items() if word in WARNINGS}


def explained(legend: Mapping[str, str], table: ResultTable) -> dict[str, str]:
    """The meanings in a table's own nouns, and by what happened where that is known."""
    nouns = table.nouns
    own = {"pool": nouns.pool, "pools": nouns.pools, "trials": nouns.trials}
    if tool := _TOOLS.get(table.settings.get("like", "")):
        legend = {word: text.replace(_ANY_TOOL, tool) for word, text in legend.items()}
    meanings = {
        word: re.sub(r"\b(pools?|trials)\b", lambda found: own[found[0]], text)
        for word, text in legend.items()
    }
    return meanings | {word: text for word, text in _events(table).items() if word in legend}


def _events(table: ResultTable) -> dict[str, str]:
    """Where no pool was positive, or all were, that says more than the likelihood's shape does."""
    if not {"status", "pools", "positives", "low"} <= table.columns.keys():
        return {}
    nouns = table.nouns
    status = np.array(table.columns["status"], dtype=str)
    pools = table.columns["pools"]
    positives = table.columns["positives"]
    subject = quantity(table)
    events = {}
    if (positives[status == "at-zero"] == 0).all():
        events["at-zero"] = (
            f"No {nouns.pool} was positive, so the estimate is 0. The {subject} may still be as "
            "high as the upper limit."
        )
    saturated = status == "at-limit"
    if saturated.any() and (positives == pools)[saturated].all():
        least = "the lower limit"
        if len(table) == 1:
            least = " ".join(filter(None, [figure(table.columns["low"][0], 3), scale(table)]))
        advice = "dilute further" if has_amounts(table) else f"test smaller {nouns.pools}"
        events["at-limit"] = (
            f"Every {nouns.pool} was positive, so the {subject} is {at_least(least)}; {advice}."
        )
    return events


def rule_name(settings: Mapping[str, Any]) -> str:
    errors = [
        f"{name.replace('_', ' ')} {settings.get(f'{name}_counts') or short(settings[name], 10)}"
        for name in ("sensitivity", "specificity", "retest_sensitivity", "retest_specificity")
        if name in settings or f"{name}_counts" in settings
    ]
    return rule_words(settings["rule"]) + (f" ({', '.join(errors)})" if errors else "")


def rule_words(name: str) -> str:
    """How a result is recorded, to follow "was read as"."""
    kind, _, detail = name.partition(":")
    words = {
        "alarm": "positive or negative",
        "threshold": f"positive (a count of {detail} or more) or negative",
        "count": f"a count, up to {detail} or more" if detail else "an exact count",
        "bins": f"a count in the ranges {detail.replace(',', ', ')}",
        "table": "one of the results in a table of probabilities",
    }
    return words.get(kind, name)


def reading(table: ResultTable) -> str:
    return f"Each {table.nouns.pool} was read as {rule_name(table.settings)}."


def _reason(reason: str, table: ResultTable) -> str:
    """Rows that were skipped for a word are described by that word."""
    if reason != "skipped by --means":
        return reason
    means = table.options.get("means")
    pairs = pair_texts(means) if isinstance(means, Mapping) else several(means)
    meanings = (str(pair).rpartition("=") for pair in pairs)
    words = [quoted(word.strip()) for word, _, meaning in meanings if fold(meaning) == "skip"]
    return f"marked {' or '.join(words) or 'with a word that means skip'}"


def account(table: ResultTable, spelling: Spelling = as_flag) -> list[str]:
    """What became of the rows that were not used, and anything else about the input."""
    skipped = [
        f"Skipped {rows:,} row{'s' if rows != 1 else ''}: {_reason(reason, table)}."
        for reason, rows in table.origin.skipped
    ]
    if table.settings.get("accuracy") == "taken as known":
        skipped.append(
            "The validation counts were taken as known accuracies here, so these results leave "
            "out their uncertainty. Only fit, compare and regress allow for it."
        )
    remarks = table.origin.remarks
    own = map(without_repeats, remarks) if spelling is as_key else remarks
    return [worded(line, spelling) for line in (*skipped, *own)]
