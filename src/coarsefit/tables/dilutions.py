"""Dilutions as people write them, each read as the share of an amount that is sample."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Bools, Floats
from coarsefit.errors import InputError, quoted
from coarsefit.model.numbers import exact, is_ratio
from coarsefit.model.rule import fold
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field

Refuse = Callable[[Bools, Callable[[int], str]], None]

_UNDILUTED = ("neat", "undiluted", "stock")
_LARGEST_POWER = 20  # No series is diluted further than this power of ten.
_POWER = r"10 *(\^|\*\*|[\u2070-\u207b\u00b9\u00b2\u00b3])"
_WAYS = "Write a hundredfold one as 10^-2, 1:100 or 0.01."
_READINGS = {
    "share": "shares of sample, such as 0.01",
    "fold": "folds, such as 100 for 1:100",
    "log10": "powers of ten, such as -2 or 2 for 1:100",
}


class _Written(NamedTuple):
    """Either a share that its spelling settles, or a bare number. The other is NaN."""

    shares: Floats
    bare: Floats


def spelled_share(text: str) -> float | None:
    """The share of `1:100`, `1/100`, `1%`, `10^-2`, `10^2`, `100x` or `neat`."""
    text = fold(text)
    if text in _UNDILUTED:
        return 1.0
    text = re.sub(r"^10(?=[-\u2212]\d\d?$)", "10^", text)  # Its superscript has been lost.
    folds = re.fullmatch(r"1 *: *([^:]+)|(.+?) *-?(?:x|\u00d7|fold)", text)
    if folds and not re.fullmatch(r"0\d+", folds[1] or ""):  # 1:05 is a time of day.
        # No fold has three decimals, so those of 1:1.000 are thousands.
        text = "1/" + re.sub(r"[.](?=\d{3}(?!\d))", "", folds[1] or folds[2])
    number = exact(text)
    if number is None or not 1e-300 < number < 1e300:
        return None
    if is_ratio(text):
        return float(number)
    return float(min(number, 1 / number)) if re.search(_POWER, text) else None


def is_dilution(value: object) -> bool:
    return exact(value) is not None or spelled_share(str(value)) is not None


def typed_dilutions(values: Sequence[object], reading: str | None) -> tuple[list[float], list[str]]:
    """The shares of dilutions that an option gives, and any remark on how they were read."""
    shares = np.array([spelled_share(str(value)) or np.nan for value in values])
    numbers = np.array([float(max(min(exact(value) or 0, 1e300), -1e300)) for value in values])
    bare = np.where(np.isnan(shares), numbers, np.nan)

    def refuse(bad: Bools, message: Callable[[int], str]) -> None:
        if bad.any():
            place = int(bad.argmax())
            raise InputError(f"In --dilution, {message(place)}", option="dilution")

    chosen = reading or _settled(bare, "--dilution")
    found = _shares(_Written(shares, bare), chosen, refuse)
    return found.tolist(), [] if reading else _remarks(chosen)


def column_reading(rows: Rows, roles: Iterable[Field | float], chosen: str | None) -> str:
    """What the bare numbers are in some columns of dilutions, which are all written in one way."""
    fields = [role for role in roles if isinstance(role, Field)]
    if chosen or not fields:
        return chosen or "share"
    among = rows.live | rows.left_out  # A filter must not change what the other rows mean.
    bare = np.concatenate([_written(rows, field).bare[among] for field in fields])
    reading = _settled(bare, quoted(rows.name(fields[0])))
    rows.remarks += _remarks(reading)
    return reading


def read_dilutions(rows: Rows, role: Field | float, reading: str) -> Floats:
    """Each row's share. A dilution that was typed as an option is a share already."""
    if not isinstance(role, Field):
        return rows.numbers(role)
    written = _written(rows, role)
    rows.refuse(rows.blank(role), role, lambda _: "the dilution is blank. Fill it in.")
    _refuse_garbled(rows, role, written.bare)
    rows.refuse(
        np.isnan(written.shares) & np.isnan(written.bare),
        role,
        lambda row: (
            f"{quoted(rows.texts(role).of_row(row))} is not a dilution. {_WAYS} Leave out a "
            "control with --where."
        ),
    )
    return _shares(written, reading, lambda bad, message: rows.refuse(bad, role, message))


