"""What stages are handed, and the job's state as they read it."""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

import pyarrow as pa

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.config.job import Dask, Job
from airflow_crowder.config.settings import ledger_url
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.questions import Question
from airflow_crowder.core.records import Records
from airflow_crowder.core.threads import WORTH_THREADS_SECONDS
from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.parallel.cluster import DaskExecutor
from airflow_crowder.runtime.history import Feedback, read_feedback
from airflow_crowder.runtime.workspace import require_lasting_state
from airflow_crowder.store.snapshots import Snapshot, Snapshots, Superseded, seconds_to_write
from airflow_crowder.store.stored_records import StoredRecords
from airflow_crowder.tables.locations import locate

if TYPE_CHECKING:
    from airflow_crowder.core.array_store import ArrayStore
    from airflow_crowder.crowds.base import Access, Crowd
    from airflow_crowder.presets.base import Parts, Preset, StoredPreset

T = TypeVar("T")
P = ParamSpec("P")
Summary = dict[str, Any]
"""What a stage reports. It goes to XCom, so it is small and holds no record."""

_ATTEMPTS = 20


class Resources:
    """A job with its ledger, snapshots and executor. The arguments override the job's own settings."""

    def __init__(
        self, job: Job, *, ledger: str | None = None, dask: Dask | None = None, access: "Access | None" = None
    ) -> None:
        self.job = job
        self.ledger_url = _ledger_url(job, ledger)
        require_lasting_state(job, self.ledger_url)
        self.ledger = Ledger(self.ledger_url, job.name)
        self.snapshots = Snapshots(locate(job.folder) / "snapshots", self.ledger)
        self.executor = DaskExecutor(dask or job.dask, self._array_store)
        self.access = access
        self._kept: dict[str, tuple[Hashable, Any]] = {}

    @classmethod
    def registered(cls, name: str, ledger_url: str, access: "Access | None" = None) -> Self | None:
        """Open a job from the ledger alone. It can then read results and write votes, but not resolve."""
        ledger = Ledger(ledger_url, name)
        try:
            entry = ledger.entry()
        finally:
            ledger.close()
        return entry and cls(Job.model_validate(entry.registration["job"]), ledger=ledger_url, access=access)

    def reread_job(self) -> None:
        """Follow the settings that the job last ran with."""
        if entry := self.ledger.entry():
            job = Job.model_validate(entry.registration["job"])
            if job.folder != self.job.folder:
                self.snapshots = Snapshots(locate(job.folder) / "snapshots", self.ledger)
            self.job = job

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.executor.close()
        self.ledger.close()

    def register(self) -> None:
        job = self.job
        self.ledger.register(
            {"inputs": job.input_locations, "file": job.file, "job": job.for_other_processes()}
        )

    def loaded(self) -> Snapshot:
        snapshot = self.snapshots.current()
        if "index" not in snapshot.parts:
            raise InputError(f"The job {self.job.name!r} has no records yet. Run its load stage first.")
        return snapshot

    def records(self, snapshot: Snapshot) -> Records:
        files = snapshot.parts["index"], snapshot.parts["text"]
        return self.keep("records", files, lambda: StoredRecords(self.snapshots, snapshot))

    def feedback(self, snapshot: Snapshot, planned: Sequence[Question] = ()) -> Feedback:
        """Return the votes, labels and decisions on the snapshot's records, as if ``planned`` were reserved."""
        entry = self.ledger.entry()
        labels = self.snapshots.read(snapshot, "labels") if snapshot.state.labels else None
        state = (
            snapshot.state.records,
            snapshot.state.labels,
            entry and entry.revision,
            tuple(q.key for q in planned),
        )
        return self.keep(
            "feedback",
            state,
            lambda: read_feedback(self.ledger, self.job, self.records(snapshot), labels, planned),
        )

    def compared(self, snapshot: Snapshot) -> "Parts":
        return {part: self.snapshots.open(snapshot, part) for part in snapshot.state.compared_parts}

    def preset(self, records: Records) -> "StoredPreset":
        from airflow_crowder.presets.base import StoredPreset

        return self.keep("preset", records, lambda: StoredPreset(_preset(self.job, records)))

    def crowd(self, tier: CrowdSettings, records: Records | None = None) -> "Crowd":
        """Return a tier's crowd, prepared for ``records``, which are by default the loaded ones."""
        known = self.records(self.loaded()) if records is None else records

        def similarity() -> Any:
            from airflow_crowder.presets.paper import PaperPreset

            return PaperPreset(self.job, known).similarity()

        def prepared() -> "Crowd":
            crowd = tier.connect(self.job, self.access)
            crowd.prepare(known, similarity)
            return crowd

        return self.keep(f"crowd {tier.name}", known, prepared)

    def writing_ahead(self, base: Snapshot, tables: Mapping[str, pa.Table]) -> AbstractContextManager[None]:
        """Do as ``Snapshots.writing_ahead`` does, if the tables are large. Small ones wait for the commit."""
        if seconds_to_write(tables.values()) < WORTH_THREADS_SECONDS:
            return nullcontext()
        self._register_before_writing()
        return self.snapshots.writing_ahead(base, tables)

    def _array_store(self) -> "ArrayStore":
        self._register_before_writing()
        return self.snapshots.array_store()

    def _register_before_writing(self) -> None:
        if self.ledger.entry() is None:  # files that no ledger knows would pass for another ledger's
            self.register()

    def keep(self, name: str, state: Hashable, build: Callable[[], T]) -> T:
        """Return what was last built under this name, unless ``state`` has changed since."""
        if name not in self._kept or self._kept[name][0] != state:
            self._kept[name] = state, build()
        return self._kept[name][1]


