"""The nodes on which clusters' predictors are integrated out, and their weights.

All the clusters of a level share one set of nodes, which are shifts from the centre. A level's
*kernel* holds the probability of each node given each node of the level above. It is the
trapezoid rule, whose error falls exponentially once the step is below the integrand's width.
Steps grow smoothly away from the data, so that the long tails of a beta cost few nodes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coarsefit.arrays import Floats, Ints, sum_by
from coarsefit.inference.mixing import Form, Normal
from coarsefit.inference.stencil import STEP, Derivatives, Stencil

MOST_NODES = 300_000
MOST_WEIGHTS = 6_000_000
LEAST_LOG = -230.0  # Smaller terms are dropped, since products of them would be subnormal.

_STEP_IN_WIDTHS = 0.65
_NARROW_STEP = 0.85  # A narrow spread changes the likelihood little, and so does its error.
_FASTEST_GROWTH = 0.12
_LEAST_INFORMATION = 4.0  # Even a flat likelihood has a shoulder of about this sharpness.
_NARROW = 0.02  # A variance, in units of the squared width of a cluster's likelihood.
FLAT = 14.0  # This far past the data, in the predictor, a likelihood has stopped changing.
_TAIL_NODES = 60


class Resolution(NamedTuple):
    """How sharp the clusters' likelihoods are, and the predictors between which they change."""

    information: Floats  # Of each innermost cluster.
    parents: Sequence[Ints]  # For each level but the outermost, each cluster's parent.
    low: float
    high: float


class Nodes(NamedTuple):
    """The nodes outside `kept` only carry the tails' mass, which goes to the nearest kept one."""

    every: Floats
    log_width: Floats
    kept: slice

    @property
    def shifts(self) -> Floats:
        return self.every[self.kept]

    @classmethod
    def spaced(cls, step: float, growth: float, ends: Floats, tails: bool) -> "Nodes | None":
        """Steps that start at `step` and tend to `growth` times the shift; None if too many.

        `ends` has the distances below and above. With `tails`, fast-growing steps go on to 1e13.
        """
        below, above = np.ceil(np.arcsinh(ends * growth / step) / growth).astype(int)
        if below + above > MOST_NODES:
            return None
        tail = _TAIL_NODES if tails else 0
        index = np.arange(-below - tail, above + tail + 1)
        shifts = step / growth * np.sinh(growth * index)
        widths = step * np.cosh(growth * index)
        if tails:
            upward, downward = np.exp((index - above) / 2), np.exp((-below - index) / 2)
            shifts += upward - downward
            shifts -= shifts[below + tail]
            widths += (upward + downward) / 2
        return cls(shifts, np.log(widths), slice(tail, len(index) - tail))

    def weights(self, log_density: Floats) -> Floats:
        """The probabilities of the kept nodes, from a log-density at every node."""
        logs = log_density + self.log_width
        every = relative_exp(logs, logs.max(axis=-1, keepdims=True))
        found = every[..., self.kept]
        found[..., 0] += every[..., : self.kept.start].sum(axis=-1)
        found[..., -1] += every[..., self.kept.stop :].sum(axis=-1)
        return np.asarray(found / found.sum(axis=-1, keepdims=True))


class Level(NamedTuple):
    """A spread too narrow for any nodes is taken as a wider one mixed with none at all.

    That keeps its mean and variance. The part with no spread stays at the parent's shift, so
    such a level's `shifts` are its own nodes followed by those of the nearest wide level.
    """

    nodes: Nodes
    shifts: Floats
    least_variance: float  # That of the wider spread; 0 for a level that is not narrow.


def choose_levels(
    form: Form, centre: float, dispersions: Floats, resolution: Resolution
) -> list[Level] | None:
    """Nodes for each level, or None if too many are needed."""
    low = min(resolution.low - centre, 0)
    high = max(resolution.high - centre, 0)
    sd = np.sqrt(dispersions.cumsum() / form.unit_dispersion(np.array(centre)))
    likely = centre + np.clip(np.linspace(low, high, 21), -5 * sd[-1], 5 * sd[-1])
    variances = dispersions / form.unit_dispersion(likely).max()
    information = _information_by_level(resolution, variances)
    narrow = variances * information < 12 * _NARROW
    least = np.where(narrow, _NARROW / information, 0.0)
    widths = (information + 1 / _widened(variances, least)) ** -0.5
    steps = widths * np.where(variances * information < _NARROW, _NARROW_STEP, _STEP_IN_WIDTHS)
    sd = np.sqrt(sd**2 + least.cumsum())
    # Narrow levels that follow each other share their shifts.
    family = np.cumsum(~(narrow & np.r_[False, narrow[:-1]]))
    levels: list[Level] = []
    parents = np.zeros(1)
    for i, own in enumerate(family == family[:, None]):
        if own[:i].any():
            nodes, shifts = levels[-1].nodes, parents
        elif found := _nodes(form, steps[own].min(), sd[own].max(), low, high):
            nodes, shifts = found, np.r_[found.shifts, parents] if narrow[i] else found.shifts
        else:
            return None
        if len(parents) * len(shifts) > MOST_WEIGHTS:
            return None
        levels.append(Level(nodes, shifts, least[i]))
        parents = shifts
    return levels


