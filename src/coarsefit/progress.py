"""Long work says how far it is. Nothing is shown unless an outer layer is listening."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

# Called with what is being done, the steps finished and the steps in all.
listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)


def track(steps: Sequence[T], doing: str, *, always: bool = False) -> Iterator[T]:
    """The steps, one by one. Work within one stays quiet, so a lone step counts only `always`."""
    tell = listener.get() if always or len(steps) > 1 else None
    if tell is None:
        yield from steps
        return
    listener.set(None)
    try:
        for done, step in enumerate(steps):
            tell(doing, done, len(steps))
            yield step
        tell(doing, len(steps), len(steps))
    finally:
        listener.set(tell)
