"""One job's questions, votes, spending and current snapshot."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Update, case, func, insert, select, update

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.config.job import Job
from airflow_crowder.core.questions import CALL, Answer, Purpose, Question, Reason, State, Vote
from airflow_crowder.core.records import RecordId
from airflow_crowder.ledger.database import Database
from airflow_crowder.ledger.schema import decisions, jobs, questions, reasons, votes
from airflow_crowder.ledger.spending import MILLIONTHS, Accounts, Spending, accounts, spending

OPEN = (State.RESERVED, State.POSTED)


class Entry(NamedTuple):
    """A job's own row. ``registration`` is what a process without the job file needs to watch the job."""

    registration: dict[str, Any]
    snapshot: str | None
    revision: int
    stop_reason: str | None
    stop_detail: str | None


class Ledger:
    """One job's rows in the ledger's database. Every write is one short transaction, and safe to repeat."""

    def __init__(self, url: str, job: str) -> None:
        self.database = Database(url)
        self.job = job

    def entry(self) -> Entry | None:
        """Return the job's row, or ``None`` until it has registered. Looking creates no SQLite file."""
        if not self.database.exists():
            return None
        with self.database.reading() as connection:
            row = connection.execute(select(*jobs.c[Entry._fields]).where(jobs.c.name == self.job)).first()
        return Entry(*row) if row else None

    def registrations(self) -> dict[str, dict[str, Any]]:
        """Return the registration of every job in this ledger, by name."""
        if not self.database.exists():
            return {}
        with self.database.reading() as connection:
            return {row.name: row.registration for row in connection.execute(select(jobs))}

    def register(self, registration: dict[str, Any]) -> None:
        """Add the job to the ledger, or update the settings that it has there."""
        with self.lock("register"):
            entry = self.entry()
            with self.database.writing() as connection:
                if entry is None:
                    connection.execute(
                        insert(jobs).values(name=self.job, registration=registration, revision=0)
                    )
                elif entry.registration != registration:
                    connection.execute(self._update_job(registration=registration))

    def swap_snapshot(
        self, expected: str | None, snapshot: str, also: Callable[[Connection], None] | None = None
    ) -> bool:
        """Make ``snapshot`` current, unless another has replaced ``expected``. ``also`` joins that transaction."""
        with self.database.writing() as connection:
            swap = self._update_job(snapshot=snapshot)
            swapped = connection.execute(swap.where(jobs.c.snapshot == expected)).rowcount == 1
            if swapped and also:
                also(connection)
            return swapped

    def update_fingerprints(self, changed: Sequence[Question]) -> None:
        with self.changing() as connection:
            for q in changed:
                connection.execute(
                    self._update_question(q.key, left_shown=q.left_shown, right_shown=q.right_shown)
                )

    def note_stop(self, reason: str | None, detail: str | None = None) -> None:
        """Store why the rounds stopped. ``detail`` tells the user what to do about it."""
        with self.database.writing() as connection:
            connection.execute(self._update_job(stop_reason=reason, stop_detail=detail))

    def lock(self, activity: str) -> AbstractContextManager[None]:
        """Let one process at a time do ``activity`` for this job."""
        return self.database.lock(f"{self.job}.{activity}")

    def questions(self, *states: State) -> list[Question]:
        """List the questions in these states, or else all of them, oldest first."""
        query = select(questions).where(
            questions.c.job == self.job, questions.c.state.in_(states or list(State))
        )
        with self.database.reading() as connection:
            return [question_of(row) for row in connection.execute(query.order_by(questions.c.number))]

    def votes(self) -> list[Vote]:
        """List the votes, oldest first, each as it was last revised.

        Concurrent calls end in any order, which must not change a result. Their votes come as they were asked.
        """
        query = select(votes, questions.c.number.label("asked")).join_from(votes, questions)
        query = query.where(votes.c.job == self.job).order_by(votes.c.number)
        with self.database.reading() as connection:
            latest = {(row.question, row.reference): row for row in connection.execute(query)}
        return [
            Vote(row.question, row.reference, row.worker, Answer(row.answer), in_utc(row.created_at))
            for called, run in groupby(latest.values(), lambda row: row.reference == CALL)
            for row in (sorted(run, key=lambda row: row.asked) if called else run)
            if row.answer
        ]

    def heard(self) -> int:
        """Count the votes, their revisions and the decisions. The count never falls."""
        with self.database.reading() as connection:
            return sum(
                connection.scalar(select(func.count()).where(t.c.job == self.job)) or 0
                for t in (votes, decisions)
            )

    def spending(self) -> Spending:
        with self.database.reading() as connection:
            return spending(connection, self.job)

    def accounts(self, job: Job) -> Accounts:
        with self.database.reading() as connection:
            return accounts(connection, job)

    def reserve(self, wanted: Sequence[Question], job: Job, tier: CrowdSettings) -> list[Question]:
        """Write as many of ``wanted`` for a tier as the budgets and its batch allow, leaving out known keys."""
        with self.changing() as connection:
            ours = questions.c.job == self.job
            waiting = select(*questions.c["crowd", "tier", "trusted"]).where(
                ours, questions.c.state.in_(OPEN)
            )
            still_open = sum(job.tier_of(row) == tier for row in connection.execute(waiting))
            spent = accounts(connection, job)
            room = min(spent.room(tier), spent.batch_size(tier) - still_open)
            keys = [question.key for question in wanted]
            known = set(connection.scalars(select(questions.c.key).where(ours, questions.c.key.in_(keys))))
            reserved = [question for question in wanted if question.key not in known][: max(room, 0)]
            common = {
                "job": self.job,
                "charged": 1,
                "price": int(tier.cost * MILLIONTHS),
                "created_at": datetime.now(UTC),
            }
            if reserved:
                connection.execute(insert(questions), [_columns(question) | common for question in reserved])
        return reserved

    def raise_price(self, reserved: Sequence[Question], price: Decimal) -> None:
        """Count these questions at ``price``, if they were reserved for less."""
        amount, keys = int(price * MILLIONTHS), [question.key for question in reserved]
        cheaper = questions.c.job == self.job, questions.c.key.in_(keys), questions.c.price < amount
        with self.changing(revise=False) as connection:
            connection.execute(update(questions).where(*cheaper).values(price=amount))

    def mark_posted(
        self,
        key: str,
        reference: str,
        answers: Sequence[Vote] = (),
        cost: Decimal | None = None,
        reason: Reason | None = None,
    ) -> None:
        """Note that the crowd has a question, together with any votes that it gave at once.

        :param cost: What an answer cost, if not what was reserved for it.
        """
        with self.changing() as connection:
            posted = self._update_question(key, state=State.POSTED, reference=reference)
            first = connection.execute(posted.where(questions.c.state == State.RESERVED)).rowcount
            if cost is not None:
                connection.execute(self._update_question(key, price=int(cost * MILLIONTHS)))
            if reason and first:
                row = {"job": self.job, "question": key, "reason": reason.text, "records": reason.records}
                connection.execute(insert(reasons).values(row))
            for vote in answers:
                self.write_vote(connection, vote)

    def add_vote(self, vote: Vote) -> bool:
        """Keep a vote, even a late or surplus one. Return false if it was already here."""
        with self.changing() as connection:
            return self.write_vote(connection, vote)

    def mark_cancelled(self, key: str) -> None:
        """Release the reservation of an open question whose cancellation the crowd has confirmed."""
        with self.changing() as connection:
            cancelled = self._update_question(key, state=State.CANCELLED, charged=0)
            connection.execute(cancelled.where(questions.c.state.in_(OPEN)))

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def changing(self, *, revise: bool = True) -> Iterator[Connection]:
        """Open a transaction that locks the job's row, so that checking a cap and reserving are one step."""
        with self.database.writing() as connection:
            connection.execute(self._update_job(revision=jobs.c.revision + int(revise)))
            yield connection

    def write_vote(self, connection: Connection, vote: Vote, *, taken_back: bool = False) -> bool:
        """Store a vote within ``changing``. A change is free, and taking it back reopens its question."""
        about = votes.c.job == self.job, votes.c.question == vote.question
        rows = connection.execute(
            select(votes.c.reference, votes.c.answer).where(*about).order_by(votes.c.number)
        ).all()
        answers, answer = {row.reference: row.answer for row in rows}, None if taken_back else vote.answer
        if answers.get(vote.reference) == answer:
            return False
        names = {
            "job": self.job,
            "question": vote.question,
            "reference": vote.reference,
            "worker": vote.worker,
        }
        connection.execute(
            insert(votes).values(**names, revision=len(rows), answer=answer, created_at=datetime.now(UTC))
        )
        standing = sum(map(bool, (answers | {vote.reference: answer}).values()))
        state = State.ANSWERED if standing else State.POSTED
        charged = max(standing, 1)
        # An answer with nothing reserved for it counts today, or it could pass an earlier day's cap.
        day = case((questions.c.charged < charged, datetime.now(UTC)), else_=questions.c.created_at)
        connection.execute(self._update_question(vote.question, state=state, charged=charged, created_at=day))
        return True

    def _update_job(self, **values: Any) -> Update:
        return update(jobs).where(jobs.c.name == self.job).values(values)

    def _update_question(self, key: str, **values: Any) -> Update:
        return update(questions).where(questions.c.job == self.job, questions.c.key == key).values(values)


def in_utc(moment: datetime) -> datetime:
    """Return a stored time in UTC. SQLite keeps no time zone."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _columns(question: Question) -> dict[str, Any]:
    columns = dict(vars(question))
    for side in ("left", "right"):
        columns[f"{side}_source"], columns[f"{side}_id"] = columns.pop(side)
    return columns


def question_of(row: Row[Any]) -> Question:
    return Question(
        key=row.key,
        left=RecordId(row.left_source, row.left_id),
        right=RecordId(row.right_source, row.right_id),
        left_shown=row.left_shown,
        right_shown=row.right_shown,
        purpose=Purpose(row.purpose),
        attempt=row.attempt,
        state=State(row.state),
        crowd=row.crowd,
        reference=row.reference,
        tier=row.tier,
        trusted=row.trusted,
    )
