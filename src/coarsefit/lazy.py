"""A value that is worked out when it is first needed."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """Call it for the value. It pickles as that value, so `make` may be any closure."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make: Callable[[], T] | None = make

    def __call__(self) -> T:
        if make := self._make:
            self._value = make()
            self._make = None
        return self._value

    def __getstate__(self) -> dict[str, object]:
        return {"_make": None, "_value": self()}
