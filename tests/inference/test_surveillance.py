"""Real files, against SciPy and PooledInfRate 1.6."""

import pytest

import coarsefit as cf
from tests.support import CHICAGO, close, shared, shared_rows

FORT_COLLINS = {"size": "total", "report": "test_code"}
METHODS = {
    ("mle", "lr"): ("mle", "lr_low", "lr_high"),
    ("firth", "skew-score"): ("firth", "skew_score_low", "skew_score_high"),
    ("gart", "score"): ("gart", "score_low", "score_high"),
    ("mir", "wald"): ("mir", "wald_low", "wald_high"),
}


@pytest.mark.parametrize(
    ("data", "options", "table"),
    [
        ("chicago", {**CHICAGO, "by": ["Species"]}, "chicago_species"),
        ("chicago", {**CHICAGO, "by": ["Species", "Date:epiweek"]}, "chicago_species_week"),
        (
            "fort_collins",
            {**FORT_COLLINS, "by": ["zone", "spp", "year", "week"]},
            "fort_collins_week",
        ),
    ],
)
def test_tables(data, options, table):
    pools, rows = (
        cf.read(shared(f"data/{data}.csv"), **options),
        shared_rows(f"reference/surveillance/{table}.csv"),
    )
    for (estimator, interval), columns in METHODS.items():
        if columns[0] not in rows[0]:
            continue
        fits = {
            tuple(fit.group.values()): fit
            for fit in cf.fit(pools, estimator=estimator, interval=interval)
            if fit.pools
        }
        assert len(fits) == len(rows)
        for row in rows:
            fit = fits[tuple(row.values())[: len(options["by"])]]
            assert [fit.pools, fit.positives, fit.trials] == [
                int(row[name]) for name in ("pools", "positives", "trials")
            ]
            for found, column in zip((fit.rate, fit.low, fit.high), columns, strict=True):
                if row[column] and not (
                    column == estimator and any(note.startswith(estimator) for note in fit.notes)
                ):
                    assert found == close(max(float(row[column]), 0), 1e-6), (row, column)


def test_every_trap_week_gets_an_answer():
    fits = cf.fit(shared("data/chicago.csv"), by=["Trap", "Date:epiweek"], **CHICAGO).to_polars()
    assert fits.height == 4012
    assert fits.select("rate", "low", "high").null_count().sum_horizontal().item() == 0
    assert (fits["low"] < fits["high"]).all()


def test_placeholders_are_counted_and_are_not_zeros():
    fits = cf.fit(
        shared("data/fort_collins.csv"), by=["zone", "spp", "year", "week"], **FORT_COLLINS
    )
    assert fits.skipped == (("no report", 5689),)
    assert [fit.rate for fit in fits if fit.status == "no-data"] == [None] * 73


# PooledInfRate 1.6, pooledBinDiff(ci.method=..., tol=1e-12), with R's uniroot() held to 1e-15. As
# released it leaves uniroot() at an absolute 1.2e-4, so its own limits are off by up to 0.7% here.
CONVERGED = {
    ("chicago", "skew-score"): (0.00274773402191, 0.00462520801686),
    ("chicago", "score"): (0.00274343420805, 0.0046241009503),
    ("chicago", "lrt"): (0.00274037754157, 0.00463605393904),
    ("fortcollins", "skew-score"): (-0.00810665763391, -0.00430691432753),
    ("fortcollins", "score"): (-0.00813600922502, -0.00433757115923),
    ("fortcollins", "lrt"): (-0.00810049500723, -0.00429371924291),
}


def test_differences():
    for row in shared_rows("reference/surveillance/differences.csv"):
        place, released = row["contrast"].split()[0], [row["lower"], row["upper"]]
        options = {"estimator": "firth", "interval": row["ci_method"].replace("lrt", "lr")}
        if place == "chicago":
            found = cf.compare(
                shared("data/chicago.csv"),
                between="Species",
                baseline="CULEX RESTUANS",
                **CHICAGO,
                **options,
            )
        else:
            found = cf.compare(
                shared("data/fort_collins.csv"),
                between="spp",
                baseline="Pipiens",
                where="year=2023",
                **FORT_COLLINS,
                **options,
            )
        (difference,) = (
            pair.difference for pair in found.pairs if pair.label in ("CULEX PIPIENS", "Tarsalis")
        )
        limits = [difference.low, difference.high]
        assert difference.estimate == close(row["diff"], 1e-8)
        assert limits == close(CONVERGED.get((place, row["ci_method"]), released), 1e-8)
        assert limits == close(released, 0, 3e-5)


def test_chicago_is_flagged_for_dependence_and_drift():
    checked = cf.check(shared("data/chicago.csv"), time="Date:month", **CHICAGO)
    assert checked["dependence"].flagged
    assert checked["drift"].flagged
