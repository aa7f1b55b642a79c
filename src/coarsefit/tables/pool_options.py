"""The options that say what the columns of a table hold about its pools."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Annotated, Any, TypedDict

import numpy as np

from coarsefit.options import Option

# A column's name or one number; also an array, with an entry for each row.
Value = str | float | Sequence[float] | np.ndarray[Any, Any] | None
Pairs = str | Sequence[str] | Mapping[str, object] | None
Share = float | Fraction | str | None

_pools = partial(Option, group="Pools")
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
            "The share of an amount that is sample, such as 0.01: a column or a number.",
            "value",
        ),
    ]
    report: Annotated[
        str | Collection[Any] | None, _pools("Result", "The column of reports.", "column")
    ]
    freq: Annotated[
        Value, _pools("Pools in a row", "How many identical pools a row stands for.", "value")
    ]
    positives: Annotated[
        Value,
        _pools(
            "Positive pools",
            "The positive pools of a batch: a column; with no file, numbers such as 2,2,0.",
            "value",
        ),
    ]
    pools: Annotated[
        Value, _pools("Pools tested", "The pools of a batch: a column or a number.", "value")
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
    pool_id: Annotated[
        str | None,
        _members("Pool id", "With a row for each member, the column of its pool.", "column"),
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
