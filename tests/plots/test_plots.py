import io

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import coarsefit as cf
from tests.support import EXAMPLES, close

POOLS = EXAMPLES / "mosquitoes.csv"
ODD = pl.DataFrame(
    {
        "g": ["$x$", r"$\frac$", "_none", "all", "all"],
        "amount": [1.0, 1, 1, 1e-4, 2],
        "result": ["0", "", "1", "1", "0"],
    }
)
FLAT = cf.Reports({"negative": 3}, size=2, rule=cf.Threshold(5))
RESULTS = {
    "one group": lambda: cf.fit(POOLS),
    "over time": lambda: cf.fit(POOLS, by=["species", "date:epiweek"]),
    "very many": lambda: cf.fit(cf.simulate(0.02, size=10, pools=20, replicates=500)),
    "odd fits": lambda: cf.fit(ODD, by="g"),
    "odd curves": lambda: cf.curve(ODD, by="g"),
    "odd audits": lambda: cf.audit(ODD, by="g"),
    "odd posteriors": lambda: cf.posterior(ODD, by="g", prior="jeffreys"),
    "odd contrasts": lambda: cf.compare(ODD, between="g"),
    "flat fit": lambda: cf.fit(FLAT),
    "flat curve": lambda: cf.curve(FLAT),
    "flat audit": lambda: cf.audit(FLAT),
    "many curves": lambda: cf.curve(POOLS, by="date"),
    "spline": lambda: cf.regress(POOLS, formula="~ species + bs(date:epiweek, 4)", random="site"),
    "levels": lambda: cf.regress(POOLS, formula="~ site"),
    "intercept": lambda: cf.regress(POOLS, formula="~ 1", by="species"),
    "members": lambda: cf.regress(
        EXAMPLES / "swabs.csv", formula="~ age", pool_id="pool", retest="retest"
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_each_result_draws(name):
    result = RESULTS[name]()
    figure = result.plot()
    assert isinstance(figure, Figure)
    assert any(np.isfinite(axes.dataLim.bounds).all() for axes in figure.axes)
    assert result.to_bytes(".png").startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_plots_save_by_their_ending(run, tmp_path, suffix, start):
    assert run("fit examples/mosquitoes.csv --by site --plot", tmp_path / f"a.{suffix}").status == 0
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


def test_points_stand_at_the_estimates_and_labels_are_not_mathematics():
    fits = cf.fit(POOLS, by="site", per=1000)
    drawn = [
        x
        for line in fits.plot().axes[0].lines
        if line.get_marker() == "o"
        for x in line.get_xdata()
    ]
    assert drawn == close([fit.rate for fit in fits])
    assert r"\$x\$" in [
        label.get_text() for label in cf.fit(ODD, by="g").plot().axes[0].get_yticklabels()
    ]


def test_a_tiny_rate_fills_its_plot():
    axes = cf.curve(cf.Reports({"positive": 10, "negative": 10**5}, size=100)).plot().axes[0]
    assert axes.get_xlim()[1] < 5e-6
    (dashed,) = (line for line in axes.lines if line.get_linestyle() == "--")
    assert dashed.get_xdata()[0] == close(1e-6, 1e-3)


def weekly(series):
    """Ten single mosquitoes for each series and week, with so many positive."""
    rows = [
        (name, week, 1, int(i < hits))
        for name, each in series.items()
        for week, hits in zip((8, 9, 12), each, strict=True)
        for i in range(10)
    ]
    return pl.DataFrame(rows, ["g", "Week", "size", "result"], orient="row")


def test_numbered_weeks_are_a_time_axis_and_panels_share_a_scale():
    series = {"a": (1, 2, 3), "b": (5, 6, 7), "none": (0, 0, 0)}
    figure = cf.fit(weekly(series), by=["g", "Week"]).plot()
    first, second = figure.axes
    points = [xy for line in first.lines if line.get_marker() == "o" for xy in line.get_xydata()]
    assert np.array(points) == pytest.approx(np.array([(8, 0.1), (9, 0.2), (12, 0.3)]))
    assert first.get_ylim() == second.get_ylim()
    assert "as every estimate is 0: none." in figure.get_supxlabel().replace("\n", " ")


def test_groups_with_no_estimate_take_no_line():
    figure = cf.fit(ODD, by="g").plot()
    assert len(figure.axes[0].get_yticks()) == 3
    assert "no estimate" in figure.get_supxlabel()


@pytest.mark.filterwarnings("error")
def test_a_label_gets_a_font_that_has_it_or_the_plot_says_that_none_has():
    def drawn(text):
        return cf.fit(weekly({text: (1, 2, 3)}), by="g").plot()

    figure = drawn("\u1d81")  # In STIX, which comes with matplotlib, and not in its usual font.
    figure.savefig(io.BytesIO(), format="png")
    assert "font" not in figure.get_supxlabel()
    assert "No installed font" in drawn("\U0010fffd\U00016f00").get_supxlabel()


def test_a_fitted_band_is_never_cut_off_and_panels_share_a_scale():
    formula = "~ species + bs(date:epiweek, 6)"
    assert len({axes.get_ylim() for axes in cf.regress(POOLS, formula=formula).plot().axes}) == 1
    for axes in cf.regress(POOLS, formula=formula, where="site=Meadow").plot().axes:
        assert axes.collections[0].get_datalim(axes.transData).y1 <= axes.get_ylim()[1]
