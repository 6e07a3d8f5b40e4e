"""The operator that waits for people's answers."""

import time
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context

from airflow_crowder.operators.base import JobOperator
from airflow_crowder.pipeline.steps import Step
from airflow_crowder.plugin.definition import ReportLink, ReviewLink
from airflow_crowder.triggers.answers import AnswersTrigger

if TYPE_CHECKING:
    from airflow_crowder.runtime.resources import Resources

DEFAULT_MAX_WAIT = timedelta(hours=1)
DEFAULT_POLL_INTERVAL = timedelta(seconds=15)
_RETRIES, _RETRY_DELAY = 2, timedelta(seconds=5)


class WaitingOperator(JobOperator):
    """The base class of the tasks that defer until there is something new to publish.

    :param poll_interval: How often the triggerer looks.
    :param retries: As for any task, but two if neither the DAG nor Airflow's settings give a number.
    """

    def __init__(
        self, *, poll_interval: timedelta = DEFAULT_POLL_INTERVAL, retries: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**(kwargs if retries is None else kwargs | {"retries": retries}))
        self.poll_interval = poll_interval
        # A busy scheduler fails a task that resumes before it has seen it defer. Nothing but a retry mends that.
        if retries is None and not self.retries and not getattr(self, "fail_on_reject", False):
            self.retries, self.retry_delay = _RETRIES, _RETRY_DELAY

    def trigger_for(
        self, resources: "Resources", longest: timedelta | None, request_id: str | None = None
    ) -> AnswersTrigger:
        """Return the trigger for a wait that begins now. ``request_id`` is that of ``AnswersTrigger``."""
        from airflow_crowder.pipeline.watch import Wait

        return AnswersTrigger(
            job_name=resources.job.name,
            ledger_conn_id=self.ledger_conn_id,
            ledger_url=None if self.ledger_conn_id else resources.ledger_url,
            crowd_conn_id=self.crowd_conn_id,
            storage_conn_id=self.storage_conn_id,
            state=asdict(Wait.beginning(resources)),
            deadline=None if longest is None else time.time() + longest.total_seconds(),
            poll_interval=self.poll_interval.total_seconds(),
            request_id=request_id,
        )


class WaitForAnswersOperator(WaitingOperator):
    """Waits, deferred, for answers, a steward's decision, new input, another run, or the end of ``max_wait``.

    It then commits the votes that there are. Open questions carry over to the next round.

    :param max_wait: The longest that one round waits.
    :param poll_interval: How often the triggerer looks.
    """

    operator_extra_links = (ReviewLink(), ReportLink())

    def __init__(self, *, max_wait: timedelta = DEFAULT_MAX_WAIT, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.max_wait = max_wait

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_crowder.pipeline.watch import a_tier_is_done

        # What cut a request for approval short would end this wait too.
        interrupted = any("woken_by" in found for found in self.upstream_summaries(context, WaitingOperator))
        with self.open_job() as resources:
            summary = Step.WAIT.run(resources)
            if interrupted or not summary["open_questions"] or a_tier_is_done(resources):
                return summary
            trigger = self.trigger_for(resources, self.max_wait)
        self.defer(trigger=trigger, method_name="execute_complete")

    def execute_complete(self, context: Context, event: dict[str, Any]) -> dict[str, Any]:
        return self.run_step(Step.WAIT) | {"woken_by": event["reason"]}
