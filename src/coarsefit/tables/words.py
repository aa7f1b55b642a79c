"""What the words in a report column mean. Nothing is guessed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coarsefit.arrays import Bools, Ints
from coarsefit.errors import InputError, listed, quoted
from coarsefit.model.numbers import exact
from coarsefit.model.rule import NEGATIVE, POSITIVE, Rule, fold
from coarsefit.model.rules import Count
from coarsefit.model.validity import unknown_report
from coarsefit.options import pairs
from coarsefit.tables.readings import CutOff
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field

BLANK, SKIP, _UNKNOWN = -1, -2, -3
_MINUS = ("-", "\u2212", "\u2013")


def meanings(rule: Rule, means: object, usual: Mapping[str, str]) -> dict[str, int]:
    """The code that `--means` gives each word. It overrides the `usual` words of an export."""
    found: dict[str, int] = {}
    for word, meaning in pairs(means, "means", "Confirmed=positive or Pending=skip"):
        code = _meant(rule, meaning)
        if code is None:
            raise InputError(
                f"In --means, {unknown_report(rule, meaning)} Or say skip.", option="means"
            )
        if found.setdefault(fold(word), code) != code:
            raise InputError(f"--means gives {word!r} two meanings.", option="means")
    for word, meaning in usual.items():
        if (code := _meant(rule, meaning)) is not None:
            found.setdefault(fold(word), code)
    if "" in found:
        found.setdefault("na", found[""])  # R writes NA for a blank.
    return found


def _meant(rule: Rule, meaning: object) -> int | None:
    code = rule.code(meaning)
    return SKIP if code is None and fold(meaning) == "skip" else code


def two_codes(rule: Rule, option: str) -> tuple[int, int]:
    """The codes of a negative and a positive report, for an option that knows only those."""
    negative, positive = rule.code(NEGATIVE), rule.code(POSITIVE)
    if negative is None or positive is None or len(rule.reports) != 2:
        raise InputError(
            f"--{option} needs a rule whose reports are positive and negative, unlike {rule}."
            + (" Use --report or --tally." if option == "positives" else ""),
            option=option,
        )
    return negative, positive


def skipped_cells(rows: Rows, field: Field, means: Mapping[str, int]) -> Bools:
    """Where a column of counts holds a word that is to be skipped."""
    if not means:
        return np.zeros_like(rows.live)
    texts = rows.texts(field)
    return np.array([means.get(fold(word)) == SKIP for word in texts.distinct])[texts.index]


def report_codes(
    rows: Rows, field: Field, rule: Rule, means: Mapping[str, int], cut_off: CutOff | None = None
) -> Ints:
    """Each row's code, or BLANK or SKIP."""
    texts = rows.texts(field)
    if cut_off:
        codes = _reading_codes(rows, field, rule, means, cut_off)
    else:
        codes = _word_codes(rows, field, rule, means)
    unknown = (codes == _UNKNOWN) & rows.live

    def message(row: int) -> str:
        word = texts.of_row(row)
        spellings = texts.distinct.gather(np.unique(texts.index[unknown])[:1000])
        others = sorted({fold(w): w for w in spellings if fold(w) != fold(word)}.values())
        also = f" Also unknown: {listed(others, 8)}." if others else ""
        if cut_off is None:
            fault = unknown_report(rule, word) + _hint(rule, word)
        elif exact(word) is None:
            fault = f"{quoted(word)} is not a reading that --positive-if can judge."
        else:
            fault = f"{quoted(word)} meets the cut-off, but often stands for no signal."
        return f"{fault} {_ways(rule, word)}{also}"

    if unknown.any():
        raise rows.error(unknown, field, message, "means")
    return codes


def require_filled(
    rows: Rows, blank: Bools, field: Field, rule: Rule, cut_off: CutOff | None
) -> None:
    """Refuse blanks that may well be results, since to skip those would bias the rate."""
    if cut_off:
        advice = (
            "the reading is blank. Add `--means =negative` if a blank means no signal, or "
            "`--means =skip` if it means not tested."
        )
    elif isinstance(rule, Count) and rule.limit is not None:
        advice = (
            "the count is blank. Leaving out a plate that was too numerous to count would bias "
            "the rate, so write TNTC there or add `--means =TNTC`. If blanks were not plated, add "
            "`--means =skip`."
        )
    else:
        return
    rows.refuse(blank, field, lambda _: advice, "means")


