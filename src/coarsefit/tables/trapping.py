"""Pools, catches and a roster of traps, matched by group and species."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Floats, Ints, sum_by
from coarsefit.errors import InputError, listed, quoted
from coarsefit.inference.vector_index import Trapping
from coarsefit.model.cells import Cells
from coarsefit.model.groups import Groups
from coarsefit.model.hidden import BINOMIAL
from coarsefit.model.reports import Origin, Recorded
from coarsefit.tables.catches import CatchColumns, Catches, read_catches
from coarsefit.tables.effort import Effort
from coarsefit.tables.labels import label_key
from coarsefit.tables.layout import open_layout
from coarsefit.tables.pools import trials_held
from coarsefit.tables.reading import reports_of
from coarsefit.tables.trap_rosters import TrapRoster, read_roster


@dataclass(frozen=True)
class TrappedPools:
    """A pair is one species in one group. Every group has at least one."""

    species: str
    pairs: Groups
    cells: Cells  # By pair.
    trapping: Trapping
    origin: Origin

    def without(self, name: str) -> "TrappedPools":
        """The same collections and pools, no longer told apart by one column."""
        groups, _ = self.pairs.without(self.species)
        wider, group = groups.without(name)
        pairs, pair = self.pairs.without(name)
        trapping = self.trapping.merged(group, wider.count, pair)
        return replace(
            self, pairs=pairs, cells=self.cells.merged(pair, pairs.count), trapping=trapping
        )


def read_trapped_pools(
    data: object, reading: Mapping[str, Any], shown: Sequence[str], own: Mapping[str, Any]
) -> TrappedPools:
    """`shown` are the columns of the groups, and `own` the options of the vector index itself."""
    effort = Effort.of(own, shown)
    options = {**reading, "by": effort.by}
    catches, roster = own.get("catches"), own.get("roster")
    caught = own.get("caught", "caught")
    tested, held = _read_pools(data, options, effort, with_catches=catches is None)
    found = held or read_catches(catches, caught, effort, tested.origin.options)
    species = effort.species
    keep_case = tested.origin.options.get("case") == "keep"
    named = [tested.groups.without(species)[0], found.groups]
    listing = None
    if roster is not None:
        listing = read_roster(roster, effort, tested.origin.options, found.traps)
        listing = _for_each_period(listing, _joined(named, keep_case)[0])
        named.append(listing.groups)
    groups, group_at = _joined(named, keep_case)

    pools = tested.cells.total()
    is_species = (pools > 0) | ~tested.groups.keys[species].blank()
    kept = np.flatnonzero(is_species)
    pairs, pair_at = _joined([tested.groups.take(kept), found.pairs], keep_case)
    pairs, place = _with_every_group(pairs, groups, keep_case)
    tested_at, caught_at = (place[each] for each in pair_at)
    cells = tested.cells.take(kept).merged(tested_at, pairs.count)
    trapping = found.trapping.merged(group_at[1], groups.count, caught_at)
    _, home = pairs.without(species)
    if held is None:
        _require_catches(pairs, cells, caught_at, effort)

    total, entries = np.full((2, groups.count), np.nan)
    total[group_at[1]] = found.total_nights
    was_trapped = trapping.total(1) > 0
    was_tested = sum_by(home, cells.total(), groups.count) > 0
    if listing:
        total[:] = 0
        total[group_at[2]] = listing.nights
        entries[group_at[2]] = listing.entries
    if held is None:  # Pools with no catches at all suggest a missing file, and not empty traps.
        total[was_tested & ~was_trapped] = np.nan
    trapping = _with_all_nights(trapping, total, entries if effort.trap else None, groups)

    nights = trapping.total(trapping.nights)
    number = sum_by(trapping.pair, trapping.caught, pairs.count)
    trials = cells.total(cells.size)
    remarks = [
        *found.remarks,
        *(listing.remarks if listing else ()),
        *_naming("Caught but not tested", pairs, (number > 0) & (trials == 0)),
        *_naming(
            "More were tested than caught, as when some pools come from other traps",
            pairs,
            (trials > number) & (nights > 0)[home] & (held is None),
        ),
        *_naming(
            "In the roster but with no catch, and so taken to have caught nothing",
            groups,
            (nights > 0) & ~was_trapped,
        ),
    ]
    return TrappedPools(species, pairs, cells, trapping, tested.origin.remarking(*remarks))


def _read_pools(
    data: object, options: Mapping[str, Any], effort: Effort, with_catches: bool
) -> tuple[Recorded, Catches | None]:
    """The pools by group and species; and the catches, if those are simply what the pools held."""
    layout = open_layout(data, options, [effort.species, *(effort.trap if with_catches else ())])
    if layout.hidden is not BINOMIAL:
        raise InputError("The vector index counts individuals, so it needs --size.", option="size")
    species = layout.further(effort.species, "species")
    columns = CatchColumns(layout.table, effort) if with_catches else None
    rows = layout.rows(columns.fields if columns else [species])
    held = partial(trials_held, layout=layout)
    catches = columns.read(rows, held, are_pools=True) if columns else None
    return reports_of(rows, layout, {**layout.by, effort.species: species}), catches


def _joined(parts: Sequence[Groups], keep_case: bool) -> tuple[Groups, list[Ints]]:
    """The groups of any part, matched as labels are, and where each part's are among them."""
    counts = [part.count for part in parts]
    rows = np.arange(sum(counts))
    in_first = (rows < counts[0]).astype(np.float64)  # Its spellings are preferred.
    keys = {}
    for name, key in parts[0].keys.items():
        texts = pl.Series([t for part in parts for t in part.keys[name].texts()], dtype=pl.String)
        keys[name] = label_key(texts, rows, in_first, key.dated, keep_case=keep_case)
    groups, place = Groups.of_rows(keys, len(rows))
    return groups, np.split(place, np.cumsum(counts)[:-1])


