"""How the time to stack and to join grows with the tables."""

import tempfile
from pathlib import Path

import polars as pl

import coarsefit as cf
from benchmarks.speed import pools
from benchmarks.tools import header, row, timed


def stacked(folder, files):
    frame = pools(files, 500).with_row_index("id")
    for (group,), part in frame.partition_by("group", as_dict=True).items():
        part.write_csv(folder / f"{files}-{group}.csv")
    took, reports = timed(lambda: cf.read(folder / f"{files}-*.csv"), 3)
    assert reports.pools == frame.height
    return took


def joined(folder, rows):
    frame = pools(rows // 50, 50).with_columns(id=pl.format("P{}", pl.int_range(pl.len())))
    frame.select("id", "result").write_csv(folder / "results.csv")
    frame.select("id", "size").sample(fraction=1, shuffle=True, seed=0).write_csv(
        folder / "sizes.csv"
    )
    took, reports = timed(
        lambda: cf.read(folder / "results.csv", join=folder / "sizes.csv", on="id"), 3
    )
    assert cf.fit(reports, interval="lr").rate == cf.fit(frame, interval="lr").rate
    return took


def main():
    header("Job", "Time", "Ten times as much", "Ratio")
    with tempfile.TemporaryDirectory() as name:
        for job, work, size in (
            ("files of 500 rows", stacked, 20),
            ("joined rows", joined, 50_000),
        ):
            small, large = (work(Path(name), size * times) for times in (1, 10))
            row(f"{size:,} {job}", f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f} times")
