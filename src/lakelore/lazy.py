"""A property that is computed once."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):  # noqa: N801
    """`functools.cached_property`, without the one lock that before Python 3.12 makes all instances take turns."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value


def state_without_lazy(instance: object) -> dict[str, object]:
    """Returns the instance's attributes, without those that it can compute again."""
    # Other threads add to the instance's dictionary, and `isinstance` with a protocol even adds to the class's.
    state = vars(instance).copy()
    return {name: value for name, value in state.items() if not isinstance(getattr(type(instance), name, None), lazy)}