def _crossed(first: Groups, second: Groups) -> Groups:
    """Each of the first with each of the second, which changes fastest."""
    outer, inner = np.divmod(np.arange(first.count * second.count), second.count)
    return Groups({**first.take(outer).keys, **second.take(inner).keys}, len(outer))


def _for_each_period(roster: TrapRoster, known: Groups) -> TrapRoster:
    periods, _ = known.without(*roster.groups.keys)
    return roster._replace(
        groups=_crossed(periods, roster.groups),
        nights=np.tile(roster.nights, periods.count),
        entries=np.tile(roster.entries, periods.count),
    )


def _with_every_group(pairs: Groups, groups: Groups, keep_case: bool) -> tuple[Groups, Ints]:
    """A group in which nothing was caught or tested gets a pair for each species."""
    _, (everywhere, used) = _joined([groups, pairs], keep_case)
    empty = groups.take(np.flatnonzero(~np.isin(everywhere, used)))
    every_species, _ = pairs.without(*groups.keys)
    whole, (place, _) = _joined([pairs, _crossed(empty, every_species)], keep_case)
    return whole, place


def _require_catches(pairs: Groups, cells: Cells, caught_at: Ints, effort: Effort) -> None:
    """A table of collections may omit a catch of 0. A table of totals may not."""
    species = pairs.keys[effort.species]
    unknown = ~np.isin(species.index, species.index[caught_at])
    unlisted = ~np.isin(np.arange(pairs.count), caught_at)
    missing = (unknown if effort.trap else unlisted) & (cells.total() > 0)
    if missing.any():
        advice = "Add a row with a catch of 0, or leave the pools out with --where."
        if (missing & unknown).any():
            name = species.labels[species.index[missing & unknown][0]]
            caught = [species.labels[i] for i in np.unique(species.index[caught_at])]
            advice = (
                f"The catches name {listed(caught) or 'no species'}, and never {quoted(name)}. "
                "If it has another name there, give it that name with --recode, in the form "
                f"{quoted(f'{effort.species}:{name}=NAME', 200)}. Or leave its pools out with "
                "--where."
            )
        raise InputError(
            f"These have tested pools but no row in --catches: {_names(pairs, missing)}. {advice}",
            option="catches",
        )


def _with_all_nights(
    trapping: Trapping, total: Floats, entries: Floats | None, groups: Groups
) -> Trapping:
    """`entries` counts the roster's collections. Without them, a group is one collection."""
    usual = total if entries is None else total / np.fmax(entries, 1)
    nights = np.where(np.isnan(trapping.nights), usual[trapping.group], trapping.nights)
    trapping = replace(trapping, nights=nights)
    seen = trapping.total(nights)
    short = (seen > total * (1 + 1e-9)) | ((total == 0) & (trapping.total(1) > 0))
    if short.any():
        raise InputError(
            "The roster or --total-nights has fewer trap-nights than the collections show for "
            f"{_names(groups, short)}: {total[short][0]:g}"
            + (f" against {seen[short][0]:g}" if seen[short][0] else "")
            + ". If a column of the roster holds totals, name it with --total-nights.",
            option="total_nights",
        )
    if entries is not None:  # A group with no collection to go by has those of the roster.
        absent = np.flatnonzero((trapping.total(1) == 0) & (total > 0) & (entries > 0))
        trapping = replace(
            trapping,
            group=np.r_[trapping.group, absent],
            nights=np.r_[trapping.nights, usual[absent]],
            copies=np.r_[trapping.copies, entries[absent]],
        )
    return trapping.with_empty_collections(total)


def _names(groups: Groups, marked: Bools) -> str:
    return listed(groups.take(np.flatnonzero(marked)).names(), 6)


def _naming(words: str, groups: Groups, marked: Bools) -> Iterator[str]:
    if marked.any():
        yield f"{words}: {_names(groups, marked)}."
