"""The histogram of (group, size, report): all that the likelihood needs of the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from coarsefit.arrays import Floats, Ints, blocks, members, run_starts, sum_by
from coarsefit.model.hidden import Hidden
from coarsefit.model.probabilities import ReportProbabilities
from coarsefit.model.rule import Rule


@dataclass(frozen=True, eq=False)
class Cells:
    """How many pools of each size gave each report, in order of group, size and report.

    For a Poisson count, `size` holds the amount. A group may have no cells.
    """

    rule: Rule
    hidden: Hidden
    groups: int
    group: Ints
    size: Floats
    code: Ints
    pools: Floats

    @classmethod
    def tally(
        cls,
        rule: Rule,
        hidden: Hidden,
        *,
        size: Floats,
        code: Ints,
        pools: Floats,
        group: Ints | None = None,
        groups: int = 1,
    ) -> "Cells":
        """Cells from rows in any order: equal rows merge and empty ones go."""
        group = np.zeros(len(code), dtype=np.int64) if group is None else group
        size_rank, sizes = _ranked(size)
        shape = (int(groups), len(sizes), int(code.max(initial=0)) + 1)
        if prod(shape) <= 4 * len(code):  # Counting is quicker than sorting.
            counts = sum_by((group * shape[1] + size_rank) * shape[2] + code, pools, 0)
            filled = np.flatnonzero(counts > 0)
            group, size_rank, code = np.unravel_index(filled, shape)
            return cls(rule, hidden, groups, group, sizes[size_rank], code, counts[filled])
        if prod(shape) < 2**63:  # One packed key sorts several times faster than three.
            order = np.argsort((group * shape[1] + size_rank) * shape[2] + code)
        else:
            order = np.lexsort((code, size_rank, group))
        order = order[pools[order] > 0]
        group = group[order]
        size = size[order]
        code = code[order]
        first = run_starts(group, size, code)
        merged = sum_by(np.cumsum(first) - 1, pools[order], 0)
        return cls(rule, hidden, groups, group[first], size[first], code[first], merged)

    @classmethod
    def side_by_side(cls, parts: Sequence["Cells"]) -> "Cells":
        """The groups of several sets of cells, numbered on from one set to the next."""
        offsets = np.cumsum([0, *(part.groups for part in parts)])
        group = np.concatenate(
            [part.group + first for part, first in zip(parts, offsets, strict=False)]
        )
        size, code, pools = (
            np.concatenate(field)
            for field in zip(*((p.size, p.code, p.pools) for p in parts), strict=True)
        )
        return cls(parts[0].rule, parts[0].hidden, int(offsets[-1]), group, size, code, pools)

    @cached_property
    def starts(self) -> Ints:
        """Group g holds the cells from starts[g] to starts[g + 1]."""
        return np.searchsorted(self.group, np.arange(self.groups + 1))

    @cached_property
    def probabilities(self) -> ReportProbabilities:
        return ReportProbabilities.of(self.rule, self.hidden, self.size, self.code)

    @cached_property
    def stratum(self) -> Ints:
        """Each cell's place among the distinct (group, size) pairs."""
        return np.cumsum(run_starts(self.group, self.size)) - 1

    @cached_property
    def strata(self) -> "Cells":
        """The design: one cell for each (group, size), whatever the reports."""
        first = run_starts(self.stratum)
        return replace(
            self,
            group=self.group[first],
            size=self.size[first],
            code=np.zeros(np.count_nonzero(first), dtype=np.int64),
            pools=sum_by(self.stratum, self.pools, 0),
        )

    @cached_property
    def condensed(self) -> "Cells":
        """Fewer cells with the same likelihood, and good for nothing else.

        Pools that are known to hold no success are as one pool of their whole size.
        """
        if not self.probabilities.concave:
            return self
        _, weight, _, high = self.probabilities.layers
        empty = (high[0] == 0) & (weight[0] == 1)
        size = self.size.copy()
        pools = self.pools.copy()
        kept = ~empty
        first = np.flatnonzero(empty)
        first = first[run_starts(self.group[first])]
        size[first] = self.total(self.size * empty)[self.group[first]]
        pools[first] = 1
        kept[first] = True
        return replace(
            self, group=self.group[kept], size=size[kept], code=self.code[kept], pools=pools[kept]
        )

    def total(self, per_pool: Floats | float = 1.0) -> Floats:
        """Each group's sum over its pools of a value that is given for each cell."""
        return sum_by(self.group, self.pools * per_pool, self.groups)

    def positives(self) -> Floats:
        """Each group's positive pools; NaN for a rule with no such report."""
        if not self.rule.positives:
            return np.full(self.groups, np.nan)
        return self.total(np.isin(self.code, self.rule.positives).astype(np.float64))

    def reactive(self) -> Floats:
        """Each group's pools that gave any report but the rule's nonreactive one."""
        return self.total((self.code != self.rule.nonreactive).astype(np.float64))

    def take(self, groups: Ints) -> "Cells":
        """The chosen groups, numbered from 0. A group may be chosen many times."""
        index, group = members(self.starts, groups)
        size = self.size[index]
        code = self.code[index]
        pools = self.pools[index]
        return Cells(self.rule, self.hidden, len(groups), group, size, code, pools)

    def batches(self) -> list[Ints]:
        """The groups that have pools, in runs of a size that is quick to solve together."""
        cells = np.diff(self.starts)
        tested = np.flatnonzero(cells)
        depth = len(self.rule.layers(self.code[:1]).weight)
        return [tested[block] for block in blocks(cells[tested] * depth + 4) if len(block)]

    def merged(self, parent: Ints, groups: int) -> "Cells":
        """The same pools, with each group g put into group parent[g]."""
        return self.retally(group=parent[self.group], groups=groups)

    def retally(
        self,
        *,
        rule: Rule | None = None,
        size: Floats | None = None,
        code: Ints | None = None,
        group: Ints | None = None,
        groups: int | None = None,
    ) -> "Cells":
        """The same pools with some of their keys changed."""
        return Cells.tally(
            rule or self.rule,
            self.hidden,
            size=self.size if size is None else size,
            code=self.code if code is None else code,
            pools=self.pools,
            group=self.group if group is None else group,
            groups=self.groups if groups is None else groups,
        )


def _ranked(size: Floats) -> tuple[Ints, Floats]:
    """Each size's place in a rising list that holds them all, and that list."""
    largest = size.max(initial=0)
    if largest <= len(size) and ((whole := size.astype(np.int64)) == size).all():
        return whole, np.arange(largest + 1)
    sizes, place = np.unique(size, return_inverse=True)
    return place, sizes
