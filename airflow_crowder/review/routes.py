"""The requests about one job, screen by screen."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Header, HTTPException, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from airflow_crowder.core.questions import Answer
from airflow_crowder.ledger import review_queue, spot_checks
from airflow_crowder.ledger.decisions import Action, undo_decision
from airflow_crowder.report.page import render_report
from airflow_crowder.report.questions import render_questions
from airflow_crowder.review import entities, sample, views
from airflow_crowder.review.access import Access
from airflow_crowder.runtime.resources import Summary
from airflow_crowder.stewardship.decisions import decide, list_decisions
from airflow_crowder.stewardship.explain import explain

router = APIRouter(prefix="/jobs/{job}")

_Tab = Annotated[str, Header(alias="X-Crowder", pattern=r"^\w{0,32}$")]


class _Vote(BaseModel):
    key: str
    answer: Answer | None


class _Listing(BaseModel):
    order: entities.Order = "doubtful"
    text: str = Field("", max_length=500)
    start: int = Field(0, ge=0)


class _Decision(BaseModel):
    action: Literal["merge", "split", "remove"]
    left: str
    right: str | None = None


class _Numbered(BaseModel):
    number: int = Field(ge=0, lt=2**31)


class _Check(_Numbered):
    answer: Answer | None


# Answer


@router.post("/queue")
def queue(tab: _Tab, access: Access, request: Request) -> Summary:
    with access.open() as resources:
        worker = access.reviewer.name if access.reviewer.may_vote(access.job) else None
        return views.queue(resources, worker, tab) | {"problem": request.app.state.problem()}


@router.post("/votes")
def vote(given: _Vote, tab: _Tab, access: Access) -> Summary:
    with access.open(to_vote=True) as resources:
        if not review_queue.answer(resources.ledger, given.key, access.reviewer.name, given.answer, tab):
            raise HTTPException(409, "That question had been withdrawn, or answered by someone else.")
    return {}


# Entities


@router.post("/entities")  # so that what people search for stays out of servers' logs
def list_entities(given: _Listing, access: Access) -> Summary:
    with access.open() as resources:
        return entities.listing(resources, given.order, given.text, given.start)


@router.get("/entity")
def entity(access: Access, record: str = "", number: int | None = None, start: int = 0) -> Summary:
    with access.open() as resources:
        return entities.entity(resources, record if number is None else number, max(start, 0))


# Compare. The model's code is slow to import, so only the requests that need it do.


@router.get("/explanation")
def explanation(left: str, right: str, access: Access) -> Summary:
    with access.open() as resources:
        found = explain(resources, left, right, to_voter=access.reviewer.may_vote(access.job))
        one, other = (record["fields"] for record in found["records"])
        return found | {"rows": views.compare(one, other, resources.job.images or [])}


@router.get("/weights")
def weights(left: str, right: str, access: Access) -> Summary:
    from airflow_crowder.stewardship.field_weights import field_weights

    with access.open() as resources:
        return field_weights(resources, left, right)


# Decisions


@router.post("/preview")
def foresee(given: _Decision | _Numbered, access: Access) -> Summary:
    from airflow_crowder.stewardship.preview import preview, preview_undo

    with access.open(to_vote=True) as resources:
        if isinstance(given, _Numbered):
            return preview_undo(resources, given.number)
        return preview(resources, Action(given.action), given.left, given.right)


@router.get("/decisions")
def decisions(access: Access) -> list[Summary]:
    with access.open() as resources:
        waiting = views.unpublished_decisions(resources)
        return [found | {"waiting": found["number"] in waiting} for found in list_decisions(resources)]


@router.post("/decisions")
def add_decision(given: _Decision, access: Access) -> Summary:
    with access.open(to_vote=True) as resources:
        # A request that is sent again must not add a second decision, which would outlive the first's undo.
        for last in list_decisions(resources)[:1]:
            # Once published, a record can be removed again, from the entity that it went to.
            recent = given.right or last["number"] in views.unpublished_decisions(resources)
            if recent and not last["undone"] and given.model_dump(exclude_none=True).items() <= last.items():
                return last
        return decide(resources, Action(given.action), given.left, given.right, access.reviewer.name)


@router.post("/undo")
def undo(given: _Numbered, access: Access) -> Summary:
    with access.open(to_vote=True) as resources:
        undo_decision(resources.ledger, given.number, access.reviewer.name)
    return {}


# Spot check


@router.get("/sample")
def current_sample(access: Access) -> Summary:
    with access.open() as resources:
        return sample.progress(resources)


@router.post("/sample")
def draw_sample(size: Annotated[int, Body(embed=True, ge=1, le=1000)], access: Access) -> Summary:
    with access.open(to_vote=True) as resources:
        sample.draw(resources, size)
        return sample.progress(resources)


@router.post("/checks")
def check(given: _Check, access: Access) -> Summary:
    with access.open(to_vote=True) as resources:
        spot_checks.judge(resources.ledger, given.number, given.answer, access.reviewer.name)
        return sample.progress(resources)


# Pages of their own


@router.get("/report")
def report(access: Access) -> HTMLResponse:
    with access.open() as resources:
        return HTMLResponse(render_report(resources, served_as=access.job))


@router.get("/questions")
def questions(access: Access) -> HTMLResponse:
    with access.open() as resources:
        return HTMLResponse(render_questions(resources))
