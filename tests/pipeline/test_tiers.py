"""A job with several crowds: whose budget an answer counts against, and who waits for whom."""

from collections import Counter
from dataclasses import asdict

import pytest

from airflow_crowder import Job, run, status
from airflow_crowder.api import open_job
from airflow_crowder.config.job_file import load_job
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.questions import Answer, Purpose, State
from airflow_crowder.pipeline.rounds import run_steps, update_table
from airflow_crowder.pipeline.steps import Step
from airflow_crowder.pipeline.watch import Wait, a_tier_is_done
from airflow_crowder.report.page import render_report
from airflow_crowder.review.views import queue
from airflow_crowder.stages.cancel import cancel_questions
from airflow_crowder.stages.select import preview_questions, select_questions

SIMULATED = {"kind": "simulated", "truth": "truth.csv"}


def model(answers=30, **changes):
    return SIMULATED | {"trusted": False, "price": 0.001, "budget": {"answers": answers}} | changes


def people(answers=6, **changes):
    return {"kind": "review", "price": 0.1, "budget": {"answers": answers}} | changes


def per_tier(job, figure="answers"):
    return [tier[figure] for tier in status(job)["tiers"]]


def trust_of_votes(job):
    with open_job(job) as resources:
        return resources.feedback(resources.loaded()).history.votes.trusted.tolist()


def test_each_tier_spends_its_own_budget_and_two_may_be_of_one_kind(write_job):
    run(job := write_job(crowd=[model(), people(**SIMULATED)], budget=None))
    assert (per_tier(job), per_tier(job, "money")) == ([30, 6], [0.03, 0.6])
    assert status(job)["stop_reason"] == "budget spent"


def test_the_jobs_budget_holds_too(write_job):
    run(job := write_job(crowd=[model(), people(**SIMULATED)], budget={"money": 0.25}))
    assert per_tier(job) == [30, 2]


def test_people_who_do_not_answer_never_hold_up_the_model(write_job):
    run(job := write_job(crowd=[model(), people()], budget=None))
    assert (per_tier(job), per_tier(job, "open_questions")) == ([30, 0], [0, 6])
    with open_job(job) as resources:
        page = queue(resources, "ann")
        assert (page["crowd"], page["answers"], page["budget"]) == ("review", 0, 6)
        assert {question["key"] for question in page["questions"]} < {
            question.key for question in resources.ledger.questions(State.POSTED)
        }
        assert "suppliers" in render_report(resources)

    with open_job(write_job(crowd=[model(40), people()], budget=None)) as resources:
        assert not a_tier_is_done(resources)
        run_steps(resources, Step.LOAD, Step.POST)
        assert Wait(**asdict(Wait.beginning(resources))).reason_to_end(resources) == "answers"
        assert Step.WAIT.run(resources)["open_questions"] == 6
        assert a_tier_is_done(resources)
        assert cancel_questions(resources)["withdrawn"] == 6


def test_answers_keep_their_trust_and_budget_when_the_list_changes(write_job):
    run(job := write_job(budget={"answers": 4}))
    experts = people(4, **SIMULATED)
    run(write_job(crowd=[model(10), experts], budget=None))
    assert per_tier(job) == [10, 4]
    trust = trust_of_votes(job)
    assert trust == [True] * 4 + [False] * 6  # and four controls
    for crowd, answers in (([experts, model(10, name="new")], [4, 10]), ([experts], [4])):
        run(write_job(crowd=crowd, budget=None))
        assert (per_tier(job), trust_of_votes(job)) == (answers, trust)


def test_other_processes_know_the_tiers_by_the_same_names():
    crowds = [{"kind": "function", "function": name, "budget": {"answers": 1}} for name in ("a:judge", len)]
    job = Job(name="job", records="records.csv", crowd=[*crowds, people(), people()])
    copy = Job.model_validate(job.for_other_processes())
    names = ["function judge", "function len", "review (trusted) 2", "review (trusted)"]
    assert [tier.name for tier in job.tiers] == [tier.name for tier in copy.tiers] == names
    assert job.budget is copy.budget is None


@pytest.mark.parametrize(
    ("crowd", "message"),
    [
        ([], "`crowd` is empty"),
        ([model(), "review"], "needs a budget.* to the job or to each tier"),
        ([model(name="a"), people(name="a")], "two tiers of one name"),
        ([model(), people(price=0, budget={"money": 5})], "caps money, so the crowd needs the `price`"),
        ([model(), people(prize=1)], "`prize` is not a setting"),
    ],
)
def test_a_bad_list_is_refused(write_job, crowd, message):
    with pytest.raises(InputError, match=message):
        load_job(write_job(crowd=crowd, budget=None))


