"""Laboratory sheets, against recorded values and against the same data in long form."""

import io
import math
import pickle
import shlex

import pandas as pd
import polars as pl
import pytest

import coarsefit as cf
from coarsefit.tables.commands import command_line
from tests.support import ROOT, close, refused

SAMPLES = ROOT / "tests/reference/laboratory"
WELLS = "--positives infected --pools wells --amount 0.1 --dilution"
SERIES = {"positives": "infected", "pools": 4, "amount": 0.1, "dilution": "dilution"}
CT = {"report": "ct", "positive_if": "<=37", "size": 10}
TRAY = "quanti-tray-2000"


def sheet(*lines):
    return io.StringIO("\n".join(lines) + "\n")


def series(*dilutions):
    return sheet("dilution;infected", *map("{};{}".format, dilutions, (4, 3, 1)))


def column(*cells):
    return sheet("pool;ct", *(f"p{place};{cell}" for place, cell in enumerate(cells)))


@pytest.mark.parametrize(
    ("line", "rates"),
    [
        (
            "total_insects.csv --positives pools_positive --pools pools_tested --per 1000 "
            "--total-size insects_tested",
            [3.128],
        ),
        (
            "well_volume.csv --positives Positive --pools Valid --by Well "
            "--total-amount 'Volume per well'",
            [821.9, 821.9],
        ),
        (
            "tray.csv --positives large,small --pools 49,48 --amount 1.884,0.16 --by sample "
            "--per 100",
            [144.8, 12.20],
        ),
        (
            "wide_plates.csv --report dil_0,dil_1,dil_2 --amount 0.1,0.02,0.004 --rule count:100 "
            "--by mouse",
            [3041.7, 403.2],
        ),
        ("ct_undetermined.csv --report ct --positive-if '<=37'", [0.03974]),
        ("ct_zero.csv --report ct --positive-if '<=37' --per 1000 --means 0=negative", [9.356]),
        (f"dilution_log10.csv {WELLS} log10_dilution", [15964.6]),
        (f"dilution_fold.csv {WELLS} fold", [15964.6]),
        (f"dilution_power.csv {WELLS} dilution", [15964.6]),
        (f"dilution_colon.csv {WELLS} dilution", [15964.6]),
        (f"dilution_ratio.csv {WELLS} DF", [70.22]),
        ("negatives.csv --positives Infected --negatives Uninfected --amount Dilution", [153.57]),
        ("rows_per_well.csv --report grew --amount cells --pool-id well", [1 / 1471]),
    ],
)
def test_a_sample_sheet(run, line, rates):
    name, *options = shlex.split(line)
    results = run("fit --interval lr --format json", SAMPLES / name, *options).json["results"]
    assert [result["rate"] for result in results] == close(rates, 4e-4)


@pytest.mark.parametrize(
    "dilutions",
    [
        ("1", "0.1", "0,01"),
        ("neat", "1:10", "1 : 100"),
        ("10^0", "10^-1", "10⁻²"),
        ("10^0", "10^1", "10²"),
        ("1", "10-1", "10-2"),
        ("1/1", "1/10", "1 in 100"),
        ("1x", "10-fold", "100x"),
        ("100%", "10%", "1%"),
        ("1", "10", "100"),
        ("0", "-1", "\u22122"),
        ("1E+00", "1E-01", "1E-02"),
    ],
)
def test_every_spelling_of_a_dilution(dilutions):
    expected = close(cf.fit(positives=[4, 3, 1], pools=4, amount=[0.1, 0.01, 0.001]).rate)
    if dilutions[-1] != "0,01":
        assert cf.fit(series(*dilutions), **SERIES).rate == expected
    typed = ";".join(dilutions)
    assert cf.fit(positives="4,3,1", pools=4, amount=0.1, dilution=typed).rate == expected
    wide = sheet("a,b,c", "4,3,1")
    assert cf.fit(wide, positives="a,b,c", pools=4, amount=0.1, dilution=typed).rate == expected


def test_small_whole_numbers_could_be_folds_or_powers():
    with refused("--dilution-as fold.*--dilution-as log10"):
        cf.fit(series(1, 2, 3), **SERIES)
    for reading, shares in (("fold", [1, 1 / 2, 1 / 3]), ("log10", [0.1, 0.01, 0.001])):
        expected = cf.fit(positives=[4, 3, 1], pools=4, amount=[share / 10 for share in shares])
        assert cf.fit(series(1, 2, 3), dilution_as=reading, **SERIES).rate == close(expected.rate)


