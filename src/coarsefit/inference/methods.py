"""Which estimator and interval to use, and the presets that follow other tools' conventions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from coarsefit.errors import InputError, require_choice
from coarsefit.inference.confidence import Confidence, Limits
from coarsefit.inference.estimators import ESTIMATORS
from coarsefit.inference.intervals import INTERVALS, Interval
from coarsefit.inference.intervals.default import default
from coarsefit.inference.intervals.score import score
from coarsefit.inference.maximum import Maximum


@dataclass(frozen=True)
class Method:
    """A preset may take another interval for some groups, and then names it in a note."""

    estimator: str = "mle"
    named_interval: str | None = None  # None for the default.
    confidence: Confidence = field(default_factory=Confidence)
    if_all_negative: tuple[str, Interval] | None = None
    if_unpooled: tuple[str, Interval] | None = None
    also_with: tuple[str, ...] = ()  # Other intervals with which a preset's tool does the same.

    @property
    def interval(self) -> str:
        """The interval's name. The default may fall back to `lr`: see `Estimates.interval`."""
        return self.named_interval or ("blaker" if self.confidence.side == "both" else "exact")

    @property
    def limits(self) -> Interval:
        return default if self.named_interval is None else INTERVALS[self.named_interval]

    def require_default(self, option: str) -> None:
        """Pools in clusters have one way of being fitted."""
        if self.estimator != "mle" or self.named_interval not in (None, "lr"):
            raise InputError(
                f"--{option} goes only with `--estimator mle` and `--interval lr`, which are its "
                "defaults.",
                option=option,
            )


def _wilson_on_trials(top: Maximum, confidence: Confidence) -> Limits:
    """Wilson's interval for no successes, as if every trial had been tested alone."""
    trials = top.cells.total(top.cells.size)
    return Limits(np.zeros_like(trials), confidence.z**2 / (trials + confidence.z**2), {})


PRESETS: Mapping[str, Method] = {
    "pooledinfrate": Method(
        "firth",
        "skew-score",
        if_all_negative=("wilson-on-trials", _wilson_on_trials),
        if_unpooled=("score-used", score),
        also_with=("score", "lr-plain"),
    ),
    "cdc-excel": Method("gart", "skew-score", if_all_negative=("score-used", score)),
    "pooltestr": Method("mle", "lr-plain"),
    "mpn": Method("mle", "jarvis"),
    "elda": Method("mle", "cloglog-wald"),
}


def choose(
    estimator: str | None = None,
    interval: str | None = None,
    level: float = 0.95,
    side: str = "both",
    like: str | None = None,
) -> Method:
    """The method that options name. An estimator or interval that is given overrides a preset's."""
    method = Method()
    if like is not None:
        require_choice("like", like, PRESETS)
        method = PRESETS[like]
    if interval is not None:
        require_choice("interval", interval, INTERVALS)
        if interval not in (method.named_interval, *method.also_with):
            method = Method(method.estimator)
        method = replace(method, named_interval=interval)
    if estimator is not None:
        require_choice("estimator", estimator, ESTIMATORS)
        method = replace(method, estimator=estimator)
    return replace(method, confidence=Confidence(level, side))
