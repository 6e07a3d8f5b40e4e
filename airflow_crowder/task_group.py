"""One round of crowd entity resolution, as a task group."""

import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

from airflow.sdk import TaskGroup, TriggerRule, chain

from airflow_crowder.config.job import Job
from airflow_crowder.operators.approve import ApproveSpendOperator
from airflow_crowder.operators.ask import (
    AskAtOnceOperator,
    CollectAnswersOperator,
    PostQuestionsOperator,
    SelectQuestionsOperator,
)
from airflow_crowder.operators.base import JobOperator
from airflow_crowder.operators.loop import NextRoundOperator
from airflow_crowder.operators.publish import PublishOperator
from airflow_crowder.operators.resolve import LoadRecordsOperator, ResolveOperator, TrainMappingOperator
from airflow_crowder.operators.sql import PublishTableOperator, QueryRecordsOperator
from airflow_crowder.operators.wait import DEFAULT_MAX_WAIT, DEFAULT_POLL_INTERVAL, WaitForAnswersOperator
from airflow_crowder.pipeline.steps import ROUND, Step


class CrowdResolution(TaskGroup):
    """A task for each step of a round. The last one starts the DAG again if there are new answers or records.

    :param job: A job, or the path of a job file relative to the DAG's file.
    :param ledger_conn_id: A PostgreSQL or SQLite connection, in place of the job's ``ledger``.
    :param dask_conn_id: A Dask connection, in place of the job's ``dask``.
    :param crowd_conn_id: A Pydantic AI, Label Studio or AWS connection for the crowd, or a list for its tiers.
    :param storage_conn_id: An AWS connection, for the job's ``s3://`` locations.
    :param sql_conn_id: The SQL connection for ``records_sql``, ``entities_table`` and ``golden_table``.
    :param records_sql: A query that fills the job's ``records`` file, or one for each of some named sources.
    :param entities_table: A table whose rows are replaced with the entities.
    :param golden_table: A table whose rows are replaced with the golden records, along with those.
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
        crowd_conn_id: str | list[str] | None = None,
        storage_conn_id: str | None = None,
        sql_conn_id: str | None = None,
        records_sql: str | Mapping[str, str] | None = None,
        entities_table: str | None = None,
        golden_table: str | None = None,
        approval: bool = False,
        max_wait: timedelta = DEFAULT_MAX_WAIT,
        poll_interval: timedelta = DEFAULT_POLL_INTERVAL,
        group_id: str = "crowder",
        **kwargs: Any,
    ) -> None:
        if bool(sql_conn_id) != bool(records_sql or entities_table or golden_table):
            raise ValueError(
                "Set `sql_conn_id` together with `records_sql`, `entities_table` or `golden_table`."
            )
        super().__init__(group_id=group_id, **kwargs)
        shared: dict[str, Any] = {"job": job, "ledger_conn_id": ledger_conn_id, "dask_conn_id": dask_conn_id}
        shared |= {"crowd_conn_id": crowd_conn_id, "storage_conn_id": storage_conn_id}
        shared |= {"dag": self.dag, "task_group": self}
        with_sql: dict[str, Any] = shared | {"sql_conn_id": sql_conn_id}
        waiting: dict[str, Any] = shared | {"poll_interval": poll_interval}
        # Publishing is skipped when nothing changed, and posting without approval. The round goes on then.
        despite_skip: dict[str, Any] = {"trigger_rule": TriggerRule.NONE_FAILED_MIN_ONE_SUCCESS}
        operators: dict[Step, Callable[..., JobOperator]] = {
            Step.LOAD: partial(LoadRecordsOperator, **shared),
            Step.COLLECT: partial(CollectAnswersOperator, **shared),
            Step.TRAIN: partial(TrainMappingOperator, **shared),
            Step.RESOLVE: partial(ResolveOperator, **shared),
            Step.PUBLISH: partial(PublishOperator, **shared),
            Step.SELECT: partial(SelectQuestionsOperator, **shared, **despite_skip),
            Step.POST: partial(PostQuestionsOperator, **shared),
            Step.WAIT: partial(WaitForAnswersOperator, max_wait=max_wait, **waiting, **despite_skip),
            Step.CONCLUDE: partial(NextRoundOperator, **shared, **despite_skip),
        }
        if entities_table or golden_table:
            operators[Step.PUBLISH] = partial(
                PublishTableOperator, table=entities_table, golden_table=golden_table, **with_sql
            )
        tasks = {step: operators[step](task_id=step.value) for step in ROUND}
        line = list(tasks.values())
        at_once = [tier.answers_at_once and not approval for tier in tasks[Step.LOAD].read_job().tiers]
        if any(at_once):
            line.insert(line.index(tasks[Step.TRAIN]), AskAtOnceOperator(task_id="ask_at_once", **shared))
        if not all(at_once):  # the next run would take five tasks more to get there
            line.insert(-1, operators[Step.PUBLISH](task_id="publish_answers", after_wait=True))
            tasks[Step.WAIT] >> tasks[Step.CONCLUDE]
        chain(*line)
        tasks[Step.RESOLVE] >> tasks[Step.SELECT]
        if approval:
            approve = ApproveSpendOperator(
                task_id="approve_spend", response_timeout=max_wait, defaults="Reject", **waiting
            )
            tasks[Step.SELECT] >> [approve, tasks[Step.WAIT]]
            approve >> tasks[Step.POST]
        for source, sql in ({"": records_sql} if isinstance(records_sql, str) else records_sql or {}).items():
            task_id = f"query_{re.sub(r'[^A-Za-z0-9_-]', '_', source) or 'records'}"
            QueryRecordsOperator(task_id=task_id, sql=sql, source=source, **with_sql) >> tasks[Step.LOAD]
