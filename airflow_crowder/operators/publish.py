"""The operator that publishes the result, and the Asset that it fires."""

from typing import TYPE_CHECKING, Any

from airflow.sdk import Asset, Context
from airflow.sdk.exceptions import AirflowSkipException

from airflow_crowder.operators.base import JobOperator, digest_of
from airflow_crowder.operators.lineage import published_lineage
from airflow_crowder.operators.resolve import heard_before_asking
from airflow_crowder.operators.wait import WaitingOperator
from airflow_crowder.pipeline.steps import Step
from airflow_crowder.plugin.definition import ReportLink
from airflow_crowder.plugin.registry import listed
from airflow_crowder.plugin.runs import ANOTHER_RUN, asset_uri

if TYPE_CHECKING:
    from airflow.providers.openlineage.extractors import OperatorLineage

    from airflow_crowder.runtime.resources import Resources


def published_asset(job_name: str) -> Asset:
    """Return the Asset that fires when the job's ``id -> entity_id`` table or its golden records change."""
    return Asset(name=f"{job_name}_entities", uri=asset_uri(job_name))


class PublishOperator(JobOperator):
    """Writes the job's tables. If they are as before, it ends as skipped and its Asset is silent.

    :param after_wait: Whether it follows a wait, and first applies the answers and decisions that have come.
    """

    operator_extra_links = (ReportLink(),)
    reports_metrics = True

    def __init__(self, *, after_wait: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.after_wait = after_wait
        self.asset = published_asset(self.read_job().name)
        self.inlets = [*self.inlets, self.asset]
        self.outlets = [*self.outlets, self.asset]

    def publish(self, resources: "Resources") -> dict[str, Any]:
        """Write the table and return its summary. A subclass may write it to further places."""
        return Step.PUBLISH.run(resources)

    def get_openlineage_facets_on_start(self) -> "OperatorLineage":
        return published_lineage(self.read_job())

    def execute(self, context: Context) -> dict[str, Any]:
        with self.open_job() as resources:
            if self.after_wait:
                if reason := self._reason_to_skip(context, resources):
                    raise AirflowSkipException(reason)
                Step.RESOLVE.run(resources)
            summary = self.publish(resources)
        # Airflow's own last event says what was announced, so a retry neither loses nor repeats a change.
        events: Any = context["inlet_events"][self.asset]
        if any(
            all(event.extra.get(key) == summary[key] for key in summary.keys() & {"assignment", "golden"})
            for event in events.ascending(False).limit(1)
        ):
            raise AirflowSkipException("No record changed its entity")
        context["outlet_events"][self.asset].extra = summary
        return summary

    def _reason_to_skip(self, context: Context, resources: "Resources") -> str | None:
        """Say why there is nothing to publish after the wait, or why the next run should do it."""
        if resources.ledger.heard() == heard_before_asking(self, context):
            return "No answer or decision has come since this run resolved"
        woken_by = {summary.get("woken_by") for summary in self.upstream_summaries(context, WaitingOperator)}
        if woken_by & {ANOTHER_RUN, "new input"}:
            return "The next run publishes, once it has loaded the input"
        if (listing := listed(self.page_key)) and listing.job_digest != digest_of(resources.job):
            return "The job has changed since this run loaded its records"
        return None
