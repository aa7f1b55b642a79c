"""One grammar reads a number in an option, a form and a cell."""

from fractions import Fraction as F

import numpy as np
import pandas as pd
import polars as pl
import pytest

import coarsefit as cf
from coarsefit.model.numbers import exact, number_list, number_range, whole
from tests.support import close, refused

SPELLED = {
    "0,1%": F(1, 1000),
    "99,5 %": F(995, 1000),
    "1/2,000": F(1, 2000),
    "1 in 1000": F(1, 1000),
    "2 per 1 000": F(2, 1000),
    "1/4": F(1, 4),
    "1/10.0000": F(1, 10),
    "0,25": F(1, 4),
    "3\u2030": F(3, 1000),
    "10^-2": F(1, 100),
    "10\u207b\u00b2": F(1, 100),
    "2.5 \u00d7 10^3": F(2500),
    "1,000,000": F(10**6),
    "1.234,5%": F(12345, 1000),
    "1E-03": F(1, 1000),
}


@pytest.mark.parametrize("text", SPELLED)
def test_an_option_and_a_cell_agree(write, text):
    assert exact(text) == SPELLED[text]
    cell = cf.read(write(f'amount,result\n"{text}",0\n')).cells.size.item()
    assert cell == close(SPELLED[text], 1e-15)


@pytest.mark.parametrize(
    "text", ["1,500", "2,5", "1/0", "1/-2", "1e9999", "5%%", "", "1 in", "\u0661"]
)
def test_doubtful_text_is_no_number(text):
    assert exact(text) is None


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("0.1 to 0.5%", [F(1, 1000), F(5, 1000)]),
        ("0.5-2%", [F(5, 1000), F(2, 100)]),
        ("0,1\u20130,5 %", [F(1, 1000), F(5, 1000)]),
        ("1 to 2 per 1000", [F(1, 1000), F(2, 1000)]),
        ("0.002,0.02", [F(2, 1000), F(2, 100)]),
        ("0.001,2%", [F(1, 1000), F(2, 100)]),
        ("1e-3-1e-2", [F(1, 1000), F(1, 100)]),
        ("1/1000..5/1000", [F(1, 1000), F(5, 1000)]),
        ("0,1%", [F(1, 1000)]),
        ("10^-3", [F(1, 1000)]),
    ],
)
def test_a_range(text, ends):
    assert list(map(exact, number_range(text, "rate"))) == ends


def test_a_refusal_quotes_what_was_typed():
    with refused("not '0,1,0,5'"):
        number_range("0,1,0,5", "rate")
    with refused("'1,500'. Write 1500 or 1.5"):
        whole("1,500", "--pools", 1, 10**6)
    with refused("--size 1500 for one, or --size '1, 500' for a list"):
        number_list("1,500", "size")
    assert number_list("1, 500", "size") == number_list("1,500", "size", 2) == ["1", "500"]


def test_typed_lists_settle_one_another():
    assert cf.read(positives="0,5", pools=9, size="1,500").cells.size.max() == 500
    assert cf.read(positives=1, pools=9, amount="0,5").cells.size.max() == 0.5


def test_a_count_is_never_a_fraction(write):
    path = write("amount,y,n\n1,3/3,3\n0.1,1 of 3,3\n0.01,0,3\n")
    assert cf.read(path, positives="y", pools="n").histogram == {"negative": 5, "positive": 4}
    assert cf.read(positives="3/3,1/3", pools=3, size=2).histogram["positive"] == 4
    with refused("Row 2.*out of 3 pools, but --pools says 5"):
        cf.read(path, positives="y", pools=5)
    with refused("'50/2' is not a number"):
        cf.read(write("size,result\n50/2,0\n"))
    with refused("'6/2'"):
        cf.read(positives=1, pools="6/2", size=2)


def test_a_computed_size_is_whole_and_na_is_blank(write):
    reports = cf.read(write(f"size,result\n{0.07 * 100!r},1\nNA,NA\n5,NA\n"))
    assert (reports.cells.size.tolist(), reports.skipped) == ([7], (("no report", 2),))


@pytest.mark.parametrize("array", [list, np.array, pd.Series, pl.Series])
def test_arrays_in_the_place_of_columns(array):
    sizes, reports = array([5, 5, 10]), array([1, 0, 0])
    expected = cf.fit(cf.Reports([1, 0, 0], size=[5, 5, 10])).rate
    assert cf.fit(size=sizes, report=reports).rate == expected
    assert cf.fit(size=sizes, report=array(["pos", "neg", "neg"])).rate == expected
    assert cf.fit(size=sizes, report=array([True, False, False])).rate == expected
    frame = pd.DataFrame({"g": ["a"] * 3})
    assert cf.fit(frame, size=sizes, report=reports, by="g")[0].rate == expected
    with refused("Entry 3 of --size"):
        cf.fit(size=array([5, 5, -1]), report=reports)


def test_design_reads_ranges_and_lists_as_they_are_meant():
    typed = cf.design.detect(rate="0.1 to 0.5%", size=10).best
    assert typed == cf.design.detect(rate=[0.001, 0.005], size=10).best
    with refused("--size 1500 for one"):
        cf.design.evaluate(rate=0.001, size="1,500", pools=10)
