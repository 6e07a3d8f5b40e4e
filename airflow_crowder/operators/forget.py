"""Erasing records."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import Context

from airflow_crowder.operators.base import JobOperator


class ForgetOperator(JobOperator):
    """Erases records' text from all that the job has written, and returns the copies that it cannot reach.

    :param records: An id, or a list of ids; ``source:id`` where sources are named. It is templated.
    """

    template_fields: Sequence[str] = ("records",)

    def __init__(self, *, records: str | Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.records = records

    def execute(self, context: Context) -> dict[str, Any]:
        from airflow_crowder.stages.forget import forget

        names = [self.records] if isinstance(self.records, str | int) else self.records
        with self.open_job() as resources:
            return forget(resources, list(map(str, names)))
