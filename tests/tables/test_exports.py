"""Known exports. Every file here is made up, with the headings of a real one."""

import io
import math

import pytest

import coarsefit as cf
from tests.support import EXAMPLES, ROOT, close, refused

SAMPLES = ROOT / "tests/reference/laboratory"
NAMED = {"positives": "Positives", "pools": "AcceptedDroplets", "amount": 0.00085}
QUANTASOFT = "Well,Sample,TargetType,Target,Concentration,Positives,AcceptedDroplets,MergedWells"
VECTORSURV = [
    "id,species_display_name,num_count,test_target_acronym,test_status_name",
    *(f"{pool},Cx pipiens,10,WNV,{word}" for pool, word in enumerate(["Confirmed", "Negative"])),
    "2,Cx tarsalis,10,WNV,Negative",
    "3,Cx tarsalis,10,WNV,Pending",
    *(f"{pool},Cx pipiens,10,SLEV,Negative" for pool in (0, 1)),
]
WEST_NILE = 1 - (2 / 3) ** (1 / 10)


def sheet(*lines):
    return io.StringIO("\n".join(lines) + "\n")


def copies(positives, partitions, volume=0.00085):
    return -math.log1p(-positives / partitions) / volume


def skipped(result):
    return [rows for _, rows in result.skipped]


def test_an_uncalled_well_is_no_measurement():
    (fit,) = fits = cf.fit(SAMPLES / "no_call.csv", by="Sample", **NAMED)
    assert (fit.rate, skipped(fits)) == (close(81.17, 1e-4), [1])
    assert "QuantaSoft" in str(fits)
    wells = cf.fit(SAMPLES / "no_call.csv", by="Well", **NAMED)
    assert [well.status for well in wells] == ["ok", "no-data"]


def test_a_merged_row_counts_only_without_its_wells():
    assert cf.fit(SAMPLES / "merged_wells.csv", **NAMED).pools == 30_000
    alone = sheet(QUANTASOFT, 'M01,a,Ch1,x,,60,30000,"(A01,B01)"', "C01,a,Ch1,x,,7,12000,")
    assert cf.fit(alone, **NAMED).pools == 42_000


def test_an_average_is_no_measurement():
    fit = cf.fit(SAMPLES / "average_row.csv", positives="Positives", pools="Total", amount=0.000432)
    assert (fit.pools, fit.rate) == (40_000, close(copies(600, 40_000, 0.000432)))


@pytest.mark.parametrize("volume", [0.00091, 0.00085, 0.000795])
@pytest.mark.parametrize("digits", [3, 7])
def test_the_volume_is_the_one_that_gives_the_instruments_numbers(volume, digits):
    counts = {"a": 9100, "b": 6400, "c": 17}
    lines = [
        f"A0{well},{name},Ch1,x,{copies(count, 17_000, volume):.{digits}g},{count},17000,"
        for well, (name, count) in enumerate(counts.items(), 1)
    ]
    expected = [copies(count, 17_000, volume) for count in counts.values()]
    rates = [fit.rate for fit in cf.fit(sheet(QUANTASOFT, *lines))]
    assert rates == close(expected, 1e-9 if digits == 7 else 2e-3)


@pytest.mark.parametrize("stated", [("", ""), ("81.2", "75.8"), ("80", "80")])
def test_a_volume_is_never_a_default(stated):
    lines = [f"A0{well},a,Ch1,x,{value},1000,15000," for well, value in enumerate(stated, 1)]
    with refused("volume of one partition.*--amount"):
        cf.fit(sheet(QUANTASOFT, *lines))


def test_the_volume_may_come_from_wells_that_a_filter_leaves_out():
    lines = [f"A01,a,Ch1,x,{copies(1000, 15_000)},1000,15000,", "A02,water,Ch1,x,0,0,15000,"]
    fit = cf.fit(sheet(QUANTASOFT, *lines), where="Sample=water", side="upper")
    assert fit.high == close(-math.log(0.05) / (15_000 * 0.00085), 1e-5)


