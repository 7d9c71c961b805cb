"""A field of a result that is worked out when it is first read."""

from collections.abc import Callable
from typing import Generic, TypeVar, cast

T = TypeVar("T")


class Deferred(Generic[T]):
    """A dataclass field that takes its value, or a function that gives it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            # This tells `dataclass` that there is no default.
            raise AttributeError(self._name)
        held = vars(instance)
        if callable(value := held[self._name]):
            value = held[self._name] = value()
        return cast(T, value)

    def __set__(self, instance: object, value: T | Callable[[], T]) -> None:
        vars(instance)[self._name] = value
