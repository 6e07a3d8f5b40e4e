"""Running the parts of an algorithm on Dask."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import airflow_crowder
from airflow_crowder.errors import CrowderError
from airflow_crowder.job import Dask
from airflow_crowder.model.executor import IN_PROCESS, Part, Result, Shared
from airflow_crowder.progress import track

if TYPE_CHECKING:
    from distributed import Client

# Starting workers and loading the kernels in them takes several seconds.
WORTH_A_CLUSTER_SECONDS = 20
# Enough to keep a large cluster busy, and few enough that an early stop wastes little.
_PARTS_IN_FLIGHT = 256


class DaskExecutor:
    """Runs parts on the cluster that is named, or else on local workers that start only for large work."""

    def __init__(self, settings: Dask) -> None:
        self._settings = settings
        self._workers = settings.workers if settings.workers is not None else _spare_cores()
        self._client: Client | None = None
        self._cleanup = ExitStack()
        self._closed = False

    def map(
        self,
        function: Callable[[Shared, Part], Result],
        shared: Shared,
        parts: Sequence[Part],
        *,
        activity: str,
        seconds: float,
    ) -> Iterator[Result]:
        self._require_open()
        if not self._settings.names_a_cluster and (not self._workers or seconds < WORTH_A_CLUSTER_SECONDS):
            return IN_PROCESS.map(function, shared, parts, activity=activity, seconds=seconds)
        return track(self._on_cluster(function, shared, parts), len(parts), activity)

    def close(self) -> None:
        self._client, self._closed = None, True
        self._cleanup.close()

    def _on_cluster(
        self, function: Callable[..., Result], shared: Any, parts: Sequence[Any]
    ) -> Iterator[Result]:
        from distributed import KilledWorker

        client = self._client = self._client or self._connect()
        # As a task, the shared input can be restored when a worker dies; scattered data cannot.
        held = client.submit(_Held(shared), key=f"crowder-input-{uuid4().hex}")
        task = partial(_run, airflow_crowder.__version__, function)
        futures = (client.submit(task, held, part, pure=False) for part in parts)
        running = deque(islice(futures, _PARTS_IN_FLIGHT))
        try:
            while running:
                yield running.popleft().result()
                running.extend(islice(futures, 1))
        except KilledWorker as error:
            raise CrowderError(
                "Dask workers keep dying on one part of the work. Give them more memory, or see their logs."
            ) from error

    def _connect(self) -> "Client":
        from airflow_crowder import dask_client

        if self._settings.names_a_cluster:
            client = dask_client.reach(self._settings, self._cleanup)
        else:
            client = dask_client.start_local(self._workers, self._cleanup)
        self._require_open()
        dask_client.await_worker(client)
        dask_client.require_this_package(client)
        return client

    def _require_open(self) -> None:
        """A signal's handler may close the executor at any moment, also while a cluster starts."""
        if self._closed:
            raise CrowderError("The work was stopped.")


def _run(version: str, function: Callable[[Shared, Part], Result], shared: Shared, part: Part) -> Result:
    """A worker may join after the cluster was checked."""
    if version != airflow_crowder.__version__:
        raise CrowderError(
            f"A Dask worker has version {airflow_crowder.__version__} of airflow-crowder. "
            f"Install version {version} on the whole cluster."
        )
    return function(shared, part)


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
