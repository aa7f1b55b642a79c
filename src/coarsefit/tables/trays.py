"""`--tray`: a tray's wells and their volumes, as the options that they stand for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from coarsefit.errors import InputError, flag, listed
from coarsefit.model.rule import fold
from coarsefit.options import comma_list
from coarsefit.tables.assays import TRAYS
from coarsefit.tables.roles import MEASURES
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.headers import unique_names
from coarsefit.tables.scans.scan import Field

NOUNS = {"pools": "wells", "unit": "100 mL"}
SAMPLE_HEADINGS = ("sample", "sample id", "sample_id", "sample name", "sample_name")


def tray_options(options: Mapping[str, Any], is_typed: bool) -> dict[str, Any]:
    """Amounts are in units of 100 mL, so that every command's rates are per 100 mL."""
    tray = options["tray"]
    for other in (*MEASURES, "pools", "negatives", "report", "tally", "freq"):
        if other in options:
            raise InputError(
                f"--tray knows its wells and takes their --positives, so leave out {flag(other)}.",
                option=other,
            )
    wells = TRAYS[tray]
    given = len(comma_list(options.get("positives")))
    if given != len(wells) and (given or is_typed):
        raise InputError(_ask(tray), option="positives")
    pools = [each.number for each in wells]
    amounts = [each.millilitres / 100 for each in wells]
    if len(wells) == 1:
        return {"pools": pools[0], "amount": amounts[0]}
    return {"pools": pools, "amount": amounts}


def tray_columns(tray: str, columns: Sequence[str]) -> list[str]:
    """The columns of positive wells, where their headings leave no doubt."""
    names = unique_names(columns)
    found = [[name for name in names if wells.name in fold(name)] for wells in TRAYS[tray]]
    if any(len(choices) != 1 for choices in found):
        known = listed(filter(None, names), 20)
        raise InputError(f"{_ask(tray)} The columns are {known}.", option="positives")
    return [name for (name,) in found]


def samples(rows: Rows, fields: Sequence[Field]) -> int:
    """How many samples these columns tell apart."""
    labels = [rows.texts(field).index[rows.live] for field in fields]
    return len(np.unique(np.array(labels).T, axis=0)) if fields else 1


def pooling_remarks(rows: Rows, fields: Sequence[Field]) -> list[str]:
    count, apart = rows.count[rows.live].sum(), samples(rows, fields)
    if count <= apart:
        return []
    read = "one sample" if apart == 1 else f"{apart:,} samples"
    return [
        f"The {count:,.0f} trays were read as {read}. For each tray's own result, name the "
        "columns that tell them apart with --by."
    ]


def _ask(tray: str) -> str:
    if len(TRAYS[tray]) == 1:
        return f"With `--tray {tray}`, give the positive wells in --positives: a column or a count."
    return (
        f"With `--tray {tray}`, give the positive large wells and then the small ones in "
        "--positives: two columns, or two counts such as 45,12."
    )
