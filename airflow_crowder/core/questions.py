"""Questions and votes, as the ledger and the crowds know them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from hashlib import blake2b
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # validating a job imports this module, and must not import NumPy
    from airflow_crowder.core.records import RecordId


CALL = "call"
"""The reference of a vote that a function or a language model returned."""


class Purpose(StrEnum):
    """Why a question is asked."""

    TRAINING = "training"
    SELECTION = "selection"
    SECOND_OPINION = "second opinion"
    AUDIT = "audit"
    IMPORTED = "imported"  # a label from the user's file, which is not in the ledger and costs nothing
    SAMPLE = "sample of an earlier tier"
    CONTROL_MATCH = "control: same"
    CONTROL_DISTINCT = "control: different"


CONTROLS = (Purpose.CONTROL_MATCH, Purpose.CONTROL_DISTINCT)
"""Their answers are all but known, so they tell of the crowd and not of the records."""


class State(StrEnum):
    """Where a question stands."""

    RESERVED = "reserved"  # paid for from the budget; the crowd may or may not have it
    POSTED = "posted"
    ANSWERED = "answered"
    CANCELLED = "cancelled"


_WORDS = {
    "yes": ("yes", "y", "true", "1", "1.0", "same", "match"),
    "no": ("no", "n", "false", "0", "0.0", "different", "distinct"),
    "unsure": ("unsure", "u", "?", "maybe", "not sure"),
}


class Answer(StrEnum):
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"

    @classmethod
    def read(cls, cell: str) -> "Answer | None":
        """Return the answer that a typed word means, or ``None`` if it is none of the usual ones."""
        word = cell.strip().rstrip(".!").casefold()
        return next((cls(answer) for answer, words in _WORDS.items() if word in words), None)

    @classmethod
    def of(cls, same: bool | None) -> "Answer":
        return cls.UNSURE if same is None else cls.YES if same else cls.NO


@dataclass(frozen=True)
class Question:
    """A question on whether two records are the same entity.

    The ``shown`` mappings hold a fingerprint of each field that people see, never its text. ``attempt``
    counts the earlier questions about this pair. ``reference`` is the crowd's own name for the question.
    ``crowd``, ``tier`` and ``trusted`` are the kind, name and trust of the tier when it was asked.
    """

    key: str
    left: "RecordId"
    right: "RecordId"
    left_shown: Mapping[str, str]
    right_shown: Mapping[str, str]
    purpose: Purpose
    attempt: int = 0
    state: State = State.RESERVED
    crowd: str = ""
    reference: str | None = field(default=None, repr=False)
    tier: str = ""
    trusted: bool | None = None


@dataclass(frozen=True)
class Vote:
    """One person's answer.

    :param question: The question's ``key``.
    :param reference: The crowd's own id for this vote, such as an assignment's id or a file's name. A vote that is
        collected again with the same question and reference is a repeat, or a change if its answer differs.
    """

    question: str
    reference: str
    worker: str
    answer: Answer
    at: datetime | None = field(default=None, compare=False)  # set by the ledger


@dataclass(frozen=True)
class Reason:
    """Why a language model answered as it did. It may quote any of the ``records``, which are all that it saw."""

    text: str
    records: "list[RecordId]"


def question_key(job: str, left: "RecordId", right: "RecordId", attempt: int) -> str:
    """Name a question. Every run that wants to ask it gets the same key, so only one of them can."""
    return blake2b(json.dumps([job, *sorted([left, right]), attempt]).encode(), digest_size=16).hexdigest()
