"""The trigger that waits for people in Airflow's triggerer."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from functools import cached_property
from inspect import signature
from typing import TYPE_CHECKING, Any
from uuid import UUID

from airflow.sdk.execution_time.hitl import get_hitl_detail_content_detail
from airflow.triggers.base import BaseTrigger, TriggerEvent
from asgiref.sync import sync_to_async

from airflow_crowder.hooks.crowd import crowd_access
from airflow_crowder.hooks.ledger import LedgerHook
from airflow_crowder.hooks.storage import using_storage

if TYPE_CHECKING:
    from airflow_crowder.pipeline.watch import Wait

# The review page writes to the ledger, which is cheap to read, and its people wait for the table.
_GLANCES_PER_LOOK, _SECONDS_PER_GLANCE = 8, 2


class AnswersTrigger(BaseTrigger):
    """Fires on enough answers, a steward's decision, a change of the input, a reply to a request, or the deadline.

    It only looks. The resumed task commits the votes.

    :param job_name: The job's name in the ledger.
    :param ledger_conn_id: The ledger's connection, if it has one.
    :param ledger_url: The ledger otherwise.
    :param crowd_conn_id: The crowds' connections, if they have any.
    :param state: The fields of the ``Wait``.
    :param deadline: When to stop waiting, in seconds since the epoch, or ``None`` for never.
    :param poll_interval: Seconds between looks.
    :param storage_conn_id: The connection for ``s3://`` locations, if there is one.
    :param request_id: The id of a task instance that has made a request for approval. The reply is the event.
    """

    def __init__(
        self,
        job_name: str,
        ledger_conn_id: str | None,
        ledger_url: str | None,
        crowd_conn_id: str | list[str] | None,
        state: dict[str, Any],
        deadline: float | None,
        poll_interval: float,
        storage_conn_id: str | None = None,
        request_id: str | None = None,
    ) -> None:
        super().__init__()
        self.job_name = job_name
        self.ledger_conn_id = ledger_conn_id
        self.ledger_url = ledger_url
        self.crowd_conn_id = crowd_conn_id
        self.state = state
        self.deadline = deadline
        self.poll_interval = poll_interval
        self.storage_conn_id = storage_conn_id
        self.request_id = request_id

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {name: getattr(self, name) for name in signature(AnswersTrigger).parameters}
        return f"{type(self).__module__}.{type(self).__name__}", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        deadline = math.inf if self.deadline is None else self.deadline
        reason = reply = None
        while not (reason or reply):
            # The task has just looked, and firing at once can race the scheduler.
            reason = await self._next_look(max(min(self.poll_interval, deadline - time.time()), 1))
            if reason is None and time.time() >= deadline:
                reason = "deadline"
            reply = self.request_id and await sync_to_async(_reply)(UUID(self.request_id))
        yield TriggerEvent(reply or {"reason": reason})

    async def _next_look(self, seconds: float) -> str | None:
        """Look after so many seconds, and glance at the ledger in between."""
        steps = min(max(round(seconds / _SECONDS_PER_GLANCE), 1), _GLANCES_PER_LOOK)
        for left in reversed(range(steps)):
            await asyncio.sleep(seconds / steps)
            if reason := await sync_to_async(self._look, thread_sensitive=False)(glance=left > 0):
                return reason
        return None

    @cached_property
    def _wait(self) -> "Wait":
        from airflow_crowder.pipeline.watch import Wait

        return Wait(**self.state)

    def _look(self, glance: bool = False) -> str | None:
        from airflow_crowder.runtime.resources import Resources

        try:
            url = self.ledger_url or LedgerHook(self.ledger_conn_id or "").get_url()
            with using_storage(self.storage_conn_id):
                resources = Resources.registered(self.job_name, url, crowd_access(self.crowd_conn_id))
                if resources is None:
                    return None  # this machine cannot see the job's SQLite file: wait for the deadline
                with resources:
                    return self._wait.reason_to_end(resources, glance=glance)
        except Exception as error:
            # An outage should not fail a wait of hours. If it lasts, the resumed task reports it.
            self.log.warning("Could not look for answers, and will try again: %s", error)
            return None


def _reply(request_id: UUID) -> dict[str, Any] | None:
    """Return a request's reply in the form of ``HITLTrigger``. From 3.3 on, Airflow mostly delivers it first."""
    found = get_hitl_detail_content_detail(request_id)
    fields = {"chosen_options", "params_input", "responded_at", "responded_by_user"}
    return found.model_dump(include=fields) if found.response_received else None
