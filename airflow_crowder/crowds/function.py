"""A Python function as the crowd."""

from collections.abc import Iterator, Sequence

from pydantic import field_serializer

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.config.functions import import_function
from airflow_crowder.config.job import Job
from airflow_crowder.config.settings import Function
from airflow_crowder.core.errors import CrowderError
from airflow_crowder.core.questions import CALL, Answer, Question, Vote
from airflow_crowder.crowds.base import Access, Crowd, Receipt, Task
from airflow_crowder.crowds.concurrent import KEPT, Concurrency, call_concurrently


class FunctionSettings(CrowdSettings):
    function: Function
    concurrency: Concurrency = 1  # the function may not be thread-safe

    @field_serializer("function", when_used="json")
    def _placeholder(self, function: Function) -> str:
        """A callable has no JSON form, and the processes that read the settings as JSON never call it."""
        return "unknown:function"

    @property
    def default_name(self) -> str:
        """The module is left out, since a DAG file's changes with its path."""
        function = self.function
        name = function if isinstance(function, str) else getattr(function, "__name__", "")
        return f"function {name.rpartition(':')[2]}"[:80].strip()

    @property
    def answers_at_once(self) -> bool:
        return True

    def connect(self, job: Job, access: Access | None) -> Crowd:
        return FunctionCrowd(self)


class FunctionCrowd(Crowd):
    """Calls ``function(left, right)`` while posting, once per vote, so nothing is ever left to collect."""

    def __init__(self, settings: FunctionSettings) -> None:
        self._settings = settings

    def prepare(self, records: object, similarity: object) -> None:
        self._function = import_function(self._settings.function, "crowd.function")

    def post(self, tasks: Sequence[Task]) -> Iterator[Receipt]:
        return call_concurrently(self._ask, tasks, self._settings.concurrency)

    def _ask(self, task: Task) -> Receipt:
        import numpy as np

        question = task.question
        about = f"records {str(question.left)!r} and {str(question.right)!r}"
        try:
            same = self._function(task.left, task.right)
        except Exception as error:
            raise CrowderError(f"The crowd's function raised {error!r} on {about}. {KEPT}") from error
        if same is not None and not isinstance(same, bool | np.bool_):
            raise CrowderError(
                f"The crowd's function returned {same!r:.40} on {about}; it must return True, "
                f"False or None. {KEPT}"
            )
        answer = Answer.of(None if same is None else bool(same))
        return Receipt(question.key, votes=[Vote(question.key, CALL, "function", answer)])

    def erase(self, questions: Sequence[Question]) -> list[str]:
        return ["Whatever the crowd's function has kept or passed on"]
