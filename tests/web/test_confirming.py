"""What the page carries over, confirms and offers, without a browser."""

import pytest

from coarsefit.web.analyze.form import Form
from coarsefit.web.analyze.submission import Submission


@pytest.mark.parametrize(
    ("task", "values", "per"),
    [
        ("fit", {}, "1000"),
        ("fit", {"shape": "batch", "measure": "total_size"}, "1000"),
        ("fit", {"shape": "batch", "measure": "amount"}, None),
        ("fit", {"shape": "tray"}, None),
        ("fit", {"shape": "export"}, None),
        ("vector_index", {}, None),
        ("regress", {}, None),
    ],
)
def test_a_scale_stays_with_its_job_and_kind_of_pool(task, values, per):
    (entry,) = Form(Submission("fit", {}, {})).fields["per"].shown()
    form = Form(Submission(task, {entry.name: "1000", **values}, {}))
    assert form.options(["per"]).get("per") == per


def test_a_scale_that_is_set_is_never_folded_away():
    (entry,) = Form(Submission("vector_index", {}, {})).fields["per"].shown()
    assert "per" in Form(Submission("vector_index", {entry.name: "100"}, {})).first
