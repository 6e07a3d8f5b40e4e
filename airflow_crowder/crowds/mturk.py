"""A service with Mechanical Turk's API as the crowd: one HIT per question, with one assignment."""

import html
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import ROUND_UP, Decimal
from typing import Annotated, Any
from xml.etree import ElementTree

from pydantic import Field

from airflow_crowder.config.crowds import Address, CrowdSettings
from airflow_crowder.config.job import Job
from airflow_crowder.config.settings import Text
from airflow_crowder.core.errors import CrowderError, InputError
from airflow_crowder.core.questions import Answer, Question, Vote
from airflow_crowder.crowds.base import Access, Crowd, Receipt, Task

_QUESTION_BYTES = 65_535
_ASSIGNMENT_SECONDS = 600
# Votes are approved once they are committed. This pays the worker even if that never happens.
_AUTO_APPROVAL_SECONDS = 3 * 86_400
_PAGE = """<HTMLQuestion xmlns="http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2011-11-11/HTMLQuestion.xsd">
<HTMLContent><![CDATA[<!DOCTYPE html><html><head><meta charset="utf-8"><title>Same or different?</title></head><body>
<h1>Are these two records the same?</h1><p>{instructions}</p><table border="1" cellpadding="6">{rows}</table>
<form method="post"><input type="hidden" name="assignmentId"><p><button name="answer" value="yes">Same</button>
<button name="answer" value="no">Different</button> <button name="answer" value="unsure">Unsure</button></p></form>
<script>var given = new URLSearchParams(location.search), form = document.forms[0];
form.assignmentId.value = given.get("assignmentId"); form.action = given.get("turkSubmitTo") + "/mturk/externalSubmit";
form.hidden = form.assignmentId.value == "ASSIGNMENT_ID_NOT_AVAILABLE";</script>
</body></html>]]></HTMLContent><FrameHeight>0</FrameHeight></HTMLQuestion>"""  # noqa: E501


class MturkSettings(CrowdSettings):
    endpoint: Address
    price: Annotated[Decimal, Field(ge=Decimal("0.01"), le=100, decimal_places=2)]
    title: Annotated[Text, Field(max_length=128)] = "Are these two records the same?"
    lifetime_hours: float = Field(default=72, ge=0.01, le=8760)
    trusted: bool = False

    usual_batch_size = 50
    outside = True

    @property
    def cost(self) -> Decimal:
        return self.price + (self.price / 5).quantize(Decimal("0.01"), ROUND_UP)

    def connect(self, job: Job, access: Access | None) -> Crowd:
        return MturkCrowd(self, access and access.aws_session, job.instructions)


