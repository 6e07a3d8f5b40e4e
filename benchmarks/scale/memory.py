"""The memory of several processes together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import psutil

_SECONDS_BETWEEN_LOOKS = 0.5


@contextmanager
def peak_memory() -> Iterator[Callable[[], float]]:
    """Gives the most gigabytes that this process's descendants have held. A shared page counts once."""
    done, seen = Event(), [0]

    def look() -> None:
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(psutil.Error):
                seen.append(
                    sum(child.memory_full_info().pss for child in psutil.Process().children(recursive=True))
                )

    Thread(target=look).start()
    try:
        yield lambda: max(seen) / 1e9
    finally:
        done.set()
