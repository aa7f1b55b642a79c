"""Seeded reports from a plan."""

import numpy as np

from coarsefit.inference.design.clusters import spread
from coarsefit.inference.design.plans import Plan, Setting
from coarsefit.model.cells import Cells
from coarsefit.model.simulation import simulate


def draw_groups(setting: Setting, plan: Plan, rate: float, groups: int) -> Cells:
    """Each group has the plan's pools. With an icc, each is a cluster with a rate of its own."""
    generator = np.random.default_rng(setting.seed)
    log_intensity = np.repeat(setting.log_intensity(rate), groups)
    if setting.icc and np.isfinite(log_intensity[0]):
        nodes = spread(setting, rate)
        chances = nodes.weight / nodes.weight.sum()
        log_intensity = generator.choice(nodes.log_intensity, groups, p=chances)
    copies = setting.design(plan).take(np.zeros(groups, dtype=np.int64))
    return simulate(copies, log_intensity, generator)
