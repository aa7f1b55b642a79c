"""A size or an amount that is the total over the pools of a batch."""

import re

import numpy as np

from coarsefit.arrays import Floats
from coarsefit.errors import quoted
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.rules import Alarm
from coarsefit.tables.layout import Layout
from coarsefit.tables.rows import Rows
from coarsefit.tables.scans.scan import Field


def shared_out(
    rows: Rows, layout: Layout, role: Field | float, total: Floats, pools: Floats
) -> Floats:
    """Each pool's part of its batch's total. A mean size need not be whole."""
    size = np.where(rows.live, total / np.maximum(pools, 1), 1.0)
    if layout.hidden is BINOMIAL:
        rows.refuse(
            (size > 0) & (size < 1),
            role,
            lambda row: (
                f"{total[row]:.0f} trials cannot fill {pools[row]:.0f} pools. If that is the size "
                "of each pool, give it as --size."
            ),
            "total_size",
        )
        rows.refuse(
            (size % 1 > 0) & (not isinstance(layout.rule, Alarm)),
            role,
            lambda row: (
                f"{total[row]:.0f} trials do not divide into {pools[row]:.0f} equal pools, which "
                f"the rule {layout.rule} needs. Give each pool's --size."
            ),
            "total_size",
        )
    if (pools[rows.live] > 1).any():
        rows.remarks.append(
            f"Only the total {layout.hidden.measure} of each batch is known, so its pools were "
            "taken as equal. If they differed much, the rate is likely to be somewhat higher."
        )
    return size


def doubt_totals(rows: Rows, role: Field | float, pools: Floats) -> None:
    """A size that keeps step with the number of pools, or is called a total, is likely one."""
    if not isinstance(role, Field) or (pools[rows.live] == 1).all():
        return
    size = rows.numbers(role)
    used = rows.live & (size > 0)
    if not used.any():
        return
    each = np.log(size[used] / pools[used])
    in_step = 2 * each.std() < np.log(size[used]).std() and len(np.unique(pools[used])) > 1
    name = rows.name(role)
    is_named = re.search(r"(?i)total|tested", name) and (role.option == "amount" or each.min() >= 0)
    if in_step or is_named:
        rows.remarks.append(
            f"{quoted(name)} was read as the {role.option} of each single pool, but it looks like "
            f"a total over the row's pools. If so, these rates are far too low: give "
            f"`--total-{role.option} {name}` in the place of --{role.option}."
        )
