"""The memory of this process's descendants."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread

import psutil

_SECONDS_BETWEEN_LOOKS, _LOOKS_PER_SUM = 0.05, 10


@dataclass
class Peaks:
    """The most gigabytes that were seen."""

    together: float = 0  # a shared page counts once
    alone: float = 0  # in one process, without the files that it has mapped


@contextmanager
def peak_memory() -> Iterator[Peaks]:
    done, peaks = Event(), Peaks()

    def look(with_sum: bool) -> None:
        children = psutil.Process().children(recursive=True)
        for held in (child.memory_info() for child in children):
            peaks.alone = max(peaks.alone, (held.rss - held.shared) / 1e9)
        if with_sum:  # which is slow to read
            peaks.together = max(
                peaks.together, sum(child.memory_full_info().pss for child in children) / 1e9
            )

    def watch() -> None:
        looks = 0
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            with suppress(psutil.Error):
                look((looks := looks + 1) % _LOOKS_PER_SUM == 0)

    Thread(target=watch).start()
    try:
        yield peaks
    finally:
        done.set()