def test_targets_with_no_name_are_kept_apart_by_channel():
    lines = ["A01,a,Ch1Unknown,,,100,15000,", "A01,a,Ch2Unknown,,,900,15000,"]
    fits = cf.fit(sheet(QUANTASOFT, *lines), **NAMED)
    assert [fit.rate for fit in fits] == close([copies(100, 15_000), copies(900, 15_000)])


def test_qx_manager_needs_no_option():
    fits = cf.fit(EXAMPLES / "qx_manager.csv")
    assert fits["mutant", "tumour"].rate == close(copies(640 + 655, 18_500 + 17_900))
    ratio = cf.compare(EXAMPLES / "qx_manager.csv", between="Target")
    assert list(ratio.table.groups.keys) == ["Sample description 1"]


def test_absolute_q_with_a_block_of_columns_for_each_channel():
    lines = [
        ",,,,FAM,,VIC,",
        "Sample,Well,DF,Total,Target,Positives,Target,Positives",
        ",Average,,20000,x,300,y,35",
        "s,A1,1/10.0000,20010,x,280,y,30",
        "s,A2,1/10.0000,19990,x,320,z,40",
    ]
    with refused("Positives#2"):
        cf.fit(sheet(*lines), amount=0.000432)
    fits = cf.fit(sheet(*lines), positives="Positives#2", amount=0.000432)
    expected = [10 * copies(30, 20_010, 0.000432), 10 * copies(40, 19_990, 0.000432)]
    assert [fit.rate for fit in fits] == close(expected)


@pytest.mark.parametrize(
    "named", [{}, {"size": "num_count", "report": "test_status_name", "means": "Confirmed=1"}]
)
def test_pathogens_are_never_pooled(named):
    assert cf.fit(sheet(*VECTORSURV), **named)["WNV"].rate == close(WEST_NILE)
    assert cf.fit(cf.read(sheet(*VECTORSURV), **named))["WNV"].rate == close(WEST_NILE)
    one = cf.fit(sheet(*VECTORSURV), where="test_target_acronym=WNV", **named)
    assert one.rate == close(WEST_NILE)
    model = cf.regress(sheet(*VECTORSURV), formula="~ 1", **named)
    assert set(model.table.groups.names()) == {"SLEV", "WNV"}
    with refused("--by test_target_acronym"):
        cf.vector_index(sheet(*VECTORSURV), species="species_display_name", total_nights=1, **named)
    with refused("one rate over them"):
        cf.fit(sheet(*VECTORSURV), cluster="test_target_acronym", **named)
    with refused("--overall would pool"):
        cf.fit(sheet(*VECTORSURV), by="test_target_acronym", overall=True, **named)


def test_a_pool_that_was_tested_twice_counts_once():
    again = sheet(*VECTORSURV, "0,Cx pipiens,10,WNV,Confirmed", "3,Cx tarsalis,10,WNV,Negative")
    assert cf.fit(again)["WNV"].pools == 4
    with refused("pool '1' has"):
        cf.fit(sheet(*VECTORSURV, "1,Cx pipiens,10,WNV,Confirmed"))


def test_neon():
    lines = [
        "testingVialID,testResult,testPathogenName,testNumber,finalResult",
        "v1,Inconclusive,Flavivirus sp.,1,N",
        "v1,Positive,Flavivirus sp.,2,Y",
        "v1,Positive,West Nile virus,3,Y",
        *(f"{vial},Negative,Flavivirus sp.,1,Y" for vial in ("v2", "v3")),
    ]
    with refused("--join mos_pathogenpooling.csv"):
        cf.fit(sheet(*lines))
    sizes = sheet("testingVialID,poolSize", "v1,10", "v2,10", "v3,10")
    fits = cf.fit(sheet(*lines), join=sizes, on="testingVialID")
    assert fits["Flavivirus sp."].rate == close(WEST_NILE)
    # Only positive pools were tested for it, so they are no sample of all pools.
    assert (fits["West Nile virus"].status, skipped(fits)) == ("no-data", [1, 1])


def test_a_renamed_heading_keeps_the_safeguards():
    path = ROOT / "tests/reference/laboratory/no_call.csv"
    renamed = cf.fit(path, rename=["Well=id", "Concentration=c"], amount=0.00085).as_table()
    assert renamed[0].rate == close(-math.log(14 / 15) / 0.00085)
