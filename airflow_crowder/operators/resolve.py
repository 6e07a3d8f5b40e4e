"""The operators that load, train and resolve, without asking anyone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context

from airflow_crowder.core.errors import InputError
from airflow_crowder.operators.base import JobOperator, digest_of
from airflow_crowder.operators.lineage import file_lineage
from airflow_crowder.pipeline.steps import Step
from airflow_crowder.plugin.registry import Listing, enlist
from airflow_crowder.plugin.runs import RunKind

if TYPE_CHECKING:
    from airflow.providers.openlineage.extractors import OperatorLineage


class LoadRecordsOperator(JobOperator):
    """Reads and checks the records, then finds and scores the candidate pairs that are new.

    Under ``resolver: mcmc`` it takes the batches that it has not seen, each exactly once. An input that was held
    back is accepted by its code, under ``accept`` in the run's configuration. Its arguments are those of
    ``JobOperator``.
    """

    # Template fields are serialized with the DAG, so the API server sees when the job changes.
    template_fields: Sequence[str] = ("job_digest",)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.job_digest = digest_of(self.read_job())

    def get_openlineage_facets_on_start(self) -> "OperatorLineage":
        job = self.read_job()
        return file_lineage(job.input_locations, [job.folder])

    def execute(self, context: Context) -> dict[str, Any]:
        with self.open_job() as resources:
            try:
                summary = Step.LOAD.run(
                    resources, accept=str((context["dag_run"].conf or {}).get("accept", ""))
                )
            except InputError as error:
                # An earlier run has failed on this input. The answers need not wait for its repair.
                if (
                    not context["run_id"].startswith(RunKind.PUBLISH_ONLY)
                    or not resources.loaded().state.compared
                ):
                    raise
                self.log.warning("Going on with the records of the last good input: %s", error)
                return {"input_error": str(error)}
            url = None if self.ledger_conn_id else resources.ledger_url
        connections = self.ledger_conn_id, url, self.storage_conn_id, self.crowd_conn_id
        enlist(Listing(resources.job.name, self.dag_id, *connections, self.job_digest))
        return summary


class TrainMappingOperator(JobOperator):
    """Trains the mapping from similarity to match probability on the answers so far."""

    def execute(self, context: Context) -> dict[str, Any]:
        return self.run_step(Step.TRAIN)


class ResolveOperator(JobOperator):
    """Groups the records into entities by the model and the answers. Entities keep their ids."""

    def execute(self, context: Context) -> dict[str, Any]:
        return self.run_step(Step.RESOLVE)


def heard_before_asking(task: JobOperator, context: Context) -> int | None:
    """Return the number of votes and decisions that this run had when it resolved, before ``task``."""
    return next((found.get("heard") for found in task.upstream_summaries(context, ResolveOperator)), None)