def restartable(stage: Callable[Concatenate[Resources, P], T]) -> Callable[Concatenate[Resources, P], T]:
    """Start a stage again whenever another run commits under it."""

    @wraps(stage)
    def run(resources: Resources, /, *args: P.args, **kwargs: P.kwargs) -> T:
        for _ in range(_ATTEMPTS - 1):
            try:
                return stage(resources, *args, **kwargs)
            except Superseded:
                continue
        return stage(resources, *args, **kwargs)

    return run


def committing(stage: Callable[Concatenate[Resources, P], T]) -> Callable[Concatenate[Resources, P], T]:
    """Let the stages that change the snapshot take turns, so that two runs do not both do a stage's work."""

    @restartable
    @wraps(stage)
    def run(resources: Resources, /, *args: P.args, **kwargs: P.kwargs) -> T:
        ledger = resources.ledger
        # Bad input on a first run must leave no file behind, not even a lock.
        with ledger.lock("snapshot") if ledger.database.exists() else nullcontext():
            return stage(resources, *args, **kwargs)

    return run


def digest(*inputs: Any) -> str:
    """Hash what a result was computed from, so that a stage can tell that it has nothing to do."""
    state = blake2b(digest_size=12)
    for value in inputs:
        state.update(
            value if isinstance(value, bytes) else json.dumps(value, sort_keys=True, default=str).encode()
        )
    return state.hexdigest()


def _preset(job: Job, records: Records) -> "Preset":
    """Build the job's preset. It is imported here, so that no stage loads algorithms that it does not run."""
    if job.streams:
        from airflow_crowder.presets.stream import StreamPreset

        return StreamPreset(job, records)
    if job.preset == "paper":
        from airflow_crowder.presets.paper import PaperPreset

        return PaperPreset(job, records)
    from airflow_crowder.presets.default import DefaultPreset

    return DefaultPreset(job, records)


def _ledger_url(job: Job, override: str | None) -> str:
    if override:
        try:
            return ledger_url(override, None)
        except ValueError as error:
            raise InputError(f"The ledger {error}.") from None
    if job.ledger:
        return job.ledger
    if "://" in job.workspace and not job.workspace.startswith("file://"):
        raise InputError("`workspace` is a URL, which cannot hold an SQLite ledger. Set `ledger` too.")
    return f"sqlite:///{locate(job.workspace).path}/ledger.sqlite"
