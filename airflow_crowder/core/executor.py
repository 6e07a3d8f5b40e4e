"""How algorithms run the parts of their work, on this process's threads or on Dask."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, TypeVar

from airflow_crowder.core.array_store import IN_MEMORY, ArrayStore
from airflow_crowder.core.progress import track
from airflow_crowder.core.threads import threaded

Shared = TypeVar("Shared")
Part = TypeVar("Part")
Result = TypeVar("Result")


class Executor:
    """Runs a function over the parts of some work: in this process, unless a subclass does otherwise."""

    def map(
        self,
        function: Callable[[Shared, Part], Result],
        shared: Shared,
        parts: Sequence[Part],
        *,
        activity: str,
        seconds: float,
        interpreted: bool = False,
    ) -> Iterator[Result]:
        """Yield ``function(shared, part)`` for each part, in order.

        :param shared: The input of all parts. Calls in a row with the same one find its cached properties.
        :param activity: What to call the work in a progress bar.
        :param seconds: A rough cost on one core, from the input's size. It decides only where the work runs.
        :param interpreted: Whether the work is mostly Python, or a user's. Threads are then not used.
        """
        results = threaded(partial(function, shared), parts, 0 if interpreted else seconds)
        return track(results, len(parts), activity)

    def array_store(self, seconds: float) -> ArrayStore:
        """Return a store that both this process and whoever runs work of that cost can use."""
        return IN_MEMORY


IN_PROCESS = Executor()


class PickledWithoutCache:
    """A mixin for a dataclass that goes to workers. Its cached properties stay behind."""

    def __getstate__(self: Any) -> dict[str, object]:
        return {field.name: vars(self)[field.name] for field in fields(self)}


def spans(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into consecutive slices of at most ``size``."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
