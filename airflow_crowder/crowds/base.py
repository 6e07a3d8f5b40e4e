"""The interface of a crowd, whether it answers at once or days later."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from airflow_crowder.core.questions import Answer, Question, Vote

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from airflow_crowder.comparison.similarity import Similarity
    from airflow_crowder.core.records import RecordId, Records


@dataclass(frozen=True)
class Example:
    """A pair that a person has answered, with ``rows`` as in a task."""

    records: tuple["RecordId", "RecordId"]
    rows: list[tuple[str, str, str]]
    answer: Answer


@dataclass(frozen=True)
class Task:
    """A crowd's task, not Airflow's: a question with the id and the shown fields of its two records."""

    question: Question
    left: dict[str, str]
    right: dict[str, str]
    examples: Sequence[Example] = ()

    @property
    def rows(self) -> list[tuple[str, str, str]]:
        """Each shown field's name with its left and right value. An outside platform may get only this."""
        return [(name, self.left[name], self.right[name]) for name in self.question.left_shown]

    @property
    def records(self) -> list["RecordId"]:
        """The ids of all whose text the task holds."""
        shown = [record for example in self.examples for record in example.records]
        return list(dict.fromkeys([self.question.left, self.question.right, *shown]))


@dataclass(frozen=True)
class Receipt:
    """A crowd's confirmation that it has the question ``key``.

    :param reference: The platform's own id for it, which later calls find in ``Question.reference``.
    :param votes: The votes of a crowd that answers at once.
    :param reason: Why it answered so. This may quote the task's records and those of its examples.
    :param cost: What the answer cost, if not the crowd's ``price``.
    """

    key: str
    reference: str = ""
    votes: Sequence[Vote] = ()
    reason: str = ""
    cost: Decimal | None = None


@dataclass(frozen=True)
class Access:
    """What Airflow's connections give: a platform's address and token, an AWS session, and models by name."""

    url: str | None = None
    token: str | None = field(default=None, repr=False)
    aws_session: Any = None
    language_model: Callable[[str], "Model"] | None = None


class Crowd(ABC):
    """A source of answers. One that answers at once needs only ``post``. One that answers later needs ``collect``.

    The caller commits each receipt before it takes the next. A failure that the user should read about is
    raised as ``CrowderError``.
    """

    revisable = False
    """Whether votes can still arrive or change once a question is answered or withdrawn."""

    def prepare(self, records: "Records", similarity: Callable[[], "Similarity"]) -> None:  # noqa: B027
        """Load what ``post`` needs of the user's files and modules, or raise ``InputError``."""

    @abstractmethod
    def post(self, tasks: Sequence[Task]) -> Iterable[Receipt]:
        """Put questions to the crowd, and yield a receipt for each.

        An earlier post may have got through without its receipt being stored. A platform that holds questions
        therefore looks for each ``question.key`` first, so that none is posted twice.
        """

    def collect(self, questions: Sequence[Question]) -> Iterable[Vote]:
        """Yield all votes so far on these posted questions, including those that were collected before.

        It must change nothing. Airflow's triggerer calls it too, without ``prepare``.
        """
        return ()

    def cancel(self, questions: Sequence[Question]) -> Iterable[str]:
        """Withdraw these open questions, and yield the key of each that can no longer cost anything."""
        return [question.key for question in questions]

    def settle(self, questions: Sequence[Question], votes: Sequence[Vote]) -> Iterable[str]:
        """Pay for the committed ``votes``, and yield the key of each question that lapsed unanswered."""
        return ()

    def erase(self, questions: Sequence[Question]) -> Iterable[str]:
        """Take these questions' text off the platform, and yield a description of each copy that stays."""
        return ["Whatever the crowd has kept or passed on"]
