"""The ledger's questions and votes, read against the current records."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from airflow_crowder.model.arrays import Flags, Ints
from airflow_crowder.model.history import Ballots, History
from airflow_crowder.model.pairs import Pairs
from airflow_crowder.model.questions import Answer, Question, State, fingerprint
from airflow_crowder.model.records import RecordId, Records
from airflow_crowder.store.ledger import OPEN, Ledger


@dataclass(frozen=True)
class Book:
    """``history`` has what binds now; ``answers`` and ``attempts`` count all that ever happened."""

    history: History
    answers: int
    attempts: Counter[frozenset[RecordId]]


def read_book(ledger: Ledger, records: Records) -> Book:
    votes = ledger.votes()  # before the questions, so that every vote's question is among them
    everything = ledger.questions()
    standing = [question for question in everything if question.state != State.CANCELLED]
    left, right, binds = place(standing, records)
    questions = [question for question, bound in zip(standing, binds, strict=True) if bound]
    asked = Pairs.between(len(records), left[binds], right[binds])

    number = {question.key: i for i, question in enumerate(questions)}
    usable = [vote for vote in votes if vote.question in number and vote.answer != Answer.UNSURE]
    voted_on = np.array([number[vote.question] for vote in usable], int)
    worker = np.unique([vote.worker for vote in usable], return_inverse=True)[1]
    ballots = Ballots(
        voted_on, asked[voted_on], worker, np.array([v.answer == Answer.YES for v in usable], bool)
    )
    history = History(
        asked,
        np.array([question.purpose for question in questions], str),
        np.array([question.state in OPEN for question in questions], bool),
        ballots,
    )
    return Book(history, len(votes), Counter(frozenset((q.left, q.right)) for q in everything))


def place(questions: list[Question], records: Records) -> tuple[Ints, Ints, Flags]:
    """Each question's two records, and whether it binds: both exist, and read as they were shown."""
    sides = [(q.left, q.left_shown) for q in questions] + [(q.right, q.right_shown) for q in questions]
    positions = records.locate([record for record, _ in sides])
    shown = {field for _, fields in sides for field in fields}
    present = np.unique(positions[positions >= 0])
    texts = records.text_at(present, [name for name in records.text.column_names if name in shown])
    now = dict(zip(present.tolist(), map(fingerprints, texts), strict=False))
    unchanged = np.array(
        [
            position >= 0
            and all(now.get(position, {}).get(field, seen) == seen for field, seen in fields.items())
            for position, (_, fields) in zip(positions.tolist(), sides, strict=True)
        ],
        bool,
    )
    left, right = positions.reshape(2, -1)
    return left, right, unchanged[: len(questions)] & unchanged[len(questions) :]


def fingerprints(text: Mapping[str, str]) -> dict[str, str]:
    return {field: fingerprint(cell) for field, cell in text.items()}