@pytest.mark.parametrize(
    ("dilutions", "message"),
    [
        (("0.1", "0.01", "0"), "Row 4.*0 is not a dilution"),
        (("-1", "2", "-3"), "Row 3.*2 is not a dilution"),
        (("0.1", "10", "100"), "several ways"),
        (("1:10", "1:100", "mock"), "'mock' is not a dilution"),
        (("10e-1", "10e-2", "10e-3"), "'10e-1' is not a dilution"),
        (("1:10", "0.111111111", "0.736111111"), "Row 3.*makes of 1:100"),
        (("0.048611111", "0.111111111", "0.736111111"), "Row 2.*makes of 1:10,"),
        (("100", "10-1", "10-2"), "may be 10\\^0"),
        (("101", "102", "103"), "may be 10\\^1"),
        (("10/1", "1/10", "1/100"), "at most 1"),
    ],
)
def test_doubtful_dilutions_are_refused(dilutions, message):
    with refused(message):
        cf.fit(series(*dilutions), **SERIES)


def test_a_filter_does_not_change_what_a_dilution_means():
    fit = cf.fit(series(1, 10, 100), where="infected=3", **SERIES)
    assert fit.rate == close(math.log(4) / 0.01)


WIDE = pl.DataFrame(
    {"site": list("aabb"), "x": [1, 2, 3, 5], "big": [3, 2, 5, 4], "little": [0, 1, None, 3]}
)
LONG = WIDE.unpivot(["big", "little"], index=["site", "x"]).with_columns(
    size=pl.col("variable").replace_strict({"big": 50, "little": 5})
)
AS_WIDE = {"positives": ["big", "little"], "pools": 6, "size": [50, 5]}
AS_LONG = {"positives": "value", "pools": 6, "size": "size"}
COMPLETE = LONG.drop_nulls()
SHAPES = [
    (WIDE, AS_WIDE),
    (WIDE.to_pandas(), {"positives": "big,little", "pools": 6, "size": "50,5"}),
    (
        COMPLETE.with_columns(no=6 - pl.col("value"), total=6 * pl.col("size")),
        {"positives": "value", "negatives": "no", "total_size": "total"},
    ),
    (pl.concat([LONG.with_row_index("batch")] * 3), AS_LONG | {"pool_id": "batch"}),
]


@pytest.mark.parametrize(("frame", "shape"), SHAPES)
@pytest.mark.parametrize(
    ("job", "options"),
    [
        (cf.fit, {"by": "site", "interval": "lr"}),
        (cf.compare, {"between": "site"}),
        (cf.regress, {"formula": "~ x"}),
        (cf.audit, {}),
    ],
)
def test_every_command_takes_every_shape(job, options, frame, shape):
    found, expected = (job(f, **s, **options) for f, s in ((frame, shape), (LONG, AS_LONG)))
    pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas(), rtol=1e-6)


@pytest.mark.parametrize(("frame", "shape"), SHAPES)
def test_the_vector_index_takes_every_shape(frame, shape):
    frame = frame if isinstance(frame, pl.DataFrame) else WIDE
    options = {"species": "site", "total_nights": 2, "where": "site=a", "estimator": "mle"}
    index = cf.vector_index(frame, **options, **shape)
    rate = cf.fit(LONG, where="site=a", **AS_LONG).rate
    assert index.vector_index == close(2 * 6 * 55 / 2 * rate)


def test_a_wide_sheet_may_be_headed_by_its_amounts(run, write):
    path = write("sample,0.1,0.01\na,3,1\n")
    line = "fit --positives 0.1,0.01 --amount 0.1,0.01 --pools 3 --format json"
    expected = cf.fit(positives=[3, 1], pools=3, amount=[0.1, 0.01]).rate
    assert run(line, path).json["results"][0]["rate"] == close(expected)


def test_a_wide_result_gives_its_command_and_pickles(run):
    wide = {"report": ["dil_0", "dil_1"], "amount": [0.1, 0.02], "rule": "count:100"}
    fit = pickle.loads(pickle.dumps(cf.fit(SAMPLES / "wide_plates.csv", **wide)))
    again = run(command_line(fit.as_table().table).removeprefix("coarsefit ") + " --format json")
    assert again.json["results"][0]["rate"] == close(fit.rate)


@pytest.mark.parametrize(("cell", "means"), [("", "=skip"), ("NA", "=skip"), ("ND", "nd=skip")])
def test_a_plate_is_left_out_only_on_purpose(cell, means):
    options = {"report": "a,b,c", "amount": "0.1,0.02,0.004", "rule": "count:100"}
    with refused("--means .*=skip"):
        cf.fit(sheet("a,b,c", f"{cell},62,11"), **options)
    fit = cf.fit(sheet("a,b,c", f"{cell},62,11"), means=means, **options)
    assert fit.rate == close(73 / 0.024)
    assert "Left out 1 cell" in str(fit)


