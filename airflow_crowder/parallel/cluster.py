"""Running the parts of an algorithm on Dask."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

import airflow_crowder
from airflow_crowder.config.job import Dask
from airflow_crowder.core.array_store import IN_MEMORY, ArrayHandle, ArrayStore
from airflow_crowder.core.errors import CrowderError
from airflow_crowder.core.executor import Executor, Part, Result, Shared
from airflow_crowder.core.progress import track
from airflow_crowder.core.threads import usable_cores

if TYPE_CHECKING:
    from distributed import Client, Future

    from airflow_crowder.parallel.task_input import TaskInput

log = logging.getLogger(__name__)

# Starting workers and loading the kernels in them takes several seconds.
WORTH_A_CLUSTER_SECONDS = 20
# Enough to keep a large cluster busy, and few enough that an early stop wastes little.
_PARTS_IN_FLIGHT = 256


class DaskExecutor(Executor):
    """An executor that runs an algorithm's parts on Dask, and yields their results in order.

    Without a named cluster, work runs on this process's threads, or if it is large on local workers.

    :param settings: The cluster, or the number of local workers.
    :param workspace: Returns the store through which large arrays reach the workers.
    """

    def __init__(self, settings: Dask, workspace: Callable[[], ArrayStore] = lambda: IN_MEMORY) -> None:
        self._settings, self._workspace = settings, workspace
        self._client: Client | None = None
        self._shared: tuple[Any, TaskInput, Future] | None = None
        self._workers_reach_workspace: bool | None = None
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
        interpreted: bool = False,
    ) -> Iterator[Result]:
        self._require_open()
        if self._stays_here(seconds, interpreted):
            return super().map(
                function, shared, parts, activity=activity, seconds=seconds, interpreted=interpreted
            )
        return track(self._on_cluster(function, shared, parts), len(parts), activity)

    def array_store(self, seconds: float) -> ArrayStore:
        return self._workspace() if self._stays_here(seconds) else self._workers_store()

    def close(self) -> None:
        self._client, self._closed = None, True
        self._cleanup.close()
        self._drop_shared()

    def _stays_here(self, seconds: float, interpreted: bool = False) -> bool:
        if self._settings.names_a_cluster:
            return False
        # Unless the job asks for workers, they start only for work that threads cannot share.
        wanted = interpreted or self._settings.workers is not None
        return not (wanted and seconds >= WORTH_A_CLUSTER_SECONDS and self._workers)

    @property
    def _workers(self) -> int:
        """The number of local workers. By default it is one per usable core, and none on a single core."""
        if self._settings.workers is not None:
            return self._settings.workers
        return usable_cores() if usable_cores() > 1 else 0

    def _on_cluster(
        self, function: Callable[..., Result], shared: Any, parts: Sequence[Any]
    ) -> Iterator[Result]:
        from distributed import KilledWorker

        from airflow_crowder.parallel.task_input import TaskInput

        client, version = self._connected(), airflow_crowder.__version__
        if not self._shared or self._shared[0] is not shared:
            self._drop_shared()
            packed = TaskInput.of(shared, self._workers_store)
            # As a task, the shared input can be restored when a worker dies; scattered data cannot.
            shared_future = client.submit(partial(_open, version, packed), key=f"crowder-input-{uuid4().hex}")
            self._shared = shared, packed, shared_future
        shared_future = self._shared[2]

        def submit(part: Any, workers: list[str] | None) -> "tuple[TaskInput, Future]":
            packed, key = TaskInput.of(part, self._workers_store), f"crowder-{uuid4().hex}"
            task = partial(_run, version, function, packed)
            return packed, client.submit(
                task, shared_future, key=key, workers=workers, allow_other_workers=bool(workers)
            )

        tasks = map(submit, parts, _first_places(client))
        running = deque(islice(tasks, _PARTS_IN_FLIGHT))
        try:
            while running:
                result = running[0][1].result()
                running.popleft()[0].buffers.discard()
                yield result
                running.extend(islice(tasks, 1))
        except KilledWorker as error:
            raise CrowderError(
                "Dask workers keep dying on one part of the work. Give them more memory, or see their logs."
            ) from error
        finally:
            for packed, _ in running:
                packed.buffers.discard()

    def _drop_shared(self) -> None:
        last, self._shared = self._shared, None
        if last:
            last[1].buffers.discard()

    def _workers_store(self) -> ArrayStore:
        """Return the workspace if every worker can read and write it, and otherwise a store in memory."""
        if self._workers_reach_workspace is None:
            probe = self._workspace().put("probe", {"probe": np.zeros(1)})
            found = self._connected().run(partial(_can_use, self._workspace(), probe), on_error="return")
            probe.discard()
            # Any other error is a worker that has just died.
            self._workers_reach_workspace = all(reaches is not False for reaches in found.values())
            if not self._workers_reach_workspace:
                log.warning(
                    "Dask's workers cannot use the workspace, so their data goes through this process and the "
                    "scheduler. For a large table, make the workspace a URL, or a folder that they share."
                )
        return self._workspace() if self._workers_reach_workspace else IN_MEMORY

    def _connected(self) -> "Client":
        self._require_open()
        client = self._client = self._client or self._connect()
        return client

    def _connect(self) -> "Client":
        from airflow_crowder.parallel import dask_client

        if self._settings.names_a_cluster:
            client = dask_client.reach(self._settings, self._cleanup)
        else:
            client = dask_client.start_local(self._workers, self._cleanup)
        self._require_open()
        dask_client.await_worker(client)
        dask_client.require_this_package(client)
        return client

    def _require_open(self) -> None:
        """Raise if the executor is closed.

        A signal's handler may close it at any moment, also while a cluster starts.
        """
        if self._closed:
            raise CrowderError("The work was stopped.")


def _first_places(client: "Client") -> Iterator[list[str] | None]:
    """Name a worker for each of the first parts, and then none.

    Dask spreads tasks only once there are more than two per thread. Until then it gives them all to the worker
    with the shared input, from which the others steal once a second.
    """
    threads = client.nthreads()
    turns = range(max(threads.values(), default=0))
    places = [[worker] for turn in turns for worker, count in threads.items() if turn < count]
    yield from places + places[::-1]  # back and forth, since the first parts are often the largest
    yield from repeat(None)


def _run(
    version: str, function: Callable[[Shared, Any], Result], part: "TaskInput", shared: Shared
) -> Result:
    return function(shared, _open(version, part))


def _open(version: str, packed: "TaskInput") -> Any:
    """Unpack a task's input on a worker. It checks the version again, since workers may join at any time."""
    if version != airflow_crowder.__version__:
        raise CrowderError(
            f"A Dask worker has version {airflow_crowder.__version__} of airflow-crowder. "
            f"Install version {version} on the whole cluster."
        )
    return packed.open()


def _can_use(store: ArrayStore, probe: ArrayHandle) -> bool:
    try:
        store.put("probe", probe.read()).discard()
    except OSError:
        return False
    return True
