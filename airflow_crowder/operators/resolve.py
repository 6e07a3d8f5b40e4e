"""The machine's half of a round."""

from typing import Any

from airflow.sdk import Context

from airflow_crowder.operators.base import JobOperator
from airflow_crowder.plugin.registry import Listing, enlist


class LoadRecordsOperator(JobOperator):
    """Reads and checks the records, then finds and scores the candidate pairs that are new.

    Under ``resolver: mcmc`` it takes the batches that it has not seen, each exactly once. An input that was held
    back is accepted by its code, under ``accept`` in the run's configuration.
    """

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_crowder.stages.load import load

        with self.open_job() as resources:
            summary = load(resources, str((context["dag_run"].conf or {}).get("accept", "")))
            url = None if self.ledger_conn_id else resources.ledger_url
            enlist(Listing(resources.job.name, self.dag_id, self.ledger_conn_id, url, self.storage_conn_id))
        return summary


class TrainMappingOperator(JobOperator):
    """Trains the mapping from similarity to match probability on the answers so far."""

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_crowder.stages.train import train_mapping

        with self.open_job() as resources:
            return train_mapping(resources)


class ResolveOperator(JobOperator):
    """Resolves the candidate pairs and the answers into entities, with ids that stay."""

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_crowder.stages.resolve import resolve

        with self.open_job() as resources:
            return resolve(resources)
