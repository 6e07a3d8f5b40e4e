"""A table that changes between runs: the change log, the guard against failed loads, and representatives."""

import re

import numpy as np
import pandas as pd
import pytest

from airflow_crowder import InputError, export, load_job, run, status
from airflow_crowder.api import open_job
from airflow_crowder.ledger.decisions import Action, undo_decision
from airflow_crowder.pipeline.rounds import run_rounds
from airflow_crowder.stewardship.decisions import decide
from tests.support import kills
from tests.support.forks import crowder


@pytest.fixture
def records(write_job, tmp_path):
    return pd.read_csv(tmp_path / "records.csv", dtype=str, keep_default_na=False)


def log_of(tmp_path):
    return pd.read_parquet(tmp_path / "work/suppliers/entities-changes")


def test_the_log_replays_to_the_table_and_retired_ids_name_their_successors(write_job, tmp_path, records):
    records[:150].to_csv(tmp_path / "records.csv", index=False)
    first = run(write_job(budget={"answers": 0})).set_index("id").entity_id
    records[10:].to_csv(tmp_path / "records.csv", index=False)
    table = run(job := write_job(budget={"answers": 40})).set_index("id").entity_id
    log, entity = log_of(tmp_path), {}
    for _, rows in log.groupby("version"):
        before = dict(entity)
        for row in rows[rows.change != "retired"].itertuples():
            assert entity.pop(row.id, 0) == np.nan_to_num(row.previous_entity_id)
            entity |= {} if row.change == "removed" else {row.id: row.entity_id}
        gone = rows[rows.change == "retired"]
        assert set(gone.previous_entity_id) == set(before.values()) - set(entity.values())
        for row in gone.itertuples():
            went = [entity[id] for id in before if before[id] == row.previous_entity_id and id in entity]
            assert went.count(row.entity_id) == max(map(went.count, went), default=0)
    assert entity == table.to_dict()
    assert set(log.change) == {"added", "moved", "removed", "retired"}
    assert (log.version == 1).sum() == len(first)
    run(job)
    assert log_of(tmp_path).equals(log)


def test_a_killed_run_gives_the_ids_and_the_log_of_one_left_alone(write_job, tmp_path, records):
    def finished(name, step):
        records[:150].to_csv(tmp_path / "records.csv", index=False)
        run(write_job(workspace=name, budget={"answers": 0}))
        records[5:].to_csv(tmp_path / "records.csv", index=False)
        job = load_job(write_job(workspace=name, budget={"answers": 3}))
        assert step is None or kills.killed(job, run_rounds, step)
        return run(job), pd.read_parquet(tmp_path / name / "suppliers/entities-changes")

    table, log = finished("alone", None)
    for step in range(7, 70, 15):
        again = finished(str(step), step)
        assert again[0].equals(table)
        assert again[1].equals(log)


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (lambda table: table[:40], r"165 of the 205 published records are no longer in the input"),
        (lambda table: table.assign(id="0" + table.id), r"205 of the 205 .*'S\d+' is now '0S\d+'"),
        (lambda table: table.assign(name="NULL"), "the column 'name' is blank or .* in 100% of the records"),
        (lambda table: table.assign(phone="#REF!"), "the column 'phone' is blank or .* in 100%"),
        (lambda table: table.drop(columns="phone"), "the column 'phone' is blank"),
        (lambda table: table.assign(id=np.roll(table.id, 1)), r"would move \d+ of 205 records"),
    ],
)
def test_a_failed_load_is_held_back_until_it_is_accepted(write_job, tmp_path, records, broken, message):
    good = run(job := write_job(crowd=None, budget=None, output="out.csv"))
    published = (tmp_path / "out.csv").read_bytes()

    def held():
        broken(records).to_csv(tmp_path / "records.csv", index=False)
        with pytest.raises(InputError, match=message) as raised:
            run(job, accept="another")
        assert (tmp_path / "out.csv").read_bytes() == published
        assert export(job).equals(good)
        assert status(job)["stop_reason"] == "input held back"
        return re.search(r"--accept (\w+)", str(raised.value))[1]

    held()
    records.to_csv(tmp_path / "records.csv", index=False)
    assert run(job).entity_id.equals(good.entity_id)
    published, good = (tmp_path / "out.csv").read_bytes(), export(job)
    accepted = run(job, accept=held())
    assert accepted.id.tolist() == broken(records).id.tolist()
    assert run(job).equals(accepted)
    assert status(job)["stop_reason"] != "input held back"


