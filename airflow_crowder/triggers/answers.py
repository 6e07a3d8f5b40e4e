"""Wait for a crowd in Airflow's triggerer."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from airflow.triggers.base import BaseTrigger, TriggerEvent
from asgiref.sync import sync_to_async

from airflow_crowder.hooks.ledger import LedgerHook

if TYPE_CHECKING:
    from airflow_crowder.store.ledger import Ledger


class AnswersTrigger(BaseTrigger):
    """Fires when every posted question has a vote, when the input changes, or at the deadline.

    It only looks. The resumed task commits the votes.

    :param job_name: The job's name in the ledger.
    :param ledger_conn_id: The ledger's connection, if it has one.
    :param ledger_url: The ledger otherwise.
    :param input_stamp: The state of the input files when they were loaded.
    :param deadline: When to stop waiting, in seconds since the epoch.
    :param poll_interval: Seconds between looks.
    """

    def __init__(
        self,
        job_name: str,
        ledger_conn_id: str | None,
        ledger_url: str | None,
        input_stamp: str | None,
        deadline: float,
        poll_interval: float,
    ) -> None:
        super().__init__()
        self.job_name = job_name
        self.ledger_conn_id = ledger_conn_id
        self.ledger_url = ledger_url
        self.input_stamp = input_stamp
        self.deadline = deadline
        self.poll_interval = poll_interval

    def serialize(self) -> tuple[str, dict[str, Any]]:
        names = ("job_name", "ledger_conn_id", "ledger_url", "input_stamp", "deadline", "poll_interval")
        return f"{type(self).__module__}.{type(self).__name__}", {name: getattr(self, name) for name in names}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        ledger = await sync_to_async(self._open)()
        reason = None
        try:
            while reason is None:
                # The task has just looked, and firing at once can race the scheduler.
                await asyncio.sleep(max(min(self.poll_interval, self.deadline - time.time()), 1))
                reason = await asyncio.to_thread(self._look, ledger)
                if reason is None and time.time() >= self.deadline:
                    reason = "deadline"
        finally:
            ledger.close()
        yield TriggerEvent({"reason": reason})

    def _open(self) -> "Ledger":
        from airflow_crowder.store.ledger import Ledger

        return Ledger(self.ledger_url or LedgerHook(self.ledger_conn_id or "").get_url(), self.job_name)

    def _look(self, ledger: "Ledger") -> str | None:
        from airflow_crowder.stages.watch import reason_to_wake

        try:
            return reason_to_wake(ledger, self.input_stamp)
        except Exception as error:
            # An outage should not fail a wait of hours. If it lasts, the resumed task reports it.
            self.log.warning("Could not look for answers, and will try again: %s", error)
            return None
