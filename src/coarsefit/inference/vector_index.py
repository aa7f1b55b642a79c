"""The vector index: the sum over species of the catch per trap-night times the rate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from coarsefit.arrays import Bools, Floats, Ints, rank, sum_by
from coarsefit.inference.fitting import AT_LIMIT, estimate
from coarsefit.inference.methods import Method
from coarsefit.inference.weighted_sum import weighted_sum
from coarsefit.model.cells import Cells


@dataclass(frozen=True)
class Trapping:
    """Collections, and what they caught. A pair is one species in one group."""

    groups: int
    group: Ints  # For each collection,
    nights: Floats
    copies: Floats  # and how many like it there are. Only empty ones have copies.
    collection: Ints  # For each catch, of which a collection has at most one of a species.
    pair: Ints
    caught: Floats

    def total(self, values: Floats | float) -> Floats:
        """Each group's sum over its collections."""
        return sum_by(self.group, self.copies * values, self.groups)

    def merged(self, group: Ints, groups: int, pair: Ints) -> "Trapping":
        """The same collections in coarser groups."""
        return replace(self, groups=groups, group=group[self.group], pair=pair[self.pair])

    def with_empty_collections(self, total_nights: Floats) -> "Trapping":
        """Nights that no collection accounts for caught nothing, in collections of mean length."""
        seen = self.total(self.nights)
        count = self.total(1)
        short = np.flatnonzero(total_nights > seen * (1 + 1e-9))
        missing = (total_nights - seen)[short]
        length = np.divide(seen[short], count[short], out=missing.copy(), where=count[short] > 0)
        copies = np.maximum(np.round(missing / length), 1)
        return replace(
            self,
            group=np.r_[self.group, short],
            nights=np.r_[self.nights, missing / copies],
            copies=np.r_[self.copies, copies],
        )


@dataclass(frozen=True)
class Indices:
    interval: str  # The name of the one that the species' limits come from.
    nights: Floats  # For each row.
    index: Floats
    low: Floats
    high: Floats
    status: list[str]
    notes: Mapping[str, Bools]
    caught: Floats  # For each pair.
    abundance: Floats
    rate: Floats
    part: Floats  # Of its row's index.


def vector_indices(
    trapping: Trapping, cells: Cells, row: Ints, home: Ints, method: Method, fixed_catch: bool
) -> Indices:
    """`cells` has a group for each pair. Pair i adds to `row[i]`; row r is in group `home[r]`."""
    rows = len(home)
    nights = trapping.total(trapping.nights)[home]
    caught = sum_by(trapping.pair, trapping.caught, cells.groups)
    abundance = caught / np.where(nights > 0, nights, np.nan)[row]
    fits = estimate(cells, method)
    index, low, high, centre = weighted_sum(row, rows, abundance, fits, cells.hidden)

    varies = (trapping.total(1)[home] > 1) & (not fixed_catch)
    tail = method.confidence.tail
    t = np.where(varies, special.stdtrit(trapping.total(1)[home] - 1, 1 - tail), 0)
    below = _relative_error(trapping, fits.low, row, home)
    above = _relative_error(trapping, fits.high, row, home)
    low = low / _widening(centre, low, t * below, tail)
    # Catches are skewed: a sample that misses the best traps understates its own error as well.
    # For gamma catches, the skewness of the mean is twice its relative error.
    # With few collections t would allow billions, so one exponential catch's margin is the most.
    margin = np.minimum(t * above * (1 + 2 * above), -np.log(-np.log1p(-tail)))
    high = high * _widening(high, centre, margin, tail)
    # Where nothing was caught, no more can be infected than the Poisson limit of the catch.
    empty = varies & (sum_by(row, caught, rows) == 0)
    high[empty] = -np.log(tail) / nights[empty]

    def in_any_species(marked: Bools) -> Bools:
        return sum_by(row, marked & (caught > 0), rows) > 0

    notes = {note: sum_by(row, marked, rows) > 0 for note, marked in fits.notes.items()} | {
        "estimate-outside-interval": (index < low) | (index > high),
        "untested-species": in_any_species(cells.total() == 0),
        "all-positive-species": in_any_species(fits.status == AT_LIMIT),
        "catch-taken-as-known": ~varies & (not fixed_catch) & np.isfinite(index),
        "no-trap-nights": nights == 0,
    }
    statuses = {
        "no-data": notes["untested-species"] | notes["no-trap-nights"],
        "not-identified": np.isnan(index),
        "at-limit": in_any_species(fits.rate == 1),
        "at-zero": index == 0,
    }
    return Indices(
        interval=fits.interval or method.interval,
        nights=nights,
        index=index,
        low=low,
        high=high,
        status=np.select(list(statuses.values()), list(statuses), "ok").tolist(),
        notes=notes,
        caught=caught,
        abundance=abundance,
        rate=fits.rate,
        part=np.where(abundance == 0, 0, abundance * fits.rate),
    )


def _relative_error(trapping: Trapping, rate: Floats, row: Ints, home: Ints) -> Floats:
    """The standard error of the log of the infected catch per night, at fixed rates.

    That is a ratio of sums over collections, sum(z) / sum(n). Adding the species within each
    collection allows for traps that catch many of them all. The variance is at least Poisson's.
    """
    rows = len(home)
    collections = len(trapping.group)
    each = np.nan_to_num(rate)[trapping.pair]
    own_row = row[trapping.pair]
    place, count = rank(own_row * collections + trapping.collection, rows * collections)
    infected = sum_by(place, each * trapping.caught, count)[place]  # Of the catch's collection.

    def over_catches(values: Floats) -> Floats:
        return sum_by(own_row, each * trapping.caught * values, rows)

    total = sum_by(own_row, each * trapping.caught, rows)
    number = trapping.total(1)[home]
    with np.errstate(all="ignore"):
        ratio = total / trapping.total(trapping.nights)[home]
        squares = (  # The sum of (z - ratio * n)^2, multiplied out.
            over_catches(infected)
            - 2 * ratio * over_catches(trapping.nights[trapping.collection])
            + ratio**2 * trapping.total(trapping.nights**2)[home]
        )
        variance = np.maximum(squares * number / (number - 1), over_catches(each))
        return np.where((total > 0) & (number > 1), np.sqrt(variance) / total, 0)


def _widening(larger: Floats, smaller: Floats, margin: Floats, tail: float) -> Floats:
    """The factor by which a limit moves when a margin is added to its log distance, in squares.

    An estimate of 0 is infinitely far from its upper limit and would swallow any margin. So the
    distance is at most that from the median limit to this one, for a Poisson count of 0.
    """
    with np.errstate(all="ignore"):
        distance = np.fmin(np.log(larger / smaller), np.log(np.log(tail) / np.log(0.5)))
    return np.asarray(np.exp(np.hypot(distance, margin) - distance))
