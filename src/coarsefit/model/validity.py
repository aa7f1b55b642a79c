"""What makes a pool possible. Python objects, files and forms are all held to this."""

from collections.abc import Callable

import numpy as np

from coarsefit import limits
from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.errors import InputError, listed, quoted
from coarsefit.model.hidden import BINOMIAL, POISSON, Hidden
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.rule import NEGATIVE, POSITIVE, Rule

# Raises if any row is marked, given the marks, the option at fault and that row's message.
Refuse = Callable[[Bools, str, Callable[[int], str]], None]


def refuse_plainly(bad: Bools, option: str, message: Callable[[int], str]) -> None:
    """Refuse the first marked row, for input that has no row numbers."""
    if bad.any():
        raise InputError(message(int(bad.argmax())), option=option)


def choose_hidden(size: object, amount: object) -> Hidden:
    """The hidden distribution that goes with whichever of the two was given."""
    if (size is None) == (amount is None):
        raise InputError(
            "Give either --size (trials per pool) or --amount (volume, mass or dose per pool)"
            + (", not both." if size is not None else "."),
            option="size",
        )
    return BINOMIAL if amount is None else POISSON


def require_sizes(hidden: Hidden, size: Floats, refuse: Refuse = refuse_plainly) -> None:
    """Sizes are whole and amounts are not negative. Both may be 0 here."""
    if hidden is BINOMIAL:
        good = (size >= 0) & (size <= limits.POOL_SIZE) & (size == np.floor(size))
        wanted = f"A size must be a whole number of trials, from 1 to {limits.POOL_SIZE:,}"
    else:
        good = (size == 0) | ((size >= limits.SMALLEST_AMOUNT) & (size <= limits.LARGEST_AMOUNT))
        wanted = f"An amount must be from {limits.SMALLEST_AMOUNT:g} to {limits.LARGEST_AMOUNT:g}"

    def message(row: int) -> str:
        fractional = hidden is BINOMIAL and size[row] > 0 and size[row] % 1 > 0
        hint = " For a volume, mass or dose, use --amount." if fractional else ""
        return f"{wanted}, not {size[row]:.15g}.{hint}"

    refuse(~good, hidden.measure, message)


def require_pools(pools: Floats, option: str, refuse: Refuse = refuse_plainly) -> None:
    refuse(
        ~((pools >= 0) & (pools <= limits.POOLS) & (pools == np.floor(pools))),
        option,
        lambda row: (
            f"A number of pools must be a whole number from 0 to {limits.POOLS:,}, "
            f"not {pools[row]:.15g}."
        ),
    )


def require_served(
    rule: Rule, hidden: Hidden, size: Floats, refuse: Refuse = refuse_plainly
) -> None:
    """The rule has a report for every count that these pools can hold."""
    if hidden is POISSON and (rule.size is not None or rule.most < np.inf):
        raise InputError(
            f"An amount can hold any count, but the rule {rule} stops at "
            f"{rule.size or rule.most}. Leave the last bin open (like 4+), or give a --size.",
            option="rule",
        )
    if rule.size is not None:
        refuse(
            size != rule.size,
            "size",
            lambda row: f"The rule is for pools of size {rule.size}, not {size[row]:.15g}.",
        )
    refuse(
        hidden.most(size) > rule.most,
        "size",
        lambda row: (
            f"The rule {rule} has no report for counts above {rule.most}, which a pool of "
            f"size {size[row]:.15g} can hold. Leave the last bin open, like 4+."
        ),
    )


def require_possible(
    rule: Rule, hidden: Hidden, size: Floats, code: Ints, refuse: Refuse = refuse_plainly
) -> None:
    """Each pool could have given its report."""
    require_served(rule, hidden, size, refuse)
    refuse(
        ~ReportProbabilities.of(rule, hidden, size, code).possible,
        "report",
        lambda row: (
            f"Under the rule {rule}, a pool of {hidden.measure} {size[row]:.15g} cannot "
            f"give the report {quoted(rule.report(int(code[row])))}. Check --rule and "
            f"--{hidden.measure}."
        ),
    )


def require_complete(rule: Rule) -> None:
    if not rule.complete:
        raise InputError(
            "This method sums over every report that could have been given, which with retests "
            "depends on who would have been retested. Use fit or regress with their defaults.",
            option="retest",
        )


def unknown_report(rule: Rule, report: object) -> str:
    """The sentence that says which reports a rule does give."""
    if set(rule.reports) == {POSITIVE, NEGATIVE}:
        return f"{quoted(report)} is neither positive nor negative."
    known = listed(rule.reports) if rule.reports else "whole numbers from 0 up"
    if len(rule.reports) > 12:
        known = (
            f"{quoted(rule.reports[0])}, {quoted(rule.reports[1])}, ... {quoted(rule.reports[-1])}"
        )
    return f"{quoted(report)} is not a report of the rule {rule}, which gives {known}."