def test_one_source_that_fails_is_noticed_and_the_command_accepts_it(write_job, tmp_path, records):
    records["system"] = np.where(records.index < 30, "erp", "crm")
    records.to_csv(tmp_path / "records.csv", index=False)
    run(job := write_job(source={"column": "system"}, budget={"answers": 0}))
    records[30:].to_csv(tmp_path / "records.csv", index=False)
    done = crowder("run", job)
    assert done.returncode == 2
    assert "30 of the 30 published records from 'erp'" in done.stderr
    assert crowder("run", job, "--accept", re.search(r"--accept (\w+)", done.stderr)[1]).returncode == 0
    assert status(job)["records"] == 175


def test_an_answer_binds_until_a_shown_field_changes_materially(write_job, tmp_path, records):
    def binding(table):
        table.to_csv(tmp_path / "records.csv", index=False)
        run(job)
        with open_job(job) as resources:
            return len(resources.feedback(resources.loaded()).history.votes)

    run(job := write_job(show=["name", "address"], budget={"answers": 10}))
    with open_job(job) as resources:
        asked = resources.ledger.questions()
    assert (
        binding(records.assign(name=records.name.str.upper() + " .", phone=records.phone + "1")[::-1]) == 10
    )
    edited = records.assign(name=records.name.mask(records.id == asked[0].left.id, "Quite Another Firm"))
    assert binding(edited) == sum(asked[0].left not in (q.left, q.right) for q in asked) < 10


def test_new_settings_keep_votes_spend_and_ids(write_job):
    before = run(write_job()).entity_id
    after = run(job := write_job(fields=["name", "address", "city"], seed=1)).entity_id
    assert (status(job)["answers"], status(job)["stop_reason"]) == (30, "budget spent")
    assert (before == after).mean() > 0.8


def test_the_representative_is_the_fullest_and_most_typical_record(tmp_path):
    rows = ["1,Acme Corporation,", "2,Acme Corporatoin,Oslo", "3,Acme Corporation,Oslo", "4,Borealis,N/A"]
    (tmp_path / "firms.csv").write_text("\n".join(["id,name,city", *rows]))
    (job := tmp_path / "job.yaml").write_text("name: firms\nrecords: firms.csv")
    assert run(job).entity_id.nunique() == 2
    crowder("export", job, "--to", tmp_path / "out.csv", "--representative")
    assert pd.read_csv(tmp_path / "out.csv").is_representative.tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("share", "reason"), [(0.7, "62 of the 205"), (0.85, "the last 31 of the 205 .* cut off")]
)
def test_a_half_written_input_is_held_back_and_its_records_get_their_ids_back(
    write_job, tmp_path, records, share, reason
):
    before = run(job := write_job()).entity_id
    records[: int(share * len(records))].to_csv(tmp_path / "records.csv", index=False)
    with pytest.raises(InputError, match=reason) as raised:
        run(job)
    assert status(job)["stop_detail"] == str(raised.value)
    run(job, accept=re.search(r"--accept (\w+)", str(raised.value))[1])
    records.to_csv(tmp_path / "records.csv", index=False)
    assert run(job).entity_id.equals(before)


def test_records_that_leave_and_return_on_different_days_get_their_ids_back(write_job, tmp_path, records):
    before = run(job := write_job(budget={"answers": 0})).entity_id
    for away in ([0], [0, 1], [1], []):
        records[~(records.index % 6).isin(away)].to_csv(tmp_path / "records.csv", index=False)
        after = run(job).entity_id
    assert after.equals(before)


@pytest.mark.parametrize("resolver", ["constrained", "mcmc"])
def test_undoing_merges_gives_every_id_back(write_job, resolver):
    before = run(job := write_job(resolver=resolver, budget={"answers": 0}))
    ends = before[before.entity_size <= 2].drop_duplicates("entity_id").id[:8].tolist()
    for left, right in [*zip(ends[::2], ends[1::2], strict=True), (ends[0], ends[2])]:
        with open_job(job) as resources:
            decide(resources, Action.MERGE, left, right, "ann")
        assert run(job).set_index("id").entity_id[[left, right]].nunique() == 1
    for number in (3, 5, 1, 2, 4):
        with open_job(job) as resources:
            undo_decision(resources.ledger, number, "ann")
        after = run(job)
    theirs = before.id.isin(ends)
    assert after.entity_id[theirs].equals(before.entity_id[theirs])
