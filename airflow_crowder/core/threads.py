"""Using this machine's cores within one process. Compiled kernels, Arrow and NumPy all release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from itertools import islice
from threading import RLock
from typing import Any, Self, TypeVar, overload

import pyarrow as pa
from threadpoolctl import ThreadpoolController

Part = TypeVar("Part")
Result = TypeVar("Result")

WORTH_THREADS_SECONDS = 0.2
_MOST_CORES = 8


def usable_cores() -> int:
    """How many cores to work on: those within a container's limit and ``OMP_NUM_THREADS``, and at most eight."""
    if (allowed := pa.cpu_count()) == 1:
        return 1
    from dask.system import cpu_count  # slow to import

    return min(allowed, cpu_count(), _MOST_CORES)


def threaded(function: Callable[[Part], Result], parts: Sequence[Part], seconds: float) -> Iterator[Result]:
    """Yield ``function(part)`` for each part, in order. ``seconds`` is the rough cost of all on one core."""
    if len(parts) < 2 or seconds < WORTH_THREADS_SECONDS or (threads := usable_cores()) == 1:
        yield from map(function, parts)
        return
    # A spare thread takes over a core while another waits for the disk or the GIL.
    with blas().limit(limits=1), ThreadPoolExecutor(threads + 1, "crowder") as pool:
        futures = (pool.submit(function, part) for part in parts)
        ahead = deque(islice(futures, 4 * threads))  # results wait in memory for their turn
        try:
            while ahead:
                result = ahead.popleft().result()
                ahead.extend(islice(futures, 1))
                yield result
        finally:
            pool.shutdown(cancel_futures=True)


def meanwhile(function: Callable[[], Result]) -> Callable[[], Result]:
    """Start work that mostly frees the GIL on a thread of its own. Return a function that waits for its result."""
    pool = ThreadPoolExecutor(1, "crowder")
    try:
        return pool.submit(function).result
    finally:
        pool.shutdown(wait=False)


def one_behind(function: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[tuple[Part, Result]]:
    """Yield each part with its result, which another thread computes while this one makes the next part."""
    started: deque[tuple[Part, Callable[[], Result]]] = deque()
    for part in parts:
        started.append((part, meanwhile(partial(function, part))))
        if len(started) > 1:
            done, result = started.popleft()
            yield done, result()
    for done, result in started:
        yield done, result()


class shared_property(cached_property[Result]):
    """A cached property that threads compute once per object.

    The standard one makes all objects take turns in Python 3.11, and from 3.12 on lets every thread compute it.
    """

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Result: ...

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        known = vars(instance)
        with known.setdefault(f"lock of {self.attrname}", RLock()):
            if self.attrname not in known:
                known[self.attrname] = self.func(instance)
        return known[self.attrname]


@cache
def blas() -> ThreadpoolController:
    """The control of the threads of matrix products."""
    return ThreadpoolController().select(user_api="blas")
