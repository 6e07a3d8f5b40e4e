"""The review page, as `crowder review` serves it."""

import re
import time
from dataclasses import replace

import httpx
import pandas as pd
import pytest
from playwright.sync_api import expect

from airflow_crowder import run, status
from airflow_crowder.api import open_job
from airflow_crowder.config.crowds import Budget
from airflow_crowder.core.questions import Answer
from airflow_crowder.demo.suppliers import generate_suppliers
from airflow_crowder.ledger import review_queue
from airflow_crowder.report.page import render_report
from airflow_crowder.stages import select, train
from airflow_crowder.tables.locations import locate
from airflow_crowder.tables.write import write_table
from tests.crowds.test_contract import votes
from tests.ledger.test_ledger import question
from tests.support.people import HOSTILE, job_for
from tests.support.processes import wait_for
from tests.support.review_page import reviewing

OURS = {"X-Crowder": "1"}
PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


def test_leases_keep_people_apart_and_run_out(tmp_path, ledger_url, monkeypatch):
    run(job := job_for("review", tmp_path, ledger=ledger_url))
    with open_job(job) as resources:
        ann, bo, cy = (
            {q.key for q in review_queue.lease(resources.ledger, name)} for name in ("ann", "bo", "cy")
        )
        assert (len(ann), len(bo), cy, ann & bo) == (3, 3, set(), set())
        monkeypatch.setattr(time, "time", lambda now=time.time(): now + 100)  # noqa: B008
        key = review_queue.lease(resources.ledger, "cy")[0].key
        assert review_queue.answer(resources.ledger, key, "cy", Answer.YES)
        assert not review_queue.answer(resources.ledger, key, "ann", Answer.NO)
        assert resources.ledger.spending().answers == 6


@pytest.mark.parametrize("alone", [True, False])
def test_a_second_opinion_goes_to_someone_else_if_anyone_is_there(tmp_path, alone):
    job = job_for("review", tmp_path, answers=0)
    run(job)
    with open_job(job) as resources:
        ledger = resources.ledger

        def post(key, **changes):
            wanted = [replace(question(key), crowd="review", **changes)]
            ledger.reserve(wanted, job.model_copy(update={"budget": Budget(answers=9)}), job.tiers[0])
            ledger.mark_posted(key, "")

        post("first")
        review_queue.answer(ledger, "first", "ann", Answer.YES)
        if not alone:
            post("other", left=question(0).right)
            review_queue.lease(ledger, "bo")
        post("second")
        assert ("second" in [q.key for q in review_queue.lease(ledger, "ann")]) == alone
        assert ("second" in [q.key for q in review_queue.lease(ledger, "bo")]) != alone