def test_a_word_among_positives_can_be_skipped():
    options = {"positives": "a,b", "pools": 4, "amount": "1,0.1", "means": "nt=skip"}
    assert cf.fit(sheet("a,b", "nt,1"), **options).rate == close(-10 * math.log(0.75))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"amount": "1,2,3"}, "--amount has 3 entries and --positives names 2"),
        ({"positives": "a", "amount": "1,0.1"}, "2 entries and --positives names 1 column\\."),
        ({"positives": "a,a"}, "one column twice"),
        ({"positives": "a,z"}, "no column 'z'"),
        ({"negatives": "b"}, "either --pools or --negatives"),
        ({"total_amount": 4}, "either --total-amount or --amount"),
    ],
)
def test_a_shape_that_does_not_add_up(options, message):
    with refused(message):
        cf.fit(sheet("a,b", "3,1"), **{"positives": "a,b", "pools": 4, "amount": 1} | options)


def test_positives_that_are_written_out_of_their_pools():
    expected = cf.fit(positives=[4, 1], pools=[4, 5], amount=[1, 0.1]).rate
    assert cf.fit(sheet("a,b", "4/4,1 of 5"), positives="a,b", amount="1,0.1").rate == expected
    assert cf.fit(positives="4/4,1/5", amount="1,0.1").rate == expected
    with refused("Row 3.*needs --pools"):
        cf.fit(sheet("a", "4/4", "1"), positives="a", amount=1)


def test_a_series_in_another_order_is_refused():
    frame = pd.DataFrame({"result": [1, 0, 0], "n": [1, 20, 50]})
    assert cf.fit(frame, size=frame.n).rate == cf.fit(frame, size="n").rate
    with refused("--size is a Series whose index differs"):
        cf.fit(frame, size=frame.n[::-1])
    with refused("index differs"):
        cf.fit(report=frame.result, size=frame.n[::-1])


def test_a_total_need_not_divide_evenly():
    fit = cf.fit(positives=2, pools=7, total_size=1000)
    assert (fit.rate, fit.trials) == (close(1 - (5 / 7) ** (7 / 1000)), 1000)
    assert "taken as equal" in str(fit)
    smaller, larger = (cf.fit(positives=2, pools=7, size=size) for size in (142, 143))
    assert larger.high < fit.high < smaller.high
    with refused("5 trials cannot fill 7 pools"):
        cf.fit(positives=2, pools=7, total_size=5)
    with refused("do not divide"):
        cf.fit(positives=2, pools=7, total_size=1000, rule="threshold:2")


def test_one_total_for_several_batches_is_ambiguous():
    with refused("total of one batch"):
        cf.fit(tally="positive=2,negative=8", total_size=100)
    with refused("total of one batch"):
        cf.fit(positives="2,1", pools=5, total_size=100)
    with refused("one entry for each column"):
        cf.fit(sheet("a,b", "2,1"), positives="a,b", pools=5, total_size=100)


def test_a_total_given_as_a_size_is_pointed_out():
    options = {"positives": "Positive", "pools": "Valid", "amount": "Volume per well"}
    assert "total_amount='Volume per well'" in str(cf.fit(SAMPLES / "well_volume.csv", **options))
    options = {"positives": "Infected", "negatives": "Uninfected", "amount": "Dilution"}
    assert "total" not in str(cf.fit(SAMPLES / "negatives.csv", **options))


def test_the_rows_of_one_pool_count_once():
    options = {"report": "grew", "amount": "cells", "pool_id": "well"}
    fit = cf.fit(SAMPLES / "rows_per_well.csv", **options)
    assert (fit.pools, fit.positives, fit.skipped) == (4, 2, (("a further row of one pool", 8),))
    lines = ["plate,well,cells,grew", "p,w1,10,1", "p,w1,10,", "p,w2,10,0", "q,w1,10,0"]
    assert [fit.pools for fit in cf.fit(sheet(*lines), by="plate", **options)] == [2, 1]
    with refused("pool 'w1' has '0' here and '1' in another row"):
        cf.fit(sheet(*lines), **options)
    with refused("pool 'w1' has"):
        cf.regress(SAMPLES / "rows_per_well.csv", formula="~ variant", **options)


def test_readings_and_the_words_for_no_signal():
    none = ["Undetermined", "N/A", "NaN", "No Ct", "neg", ">40", "37.01", "45"]
    fit = cf.fit(column(*none, "37", "1", "22.5", "<12"), **CT)
    assert (fit.pools, fit.positives) == (12, 4)
    assert cf.fit(column("37", "36,9"), **CT | {"positive_if": "<37"}).positives == 1
    assert cf.fit(column("0", "0.2", "0.9"), **CT | {"positive_if": ">0.2"}).positives == 1
    assert cf.fit(column("30", "30.0", "20"), means="30=negative", **CT).positives == 1
    assert cf.fit(pl.DataFrame({"ct": [30, None]}), means="=negative", **CT).pools == 2


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("0", "no signal.*--means 0=negative"),
        ("-1", "no signal"),
        ("", "--means =negative.*--means =skip"),
        (">35", "not a reading"),
        ("invalid", "--means invalid=skip"),
    ],
)
def test_a_doubtful_reading_is_asked_about(cell, message):
    with refused(message):
        cf.fit(column("30", cell, "40"), **CT)