def _refuse_garbled(rows: Rows, field: Field, bare: Floats) -> None:
    """Spreadsheets turn 1:100 into 160 minutes, in days, and drop the superscript of a power."""
    texts = rows.texts(field).distinct
    folds = [10, 1000, *([100] if texts.str.contains(":").any() else [])]
    days = (60 + np.array(folds)) / (24 * 60)
    rows.refuse(
        np.isclose(bare[:, None], days, rtol=1e-4).any(axis=1),
        field,
        lambda row: (
            f"{bare[row]:.6g} is what a spreadsheet makes of 1:{bare[row] * 24 * 60 - 60:.0f}, "
            "which it takes for a time. Write the dilutions like 10^-2 or 0.01."
        ),
    )
    like_a_power = np.isin(bare, np.arange(100, 110))
    in_a_series = texts.str.contains(r"^(10[-\u2212]\d+|10[1-9])$").sum() > 1
    rows.refuse(
        like_a_power & in_a_series,
        field,
        lambda row: (
            f"{bare[row]:.0f} may be 10^{bare[row] - 100:.0f} without its superscript. Write it "
            f"so, or as 1:{bare[row]:.0f}."
        ),
    )


def _written(rows: Rows, field: Field) -> _Written:
    if rows.is_numeric(field):
        return _Written(np.full(len(rows.live), np.nan), rows.numbers(field))
    texts = rows.texts(field)
    shares = np.array([spelled_share(text) or np.nan for text in texts.distinct])[texts.index]
    numbers = rows.numbers(field, np.isnan(shares), strict=False)
    # 10e-2 is 0.1 to a computer, and 0.01 to most who type it.
    doubtful = texts.where(texts.distinct.str.contains(r"^10[eE]"))
    return _Written(shares, np.where(np.isnan(shares) & ~doubtful, numbers, np.nan))


def _settled(bare: Floats, name: str) -> str:
    """What bare numbers are, if their values allow only one reading."""
    values = bare[~np.isnan(bare)]
    if (values < 0).any():
        return "log10"
    if (values <= 1).all() and (0 not in values or (values % 1 > 0).any()):
        return "share"
    in_percent = re.search(r"(?i)%|percent", name)
    if values.min() >= 1 and values.max() > _LARGEST_POWER and not in_percent:
        return "fold"
    shown = ", ".join(f"{value:g}" for value in np.unique(values)[:5])
    raise InputError(
        f"The dilutions in {name} ({shown}) could be read in several ways. Add "
        f"`--dilution-as fold` for {_READINGS['fold']}; `--dilution-as log10` for "
        f"{_READINGS['log10']}; or `--dilution-as share` for {_READINGS['share']} or 1%.",
        option="dilution_as",
    )


def _shares(written: _Written, reading: str, refuse: Refuse) -> Floats:
    bare = written.bare
    with np.errstate(all="ignore"):
        read = {"share": bare, "fold": 1 / bare, "log10": 1 / 10 ** np.abs(bare)}[reading]
    if reading == "log10" and (bare < 0).any():
        read = np.where(bare > 0, -1, read)
    shares = np.where(np.isnan(bare), written.shares, read)

    def message(row: int) -> str:
        if np.isnan(bare[row]):
            return f"a dilution is the share that is sample, above 0 and at most 1. {_WAYS}"
        return (
            f"{bare[row]:g} is not a dilution, where those are {_READINGS[reading]}. Correct it, "
            "or leave out a control with --where."
        )

    refuse((shares <= 0) | (shares > 1), message)
    return shares


def _remarks(reading: str) -> list[str]:
    return [] if reading == "share" else [f"The dilutions were read as {_READINGS[reading]}."]