def asked(job):
    """Per tier, its questions with their answers."""
    with open_job(job) as resources:
        said = {vote.question: vote.answer for vote in resources.ledger.votes()}
        by_tier = resources.job.by_tier(resources.ledger.questions())
        return [[((q.left, q.right), q.purpose, said.get(q.key)) for q in own] for _, own in by_tier]


@pytest.fixture(params=["constrained", "mcmc"])
def write_tiers(request, write_job):
    def write(*crowd):
        return write_job(crowd=list(crowd), budget=None, batch_size=None, resolver=request.param)

    return write


def test_people_get_the_very_pairs_that_the_model_is_unsure_of(write_tiers):
    table = run(job := write_tiers(model(20, unsure_rate=1), people(12, **SIMULATED)))
    first, second = asked(job)
    assert {pair for pair, _, _ in first} & {pair for pair, _, _ in second}
    entity = table.set_index("id").entity_id
    unsure, refused = (
        {pair: frozenset(entity[record.id] for record in pair) for pair, _, said in own if said != Answer.YES}
        for own in (first, second)
    )
    assert all(pair in unsure for pair, between in refused.items() if between in unsure.values())


def test_people_get_a_sample_that_measures_the_model(write_tiers):
    run(job := write_tiers(model(40, consistent=True, unsure_rate=0.4), people(10, **SIMULATED)))
    first, second = asked(job)
    unsure = {pair for pair, _, answer in first if answer == Answer.UNSURE}
    assert all(times == 1 for pair, times in Counter(pair for pair, _, _ in first).items() if pair in unsure)
    sample = {pair for pair, purpose, _ in second if purpose == Purpose.SAMPLE}
    assert sample <= {pair for pair, _, _ in first} - unsure
    assert (per_tier(job, "checked"), per_tier(job, "accuracy")) == ([len(sample), 0], [1, None])
    assert per_tier(job, "unsure") == [len(unsure), 0]
    with open_job(job) as resources:
        assert f"{len(sample)} of {len(sample)}, too few to tell" in render_report(resources)


@pytest.mark.parametrize("errs", [{"false_yes_rate": 1}, {"error_rate": 0.5}], ids=["yes", "random"])
def test_a_model_that_guesses_changes_nothing_and_stops_being_paid(write_tiers, errs):
    before = run(write_tiers(model(0)))
    after = run(job := write_tiers(model(1000, consistent=True, **errs)))
    assert (per_tier(job, "guesses"), status(job)["stop_reason"]) == ([True], "no better than guesses")
    assert per_tier(job)[0] < 500  # a coin can have a lucky start
    assert entities(after) == entities(before)
    spent = per_tier(job)
    run(job)
    assert per_tier(job) == spent
    run(job := write_tiers(model(spent[0] + 5, name="repaired")))
    assert (per_tier(job), per_tier(job, "guesses")) == ([spent[0] + 5], [False])


def entities(table):
    return {frozenset(ids) for _, ids in table.groupby("entity_id").id}


def test_a_waiting_tier_holds_up_no_round_of_the_one_before_it(write_tiers):
    run(job := write_tiers(model(30, batch_size=5, unsure_rate=0.4), people(9)))
    assert per_tier(job) == [30, 0]
    assert status(job)["stop_reason"] == "waiting for people"
    with open_job(job) as resources:
        order = [question.trusted for question in resources.ledger.questions()]
    assert order.index(True) < 20  # the model went on after people had their first question


@pytest.mark.parametrize("answers", [0, 20])
def test_a_dry_run_lists_what_each_tier_is_then_asked(write_job, answers):
    run(write_job(crowd=[model(answers, unsure_rate=0.4)], budget=None))
    job = write_job(crowd=[model(40, unsure_rate=0.4), people(30)], budget={"money": 2.025})
    with open_job(job) as resources:
        update_table(resources)
        shown = [(task.question.key, task.question.tier) for task in preview_questions(resources)]
        select_questions(resources)
        assert shown == [(q.key, q.tier) for q in resources.ledger.questions(State.RESERVED)]
    assert len({tier for _, tier in shown}) == (2 if answers else 1)


def test_under_closure_people_get_what_the_model_is_unsure_of(write_job):
    crowd = [model(10, unsure_rate=1, trusted=True), people(5)]
    run(job := write_job(crowd=crowd, budget=None, resolver="closure"))
    first, second = ({pair for pair, _, _ in own} for own in asked(job))
    assert first & second
