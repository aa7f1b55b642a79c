"""The fewest pools that reach a target."""

from collections.abc import Callable


def fewest(enough: Callable[[int], bool], guess: float, most: int) -> int | None:
    """The first number that is enough, if more stay so; None if even `most` are not."""
    short, ample = 0, max(1, int(min(guess, most)))
    while not enough(ample):
        if ample >= most:
            return None
        short, ample = ample, min(2 * ample, most)
    while ample - short > 1:
        middle = (short + ample) // 2
        short, ample = (short, middle) if enough(middle) else (middle, ample)
    return ample
