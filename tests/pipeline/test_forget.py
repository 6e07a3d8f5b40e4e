"""Erasing a record's text."""

import os
import shutil
import signal
import zipfile
from collections import defaultdict
from functools import partial
from types import SimpleNamespace

import pandas as pd
import pyarrow.parquet as pq
import pytest
from airflow.sdk import DAG

from airflow_crowder import InputError, published_asset, run, status
from airflow_crowder.api import open_job
from airflow_crowder.operators.forget import ForgetOperator
from airflow_crowder.pipeline.forget import forget
from airflow_crowder.report.page import render_report
from airflow_crowder.results.copies import noting_copy
from airflow_crowder.results.export import export
from tests.support import kills
from tests.support.forks import crowder
from tests.support.people import Turkers, job_for, people  # noqa: F401

# ruff: noqa: F811


def holders(folder, word):
    """The files with the word anywhere in them, however they are packed."""

    def text(file):
        if file.suffix == ".parquet":
            return str(pq.read_table(file).to_pydict())
        if file.suffix == ".xlsx":
            with zipfile.ZipFile(file) as packed:
                return str([packed.read(name) for name in packed.namelist()])
        return str(file.read_bytes())

    return {file.name for file in folder.rglob("*") if file.is_file() and word in text(file).lower()}


@pytest.mark.parametrize("resolver", ["constrained", "mcmc"])
def test_the_text_goes_from_all_that_we_wrote_and_stays_out(write_job, tmp_path, resolver):
    for name, row in (("records", "X1,Zyxwort Quarries,1 Zyxwort Lane,,,"), ("truth", "X1,alone")):
        width = (tmp_path / f"{name}.csv").read_text().partition("\n")[0].count(",")
        with (tmp_path / f"{name}.csv").open("a") as file:
            file.write(",".join([*row.split(","), *[""] * width][: width + 1]) + "\n")
    before = run(job := write_job(resolver=resolver, budget={"answers": 10})).set_index("id").entity_id
    with open_job(job) as resources:
        for name in ("out.csv", "out.parquet", "out.jsonl", "out.xlsx", "edited.csv"):
            export(resources, str(tmp_path / name), representative=True)
    (tmp_path / "edited.csv").write_text((tmp_path / "edited.csv").read_text() + "\n")
    assert holders(tmp_path / "work", "zyxwort")
    exported = {name: (tmp_path / name).read_text().splitlines() for name in ("out.csv", "out.jsonl")}

    done = crowder("forget", job, "X1")
    assert all(name in done.stdout for name in ("records.csv", "edited.csv"))
    assert all((tmp_path / name).read_text().splitlines() == lines[:-1] for name, lines in exported.items())
    for _ in range(2):
        assert holders(tmp_path, "zyxwort") == {"records.csv", "edited.csv"}
        after = run(job).set_index("id").entity_id
    assert after.index.tolist() == before.index[:-1].tolist() == pd.read_csv(tmp_path / "out.csv").id.tolist()
    assert (after == before[:-1]).mean() > 0.9
    assert status(job)["answers"] == 10

    lines = (tmp_path / "records.csv").read_text().splitlines()
    (tmp_path / "records.csv").write_text("\n".join(lines[:-1]))
    assert run(job).set_index("id").entity_id.equals(after)


def test_an_export_still_counts_and_represents_what_is_left(tmp_path):
    run(job := job_for("review", tmp_path))
    with open_job(job) as resources:
        before = export(resources, str(tmp_path / "out.csv"), representative=True).to_pandas()
        gone = before[before.is_representative & (before.entity_size == 2)].iloc[0]
        forget(resources, [gone.id])
    left = pd.read_csv(tmp_path / "out.csv").query("entity_id == @gone.entity_id")
    assert left[["entity_size", "is_representative"]].values.tolist() == [[1, True]]


def test_it_works_while_the_input_is_gone_and_refuses_an_unknown_id(tmp_path):
    run(job := job_for("review", tmp_path))
    (tmp_path / "records.csv").unlink()
    with open_job(job) as resources:
        with pytest.raises(InputError, match="holds nothing of 'hidden'"):
            forget(resources, ["hidden00", "hidden"])
        assert holders(tmp_path, "acme")
        left = forget(resources, ["hidden00", "hidden01"])["out_of_reach"]
        assert any("no such file" in copy for copy in left)
        assert not holders(tmp_path, "acme")
        assert len(export(resources)) == 12


