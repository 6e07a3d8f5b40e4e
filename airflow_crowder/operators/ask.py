"""The operators that select, post and cancel questions, and collect their answers."""

from typing import Any

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowSkipException

from airflow_crowder.operators.approve import ApproveSpendOperator
from airflow_crowder.operators.base import JobOperator
from airflow_crowder.pipeline.steps import Step
from airflow_crowder.plugin.runs import RunKind


class AskAtOnceOperator(JobOperator):
    """Runs all rounds of the tiers that answer at once, such as a model, so that only the last is published.

    If a crowd fails, the run goes on to publish, and its own posting then tries again and reports the failure.
    """

    reports_metrics = True

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_crowder.pipeline.rounds import Asked, ask_at_once, logging_rounds

        run_id, asked = context.get("run_id", ""), Asked()
        if not run_id.startswith(RunKind.PUBLISH_ONLY):
            with self.open_job() as resources:
                try:
                    asked = ask_at_once(
                        resources, logging_rounds(), follow_up=run_id.startswith(RunKind.FOLLOW_UP)
                    )
                except Exception as error:
                    self.log.warning("Publishing the answers so far, since the asking failed: %s", error)
        return asked._asdict()


class SelectQuestionsOperator(JobOperator):
    """Chooses the questions that should improve the result most, and reserves their budget."""

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_crowder.pipeline.rounds import Asked, select_after

        run_id = context.get("run_id", "")
        if run_id.startswith(RunKind.PUBLISH_ONLY):
            raise AirflowSkipException("This run was started only to publish")
        asked = Asked(**next(iter(self.upstream_summaries(context, AskAtOnceOperator)), {}))
        with self.open_job() as resources:
            return select_after(resources, asked, follow_up=run_id.startswith(RunKind.FOLLOW_UP))


class PostQuestionsOperator(JobOperator):
    """Posts the reserved questions to the job's crowd. After an approval task, it posts only the approved ones."""

    reports_metrics = True

    def execute(self, context: Context) -> dict[str, Any]:
        approved = [
            found.get("approved_up_to") for found in self.upstream_summaries(context, ApproveSpendOperator)
        ]
        if not all(approved):
            return {"posted": 0}
        return self.run_step(Step.POST, up_to=next(iter(approved), None))


class CollectAnswersOperator(JobOperator):
    """Commits the votes that have arrived, late ones included, without waiting."""

    def execute(self, context: Context) -> dict[str, Any]:
        return self.run_step(Step.COLLECT)


class CancelQuestionsOperator(JobOperator):
    """Withdraws the open questions and frees their budget. Answers that have arrived are kept."""

    reports_metrics = True

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_crowder.stages.cancel import cancel_questions

        with self.open_job() as resources:
            return cancel_questions(resources)
