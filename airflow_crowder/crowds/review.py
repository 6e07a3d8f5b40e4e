"""The review page as a crowd."""

from collections.abc import Sequence

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.config.job import Job
from airflow_crowder.core.questions import Question
from airflow_crowder.crowds.base import Access, Crowd, Receipt, Task


class ReviewSettings(CrowdSettings):
    usual_batch_size = 150  # enough for a team to keep answering while the next round runs

    def connect(self, job: Job, access: Access | None) -> Crowd:
        return ReviewCrowd()


class ReviewCrowd(Crowd):
    """The page reads its questions from the ledger and writes its votes there, so nothing is sent or collected."""

    def post(self, tasks: Sequence[Task]) -> list[Receipt]:
        return [Receipt(task.question.key) for task in tasks]

    def erase(self, questions: Sequence[Question]) -> list[str]:
        return []