def test_a_report_loses_the_records_line(write_job, tmp_path):
    table = run(job := write_job(budget={"answers": 0}))
    with open_job(job) as resources:
        with noting_copy(resources, str(report := tmp_path / "report.html")):
            report.write_text(page := render_report(resources))
        shown = [id for id in table.id if f">{id}<" in page]
        forget(resources, shown[:1])
    assert [id for id in table.id if f">{id}<" in report.read_text()] == shown[1:]


def test_questions_leave_their_platform_and_votes_are_kept(people, tmp_path):
    run(job := job_for(people.settings, tmp_path, batch_size=6))
    with open_job(job) as resources:
        questions = resources.ledger.questions()
        people.answer(job, questions[0].key, "yes")
        firms = {side.id[6] for question in questions[:2] for side in (question.left, question.right)}
        ids = [f"hidden{firm}{copy}" for firm in firms for copy in (0, 1)]
        left = forget(resources, ids)["out_of_reach"]
    theirs = sum(bool({question.left.id, question.right.id} & set(ids)) for question in questions)
    assert (status(job)["answers"], status(job)["open_questions"]) == (1, 6 - theirs)
    if isinstance(people, Turkers):
        assert sum(copy.startswith("HIT") for copy in left) == theirs
        return
    for name in pd.read_csv(tmp_path / "records.csv", index_col="id").name[ids].str.split().str[0]:
        assert name not in people.text(job)
        assert holders(tmp_path, name.lower()) == {"records.csv"}


def test_the_operator_announces_the_table_without_the_record(write_job):
    run(job := write_job(budget={"answers": 0}))
    with DAG("forget"):
        task = ForgetOperator(task_id="forget", job=job, records="S00001")
    events = defaultdict(SimpleNamespace)
    assert task.execute({"outlet_events": events})["forgotten"] == 1
    log = pd.read_parquet(events[published_asset("suppliers")].extra["changes"])
    assert log.id[log.change == "removed"].tolist() == ["S00001"]


def export_until_killed(resources, to):
    os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
    export(resources, to)


def test_the_drafts_of_killed_writes_go(tmp_path):
    run(job := job_for("spreadsheet", tmp_path))
    (out := tmp_path / "out").mkdir()
    killed = kills.start(job, partial(export_until_killed, to=str(out / "export.csv")))
    killed.join()
    assert holders(out, "acme")
    [sheet] = tmp_path.glob("*/questions/*.xlsx")
    shutil.copy(sheet, draft := sheet.with_name(f".{sheet.name}.0123abcd"))
    with open_job(job) as resources:
        forget(resources, ["hidden00", "hidden01"])
    assert not holders(out, "acme")
    assert not draft.exists()


@pytest.mark.parametrize("how", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_job_erases_in_its_own_folder(write_job, tmp_path, how):
    run(write_job(budget={"answers": 0}))
    crowder("export", tmp_path / "job.yaml", "--to", tmp_path / "out.csv")
    before = (tmp_path / "out.csv").read_text()
    how(tmp_path, other := tmp_path.with_name(f"{tmp_path.name}-other"))
    for record in ("S00001", "S00002"):
        with open_job(other / "job.yaml") as resources:
            left = [line for line in forget(resources, [record])["out_of_reach"] if "out.csv" in line]
        assert record not in (other / "out.csv").read_text()
        assert ["copied from" in line for line in left] == [True] * (how is shutil.copytree)
    assert how is shutil.move or (tmp_path / "out.csv").read_text() == before


def test_a_new_record_under_a_forgotten_id_is_reported_and_can_be_let_in(write_job, tmp_path):
    before = run(job := write_job(budget={"answers": 0})).set_index("id").entity_id
    crowder("merge", job, "S00001", "S00002")
    crowder("forget", job, "S00001")
    records = pd.read_csv(tmp_path / "records.csv", dtype=str).set_index("id")
    records.loc["S00001"] = {"name": "Zzyzx Quarries"}
    records.to_csv(tmp_path / "records.csv")
    assert "left out as forgotten: 1 ('S00001')" in crowder("run", job).stderr
    assert status(job)["left_out"] == 1
    assert [crowder("readmit", job, "S00001").returncode for _ in range(2)] == [0, 2]
    assert run(job).set_index("id").entity_id["S00001"] > before.max()
    assert status(job)["left_out"] == 0
