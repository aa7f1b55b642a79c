"""`--where` compares values as what they are, and never in the order of their text."""

import polars as pl
import pytest

import coarsefit as cf
from tests.support import refused


def kept(values, where, **options):
    """Each row has a size of its own, which shows whether it was kept."""
    frame = pl.DataFrame({"x": values, "size": range(1, len(values) + 1), "result": 0})
    return [values[int(size) - 1] for size in cf.read(frame, where=where, **options).cells.size]


MONTHS = ["May", "June", "July", "Aug", "september"]
SHORT = ["25-06-24", "26-06-24", "02-07-24", "06-08-24"]
TIMES = ["2024-07-31 14:00", "2024-07-31 6:30 pm", "2024-07-30 23:00", "2024-08-01 09:00"]


@pytest.mark.parametrize(
    ("values", "where", "options", "expected"),
    [
        (MONTHS, "x>=July", {}, MONTHS[2:]),
        (MONTHS, "x<7", {}, MONTHS[:2]),
        (SHORT, "x>=01-07-24", {"dates": "dmy"}, SHORT[2:]),
        (["25-Jun", "2-Jul", "6-Aug"], "x>=1-Jul", {"dates": "dmy"}, ["2-Jul", "6-Aug"]),
        (["Dec-23", "Jun-24", "Aug-24"], "x<Jul-24", {"dates": "dmy"}, ["Dec-23", "Jun-24"]),
        (["Dec-23", "Jun-24", "Aug-24"], "x<Jul-24", {"dates": "mdy"}, ["Jun-24"]),
        (["Dec 2023", "Jun 2024", "Aug 2024"], "x>May 2024", {}, ["Jun 2024", "Aug 2024"]),
        (["0.100", "0.010", "0.1", "1e-1", "1/10"], "x=0.1", {}, ["0.100", "0.1", "1e-1", "1/10"]),
        (["0.100", "0.010"], "x!=0.1", {}, ["0.010"]),
        (["007", "7", "7.0"], "x=7", {}, ["7", "7.0"]),
        (["007", "7"], "x=007", {}, ["007"]),
        (
            ["90071992547409930", "90071992547409931"],
            "x=90071992547409931",
            {},
            ["90071992547409931"],
        ),
        (TIMES, "x>=2024-07-31 18:00", {}, [TIMES[1], TIMES[3]]),
        (TIMES, "x<=2024-07-31", {}, TIMES[:3]),
        (TIMES, "x=2024-07-31", {}, TIMES[:2]),
        (TIMES, "x=2024-07-31 18:30", {}, [TIMES[1]]),
        (["9:30", "2:15 pm", "10:00"], "x>=10:00", {}, ["2:15 pm", "10:00"]),
        (["6", "7", "10"], "x>=July", {}, ["7", "10"]),
        (["2023-07-02", "2024-06-30", "2024-07-31"], "x:month=7", {}, ["2023-07-02", "2024-07-31"]),
        (["2023-08-02", "2024-06-30"], "x>=August", {}, ["2023-08-02"]),
        (["2023-08-02", "2024-06-30"], "x:week>28", {}, ["2023-08-02"]),
        (["2021", "2022", "2023"], "x>2022", {}, ["2023"]),
        (["week 2", "Week 10", "week 9"], "x>week 8", {}, ["Week 10", "week 9"]),
        (["2023-W52", "2024-W01"], "x>2023-W52", {}, ["2024-W01"]),
        (["AA", "Aa", "aa"], "x=Aa", {"case": "keep"}, ["Aa"]),
    ],
)
def test_a_filter(values, where, options, expected):
    assert kept(values, where, **options) == expected


@pytest.mark.parametrize(
    ("values", "where", "message"),
    [
        (SHORT, "x>=01-07-24", "ambiguous.*--dates dmy"),
        (["25-Jun", "2-Jul"], "x>=1-Jul", "a day or a year.*--dates dmy"),
        (["Jun-24", "Aug-24"], "x>=Jul-24", "a day or a year"),
        (["spring", "summer", "autumn"], "x>=summer", "cannot tell what comes before"),
        (["May", "Juin", "July"], "x>=June", "Row 2.*'Juin' is neither before nor after"),
    ],
)
def test_text_has_no_order(values, where, message):
    with refused(message):
        kept(values, where)


def test_labels_that_were_merged_are_named():
    frame = pl.DataFrame({"g": ["AA", "AA", "Aa", "aa", "B"], "size": 5, "result": 0})
    assert "'AA' and 'Aa' and 'aa'. Add case='keep'" in str(cf.fit(frame, by="g"))
    assert [fit.pools for fit in cf.fit(frame, by="g", case="keep")] == [2, 1, 1, 1]