def _word_codes(rows: Rows, field: Field, rule: Rule, means: Mapping[str, int]) -> Ints:
    texts = rows.texts(field)
    words = texts.distinct.to_list()
    spelled = list(words)
    if isinstance(rule, Count):  # A count may be written as any number may: 1,200 or 12.0.
        unexplained = np.array([fold(word) not in means for word in words])[texts.index]
        numbers = np.full(len(words), np.nan)
        numbers[texts.index] = rows.numbers(field, unexplained, strict=False)
        spelled = [
            f"{n:.0f}" if n % 1 == 0 else w for w, n in zip(words, numbers.tolist(), strict=True)
        ]
    means = _signs(rule, words) | dict(means)
    known = [
        means.get(fold(word), _code(rule, spelling))
        for word, spelling in zip(words, spelled, strict=True)
    ]
    return np.array(known, dtype=np.int64)[texts.index]


def _signs(rule: Rule, words: Sequence[str]) -> dict[str, int]:
    """Among reports that are spelled out, a dash may as well mean that nothing was tested."""
    negative, positive = rule.code(NEGATIVE), rule.code(POSITIVE)
    if negative is None or positive is None or len(rule.reports) != 2:
        return {}
    spelled = {rule.code(word) for word in words if word}
    doubtful = negative in spelled or (positive in spelled and "+" not in words)
    return {"+": positive} | ({} if doubtful else dict.fromkeys(_MINUS, negative))


def _reading_codes(
    rows: Rows, field: Field, rule: Rule, means: Mapping[str, int], cut_off: CutOff
) -> Ints:
    negative, positive = two_codes(rule, "positive-if")
    texts = rows.texts(field)
    readings = rows.numbers(field._replace(option="positive_if"), strict=False)  # Not a count.
    codes = np.where(cut_off.calls(readings), positive, negative)
    codes[cut_off.doubts(readings)] = _UNKNOWN
    for word, code in means.items():
        if (number := exact(word)) is not None and abs(number) < 1e300:
            codes[readings == float(number)] = code
    worded = np.isnan(readings)
    places, index = np.unique(texts.index[worded], return_inverse=True)
    known = []
    for word in texts.distinct.gather(places):
        call = cut_off.call_of_word(word)
        usual = _code(rule, word) if call is None else (negative, positive)[call]
        known.append(means.get(fold(word), positive if word == "+" and usual < 0 else usual))
    codes[worded] = np.array(known, dtype=np.int64)[index]
    return codes


def _code(rule: Rule, word: str) -> int:
    """R writes NA for a blank."""
    code = rule.code(word) if word else None
    if code is not None:
        return code
    return BLANK if word in ("", "NA") else _UNKNOWN


def _hint(rule: Rule, word: str) -> str:
    if fold(word) == "tntc":
        return " For plate counts, use a rule like count:250, with the count at which you stop."
    if word.isdecimal() and isinstance(rule, Count) and rule.limit:
        return " Raise the rule's limit above every count that was made, or write TNTC."
    readings = "readings such as a Ct, give their cut-off with --positive-if."
    if word.isdecimal() and rule.positives:
        return f" If the column holds counts, add `--rule count`; if {readings}"
    is_reading = exact(word) is not None or CutOff("<", 0).call_of_word(word) is not None
    return f" If the column holds {readings}" if is_reading and rule.positives else ""


def _ways(rule: Rule, word: str) -> str:
    """Every meaning is offered alike, since any one example might be the opposite of the truth."""
    offered: Sequence[Any] = rule.reports[::-1] if 0 < len(rule.reports) <= 3 else ("REPORT",)
    if word.isdecimal() and isinstance(rule, Count) and rule.limit:
        offered = rule.reports[-1:]
    ways = [f"`--means {word[:60]}={meaning}`" for meaning in (*offered, "skip")]
    return f"Say what it means with {', '.join(ways[:-1])} or {ways[-1]}."
