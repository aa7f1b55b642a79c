"""The processor time of design questions as whole commands, beside that of the simplest one."""

import resource
import subprocess
import sys

from benchmarks.tools import header, row

START_UP = "detect --rate 0.01 --size 10"
SATURATED = (
    "power --rate 0.05 --threshold 0.1 --size 100",
    "power --rate 0.05 --threshold 0.2 --size 100",
    "power --rate 0.05 --threshold 0.3 --size 100",
    "power --rate 0.2 --threshold 0.3 --size 100",
)
OTHERS = (
    "power --rate 0.0025 --threshold 0.01 --size 100 --power 0.95",
    "power --rate 0.01 --threshold 0.02 --size 20 --side both",
    "power --rate 0.01 --threshold 0.02 --size 20 --rule bins:0,1,2+",
    "precision --rate 0.01 --size 25 --width 0.01",
    "evaluate --rate 0.01 --size 25 --pools 1000000",
    "evaluate --rate 0.02 --size 20 --pools 100 --rule bins:0,1,2+",
    "size --rate 0.001,0.1 --pools 30",
)


def asked(question, repeats=3):
    """The least processor time of some runs, and what the command printed."""
    command = [sys.executable, "-m", "coarsefit", "design", *question.split()]
    seconds = []
    for _ in range(repeats):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(seconds), done.stdout


def main():
    header("`design`", "Processor time", "Times the first")
    start_up, _ = asked(START_UP)
    row(f"`{START_UP}`", f"{start_up:.2f} s", "1.0")
    for question in (*SATURATED, *OTHERS):
        seconds, answer = asked(question)
        assert ("nearly every pool would be positive" in answer) == (question in SATURATED)
        row(f"`{question}`", f"{seconds:.2f} s", f"{seconds / start_up:.1f}")
