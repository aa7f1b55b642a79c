"""The options that say what the columns of a table hold about its pools."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Annotated, Any, TypedDict

import numpy as np

from coarsefit.options import Option
from coarsefit.tables.assays import TRAYS

# A column's name or one number. A sequence has an entry for each row, or for each dilution.
Value = str | float | Sequence[float | str] | np.ndarray[Any, Any] | None
Pairs = str | Sequence[str] | Mapping[str, object] | None
Share = float | Fraction | str | None

_pools = partial(Option, group="Pools")
_laboratory = partial(Option, group="Laboratory sheets")
_members = partial(Option, group="Members and retests")


class PoolOptions(TypedDict, total=False):
    """What the columns of a table say about its pools."""

    size: Annotated[
        Value, _pools("Pool size", "The trials of each pool: a column or a number.", "value")
    ]
    amount: Annotated[
        Value,
        _pools("Amount", "The volume, mass or dose of each pool: a column or a number.", "value"),
    ]
    dilution: Annotated[
        Value,
        _pools(
            "Dilution",
            "How far each amount was diluted, such as 10^-2, 1:100 or 0.01: a column or a number.",
            "value",
        ),
    ]
    report: Annotated[
        str | Collection[Any] | None,
        _pools("Result", "The column of reports, or one for each dilution, as in a,b,c.", "column"),
    ]
    freq: Annotated[
        Value, _pools("Pools in a row", "How many identical pools a row stands for.", "value")
    ]
    positives: Annotated[
        Value,
        _pools(
            "Positive pools",
            "The positive pools of a batch: a column, or one for each dilution, as in a,b,c. With "
            "no file, numbers such as 2,2,0. Written as 2/3, they need no --pools.",
            "value",
        ),
    ]
    pools: Annotated[
        Value, _pools("Pools tested", "The pools of a batch: a column or a number.", "value")
    ]
    negatives: Annotated[
        Value,
        _pools(
            "Negative pools", "The negative pools of a batch, in the place of --pools.", "value"
        ),
    ]
    total_size: Annotated[
        Value,
        _pools(
            "Total size",
            "The trials of all the pools of a batch together. The pools are taken as equal.",
            "value",
        ),
    ]
    total_amount: Annotated[
        Value,
        _pools(
            "Total amount",
            "The amount in all the pools of a batch together. The pools are taken as equal.",
            "value",
        ),
    ]
    tally: Annotated[
        str | Mapping[Any, int] | None,
        _pools("Tally", "With no file, each report with its pools, such as 0=2,1=2,2=4."),
    ]
    means: Annotated[
        Pairs,
        _pools(
            "Meaning of a word",
            "What a word means, as in Confirmed=positive or Pending=skip.",
            repeats=True,
        ),
    ]
    positive_if: Annotated[
        str | None,
        _laboratory(
            "Positive if", "The cut-off for a report that is a reading, such as <=37 for a Ct."
        ),
    ]
    dilution_as: Annotated[
        str | None,
        _laboratory(
            "Dilutions written as",
            "Whether a hundredfold dilution is written 0.01, 100 or -2, if the values leave doubt.",
            choices=("share", "fold", "log10"),
        ),
    ]
    tray: Annotated[
        str | None,
        _laboratory(
            "Tray",
            "The tray whose positive wells were counted. Rates are then per 100 mL.",
            choices=tuple(TRAYS),
        ),
    ]
    pool_id: Annotated[
        str | None,
        _members(
            "Pool id",
            "The column that names each row's pool. Rows are then its members; or, with --size or "
            "--amount, repeats that count once.",
            "column",
        ),
    ]
    retest: Annotated[
        str | None, _members("Retest", "The column of the members' own retests.", "column")
    ]
    retest_sensitivity: Annotated[
        Share, _members("Sensitivity of a retest", "Give it if it is not the pool test's.")
    ]
    retest_specificity: Annotated[
        Share, _members("Specificity of a retest", "Give it if it is not the pool test's.")
    ]