def _information_by_level(resolution: Resolution, variances: Floats) -> Floats:
    """The most that any cluster of each level knows of its own predictor."""
    each = resolution.information
    most = [each.max()]
    for parent, variance in zip(resolution.parents[::-1], variances[::-1], strict=False):
        each = sum_by(parent, each / (1 + each * variance), 0)
        most.append(each.max())
    return np.asarray(np.array(most[::-1]) + _LEAST_INFORMATION)


def _widened(variance: Floats, least: Floats) -> Floats:
    """Smoothly, the larger of the two."""
    widened: Floats = variance + least * np.exp(-variance / (least + 1e-300))
    return widened


def _nodes(form: Form, step: float, sd: float, low: float, high: float) -> Nodes | None:
    core = max(min(4.5 * sd, max(-low, high)), step)
    growth = min(_FASTEST_GROWTH, 0.9 * step / core)
    if isinstance(form, Normal):
        return Nodes.spaced(step, growth, np.clip([-low, high], 8 * sd, 22 * sd), tails=False)
    return Nodes.spaced(step, growth, np.array([-low, high]) + FLAT, tails=True)


def kernel(form: Form, level: Level, parents: Floats, centre: float, root: float) -> Derivatives:
    """With axes (parents, nodes), and derivatives in `root`, the square root of the dispersion.

    For beta and gamma, whose shape depends on the centre, its derivatives follow.
    """
    least_root = np.sqrt(level.least_variance * form.unit_dispersion(np.array(centre)))
    step = STEP * max(abs(root), float(least_root))
    if isinstance(form, Normal):
        stencil = Stencil(np.array([root]), np.array([step]))
        centres = np.zeros(3)
    else:
        stencil = Stencil(np.array([root, centre]), np.array([step, STEP]))
        centres = stencil.points[:, 1]
    dispersions = stencil.points[:, 0] ** 2
    return stencil.derivatives(_weights(form, level, parents, centres, dispersions))


def _weights(
    form: Form, level: Level, parents: Floats, centres: Floats, dispersions: Floats
) -> Floats:
    """The kernel for each of some centres and dispersions, along the first axis."""
    nodes = level.nodes
    centres, dispersions = centres[:, None, None], dispersions[:, None, None]
    parent = centres + parents[:, None]
    used = dispersions
    if level.least_variance:
        used = _widened(dispersions, level.least_variance * form.unit_dispersion(parent))
    found = nodes.weights(form.log_density(centres + nodes.every, parent, used))
    if not level.least_variance:
        return found
    share = dispersions / used
    mixed = np.zeros((*found.shape[:2], len(level.shifts)))
    np.multiply(found, share, out=mixed[..., : found.shape[2]])
    each = np.arange(len(parents))
    mixed[:, each, each - len(parents)] += 1 - share[..., 0]
    return mixed


def relative_exp(logs: Floats, top: Floats) -> Floats:
    relative = logs - top
    return np.asarray(np.exp(relative, out=np.zeros_like(relative), where=relative > LEAST_LOG))


def interpolation(shifts: Floats) -> tuple[Floats, Floats]:
    """Coarser, equally spaced shifts, and the matrix that carries a smooth function from them."""
    step, points = 0.2, np.arange(-4, 6)
    cell = np.floor(shifts / step).astype(np.int64)
    gaps = (shifts / step - cell)[:, None] - points
    matrix = np.zeros((len(shifts), cell.max() - cell.min() + len(points)))
    for i, point in enumerate(points):
        others = points != point
        lagrange = (gaps[:, others] / (point - points[others])).prod(axis=1)
        matrix[np.arange(len(shifts)), cell - cell.min() + i] = lagrange
    return step * np.arange(cell.min() + points[0], cell.max() + points[-1] + 1), matrix
