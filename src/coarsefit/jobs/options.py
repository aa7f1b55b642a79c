"""The options that several jobs share."""

from typing import Annotated

from coarsefit.inference.confidence import SIDES
from coarsefit.inference.estimators import ESTIMATORS
from coarsefit.inference.intervals import INTERVALS
from coarsefit.inference.methods import PRESETS
from coarsefit.options import Option

Level = Annotated[float, Option("Confidence level", "The confidence level.")]
Side = Annotated[str, Option("Side", "Give an interval, or one bound alone.", choices=tuple(SIDES))]
Estimator = Annotated[
    str | None, Option("Estimator", "How the rate is estimated.", choices=tuple(ESTIMATORS))
]
Interval = Annotated[
    str | None, Option("Interval", "How the limits are found.", choices=tuple(INTERVALS))
]
Like = Annotated[
    str | None, Option("Convention", "Give the numbers of another tool.", choices=tuple(PRESETS))
]
Per = Annotated[
    float, Option("Rate per", "Scale rates and limits, as to so many per 1000.", group="Output")
]
Seed = Annotated[int, Option("Seed", "The seed of any simulation.")]