class MturkCrowd(Crowd):
    """Posts each question as a HIT. A question's reference is the HIT's id."""

    def __init__(self, settings: MturkSettings, session: Any, instructions: str) -> None:
        try:
            import boto3
            from botocore.config import Config
        except ImportError:
            raise InputError("`crowd`: mturk needs boto3. Install airflow-crowder[mturk].") from None
        self._settings, self._instructions = settings, instructions
        retries = Config(retries={"mode": "standard", "max_attempts": 6})
        self._client = (session or boto3.Session()).client(
            "mturk", "us-east-1", endpoint_url=settings.endpoint, config=retries
        )

    def post(self, tasks: Sequence[Task]) -> Iterator[Receipt]:
        with self._reported():
            # A request token holds for a day only, so earlier posts are also looked for.
            hits = self._hits() if tasks else {}
            for task in tasks:
                key = task.question.key
                yield Receipt(key, hits[key]["HITId"] if key in hits else self._create(task))

    def collect(self, questions: Sequence[Question]) -> Iterator[Vote]:
        with self._reported():
            for question in questions:
                for done in self._assignments(question.reference):
                    yield Vote(question.key, done["AssignmentId"], done["WorkerId"], _answer(done["Answer"]))

    def settle(self, questions: Sequence[Question], votes: Sequence[Vote]) -> Iterator[str]:
        with self._reported():
            for question in questions:
                if any(vote.question == question.key for vote in votes):
                    self._approve(question.reference)
                elif self._lapsed(question.reference):
                    yield question.key

    def cancel(self, questions: Sequence[Question]) -> Iterator[str]:
        with self._reported():
            hits = self._hits() if not all(question.reference for question in questions) else {}
            for question in questions:
                hit = question.reference or hits.get(question.key, {}).get("HITId")
                if hit:
                    self._client.update_expiration_for_hit(
                        HITId=hit, ExpireAt=datetime(2015, 1, 1, tzinfo=UTC)
                    )
                if not hit or self._lapsed(hit):
                    yield question.key

    def erase(self, questions: Sequence[Question]) -> list[str]:
        """Lists the HITs, since one can be neither edited nor deleted while it may still be owed for."""
        return [f"HIT {q.reference} at {self._settings.endpoint}" for q in questions if q.reference]

    def _create(self, task: Task) -> str:
        settings, key = self._settings, task.question.key
        try:
            return self._client.create_hit(
                Title=settings.title,
                Description="Look at two records, and say whether they describe the same thing.",
                Question=_question(task, self._instructions),
                Reward=f"{settings.price:.2f}",
                MaxAssignments=1,
                LifetimeInSeconds=int(settings.lifetime_hours * 3600),
                AssignmentDurationInSeconds=_ASSIGNMENT_SECONDS,
                AutoApprovalDelayInSeconds=_AUTO_APPROVAL_SECONDS,
                RequesterAnnotation=key,
                UniqueRequestToken=key,
            )["HIT"]["HITId"]
        except self._client.exceptions.RequestError:
            if key in (hits := self._hits()):  # boto3 retried a call whose reply was lost
                return hits[key]["HITId"]
            raise

    def _approve(self, hit_id: str | None) -> None:
        def unpaid() -> list[str]:
            return [
                done["AssignmentId"]
                for done in self._assignments(hit_id)
                if done["AssignmentStatus"] == "Submitted"
            ]

        for assignment in unpaid():
            try:
                self._client.approve_assignment(AssignmentId=assignment)
            except self._client.exceptions.RequestError:
                if assignment in unpaid():  # otherwise a retry, or another run, has approved it
                    raise

    def _lapsed(self, hit_id: str | None) -> bool:
        """Whether a HIT has expired with nobody at work on it and no answer. The answers are read last."""
        hit = self._client.get_hit(HITId=hit_id)["HIT"]
        expired = hit["Expiration"] <= datetime.now(UTC) and not hit["NumberOfAssignmentsPending"]
        return expired and not self._assignments(hit_id)

    def _hits(self) -> dict[str, dict[str, Any]]:
        pages = self._client.get_paginator("list_hits").paginate(PaginationConfig={"PageSize": 100})
        return {hit.get("RequesterAnnotation"): hit for page in pages for hit in page["HITs"]}

    def _assignments(self, hit_id: str | None) -> list[dict[str, Any]]:
        return self._client.list_assignments_for_hit(HITId=hit_id)["Assignments"]

    @contextmanager
    def _reported(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise CrowderError(f"The call to {self._settings.endpoint} failed: {error}") from None


def _question(task: Task, instructions: str) -> str:
    """The HIT's page. Long cells are cut until it fits."""
    most = 4000
    while True:
        cells = (
            f"<tr>{''.join(f'<td dir=auto>{_text(cell, most)}</td>' for cell in row)}</tr>"
            for row in task.rows
        )
        page = _PAGE.format(instructions=_text(instructions, most), rows="".join(cells))
        if len(page) <= _QUESTION_BYTES or most == 0:
            return page
        most //= 2


def _text(text: str, most: int) -> str:
    """The text as HTML in ASCII. Escaping ">" also keeps "]]>" from ending the CDATA section."""
    shown = "".join(c if c >= " " else " " for c in text[:most]) + "…" * (len(text) > most)
    return html.escape(shown).encode("ascii", "xmlcharrefreplace").decode()


def _answer(xml: str) -> Answer:
    """The answer in a submission. One that cannot be read is still paid for, so it counts as unsure."""
    try:
        fields = ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        return Answer.UNSURE
    given = {field.findtext("{*}QuestionIdentifier"): field.findtext("{*}FreeText") for field in fields}
    return Answer.read(given.get("answer") or "") or Answer.UNSURE
