"""A job that is renamed, or publishes somewhere else."""

import shutil

import pytest

from airflow_crowder import InputError, run, status
from tests.support.forks import crowder
from tests.support.tables import read, replayed


@pytest.mark.parametrize(
    ("output", "changes", "advice"),
    [
        ("out.csv", {}, "set `name: suppliers`"),
        (None, {}, "set `name: suppliers`"),
        ("out.csv", {"workspace": "other"}, "put its `name`, `workspace` and `ledger` back"),
    ],
)
def test_a_renamed_job_is_refused_and_told_how_to_carry_on(write_job, tmp_path, output, changes, advice):
    before = run(write_job(output=output, budget={"answers": 10}))
    job = write_job(name="vendors", output=output, **changes)
    files = {file: file.read_bytes() for file in tmp_path.rglob("*.*") if file.is_file()}
    done = crowder("run", job)
    assert (done.returncode, advice in done.stderr) == (2, True), done.stderr
    assert {file: file.read_bytes() for file in files} == files
    assert status(job)["answers"] == 0
    assert run(write_job(output=output, budget={"answers": 10})).equals(before)


def test_a_new_name_is_noticed_in_a_folder_that_has_moved(write_job, tmp_path):
    run(write_job(budget={"answers": 10}))
    write_job(name="vendors")
    moved = tmp_path.rename(tmp_path.with_name(f"{tmp_path.name}-moved"))
    with pytest.raises(InputError, match="set `name: suppliers`"):
        run(moved / "job.yaml")


def test_a_second_job_on_the_same_records_may_run_but_not_take_the_firsts_output(write_job, tmp_path):
    run(write_job(output="first.csv", budget={"answers": 10}).rename(tmp_path / "first.yaml"))
    second = write_job(name="second", budget={"answers": 5}).rename(tmp_path / "second.yaml")
    run(second)
    assert status(second)["answers"] == 5
    with pytest.raises(InputError, match="is the table of the job 'suppliers'"):
        run(write_job(name="second", output="first.csv").rename(second))


def test_the_whole_change_log_follows_the_output(write_job, tmp_path):
    records = read(tmp_path / "records.csv")
    for size, output in ((150, "a.csv"), (170, "b/b.parquet"), (190, "a.csv"), (205, "a.csv")):
        records[:size].to_csv(tmp_path / "records.csv", index=False)
        table = run(write_job(output=output, budget={"answers": 0})).set_index("id").entity_id
        assert replayed(tmp_path / f"{output.partition('.')[0]}-changes") == table.to_dict()
    assert len(list((tmp_path / "a-changes").iterdir())) == 4
    moved = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved"))
    assert run(moved / "job.yaml").set_index("id").entity_id.equals(table)
