"""The least whole number that is enough: of pools, of trials or of positives."""

from collections.abc import Callable

import numpy as np

from coarsefit.arrays import Bools, Floats, Ints


def least_true(
    holds: Callable[[Ints, Floats], Bools], guess: Floats, most: Floats, step: float = 1
) -> Floats:
    """For each row, the least number from 0 to `most` from which `holds`; `most` + 1 if none.

    The search leaves the guess in doubling steps and then bisects, so a right guess costs two
    calls. `holds` is given the rows that are still open, and a number for each.
    """
    under = np.full(len(guess), -1.0)
    over = most + 1.0
    trial = np.clip(np.round(guess), 0, most)
    while len(rows := np.flatnonzero((under < trial) & (trial < over))):
        held = holds(rows, trial[rows])
        over[rows[held]] = trial[rows[held]]
        under[rows[~held]] = trial[rows[~held]]
        middle = np.floor((under[rows] + over[rows]) / 2)
        downward = np.maximum(trial[rows] - step, middle)
        upward = np.minimum(trial[rows] + step, middle)
        trial[rows] = np.where(held, downward, upward)
        step *= 2
    return over


def fewest(enough: Callable[[int], bool], guess: float, most: int, doubt: float = 0) -> int | None:
    """The first number that is enough, if more stay so; None if even `most` are not.

    `doubt` is the share by which the guess may well be wrong.
    """

    def holds(_: Ints, numbers: Floats) -> Bools:
        return np.array([number > 0 and enough(int(number)) for number in numbers])

    start = np.clip(np.array([guess]), 1, most)
    step = max(int(doubt * start[0]), 1)
    (found,) = least_true(holds, start, np.array([float(most)]), step)
    return int(found) if found <= most else None
