"""The numbers behind `compare`, for independent pools and for surveys."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from coarsefit import progress
from coarsefit.arrays import Bools, Floats, Ints
from coarsefit.inference.comparison import Tests, equal_rates, pair_limits
from coarsefit.inference.fitting import STATUSES, point_estimates
from coarsefit.inference.methods import Method
from coarsefit.jobs.survey import Sample, Survey
from coarsefit.model.cells import Cells


class Pairing(NamedTuple):
    """A family is the tested groups that are compared with each other. Pairs are in its order."""

    families: list[Ints]
    first: Ints
    second: Ints


class Compared(NamedTuple):
    rate: Floats  # For each group.
    group_notes: Mapping[str, Bools]
    overall: Tests  # For each family.
    pairwise: Tests
    limits: Floats  # In rows: the two of each pair's difference, and the two of its ratio.
    swapped: Bools  # Where `lr` stood in for the interval that was asked for.


def compare_independent(cells: Cells, pairing: Pairing, method: Method, family: Ints) -> Compared:
    families, first, second = pairing
    fits = point_estimates(cells, method.estimator)
    both = np.c_[first, second].ravel()
    pair = np.repeat(np.arange(len(first)), 2)
    notes = {status: fits.status == i for i, status in enumerate(STATUSES) if i}
    return Compared(
        fits.rate,
        {**notes, **fits.notes},
        equal_rates(cells, fits.loglik, family, len(families)),
        equal_rates(cells.take(both), fits.loglik[both], pair, len(first)),
        *pair_limits(cells, first, second, method.interval, method.confidence.z),
    )


def compare_surveys(
    cells: Cells, pairing: Pairing, method: Method, survey: Survey, samples: Sequence[Sample]
) -> Compared:
    from coarsefit.inference.regression.joint import JointRates
    from coarsefit.inference.regression.one_rate import fit_rate
    from coarsefit.jobs.clustered import rate_status, survey_notes

    families, first, second = pairing
    clustering = survey.clustering(cells)
    models = [fit_rate(*each, clustering) if each.cells.groups else None for each in samples]
    rate = np.full(cells.groups, np.nan)
    overall = np.full((2, len(families)), np.nan)
    joint: dict[int, tuple[JointRates, int]] = {}
    for i, family in enumerate(families):
        if len(family) > 1:
            rates = JointRates([model for group in family if (model := models[group])])
            rate[family] = rates.rates
            overall[:, i] = rates.test(range(len(family)))
            joint |= {group: (rates, place) for place, group in enumerate(family.tolist())}
    pairwise = np.full((6, len(first)), np.nan)
    for i in progress.track(range(len(first)), "Comparing"):
        (rates, own), (_, other) = joint[first[i]], joint[second[i]]
        pairwise[:, i] = rates.contrast(own, other, method.confidence)
    status = np.array([rate_status(each, cells) for each in rate])
    notes = {each: status == each for each in ("at-zero", "at-limit", "not-converged")}
    return Compared(
        rate,
        notes | survey_notes(cells, survey, samples, models),
        Tests(*overall),
        Tests(*pairwise[:2]),
        pairwise[2:],
        np.zeros(len(first), dtype=np.bool_),
    )
