"""Jobs with a language model: what it is sent, what it costs, and who sees its reasons."""

import json
import os
import shutil
import signal
import sys
import threading
from dataclasses import replace
from decimal import Decimal

import pandas as pd
import pytest

from airflow_crowder import CrowderError, InputError, load_job, run, status
from airflow_crowder.api import open_job
from airflow_crowder.core.questions import Answer, State
from airflow_crowder.ledger import review_queue
from airflow_crowder.ledger.reasons import read_reasons
from airflow_crowder.ledger.renaming import rename_records
from airflow_crowder.pipeline.forget import forget
from airflow_crowder.stewardship.explain import explain
from tests.crowds.test_llm_client import COST, KEY, PRICED, USAGE
from tests.pipeline.test_forget import holders
from tests.support.llm_server import Failure, by_city, says
from tests.support.processes import crowder, running, wait_for
from tests.support.review_page import page_of

SHOW = ["name", "city"]


@pytest.fixture
def job_with(llm, write_job):
    def write(model=None, **changes):
        return write_job(
            **{"crowd": llm.crowd(**model or {}), "show": SHOW, "budget": {"answers": 10}} | changes
        )

    return write


def quoting(request):
    """A model whose reason has every name that it saw."""
    pairs = [request.message["pair"], *request.message["examples"]]
    names = " ".join(pair[side]["name"] for pair in pairs for side in ("left", "right"))
    return says(json.loads(by_city(request))["answer"], names)


def with_labels(tmp_path):
    """Adds three records that only the labels pair up."""
    records = pd.read_csv(tmp_path / "records.csv", dtype=str)
    added = pd.DataFrame({"id": ["X1", "X2", "X3"], "name": ["Zyxwort", "Quagmire", "Blorpton"]})
    pd.concat([records, added]).to_csv(tmp_path / "records.csv", index=False)
    (tmp_path / "labels.csv").write_text("left,right,answer\nX1,X2,yes\nX2,X3,no\n")
    return {"location": "labels.csv", "trusted": True}


def test_only_shown_fields_leave_and_no_key_is_kept(llm, job_with, tmp_path, monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", KEY)
    run(job := job_with(instructions="Branches differ.", labels=with_labels(tmp_path)))
    assert len(llm.requests) == status(job)["answers"] == 10
    records = pd.read_csv(tmp_path / "records.csv", dtype=str)
    sent = json.dumps([request.body for request in llm.requests])
    assert not [cell for cell in records[["id", "address", "phone"]].stack().dropna() if f'{cell}\\"' in sent]
    examples = [
        {"left": {"name": "Zyxwort"}, "right": {"name": "Quagmire"}, "answer": "yes"},
        {"left": {"name": "Quagmire"}, "right": {"name": "Blorpton"}, "answer": "no"},
    ]
    for request in llm.requests:
        assert "Branches differ." in request.body["messages"][0]["content"]
        assert set(request.pair[0]) <= set(SHOW)
        assert request.message["examples"] == [e for e in examples if (e["left"], e["right"]) != request.pair]
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]
    with pytest.raises(InputError, match="under `show`"):
        load_job(job_with(show=None))


def test_a_model_is_not_its_own_example(llm, job_with):
    run(job_with({"trusted": True}, batch_size=5))
    assert [request.message["examples"] for request in llm.requests] == [[]] * 10


@pytest.mark.parametrize(("usage", "answers", "each"), [(None, 3, Decimal("0.001")), (USAGE, 10, COST)])
def test_a_cap_on_money_holds(llm, job_with, usage, answers, each):
    llm.usage = usage
    run(job := job_with({"price": 0.001, **PRICED}, budget={"money": 0.003}))
    with open_job(job) as resources:
        assert (len(llm.requests), resources.ledger.spending().money) == (answers, answers * each)


def test_a_wrong_key_loses_nothing_and_a_higher_price_keeps_to_the_cap(llm, job_with):
    llm.reply = lambda _: Failure(401)
    with pytest.raises(InputError, match="Check the key"):
        run(job_with({"price": 1}, budget={"money": 8}))
    llm.reply = by_city
    run(job := job_with({"price": 2}, budget={"money": 8}))
    assert (len(llm.requests), status(job)["answers"], status(job)["open_questions"]) == (1 + 4, 4, 0)


@pytest.mark.integration
def test_a_kill_loses_only_the_calls_in_flight(llm, job_with, tmp_path):
    job, killed = job_with({"concurrency": 3}), threading.Event()
    llm.reply = lambda request: (request.number <= 4 or killed.wait(120)) and by_city(request)
    with running([sys.executable, "-m", "airflow_crowder", "run", job], tmp_path / "log") as process:
        wait_for(lambda: len(llm.requests) == 7, 120, "three calls in flight")
        os.kill(process.pid, signal.SIGKILL)
    killed.set()
    assert status(job)["answers"] == 4
    run(job)
    assert (len(llm.requests), status(job)["answers"]) == (13, 10)


def test_a_dry_run_names_the_cost_and_asks_nothing(llm, job_with):
    tiers = [llm.crowd(price=0.001, budget={"answers": 2000}), {"price": 0.1, "budget": {"answers": 30}}]
    done = crowder("run", job := job_with(crowd=tiers, budget=None), "--dry-run")
    assert "The whole run would cost at most 5.00." in done.stdout
    with open_job(job) as resources:
        assert resources.ledger.questions() == llm.requests == []
    with open_job(job_with(crowd=tiers, budget={"answers": 40})) as resources:
        assert resources.ledger.accounts(resources.job).most_to_spend() == Decimal("3.01")


