"""How often `rare-outcome` flags a sound series, and one with its end dilutions swapped."""

import numpy as np

from benchmarks.tools import header, row
from coarsefit.inference.dilution import RARE, judge_patterns
from coarsefit.model.cells import Cells
from coarsefit.model.hidden import POISSON
from coarsefit.model.rules import Alarm

RUNS = 10_000
# The number of dilutions, the fold between them, and the tubes at each.
DESIGNS = [
    (3, 10, 3),
    (3, 10, 5),
    (2, 10, 48),
    (4, 3, 24),
    (7, 10, 8),
    (8, 10, 4),
    (12, 2, 8),
    (12, 2, 96),
    (6, 4, 20_000),
    (24, 1.5, 4),
    (96, 1.05, 1),
]
PLACES = (0.25, 0.5, 0.75)  # Where along the series a tube holds one organism on average.


def judged(amounts, tubes, positives):
    runs = len(positives)
    cells = Cells.tally(
        Alarm(),
        POISSON,
        size=np.tile(amounts, 2 * runs),
        code=np.repeat([0, 1], positives.size),
        pools=np.r_[tubes - positives.ravel(), positives.ravel()].astype(np.float64),
        group=np.tile(np.repeat(np.arange(runs), len(amounts)), 2),
        groups=runs,
    )
    return judge_patterns(cells)


def shares(dilutions, fold, tubes, place, generator):
    amounts = float(fold) ** -np.arange(dilutions)
    chance = -np.expm1(-amounts / amounts[-1] ** place)
    positives = generator.binomial(tubes, chance, (RUNS, dilutions))
    sound = judged(amounts, tubes, positives)

    positives[:, [0, -1]] = positives[:, [-1, 0]]
    swapped = judged(amounts, tubes, positives[: RUNS // 10])
    return sound.improbable.mean(), (sound.rarity < RARE).mean(), swapped.improbable.mean()


def main():
    generator = np.random.default_rng(15)
    header("Dilutions", "Fold", "Tubes", "False alarms", "By rarity alone", "Swap caught")
    for design in DESIGNS:
        alarms, by_rarity, caught = np.array([shares(*design, at, generator) for at in PLACES]).T
        row(*design, f"{alarms.max():.2%}", f"{by_rarity.max():.2%}", f"{caught.min():.0%}")
