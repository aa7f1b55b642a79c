"""Rewriting recorded reports under a coarser rule."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from coarsefit.arrays import Floats, Ints
from coarsefit.errors import InputError, quoted
from coarsefit.model.cells import Cells
from coarsefit.model.rule import Rule
from coarsefit.model.validity import require_complete, require_served

_SEARCH_STEPS = 100_000


def coarsen(cells: Cells, rule: Rule) -> Cells:
    """The same pools as the coarser rule would have reported them."""
    require_complete(cells.rule)
    require_served(rule, cells.hidden, cells.size)
    return cells.retally(rule=rule, code=coarse_codes(cells, rule))


def coarse_codes(cells: Cells, coarse: Rule) -> Ints:
    """Each cell's report under the coarser rule."""
    fine = cells.rule
    if fine == coarse:
        return cells.code
    # Between edges neither rule changes, unless it is an open count, which one more count shows.
    edges = np.union1d(fine.edges, coarse.edges)
    counts = np.union1d(edges, edges + 1)
    reached = np.searchsorted(counts, cells.hidden.most(cells.size), side="right")
    codes = np.empty_like(cells.code)
    for end in np.unique(reached):
        here = reached == end
        merge = _merge_counts if fine.error_free else _merge_weights
        codes[here] = merge(fine, coarse, counts[:end], cells.code[here])
    return codes


def _merge_counts(fine: Rule, coarse: Rule, counts: Floats, codes: Ints) -> Ints:
    """Under an error-free rule, all the counts behind one report must go the same way."""
    if not coarse.error_free and (coarse.weights(counts).max(axis=1) < 1).any():
        raise InputError(
            f"The rule {coarse} has test errors, so what it would have reported for these pools "
            "is a matter of chance. Coarsening only merges reports.",
            option="to",
        )
    target: dict[int, int] = {}
    for old, new in zip(
        fine.likeliest(counts).tolist(), coarse.likeliest(counts).tolist(), strict=True
    ):
        if target.setdefault(old, new) != new:
            raise InputError(
                f"That distinction was erased: the report {quoted(fine.report(old))} does not say "
                f"whether {coarse} would give {quoted(coarse.report(target[old]))} or "
                f"{quoted(coarse.report(new))}. Reports can only be merged.",
                option="to",
            )
    if not fine.reports:
        return coarse.likeliest(codes.astype(np.float64))
    return np.array([target[code] for code in codes.tolist()], dtype=np.int64)


def _merge_weights(fine: Rule, coarse: Rule, counts: Floats, codes: Ints) -> Ints:
    """With test errors, some sums of the fine reports' weights must be the coarse ones."""
    if coarse.reports:
        search = _assignments(fine.weights(counts).T, coarse.weights(counts).T, [])
        for assigned in islice(search, _SEARCH_STEPS):
            if len(assigned) == len(fine.reports):
                return np.array(assigned)[codes]
    raise InputError(
        f"That distinction was erased: no merging of the recorded reports, with their test errors, "
        f"gives the rule {coarse}. Reports can only be merged.",
        option="to",
    )


def _assignments(fine: Floats, room: Floats, assigned: list[int]) -> Iterator[list[int]]:
    """Depth first, every way to begin packing the fine rows into the coarse ones."""
    yield assigned
    if len(assigned) < len(fine):
        row = fine[len(assigned)]
        for target in np.flatnonzero((room >= row - 1e-12).all(axis=1)).tolist():
            left = room.copy()
            left[target] -= row
            yield from _assignments(fine, left, [*assigned, target])