def test_a_reading_is_no_count_whose_comma_separates_thousands():
    found = cf.fit(sheet("well;ct", "A;28,312", "B;39,5", "C;31,004"), **CT)
    assert (found.positives, found.pools) == (2, 3)
    with refused("--decimal comma"):
        cf.fit(sheet("well;ct", "A;28,312", "B;39,500"), **CT)


def test_a_footnote_is_no_blank_reading():
    lines = ["pool,n,ct", "p1,10,30", "p2,10,40", "Read on Monday,,"]
    assert cf.fit(sheet(*lines), **CT | {"size": "n"}).pools == 2


def test_readings_with_no_cut_off():
    with refused("--positive-if"):
        cf.fit(SAMPLES / "ct_undetermined.csv", report="ct")
    with refused("a sign and a number"):
        cf.fit(SAMPLES / "ct_undetermined.csv", report="ct", positive_if=37)


def test_plus_and_minus():
    fit = cf.fit(column("+", "-", "\u2212", "+", "-"), report="ct", size=1)
    assert (fit.pools, fit.positives) == (5, 2)
    with refused(
        "'-' is neither positive nor negative"
    ):  # Here it may mean that nothing was tested.
        cf.fit(column("positive", "negative", "-"), report="ct", size=1)


# From the maker's tables, which give two decimals for the larger tray and one for the smaller.
@pytest.mark.parametrize(
    ("tray", "positives", "expected"),
    [
        (TRAY, "1,0", 1.00),
        (TRAY, "47,48", 691.03),
        (TRAY, "48,48", 1011.16),
        (TRAY, [49, 47], 2419.57),
        ("quanti-tray", 50, 200.5),
    ],
)
def test_a_typed_tray(tray, positives, expected):
    assert cf.fit(tray=tray, positives=positives).rate == pytest.approx(expected, 3e-4, 0.005)


def test_a_sheet_of_trays():
    fits = cf.fit(SAMPLES / "tray.csv", tray=TRAY)
    assert fits["tap"].rate == close(cf.fit(tray=TRAY, positives="10,1").rate)
    assert fits.table.nouns.unit == "100 mL"
    diluted = cf.fit(sheet("L,S,d", "10,1,1:10"), tray=TRAY, positives="L,S", dilution="d")
    assert diluted.rate == close(10 * fits["tap"].rate)
    assert "2 trays were read as one" in str(cf.fit(sheet("large,small", "9,1", "8,2"), tray=TRAY))


def test_a_tap_that_is_sampled_again_is_another_sample():
    lines = ["sample,date,large,small", "tap,2024-06-01,0,0", "well,2024-06-01,3,0"]
    assert list(cf.fit(sheet(*lines), tray=TRAY)[0].group) == ["sample"]
    lines.append("tap,2024-06-08,40,9")
    assert [fit.positives for fit in cf.fit(sheet(*lines), tray=TRAY)] == [0, 49, 3]
    for option in ("by", "across"):
        assert len(cf.fit(sheet(*lines), tray=TRAY, **{option: "date"})) == 3
    assert "3 trays were read as 2 samples" in str(cf.fit(sheet(*lines), tray=TRAY, by="sample"))


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["large,small", "50,1"], {}, "50 positives among 49"),
        (["id,large,small", "a,5,"], {}, "If none, write 0"),
        (["large,small", "5,1"], {"per": 100}, "leave out --per"),
        (["large,small", "5,1"], {"positives": "large"}, "two columns"),
        (["yellow large,uv large,small", "5,1,1"], {}, "two columns"),
    ],
)
def test_a_faulty_tray(lines, options, message):
    with refused(message):
        cf.fit(sheet(*lines), tray=TRAY, **options)


def test_a_dilution_with_a_point_for_thousands():
    def rate(dilutions, **options):
        rows = "".join(f"{d};{y}\n" for d, y in zip(dilutions, (6, 4, 1), strict=True))
        shape = {"positives": "y", "pools": 6, "amount": 0.1, "dilution": "d"}
        return cf.fit(io.StringIO("d;y\n" + rows), **shape, **options).rate

    expected = close(rate(["1e-3", "1e-4", "1e-5"]))
    assert rate(["1:1.000", "1:10.000", "1:100.000"]) == expected
    assert rate(["1/1.000", "1/10.000", "1/100.000"], decimal="comma") == expected
    with refused("ambiguous"):
        rate(["1/1.000", "1/10.000", "1/100.000"])
