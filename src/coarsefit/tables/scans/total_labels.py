"""What a row's labels say about whether it is a total."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Ints
from coarsefit.tables.cells import factorise
from coarsefit.tables.scans.body import Body

_MEANS = "averages?|avg|(geo|geometric |arithmetic )?mean"
_STATISTICS = r"min(imum)?|max(imum)?|lowest|highest|median|std?\.? ?dev|standard (deviation|error)"
_INITIALS = r"sd|std|sem?|cv|n|count|range"  # SE is a zone too, and SD a state.
TOTAL_WORDS = (
    f"{_MEANS}|cumulative|ytd|"  # Such a row sums up others too, if not as their sum.
    "(sub|sous|grand)?(totals?|totale[sn]?|totaal|totaux|totalt)|sums?|(zwischen|gesamt)?summe|"
    "suma|soma|somme|summa|(ins)?gesamt|razem|celkem|toplam|yhteens\u00e4|"
    "\u0438\u0442\u043e\u0433\u043e|\u0432\u0441\u0435\u0433\u043e|"
    "[\u5408\u5c0f\u603b\u7dcf][\u8a08\u8ba1]"
)
_LOOSE_WORDS = "all|overall|combined"  # These may as well name an honest group.
_FILLERS = "grand|sub|sous|general|for|of|the|in|per|season|pools?|samples?|tested"
_STRONG = rf"(?i)\b({TOTAL_WORDS})\b"
_ANY = rf"(?i)\b({TOTAL_WORDS}|{_LOOSE_WORDS})\b"


class TotalLabels(NamedTuple):
    """One entry for each row."""

    strong: Bools  # A cell has the word "total" or its like, and not merely "all".
    # The cell says no more than that, or names the rows beside it: "North total", but not "Total
    # coliforms".
    agrees: Bools
    named: Bools  # Both hold of one cell.
    label: Ints  # The same number for the same text, and 0 for all that agree or have no word.


def read_labels(body: Body, header: Sequence[str]) -> TotalLabels:
    strong, agrees, named = np.zeros((3, len(body)), dtype=np.bool_)
    label = np.zeros(len(body), dtype=np.int64)
    matched = body.cells.select(pl.all().str.contains(_ANY))
    headings = {
        word.removesuffix("s") for name in header for word in re.findall(r"[^\W\d_]+", name.lower())
    }
    idle = "|".join(
        [
            TOTAL_WORDS,
            _LOOSE_WORDS,
            _FILLERS,
            *(f"{word}s?" for word in sorted(headings)[:200] if len(word) > 1),
        ]
    )

    def subject(texts: pl.Series) -> pl.Series:
        return texts.str.to_lowercase().str.replace_all(rf"\b({idle})\b|\W", "")

    for cells, has_word in zip(body.cells, matched, strict=True):
        rows = has_word.arg_true().to_numpy().astype(np.int64)
        if not len(rows):
            continue
        subjects = subject(cells[rows])
        own = (subjects == "").to_numpy().copy()
        if 2 * own.sum() > len(body):  # A label that most rows have marks nothing.
            continue
        for beside in (np.maximum(rows - 1, 0), np.minimum(rows + 1, len(body) - 1)):
            for other, other_has_word in zip(body.cells[beside], matched[beside], strict=True):
                if not own.all():
                    own |= ((subject(other) == subjects) & ~other_has_word).to_numpy()
        is_strong = cells[rows].str.contains(_STRONG).to_numpy()
        named[rows] |= is_strong & own
        strong[rows] |= is_strong
        agrees[rows] |= own
        label[rows[is_strong]] = factorise(subjects)[1][is_strong] + 1
    return TotalLabels(strong, agrees, named, np.where(agrees, 0, label))


def summary_rows(body: Body, named: Bools) -> tuple[Bools, Bools]:
    """The rows labelled as means, and those of other statistics that sum up the rows above."""

    def labelled(words: str) -> Bools:
        return body.cells.select(pl.all().str.contains(rf"(?i)^({words})[.:]?$")).to_numpy()

    def above(cells: Bools) -> Bools:
        return np.concatenate([np.zeros_like(cells[:1]), cells[:-1]])

    def below(cells: Bools) -> Bools:
        return above(cells[::-1])[::-1]

    mean, worded = labelled(_MEANS) & named[:, None], labelled(_STATISTICS)
    if not (mean | worded).any():
        return mean[:, 0], worded[:, 0]
    repeated = body.cells.select(pl.all().eq_missing(pl.all().shift(-1))).to_numpy()
    alone = ~repeated & ~above(repeated)  # A label that stands twice running names a group.
    summary = named[:, None] | worded
    is_last = np.r_[body.after_gap[1:], True][:, None]
    statistic = worded & alone & (above(summary) | below(summary) | is_last)
    following = (worded | (labelled(_INITIALS) & ~below(mean))) & alone
    for _ in range(4):
        statistic |= following & above(mean | statistic)
    return np.asarray(mean.any(axis=1)), np.asarray(statistic.any(axis=1))
