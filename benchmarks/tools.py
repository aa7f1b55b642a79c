"""Timing, running peers, and printing tables."""

import shutil
import subprocess
import time

import numpy as np


def timed(work, repeats=5):
    """The shortest of some runs, and the last one's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def has_r(package):
    script = f"quit(status = !requireNamespace('{package}', quietly = TRUE))"
    return (
        shutil.which("Rscript")
        and subprocess.run(["Rscript", "-e", script], check=False).returncode == 0
    )


def run_r(script, folder):
    """The numbers that an R script prints."""
    done = subprocess.run(
        ["Rscript", "-e", script], cwd=folder, capture_output=True, text=True, check=True
    )
    return np.array(done.stdout.replace("NA", "nan").split(), dtype=float)


def agree(ours, theirs, tolerance):
    np.testing.assert_allclose(
        ours, theirs, rtol=tolerance, err_msg="The answers differ, so no time counts."
    )


def header(*names):
    row(*names)
    print("|" + "---|" * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def faster(job, ours, theirs, target):
    ratio = theirs / ours
    row(
        job,
        f"{ours:.3f} s",
        f"{theirs:.3f} s",
        f"{ratio:.1f} times faster",
        f"{target} ({'met' if ratio >= target else 'missed'})",
    )


def at_most(job, ours, base, target, unit="s"):
    ratio = ours / base
    row(
        job,
        f"{ours:.3f} {unit}",
        f"{base:.3f} {unit}",
        f"{ratio:.2f} times",
        f"at most {target} ({'met' if ratio <= target else 'missed'})",
    )