@pytest.mark.integration
def test_three_people_never_find_the_queue_empty_or_share_a_question(write_job, tmp_path):
    records, truth = generate_suppliers(600)
    write_table(records, locate(str(tmp_path / "records.csv")))
    entity = dict(zip(*truth.to_pydict().values(), strict=True))
    job, seen = write_job(crowd=None, batch_size=None, budget={"answers": 60}), []
    with reviewing(job) as (url, _), httpx.Client(headers=OURS, timeout=60) as client:
        for turn in range(51):
            api = url.replace("/ann/", f"/person{turn % 3}/") + "jobs/suppliers"
            asked = client.post(f"{api}/queue").json()["questions"][0]
            seen.append(asked["key"])
            answer = "yes" if entity[asked["left"]] == entity[asked["right"]] else "no"
            client.post(f"{api}/votes", json={"key": asked["key"], "answer": answer}).raise_for_status()
            time.sleep(0.6)  # nearly three times the pace of three people who take five seconds each

        assert client.get(re.sub(r"/[^/]+/as/", "/guess/as/", url) + "jobs").status_code == 401
        assert client.get(url.partition("/as/")[0].rpartition("/")[0]).status_code == 404
        assert httpx.post(f"{api}/queue").status_code == 403
        assert client.post(f"{api}/queue", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert len(set(seen)) == status(job)["answers"] == 51


def test_answering_undoing_and_correcting_in_a_browser(write_job, tmp_path, browser):
    job_for("review", tmp_path / "hostile")
    frame = pd.read_csv(tmp_path / "hostile/records.csv").assign(photo=PIXEL)
    frame.to_csv(tmp_path / "records.csv", index=False)
    job = write_job(
        crowd=None,
        budget={"answers": 6},
        fields=["name"],
        show=["name", "remark", "photo"],
        images=["photo"],
        instructions="<b>Ignore</b> x",
    )
    page, trouble, read = browser.new_page(), [], ""
    page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
    page.on("pageerror", trouble.append)
    with reviewing(job) as (url, _):
        page.goto(url)
        expect(page.locator("#instructions")).to_have_text("<b>Ignore</b> x")
        expect(page.locator("#pair img")).to_have_count(2)
        expect(page.locator("#pair mark").last).to_be_visible()
        page.keyboard.press("m")
        expect(page.locator("#members h2").first).to_contain_text("Entity")
        first = page.inner_text("#pair")
        page.keyboard.press("n")
        assert page.inner_text("#pair") != first
        page.keyboard.press("z")
        assert page.inner_text("#pair") == first
        for key in "yyyyyu":
            expect(page.locator("#question")).to_be_visible()
            read += page.inner_text("#pair")
            page.keyboard.press(key)
        expect(page.locator("#empty")).to_contain_text("is spent. To go on, raise", timeout=30_000)
        assert sorted(votes(job).values()) == ["unsure"] + ["yes"] * 5
        assert [text for text in HOSTILE if text not in read] == []

        wait_for(lambda: not status(job)["answers_not_applied"], 60, "the answers to reach the table")
        apart = pd.read_parquet(status(job)["published"]).drop_duplicates("entity_id")["id"].tolist()
        page.click("nav >> text=Compare")
        page.fill("[name=left]", apart[0])
        page.fill("[name=right]", apart[1])
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_contain_text("Apart")
        page.click("#merge")
        page.click("#confirmed")
        expect(page.locator("#verdict")).to_contain_text("Together", timeout=60_000)
        expect(page.locator("#reasons")).to_contain_text(f"{apart[0]} and {apart[1]}: merge by ann")
        assert status(job)["entities"] < len(apart)
        page.click("#report")
        expect(page.locator("h1")).to_have_text("suppliers")
    assert trouble == []


def test_the_report_keeps_text_as_text(tmp_path, browser):
    names = [
        f"{text} firm{n} {end}" for n, text in enumerate(HOSTILE) for end in (f"north{n}", f"elsewhere{n}")
    ]
    frame = pd.DataFrame({"id": range(12), "name": names})
    (tmp_path / "pairs.csv").write_text(
        "left,right,score\n" + "".join(f"{n},{n + 1},0.6\n" for n in range(0, 12, 2))
    )
    run(job := job_for("review", tmp_path, answers=0, records=frame, show=None, pairs=tmp_path / "pairs.csv"))
    page = browser.new_page()
    with open_job(job) as resources:
        page.set_content(render_report(resources))
    assert all(text in page.inner_text("body") for text in HOSTILE)
    assert page.locator("script, [src]").count() == 0


def test_a_pair_answered_while_a_round_selects_is_not_asked_again(tmp_path, monkeypatch):
    def trained_and_then_answered(resources):
        snapshot = train.trained(resources)
        for asked in resources.ledger.questions():
            assert review_queue.answer(resources.ledger, asked.key, "ann", Answer.YES)
        return snapshot

    run(job := job_for("review", tmp_path, answers=3))
    monkeypatch.setattr(select, "trained", trained_and_then_answered)
    with open_job(job.model_copy(update={"budget": Budget(answers=6)})) as resources:
        assert select.select_questions(resources)["selected"]
        assert len(resources.ledger.votes()) == 3
        assert {asked.attempt for asked in resources.ledger.questions()} == {0}
