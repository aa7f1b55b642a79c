"""What the page takes the columns for. It may ask, but it never takes a wrong one unasked."""

import pytest

from coarsefit.web.analyze.review import review
from coarsefit.web.analyze.submission import SentFile, Submission

# Twelve rows of each kind of column.
KINDS = {
    "serial": [str(i) for i in range(1, 13)],
    "ids": [str(i) for i in (3, 7, 8, 12, 15, 21, 22, 30, 34, 41, 45, 48)],
    "shuffled ids": [str(i) for i in (9, 2, 31, 4, 17, 6, 25, 8, 1, 10, 44, 12)],
    "sizes": ["50", "25", "50", "7", "12", "50"] * 2,
    "few": ["3", "2", "9", "4", "2", "6"] * 2,
    "totals": ["1600", "700", "450"] * 4,
    "pools": ["40", "20", "10"] * 4,
    "positives": ["5", "1", "0"] * 4,
    "tubes": ["5"] * 12,
    "droplets": ["18500", "17211", "19004"] * 4,
    "words": ["Negative", "Positive", "Negative"] * 4,
    "POS": ["NEG", "NEG", "POS"] * 4,
    "0/1": ["0", "0", "1"] * 4,
    "Y/N": ["N", "Y", "N"] * 4,
    "yes": ["Yes"] * 12,
    "amounts": ["0.1", "0.01", "0.001"] * 4,
    "volume": ["0.1"] * 12,
    "colonies": ["TNTC", "120", "14"] * 4,
    "ct": ["31.2", "Undetermined", "38.5"] * 4,
    "weeks": ["30", "31", "32"] * 4,
    "years": ["2024"] * 12,
    "dates": ["2024-07-17", "2024-07-24"] * 6,
    "species": ["Cx pipiens", "Cx tarsalis"] * 6,
    "found": ["", "WNV", ""] * 4,
    "members": ["1", "1", "1", "2", "2", "2", "3", "3", "3", "4", "4", "4"],
    "by member": ["0", "0", "0", "1", "1", "1"] * 2,
}
ROLES = ("report", "positives", "pools", "negatives", "size", "amount", "dilution", "freq")
# The headings with their kinds; the true roles; and whether no question should be needed.
SHEETS = [
    ("Pool ID:serial, Species:species, Pool Size:sizes, WNV Result:words",
     {"size": "Pool Size", "report": "WNV Result"}, True),
    ("Pool Size:sizes, WNV Result:POS", {"size": "Pool Size", "report": "WNV Result"}, True),
    ("Pool Size:sizes, WNV Result:Y/N", {"size": "Pool Size", "report": "WNV Result"}, True),
    ("Pool Number:serial, Date:dates, Count:sizes, Result:words",
     {"size": "Count", "report": "Result"}, True),
    ("Pool Number:shuffled ids, Count:sizes, Result:words",
     {"size": "Count", "report": "Result"}, True),
    ("Number:ids, Females:sizes, Result:words", {"size": "Females", "report": "Result"}, True),
    ("Number:shuffled ids, Result:words", {"report": "Result"}, False),
    ("No.:serial, Site:species, Result:words", {"report": "Result"}, False),
    ("Pool #:shuffled ids, # Mosquitoes:sizes, PCR:POS",
     {"size": "# Mosquitoes", "report": "PCR"}, True),
    ("id:serial, size:sizes, WNV:words, Tested:yes", {"size": "size", "report": "WNV"}, True),
    ("id:serial, size:sizes, Tested:yes, WNV:Y/N", {"size": "size", "report": "WNV"}, True),
    ("Date:dates, Block:few, AddressAccuracy:few, NumMosquitos:sizes, WnvPresent:0/1",
     {"size": "NumMosquitos", "report": "WnvPresent"}, True),
    ("csu_id:ids, year:years, week:weeks, total:sizes, test_code:0/1, cq:ct",
     {"size": "total", "report": "test_code"}, False),
    ("Pool size:sizes, WNV:words, SLE:words", {"size": "Pool size", "report": "WNV"}, False),
    ("Pool size:sizes, Screen result:words, Confirmed:Y/N",
     {"size": "Pool size", "report": "Confirmed"}, False),
    ("size:sizes, Result:0/1, Final result:0/1", {"size": "size", "report": "Final result"}, False),
    ("size:sizes, Control:words, Outcome:0/1", {"size": "size", "report": "Outcome"}, True),
    ("size:sizes, Negative:0/1", {"size": "size"}, False),
    ("size:sizes, Gravid:Y/N, Virus:Y/N", {"size": "size", "report": "Virus"}, True),
    ("Number collected:totals, Number tested:sizes, Result:words",
     {"size": "Number tested", "report": "Result"}, False),
    ("Males:few, Females:sizes, Total:totals, Result:words",
     {"size": "Females", "report": "Result"}, False),
    ("Trap nights:few, Week:weeks, Result:words", {"report": "Result"}, False),
    ("Mesh size:few, Seeds:sizes, Result:words", {"size": "Seeds", "report": "Result"}, False),
    ("Total caught:totals, Result:words", {"report": "Result"}, False),
    ("size:sizes, result:words, count:few",
     {"size": "size", "report": "result", "freq": "count"}, False),
    ("Week:weeks, Pools:pools, Positive Pools:positives, Mosquitoes Tested:totals",
     {"pools": "Pools", "positives": "Positive Pools"}, False),
    ("Pools tested:pools, Pools positive:positives, Pool size:sizes",
     {"pools": "Pools tested", "positives": "Pools positive", "size": "Pool size"}, True),
    ("Pools:pools, Positive:positives, Seeds per pool:sizes",
     {"pools": "Pools", "positives": "Positive", "size": "Seeds per pool"}, True),
    ("Positive pools:positives, Total:totals", {"positives": "Positive pools"}, False),
    ("Pools:pools, Positive:positives, Total size:totals",
     {"pools": "Pools", "positives": "Positive"}, False),
    ("Total:sizes, Positive:0/1", {"size": "Total", "report": "Positive"}, True),
    ("Sample:species, Amount (g):amounts, Tubes:tubes, Positive:positives",
     {"amount": "Amount (g)", "pools": "Tubes", "positives": "Positive"}, True),
    ("Cells per well:sizes, Wells:pools, Positive wells:positives",
     {"amount": "Cells per well", "pools": "Wells", "positives": "Positive wells"}, True),
    ("Dilution:amounts, Volume (mL):volume, Wells:tubes, Infected:positives",
     {"amount": "Volume (mL)", "dilution": "Dilution", "pools": "Wells", "positives": "Infected"},
     True),
    ("Dilution:amounts, Volume (mL):volume, Count:colonies",
     {"amount": "Volume (mL)", "dilution": "Dilution", "report": "Count"}, True),
    ("Well:species, Partitions:droplets, Positives:positives, Volume per well:volume",
     {"pools": "Partitions", "positives": "Positives"}, False),
    ("pool:members, age:sizes, pool_result:by member, individual_result:0/1",
     {"report": "pool_result"}, False),
    ("Pool size:sizes, Volume (uL):volume, Result:words",
     {"size": "Pool size", "report": "Result"}, True),
    ("Pool ID:members, Pool size:tubes, Result:by member",
     {"size": "Pool size", "report": "Result"}, False),
]  # fmt: skip


