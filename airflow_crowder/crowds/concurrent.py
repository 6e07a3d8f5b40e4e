"""Making several calls at once, for the crowds that answer while they are asked."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from queue import SimpleQueue
from typing import Annotated, TypeVar

from pydantic import Field

T = TypeVar("T")
R = TypeVar("R")

Concurrency = Annotated[int, Field(ge=1, le=500)]
KEPT = "Earlier answers are kept, and the next run goes on from here."
"""Ends the message of a failure that stops the calls."""


def call_concurrently(call: Callable[[T], R], items: Iterable[T], concurrency: int) -> Iterator[R]:
    """Yield ``call(item)`` for each item, as the calls end. One at a time, they run in this thread.

    A call takes another's place only once that one's result is taken, so a kill loses at most ``concurrency``.
    After a failure none starts, and those in flight are still yielded before it is raised.
    """
    if concurrency == 1:
        yield from map(call, items)
        return
    waiting, pool, ended = iter(items), ThreadPoolExecutor(concurrency), SimpleQueue[Future[R]]()

    def start(count: int) -> int:
        started = list(islice(waiting, count))
        for item in started:
            pool.submit(copy_context().run, call, item).add_done_callback(ended.put)
        return len(started)

    failure = None
    try:
        in_flight = start(concurrency)
        while in_flight:
            future = ended.get()
            if error := future.exception():
                failure = failure or error
            else:
                yield future.result()
            in_flight += (0 if failure else start(1)) - 1
    finally:
        pool.shutdown(wait=False)
    if failure:
        raise failure
