"""What the words in a report column mean. Nothing is guessed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coarsefit.arrays import Ints
from coarsefit.errors import InputError, listed
from coarsefit.model.rule import Rule, fold
from coarsefit.model.rules import Count
from coarsefit.model.validity import unknown_report
from coarsefit.options import pairs
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field

BLANK, SKIP, _UNKNOWN = -1, -2, -3


def meanings(rule: Rule, options: Mapping[str, Any]) -> dict[str, int]:
    """The code that `--means` gives each word."""
    found: dict[str, int] = {}
    for word, meaning in pairs(options.get("means"), "means", "Confirmed=positive or Pending=skip"):
        code = rule.code(meaning)
        if code is None and fold(meaning) != "skip":
            raise InputError(
                f"In --means, {unknown_report(rule, meaning)} Or say skip.", option="means"
            )
        if found.setdefault(fold(word), SKIP if code is None else code) != (
            SKIP if code is None else code
        ):
            raise InputError(f"--means gives {word!r} two meanings.", option="means")
    return found


def report_codes(rows: Rows, field: Field, rule: Rule, options: Mapping[str, Any]) -> Ints:
    """Each row's code, or BLANK or SKIP."""
    means, texts = meanings(rule, options), rows.texts(field)
    words = texts.distinct.to_list()
    spelled = list(words)
    if isinstance(rule, Count):  # A count may be written as any number may: 1,200 or 12.0.
        unexplained = np.array([fold(word) not in means for word in words])[texts.index]
        numbers = np.full(len(words), np.nan)
        numbers[texts.index] = rows.numbers(field, unexplained, strict=False)
        spelled = [
            f"{n:.0f}" if n % 1 == 0 else w for w, n in zip(words, numbers.tolist(), strict=True)
        ]
    known = [
        means.get(fold(word), _code(rule, spelling))
        for word, spelling in zip(words, spelled, strict=True)
    ]
    codes = np.array([_UNKNOWN if code is None else code for code in known], dtype=np.int64)[
        texts.index
    ]
    unknown = (codes == _UNKNOWN) & rows.live

    def message(row: int) -> str:
        word = texts.of_row(row)
        spellings = texts.distinct.gather(np.unique(texts.index[unknown])[:1000])
        others = sorted({fold(w): w for w in spellings if fold(w) != fold(word)}.values())
        also = f" Also unknown: {listed(others, 8)}." if others else ""
        return f"{unknown_report(rule, word)} {_advice(rule, word)}{also}"

    if unknown.any():
        raise rows.error(unknown, field, message, "means")
    return codes


def _code(rule: Rule, word: str) -> int | None:
    """R writes NA for a blank."""
    code = rule.code(word) if word else None
    return BLANK if code is None and word in ("", "NA") else code


def _advice(rule: Rule, word: str) -> str:
    """Every meaning is offered alike, since any one example might be the opposite of the truth."""
    hint, offered = "", rule.reports[::-1] if 0 < len(rule.reports) <= 3 else ("REPORT",)
    if fold(word) == "tntc":
        hint = "For plate counts, use a rule like count:250, with the count at which you stop. "
    elif word.isdecimal() and isinstance(rule, Count) and rule.limit:
        hint = "Raise the rule's limit above every count that was made, or write TNTC. "
        offered = rule.reports[-1:]
    elif word.isdecimal() and rule.positives:
        hint = "If the column holds counts, add `--rule count`. "
    ways = [f"`--means {word[:60]}={meaning}`" for meaning in (*offered, "skip")]
    return f"{hint}Say what it means with {', '.join(ways[:-1])} or {ways[-1]}."
