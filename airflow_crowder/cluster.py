"""All Dask plumbing."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from airflow_crowder.errors import CrowderError
from airflow_crowder.job import Dask
from airflow_crowder.model.executor import IN_PROCESS, Part, Result, Shared
from airflow_crowder.progress import track

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

# Starting workers and loading the kernels in them takes several seconds.
WORTH_A_CLUSTER_SECONDS = 20
CONNECT_SECONDS = 30
# Enough to keep a large cluster busy, and few enough that an early stop wastes little.
_PARTS_IN_FLIGHT = 256


class DaskExecutor:
    """Runs parts on the cluster at an address, or else on local workers that start only for large work."""

    def __init__(self, settings: Dask) -> None:
        self._address = settings.address
        self._workers = settings.workers if settings.workers is not None else _spare_cores()
        self._client: Client | None = None
        self._cleanup = ExitStack()

    def map(
        self,
        function: Callable[[Shared, Part], Result],
        shared: Shared,
        parts: Sequence[Part],
        *,
        activity: str,
        seconds: float,
    ) -> Iterator[Result]:
        if not self._address and (not self._workers or seconds < WORTH_A_CLUSTER_SECONDS):
            return IN_PROCESS.map(function, shared, parts, activity=activity, seconds=seconds)
        return track(self._on_cluster(function, shared, parts), len(parts), activity)

    def close(self) -> None:
        self._client = None
        self._cleanup.close()

    def _on_cluster(
        self, function: Callable[..., Result], shared: Any, parts: Sequence[Any]
    ) -> Iterator[Result]:
        client = self._client = self._client or self._connect()
        # As a task, the shared input can be restored when a worker dies; scattered data cannot.
        held = client.submit(_Held(shared), key=f"crowder-input-{uuid4().hex}")
        futures = (client.submit(function, held, part, pure=False) for part in parts)
        running = deque(islice(futures, _PARTS_IN_FLIGHT))
        while running:
            yield running.popleft().result()
            running.extend(islice(futures, 1))

    def _connect(self) -> "Client":
        from distributed import Client, SubprocessCluster

        target = self._address
        if not target:
            log.info("Starting %d Dask workers", self._workers)
            # LocalCluster's workers would run the `airflow` script again.
            target = self._cleanup.enter_context(
                SubprocessCluster(
                    host="127.0.0.1",
                    n_workers=self._workers,
                    threads_per_worker=1,
                    dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                    worker_kwargs={"dashboard_address": "127.0.0.1:0"},
                )
            )
        try:
            return self._cleanup.enter_context(Client(target, timeout=CONNECT_SECONDS, set_as_default=False))
        except OSError as error:
            raise CrowderError(
                f"No Dask scheduler answers at {self._address}. Check the address and that the cluster runs."
            ) from error


class _Held:
    """Returns its value. Dask would take an argument apart to look for futures in it."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __call__(self) -> Any:
        return self.value


def _spare_cores() -> int:
    """One worker per core, and none where a second core would not help."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, 8) if cores > 1 else 0
