import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import coarsefit as cf
from tests.support import close

COUNTS = cf.Reports({0: 2, 1: 2, 2: 4}, size=2, rule=cf.Count())


def test_the_worked_audit():
    audit = cf.audit(COUNTS, to=cf.Alarm())
    assert (audit.before.rate, audit.after.rate, audit.pools_needed) == (0.625, 0.5, 15)
    assert audit.information_kept == close(6 / 11, 1e-12)
    assert (audit.merged, audit.identified) == ({"positive": ["1", "2"]}, True)
    share = audit.naive["positives_per_pool"]
    assert [share.rate, share.times_less_likely] == close([0.75, (729 / 65536) / (15**6 / 16**8)])
    assert audit.naive["positives_per_trial"].rate == 6 / 16
    assert [row.fitted for row in audit.frequencies] == close([9 / 8, 30 / 8, 25 / 8])


def test_erased_counts_are_never_invented():
    audit = cf.audit(COUNTS.coarsen(cf.Alarm()))
    assert audit.before is None
    assert audit.information_kept == close(2 / 3)


def test_an_alarm_on_an_amount():
    audit = cf.audit(cf.Reports({"positive": 6, "negative": 4}, amount=2))
    mean = -math.log(0.4)
    assert audit.information_kept == close(mean / math.expm1(mean))


@pytest.mark.parametrize(
    ("reports", "rule", "kept"),
    [
        ({"negative": 8}, cf.Alarm(), 1),
        ({"positive": 8}, cf.Alarm(), 0),
        ({"negative": 8}, cf.Threshold(2), 0),
    ],
)
def test_boundaries_give_the_limit(reports, rule, kept):
    audit = cf.audit(cf.Reports(reports, size=2, rule=rule))
    assert (audit.information_kept, audit.notes) == (kept, ("boundary-limit",))


def test_a_routing_can_lose_the_rate():
    audit = cf.audit(
        COUNTS, to=cf.Routing({"00": "same", "01": "mixed", "10": "mixed", "11": "same"})
    )
    assert (audit.identified, audit.after.rate) == (False, None)


@given(st.lists(st.integers(0, 8), min_size=2, max_size=12), st.integers(2, 7), st.booleans())
def test_coarsening_never_adds_information(counts, cut, poisson):
    fine = cf.Reports([*counts, 1], rule=cf.Count(), **{"amount" if poisson else "size": 8})
    # Straight from the moments, since the audit itself rounds a ratio above 1 down.
    from coarsefit.model.likelihood import moments

    log_intensity = np.log([cf.fit(fine).rate])
    chain = [
        fine,
        fine.coarsen(cf.Count(cut + 1)),
        fine.coarsen(cf.Bins(f"0,1-{cut},{cut + 1}+")),
        fine.coarsen(cf.Alarm()),
    ]
    information = [moments(each.cells, log_intensity).information.item() for each in chain]
    assert (np.diff(information) <= 1e-9 * information[0]).all()