def test_the_order_of_replies_changes_nothing(llm, job_with):
    def asked_and_found(concurrency):
        job = job_with({"concurrency": concurrency}, workspace=f"by{concurrency}", budget={"answers": 40})
        table = run(job)
        with open_job(job) as resources:
            return [(q.left, q.right) for q in resources.ledger.questions()], table.to_dict("list")

    in_order = asked_and_found(1)
    llm.reply = lambda request: llm.stopping.wait(0.02 * (-request.number % 5)) or by_city(request)
    assert asked_and_found(10) == in_order


def test_a_model_that_is_down_keeps_no_question_from_people(llm, job_with):
    tiers = [llm.crowd(retries=0, budget={"answers": 40}), {"budget": {"answers": 30}}]
    llm.reply = lambda request: (
        says("unsure" if request.number % 2 else "yes") if request.number <= 10 else Failure(503)
    )
    with pytest.raises(CrowderError, match="503"):
        run(job := job_with(crowd=tiers, budget=None))
    with open_job(job) as resources:
        assert {q.crowd for q in resources.ledger.questions(State.POSTED)} == {"review"}


def test_stewards_see_a_reason_and_voters_only_once_they_have_answered(llm, job_with):
    llm.reply = lambda _: says("unsure", "Two <b>branches</b>?")
    run(job_with(budget={"answers": 1}))
    tiers = [llm.crowd(budget={"answers": 1}), {"budget": {"answers": 1}}]
    with open_job(job_with(crowd=tiers, budget=None)) as resources:
        ledger, people = resources.ledger, resources.job.tiers[1]
        question = replace(
            ledger.questions()[0], key="2", state=State.POSTED, crowd="review", tier=people.name
        )
        assert ledger.reserve([question], resources.job, people)
        pair = str(question.left), str(question.right)
        assert "vllm:judge answered unsure" in (lines := " ".join(explain(resources, *pair)["reasons"]))
        assert "(“Two <b>branches</b>?”)" in lines
        page = page_of(resources)

        def on_the_page():
            return page.get("/jobs/suppliers/explanation", params={"left": pair[0], "right": pair[1]}).json()

        assert "branches" not in str(on_the_page()["reasons"]) + page.post("/jobs/suppliers/queue").text
        assert review_queue.answer(ledger, question.key, "ann", Answer.YES, "tab")
        assert "branches" in str(on_the_page()["reasons"])
    run(job := job_with(crowd=tiers, budget=None, show=["name"]))
    with open_job(job) as resources:
        assert "branches" not in str(explain(resources, *pair))


def test_forgetting_erases_each_reason_that_could_quote_the_record(llm, job_with, tmp_path, ledger_url):
    llm.reply, labels = quoting, with_labels(tmp_path)
    run(job_with({"examples": 0}, labels=labels, ledger=ledger_url, budget={"answers": 5}))
    run(job := job_with(labels=labels, ledger=ledger_url))
    with open_job(job) as resources:
        ledger = resources.ledger
        assert sum("Zyxwort" in reason.text for reason in read_reasons(ledger).values()) >= 5
        assert "the model vllm:judge has kept" in str(forget(resources, ["X1"])["out_of_reach"])
        early = [q for q in ledger.questions()[:5] if "X1" not in (q.left.id, q.right.id)]
        assert read_reasons(ledger).keys() == {question.key for question in early}
        forget(resources, [str(gone := early[0].left)])
        assert read_reasons(ledger).keys() == {q.key for q in early if gone not in (q.left, q.right)}
        assert len(ledger.votes()) == 10
    llm.requests.clear()
    run(job_with(labels=labels, ledger=ledger_url, budget={"answers": 12}))
    assert max(len(request.message["examples"]) for request in llm.requests) == 1
    assert holders(tmp_path, "zyxwort") == {"records.csv"}


def test_a_restored_ledger_brings_back_no_erased_reason(llm, job_with, tmp_path):
    llm.reply, file = quoting, tmp_path / "work/ledger.sqlite"
    run(job := job_with(labels=with_labels(tmp_path), budget={"answers": 3}))
    shutil.copy(file, backup := tmp_path / "backup")
    with open_job(job) as resources:
        forget(resources, ["X1"])
    backup.replace(file)
    assert b"Zyxwort" in file.read_bytes()
    run(job)
    assert b"Zyxwort" not in file.read_bytes()


def test_a_reason_follows_its_records_to_their_new_ids(llm, job_with):
    run(job := job_with(budget={"answers": 3}))
    with open_job(job) as resources, resources.ledger.changing() as connection:
        rename_records(connection, "suppliers", lambda ids: [one._replace(id=f"new{one.id}") for one in ids])
    with open_job(job) as resources:
        reasons, questions = read_reasons(resources.ledger), resources.ledger.questions()
    assert [reasons[q.key].records for q in questions] == [[q.left, q.right] for q in questions] != []


def test_a_real_model_answers_through_a_real_server(llama_server, job_with, monkeypatch):
    """The model is too small to judge. This shows that a real server takes the requests and their schema."""
    url, key = llama_server
    job = job_with(
        {"url": url, "model": "vllm:small", "max_tokens": 150, "temperature": 0}, budget={"answers": 4}
    )
    monkeypatch.setenv("VLLM_API_KEY", "wrong")
    with pytest.raises(InputError, match=r"401\. Check the key"):
        run(job)
    monkeypatch.setenv("VLLM_API_KEY", key)
    run(job)
    with open_job(job) as resources:
        votes, reasons = resources.ledger.votes(), read_reasons(resources.ledger)
    assert len(votes) == len(reasons) == 4
    assert {vote.answer for vote in votes} - {"unsure"}
    assert not [reason for reason in reasons.values() if "none of the three" in reason.text]
