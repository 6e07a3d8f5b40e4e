"""The front door: one round of crowd entity resolution, as a task group."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import TaskGroup, TriggerRule, chain

from airflow_crowder.job import Job
from airflow_crowder.operators.approve import ApproveSpendOperator
from airflow_crowder.operators.ask import (
    CollectAnswersOperator,
    PostQuestionsOperator,
    SelectQuestionsOperator,
)
from airflow_crowder.operators.loop import NextRoundOperator
from airflow_crowder.operators.publish import PublishOperator
from airflow_crowder.operators.resolve import LoadRecordsOperator, ResolveOperator, TrainMappingOperator
from airflow_crowder.operators.wait import DEFAULT_MAX_WAIT, DEFAULT_POLL_INTERVAL, WaitForAnswersOperator


class CrowdResolution(TaskGroup):
    """Load, collect, train, resolve, publish, select, post and wait; then start the DAG again after progress.

    :param job: A job, or the path of a job file relative to the DAG's file.
    :param ledger_conn_id: A PostgreSQL or SQLite connection, in place of the job's ``ledger``.
    :param dask_conn_id: A Dask connection, in place of the job's ``dask``.
    :param crowd_conn_id: A Label Studio or AWS connection, for those crowds.
    :param approval: Whether a person must approve each round's questions before they are posted.
    :param max_wait: The longest that one round waits for people.
    :param poll_interval: How often a waiting round looks for answers.
    :param group_id: The group's id. Other arguments go to ``TaskGroup`` too, such as ``default_args``.
    """

    def __init__(
        self,
        job: Job | str | Path,
        *,
        ledger_conn_id: str | None = None,
        dask_conn_id: str | None = None,
        crowd_conn_id: str | None = None,
        approval: bool = False,
        max_wait: timedelta = DEFAULT_MAX_WAIT,
        poll_interval: timedelta = DEFAULT_POLL_INTERVAL,
        group_id: str = "crowder",
        **kwargs: Any,
    ) -> None:
        super().__init__(group_id=group_id, **kwargs)
        shared: dict[str, Any] = {"job": job, "ledger_conn_id": ledger_conn_id, "dask_conn_id": dask_conn_id}
        shared |= {"crowd_conn_id": crowd_conn_id, "dag": self.dag, "task_group": self}
        resolve = ResolveOperator(task_id="resolve", **shared)
        # Publishing is skipped when nothing changed. The round goes on then, but not after a skip upstream.
        select = SelectQuestionsOperator(
            task_id="select_questions", trigger_rule=TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS, **shared
        )
        chain(
            LoadRecordsOperator(task_id="load_records", **shared),
            CollectAnswersOperator(task_id="collect_answers", **shared),
            TrainMappingOperator(task_id="train_mapping", **shared),
            resolve,
            PublishOperator(task_id="publish", **shared),
            select,
            *(
                [
                    ApproveSpendOperator(
                        task_id="approve_spend", response_timeout=max_wait, defaults="Reject", **shared
                    )
                ]
                if approval
                else []
            ),
            PostQuestionsOperator(task_id="post_questions", **shared),
            WaitForAnswersOperator(
                task_id="wait_for_answers", max_wait=max_wait, poll_interval=poll_interval, **shared
            ),
            NextRoundOperator(task_id="next_round", **shared),
        )
        resolve >> select
