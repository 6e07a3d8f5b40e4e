"""The operator that starts the next round."""

from typing import Any

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import Context

from airflow_crowder.operators.base import JobOperator
from airflow_crowder.operators.resolve import heard_before_asking
from airflow_crowder.operators.wait import WaitingOperator
from airflow_crowder.pipeline.steps import Step
from airflow_crowder.plugin.runs import ANOTHER_RUN, ASK_AGAIN, RunKind


class NextRoundOperator(JobOperator, TriggerDagRunOperator):
    """Starts its DAG again if there are new answers or records. Otherwise it returns ``stop_reason``."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(
            trigger_dag_id="{{ dag.dag_id }}", logical_date=None, skip_when_already_exists=True, **kwargs
        )

    def execute(self, context: Context) -> dict[str, str] | None:
        woken_by = {summary.get("woken_by") for summary in self.upstream_summaries(context, WaitingOperator)}
        # Answers that were published after the wait still call for new questions.
        heard = heard_before_asking(self, context)
        stop = (
            ANOTHER_RUN
            if ANOTHER_RUN in woken_by
            else self.run_step(Step.CONCLUDE, heard=heard)["stop_reason"]
        )
        # The command line publishes its own decisions, but neither fires the Asset nor asks for approval.
        if stop and not woken_by & {ASK_AGAIN, "decisions"}:
            self.log.info("Stopped: %s", stop)
            return {"stop_reason": stop}
        self.trigger_run_id = RunKind.FOLLOW_UP.run_id(context["run_id"])
        self.conf = context["dag_run"].conf
        return TriggerDagRunOperator.execute(self, context)
