"""Answers, decisions and entity ids stay with their records, whatever becomes of the file."""

import shutil

import numpy as np
import pandas as pd
import pytest

from airflow_crowder import InputError, Job, export, run, status
from airflow_crowder.api import open_job
from airflow_crowder.ledger.decisions import Action
from airflow_crowder.pipeline.forget import forget
from airflow_crowder.stages.publish import publish
from airflow_crowder.stewardship.decisions import decide
from tests.support.forks import crowder
from tests.support.tables import as_excel_saves, binding_answers, read, replayed


def same_founding(left, right):
    return left["founded"] == right["founded"]


@pytest.fixture
def records(write_job, tmp_path):
    """Rows that can be told apart by ``ref``, which the job does not compare."""
    table, entity = read(tmp_path / "records.csv"), read(tmp_path / "truth.csv").entity.factorize()[0]
    return table.drop(columns="id").assign(
        founded=(pd.Timestamp("1950-01-18") + pd.to_timedelta(entity * 397, "D")).strftime("%Y-%m-%d"),
        zip=[f"{number * 1237 % 90000:05}" for number in entity],
        ref=[f"ref {number}" for number in range(len(table))],
    )


@pytest.fixture
def resolve(write_job, tmp_path):
    """Saves a table with ids of one kind, runs the job, and gives the result by ``ref``."""

    def resolve(table, ids, answers=20, **settings):
        numbers = {"row numbers": np.arange(len(table)) + 1, "padded": [f"{7 * n:05}" for n in table.index]}
        saved = table if ids is None else table.assign(id=numbers[ids]).astype(str)
        settings.pop("saving", lambda same: same)(saved).to_csv(tmp_path / "records.csv", index=False)
        crowd = {"kind": "function", "function": f"{__name__}:same_founding"}
        fields = ["name", "address", "phone", "founded", "zip"]
        job = write_job(id=ids and "id", crowd=crowd, fields=fields, budget={"answers": answers}, **settings)
        result = run(job)
        assert replayed(tmp_path / "work/suppliers/entities-changes") == dict(
            result[["id", "entity_id"]].values
        )
        return result.set_index("ref").sort_index()

    return resolve


def steward(job, step, *arguments):
    with open_job(job) as resources:
        return step(resources, *arguments)


@pytest.mark.parametrize("ids", ["padded", "row numbers", None])
def test_a_file_that_excel_saved_again_keeps_its_answers_and_ids(resolve, records, tmp_path, ids):
    job = tmp_path / "job.yaml"
    steward(job, forget, [resolve(records, ids).id["ref 9"]])
    before, answers = resolve(records, ids), binding_answers(job)
    after = resolve(records, ids, saving=as_excel_saves)
    assert after.founded["ref 0"] == "1/18/1950"
    assert after.entity_id.equals(before.entity_id)
    assert binding_answers(job) == answers >= 18
    assert "ref 9" not in after.index


@pytest.mark.parametrize("ids", ["row numbers", None])
def test_sorting_moves_no_answer_decision_or_erasure_to_another_record(resolve, records, tmp_path, ids):
    first, job = resolve(records, ids), tmp_path / "job.yaml"
    steward(job, decide, Action.MERGE, first.id["ref 1"], first.id["ref 2"], "ann")
    steward(job, forget, [first.id["ref 9"]])
    before, answers = resolve(records, ids), binding_answers(job)
    assert before.entity_id["ref 1"] == before.entity_id["ref 2"]

    announced = steward(job, publish)["assignment"]
    after = resolve(records := records.sort_values("name"), ids)
    assert (steward(job, publish)["assignment"] == announced) == (ids is None)  # new numbers fire the Asset
    assert after.entity_id.equals(before.entity_id)
    assert after.id.equals(before.id) == (ids is None)
    assert binding_answers(job) == answers >= 18

    # The forgotten row and another are deleted, a merged one is edited, and one is added on top.
    records.loc[1, "address"] = "1 New Street"
    newcomer = pd.DataFrame([dict.fromkeys(records, "") | {"name": "Zzyzx Quarries", "ref": "new"}])
    last = resolve(pd.concat([newcomer, records.drop([9, 20])]), ids)
    assert set(last.index) == {*before.index, "new"} - {"ref 20"}
    assert last.entity_id["ref 1"] == last.entity_id["ref 2"] == before.entity_id["ref 1"]
    assert last.entity_id["new"] > before.entity_id.max()
    assert (last.entity_id.drop("new") == before.entity_id.drop("ref 20")).mean() > 0.9
    resolve(records, ids, answers=30)  # pairs of numbers that were asked about may now be other records
    assert status(job)["answers"] == 30


@pytest.mark.parametrize("ids", ["row numbers", None])
@pytest.mark.parametrize("lost", ["workspace", "ledger"])
def test_rows_are_known_after_a_loss(resolve, records, tmp_path, ids, lost):
    first, job, work = resolve(records, ids), tmp_path / "job.yaml", tmp_path / "work"
    steward(job, decide, Action.MERGE, first.id["ref 1"], first.id["ref 2"], "ann")
    steward(job, forget, [first.id["ref 9"]])
    backup = (work / "ledger.sqlite").read_bytes()
    records.loc[1, "address"] = "1 New Street"  # in Excel, which rewrites the other cells too
    before = resolve(records := as_excel_saves(records)[::-1], ids)
    assert before.entity_id["ref 1"] == before.entity_id["ref 2"]
    shutil.rmtree(work / "suppliers") if lost == "workspace" else (work / "ledger.sqlite").write_bytes(backup)
    assert resolve(records.sort_values("name"), ids).entity_id.equals(before.entity_id)


