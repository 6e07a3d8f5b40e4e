"""The ledger's questions and votes, read against the current records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from airflow_crowder.config.job import Job
from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.history import History, Standing, Votes
from airflow_crowder.core.pairs import Pairs, Verdicts
from airflow_crowder.core.questions import CONTROLS, Answer, Purpose, Question, State, Vote
from airflow_crowder.core.records import RecordId, Records
from airflow_crowder.ledger.decisions import Action, Decision, count_decisions, read_decisions
from airflow_crowder.ledger.ledger import OPEN, Ledger
from airflow_crowder.runtime.tiers import read_tiers
from airflow_crowder.text.fingerprints import fingerprint, still_means


@dataclass(frozen=True)
class Feedback:
    """What people have said. ``history`` has what binds now; the other fields cover all that ever happened."""

    history: History
    answers: int
    heard: int
    decisions: int
    attempts: Counter[frozenset[RecordId]]
    keys: frozenset[str]


class _Label(NamedTuple):
    question: int
    worker: str
    answer: str
    tier: int
    handpicked: bool = False


def read_feedback(
    ledger: Ledger, job: Job, records: Records, imported: pa.Table | None, planned: Sequence[Question] = ()
) -> Feedback:
    """Read the ledger's votes and decisions, and the ``imported`` labels, as they bear on ``records``."""
    heard = ledger.heard()  # first, so that what arrives meanwhile is news to the next round
    decisions = count_decisions(ledger)
    votes = ledger.votes()  # before the questions, so that every vote's question is among them
    everything = [*ledger.questions(), *planned]
    standing = [question for question in everything if question.state != State.CANCELLED]
    left, right, binds = place(standing, records, unchanging=job.streams)
    questions = [question for question, bound in zip(standing, binds, strict=True) if bound]

    tier_of, standings = read_tiers(job, everything, votes)
    file = len(standings)
    standings.append(Standing(job.trusts_labels))
    # A file that was exported from this ledger adds nothing.
    ours = set(map(vote_name, votes)) if imported else set()
    rows = [row for row in imported.to_pylist() if row["vote"] not in ours] if imported else []
    # Another job's exported votes answer questions like ours, unless someone kept only those of one answer.
    whole = {Answer.YES, Answer.NO} <= {row["answer"] for row in rows if row["vote"]}
    labels = [
        _Label(i, f"file {row['worker']}", row["answer"], file, not (whole and row["vote"]))
        for i, row in enumerate(rows)
    ]
    number = {question.key: len(rows) + i for i, question in enumerate(questions)}
    labels += [
        _Label(
            number[vote.question],
            f"crowd {tier_of[vote.question]} {vote.worker}",
            vote.answer,
            tier_of[vote.question],
        )
        for vote in votes
        if vote.question in number
    ]
    labels = [label for label in labels if label.answer != Answer.UNSURE]
    ends = (
        np.append([row[side] for row in rows], at[binds]) for side, at in (("left", left), ("right", right))
    )
    asked = Pairs.between(len(records), *ends)
    purpose = np.array([Purpose.IMPORTED] * len(rows) + [question.purpose for question in questions], str)
    is_open = np.array([False] * len(rows) + [question.state in OPEN for question in questions], bool)
    ballots = _ballots(labels, asked, standings)
    guessing = np.array([tier.guesses > 0.5 for tier in standings])
    # People are asked where an earlier tier seems wrong, so their answers are no fair test of it.
    checked = ballots.pairs.codes[ballots.trusted & (ballots.tier < file)]
    replaced = ~ballots.trusted & np.isin(ballots.pairs.codes, checked)
    history = History(
        asked,
        purpose,
        is_open,
        ~is_open & ~np.isin(np.arange(len(asked)), ballots.question),
        np.array([file] * len(rows) + [tier_of[question.key] for question in questions], int),
        ballots[~np.isin(purpose[ballots.question], CONTROLS) & ~guessing[ballots.tier] & ~replaced],
        verdicts_of(read_decisions(ledger), records),
        standings,
    )
    attempts = Counter(frozenset((q.left, q.right)) for q in everything)
    return Feedback(history, len(votes), heard, decisions, attempts, frozenset(q.key for q in everything))


def _ballots(labels: list[_Label], asked: Pairs, standings: list[Standing]) -> Votes:
    question = np.array([label.question for label in labels], int)
    tier = np.array([label.tier for label in labels], int)
    trusted, error, guesses, repeats = np.array([standing[:4] for standing in standings], float)[tier].T
    _, group, times = np.unique(
        [asked.codes[question], tier], axis=1, return_inverse=True, return_counts=True
    )
    return Votes(
        question,
        asked[question],
        np.unique([label.worker for label in labels], return_inverse=True)[1],
        np.array([label.answer == Answer.YES for label in labels], bool),
        trusted > 0,
        np.array([label.handpicked for label in labels], bool),
        tier,
        np.where(trusted, 1, (1 - guesses) / (1 + (times[group] - 1) * repeats)),
        error * np.array([standing.may_repeat for standing in standings])[tier],
    )


def verdicts_of(decisions: list[Decision], records: Records) -> Verdicts:
    """Return the last standing decision on each pair of current records, oldest first."""
    standing = [decision for decision in decisions if not decision.undone_by]
    latest = {frozenset((d.left, d.right)): d for d in standing}
    standing = sorted(latest.values(), key=lambda decision: decision.number)
    left, right = records.locate([d.left for d in standing]), records.locate([d.right for d in standing])
    known, same = (left >= 0) & (right >= 0), np.array([d.action == Action.MERGE for d in standing], bool)
    return Verdicts(Pairs.between(len(records), left[known], right[known]), same[known])


def vote_name(vote: Vote) -> str:
    """Name a vote in an exported labels file, so that importing the file does not count it again."""
    return f"{vote.question}/{vote.reference}"


def place(
    questions: list[Question], records: Records, *, unchanging: bool = False
) -> tuple[Ints, Ints, Flags]:
    """Return each question's two positions in ``records``, and whether both still read as they were shown.

    The text of ``unchanging`` records, as a stream's are, need not be read for that.
    """
    sides = [(q.left, q.left_shown) for q in questions] + [(q.right, q.right_shown) for q in questions]
    positions = records.locate([record for record, _ in sides])
    shown = {field for _, fields in sides for field in fields}
    present = np.unique(positions[(positions >= 0) & (not unchanging)])
    texts = records.text_at(present, [name for name in records.columns if name in shown])
    now = dict(zip(present.tolist(), texts, strict=False))
    unchanged = np.array(
        [
            position >= 0
            and all(
                still_means(cell, fields[name])
                for name, cell in now.get(position, {}).items()
                if name in fields
            )
            for position, (_, fields) in zip(positions.tolist(), sides, strict=True)
        ],
        bool,
    )
    left, right = positions.reshape(2, -1)
    return left, right, unchanged[: len(questions)] & unchanged[len(questions) :]


def fingerprints(text: Mapping[str, str]) -> dict[str, str]:
    """Fingerprint each field of a record as it is shown."""
    return {field: fingerprint(cell) for field, cell in text.items()}
