"""The base class of the operators, which opens a job through Airflow's connections."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException

from airflow_crowder.config.bundles import bundled_files, in_bundle
from airflow_crowder.config.job import Job
from airflow_crowder.config.job_file import load_job
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.garbage import collect_rarely
from airflow_crowder.hooks.crowd import crowd_access
from airflow_crowder.hooks.dask import DaskHook
from airflow_crowder.hooks.ledger import LedgerHook
from airflow_crowder.hooks.storage import using_storage
from airflow_crowder.operators.metrics import report_metrics
from airflow_crowder.pipeline.steps import Step
from airflow_crowder.plugin.registry import PREFIX, Listing, listed

if TYPE_CHECKING:
    from airflow_crowder.runtime.resources import Resources


class JobOperator(BaseOperator):
    """Runs one stage of a job. Stages are imported on execution, to keep DAG parsing light.

    :param job: A job, or the path of a job file relative to the DAG's file.
    :param ledger_conn_id: A PostgreSQL or SQLite connection, in place of the job's ``ledger``.
    :param dask_conn_id: A Dask connection, in place of the job's ``dask``.
    :param crowd_conn_id: A Pydantic AI, Label Studio or AWS connection for the crowd, or a list for its tiers.
    :param storage_conn_id: An AWS connection, for the job's ``s3://`` locations.
    """

    reports_metrics = False
    """Whether the task changes the job's figures, and so sends them to Airflow's metrics."""

    def __init__(
        self,
        *,
        job: Job | str | Path,
        ledger_conn_id: str | None = None,
        dask_conn_id: str | None = None,
        crowd_conn_id: str | list[str] | None = None,
        storage_conn_id: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.job = job
        self.ledger_conn_id = ledger_conn_id
        self.dask_conn_id = dask_conn_id
        self.crowd_conn_id = crowd_conn_id
        self.storage_conn_id = storage_conn_id
        self._resources: Resources | None = None

    def on_kill(self) -> None:
        """Close a cluster that this task started, and drop its work from one that it did not."""
        if self._resources:
            self._resources.executor.close()

    def read_job(self) -> Job:
        """Return the job, from its file if it has one."""
        if isinstance(self.job, Job):
            return self.job
        return load_job(Path(dag.fileloc).parent / self.job if (dag := self.get_dag()) else self.job)

    @property
    def page_key(self) -> str:
        """The job's name on the review page."""
        return Listing(self.read_job().name, self.dag_id, None, None).key

    def run_step(self, step: Step, **options: Any) -> dict[str, Any]:
        """Run a step of the round with its stage's ``options``, and return its summary."""
        with self.open_job() as resources:
            return step.run(resources, **options)

    def upstream_summaries(self, context: Context, kind: type["JobOperator"]) -> list[dict[str, Any]]:
        """Return what each of this job's earlier tasks of the class ``kind`` returned in this run."""
        tasks = [task for task in self.get_flat_relatives(upstream=True) if isinstance(task, kind)]
        return [
            context["ti"].xcom_pull(task.task_id) or {} for task in tasks if task.page_key == self.page_key
        ]

    @contextmanager
    def open_job(self) -> Iterator["Resources"]:
        """Open the job's resources. Bad input fails the task without retries."""
        collect_rarely()
        from airflow_crowder.runtime.resources import Resources
        from airflow_crowder.runtime.workspace import move_out_of_bundle

        try:
            job = self.read_job()
            dask = DaskHook(self.dask_conn_id).get_settings() if self.dask_conn_id else None
            ledger, access = self._ledger_url(job), crowd_access(self.crowd_conn_id)
            with (
                using_storage(self.storage_conn_id),
                Resources(job, ledger=ledger, dask=dask, access=access) as resources,
            ):
                if listing := listed(self.page_key):
                    move_out_of_bundle(resources, listing.ledger_url)
                    _require_ledger(resources, listing)
                self._resources = resources
                yield resources
                if self.reports_metrics:
                    report_metrics(resources, self.dag_id)
        except InputError as error:
            self.log.error("%s", error)
            raise AirflowFailException(str(error)) from None  # a retry would meet the same input
        finally:
            self._resources = None

    def _ledger_url(self, job: Job) -> str | None:
        if self.ledger_conn_id:
            return LedgerHook(self.ledger_conn_id).get_url()
        # The job's own URL is handed to the triggerer and the API server through Airflow's database.
        if job.ledger and re.search(r"^postgresql.*(://[^/:]*:.*@|password=)", job.ledger):
            raise InputError("`ledger` holds a password. Put it in a connection, and set `ledger_conn_id`.")
        return None


def digest_of(job: Job) -> str:
    """Return a digest of the job's settings and bundled inputs. It is the same in every copy of a bundle."""

    def portable(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: portable(part) for key, part in value.items()}
        if isinstance(value, list):
            return list(map(portable, value))
        if isinstance(value, str) and value.startswith(("/", "file://")):
            return str(in_bundle(value) or value)
        # A function or a DataFrame has no text that is the same in every process.
        return None if callable(value) or hasattr(value, "iloc") else str(value)

    parts = portable(job.model_dump()), bundled_files(job.input_locations)
    return blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()


def _require_ledger(resources: "Resources", listing: Listing) -> None:
    """Airflow's database outlives a pod or a deploy, so it can tell a lost ledger from a new job."""
    if resources.ledger.entry() is None:
        earlier = listing.ledger_url or f"that of the connection {listing.ledger_conn_id!r}"
        raise InputError(
            f"The job {listing.name!r} has run before, but the ledger {resources.ledger.database} does not know "
            f"it, so it would spend its budget again. Its last ledger was {earlier}. Restore that, or point the "
            "job at it. If tasks do not share a lasting disk, set `ledger_conn_id` and a shared `workspace`. "
            f"To start afresh, delete the Airflow Variable {PREFIX}{listing.key}."
        )