def test_a_numbered_row_that_returns_is_known_and_one_that_takes_its_number_is_not(
    resolve, records, tmp_path
):
    resolve(records, "row numbers", answers=0)
    steward(tmp_path / "job.yaml", decide, Action.MERGE, "1", "205", "ann")
    before = resolve(records, "row numbers", answers=0).entity_id
    resolve(records.drop(range(5, 20)), "row numbers", answers=0)
    assert resolve(records, "row numbers", answers=0).entity_id.equals(before)
    resolve(records[:-1], "row numbers", answers=0)
    records.loc[204] = dict.fromkeys(records, "") | {"name": "Zzyzx Quarries", "ref": "new"}
    assert resolve(records, "row numbers", answers=0).entity_id["new"] > before.max()


@pytest.mark.parametrize("ids", ["row numbers", None])
def test_a_forgotten_row_stays_out_whatever_else_changes(resolve, records, tmp_path, ids):
    records = pd.concat([records, records[:1].assign(ref="secret")], ignore_index=True)
    steward(tmp_path / "job.yaml", forget, [resolve(records, ids, answers=0).id["secret"]])
    records = records[1:]  # its look-alike is deleted
    assert "secret" not in resolve(records, ids, answers=0).index
    with pytest.raises(
        InputError, match="without the column 'city', a forgotten record cannot be recognised"
    ):
        resolve(records.drop(columns="city"), ids, answers=0)
    for _ in range(2):  # real ids are added, or the rows move
        assert "secret" not in resolve(records[::-1], ids or "padded", answers=0).index


def test_edits_in_place_are_no_renumbering(resolve, records, tmp_path):
    before = resolve(records, "row numbers", answers=0)
    steward(tmp_path / "job.yaml", decide, Action.MERGE, "2", "3", "ann")
    edited = pd.concat([records, records[:1]], ignore_index=True)
    edited.loc[:2, ["name", "address", "phone"]] = [[f"Renamed {n}", f"{n} Other Road", ""] for n in range(3)]
    edited.loc[0, "ref"] = "edited"
    after = resolve(edited, "row numbers", answers=0)
    assert after.entity_id["ref 1"] == after.entity_id["ref 2"]
    assert after.id["ref 5"] == before.id["ref 5"]


def test_labels_by_old_row_numbers_hold_a_sorted_table_back(resolve, records, tmp_path):
    (tmp_path / "labels.csv").write_text("left,right,answer\n1,2,yes\n")
    resolve(records, "row numbers", answers=0, labels="labels.csv")
    with pytest.raises(InputError, match=r"labels\.csv still names them by the old ones"):
        resolve(records[::-1], "row numbers", answers=0, labels="labels.csv")
    (tmp_path / "labels.csv").write_text("left,right,answer\n205,204,yes\n")
    entity = resolve(records[::-1], "row numbers", answers=0, labels="labels.csv").entity_id
    assert entity["ref 0"] == entity["ref 1"]


def test_init_takes_a_table_without_ids_and_identical_rows_stay_two_records(tmp_path):
    (table := tmp_path / "firms.csv").write_text(
        "name,town\nAcme Corp,Oslo\nBorealis,Bergen\nAcme Corp,Oslo\n"
    )
    job = tmp_path / "job.yaml"
    assert "rows are known by their content" in crowder("init", table, "--to", job).stdout
    first = run(job)
    assert (first.id.nunique(), first.entity_id.nunique()) == (3, 2)
    table.write_text(table.read_text() + "Acme Corp,Oslo\n")
    assert run(job).id[:3].equals(first.id)
    assert export(job).id.nunique() == 4


def test_a_dataframe_without_ids_comes_back_aligned(tmp_path):
    frame = pd.DataFrame(
        {"name": ["Acme Corp", "Borealis", "ACME Corp."], "staff": [5, 9, 5]}, index=list("xyz")
    )
    result = run(Job(name="firms", records=frame, workspace=tmp_path))
    pd.testing.assert_frame_equal(result[frame.columns], frame)
    assert result.entity_id["x"] == result.entity_id["z"] != result.entity_id["y"]


def test_batches_without_ids_may_repeat_a_row_but_are_taken_once(tmp_path):
    for name, rows in (("1", "Acme\nBorealis"), ("2", "Acme\nCobalt"), ("3", "Borealis\nAcme")):
        (tmp_path / f"{name}.csv").write_text(f"mention\n{rows}\n")
    result = run(Job(name="news", records=tmp_path / "*.csv", resolver="mcmc", workspace=tmp_path / "work"))
    assert result.mention.tolist() == ["Acme", "Borealis", "Acme", "Cobalt"]
    assert result.entity_id.nunique() == 3


@pytest.mark.parametrize("ids", [True, False])
def test_a_batch_may_be_saved_again_or_lose_a_forgotten_row(tmp_path, ids):
    batch = pd.DataFrame({"mention": ["Acme", "Borealis", "Cobalt"], "day": "1950-01-18"})
    (batch := batch.assign(id=list("abc")) if ids else batch).to_csv(file := tmp_path / "1.csv", index=False)
    before = run(
        job := Job(name="news", records=file, fields=["mention"], resolver="mcmc", workspace=tmp_path)
    )
    steward(job, forget, [before.id[2]])
    as_excel_saves(batch[:2]).to_csv(file, index=False)
    assert run(job).id.equals(before.id[:2])
    batch.assign(mention=["Delta", "Echo", "Foxtrot"]).to_csv(file, index=False)
    with pytest.raises(InputError, match="rewritten"):
        run(job)


def test_a_table_that_had_ids_must_not_lose_them(write_job, tmp_path):
    run(job := write_job(id=None, budget={"answers": 0}))
    read(tmp_path / "records.csv").drop(columns="id").to_csv(tmp_path / "records.csv", index=False)
    with pytest.raises(InputError, match="there is no column 'id'"):
        run(job)