def reviewed(headings, **values):
    names, kinds = zip(*(each.split(":") for each in headings.split(", ")), strict=True)
    rows = [names, *zip(*(KINDS[kind] for kind in kinds), strict=True)]
    content = "".join(",".join(row) + "\n" for row in rows).encode()
    return review(Submission("fit", values, {"file": [SentFile("sheet.csv", content)]}))


@pytest.mark.parametrize(("headings", "truth", "is_plain"), SHEETS, ids=[s[0] for s in SHEETS])
def test_no_wrong_column_is_taken_without_a_question(headings, truth, is_plain):
    reply = reviewed(headings)
    taken = {role: column for role, column in reply["suggested"].items() if role in ROLES}
    assert taken.items() <= truth.items()
    if is_plain:
        assert taken == truth
    else:
        assert reply["prompt"].answers
        assert not reply["prompt"].is_error
        assert not reply["understood"]


def test_a_suggestion_never_replaces_a_choice():
    reply = reviewed("Pool Size:sizes, Count:few, Result:words", size="Count")
    assert "size" not in reply["suggested"]
    assert reply["understood"] == "12 pools of 2 to 9 individuals, 52 in all; 4 positive."


def test_a_column_of_what_was_found_is_no_grouping():
    assert "by.0" not in reviewed("Virus:found, Pool Size:sizes, Result:words")["suggested"]


def test_targets_are_kept_apart_unless_that_is_undone():
    headings = "Target:species, Pool Size:sizes, Result:words"
    assert reviewed(headings)["understood"].endswith("They fall into 2 groups.")
    assert reviewed(headings, **{"by.0": "Pool Size"})["suggested"]["by.1"] == "Target"
    assert reviewed(headings, **{"by.0": ""})["suggested"]["by.1"] == "Target"
    declined = reviewed(headings, **{"by.0": "", "not by Target": ""})
    assert declined["understood"].endswith("4 positive.")


def test_a_group_that_the_file_lacks_is_removed_alone():
    reply = reviewed("Target:species, Pool Size:sizes, Result:words", **{"by.0": "Zone"})
    removals = [each for each in reply["prompt"].answers if each.values]
    assert [(each.label, each.values) for each in removals] == [
        ("Remove 'Zone' from “Group by”", {"by.0": "", "by.0.1": "", "by.0.2": ""})
    ]
