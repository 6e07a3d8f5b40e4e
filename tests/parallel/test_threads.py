from threading import Barrier, get_ident

import pytest

from airflow_crowder import Job, export, run
from airflow_crowder.core import threads
from airflow_crowder.core.executor import IN_PROCESS
from airflow_crowder.runtime import resources
from airflow_crowder.scoring import scorer
from benchmarks.scale.people import people


@pytest.fixture
def cores(monkeypatch):
    monkeypatch.setattr(threads, "WORTH_THREADS_SECONDS", 0.0001)
    return lambda count: monkeypatch.setattr(threads, "usable_cores", lambda: count)


def test_parts_run_side_by_side_and_come_back_in_order(cores):
    cores(3)
    meeting = Barrier(3, timeout=60)
    assert list(threads.threaded(lambda part: (meeting.wait(), part)[1], range(30), 1)) == list(range(30))


def test_a_part_that_fails_stops_the_rest(cores):
    cores(2)
    started = []
    with pytest.raises(ZeroDivisionError):
        list(threads.threaded(lambda part: started.append(part) or 1 / part, range(1000), 1))
    assert len(started) <= 8


def test_a_users_function_is_not_called_from_several_threads(cores):
    cores(3)
    found = IN_PROCESS.map(lambda *_: get_ident(), None, range(9), activity="", seconds=1, interpreted=True)
    assert set(found) == {get_ident()}


def test_a_large_table_is_the_same_on_any_number_of_threads(cores, tmp_path, monkeypatch):
    monkeypatch.setattr(scorer, "LARGE_TABLE", 0)
    monkeypatch.setattr(scorer, "ROWS_PER_PART", 300)
    records, tables = people(2000).to_pandas().drop(columns="entity"), []
    for count in (1, 3):
        cores(count)
        tables.append(run(Job(name=f"on{count}", records=records, workspace=tmp_path)))
    assert tables[0].equals(tables[1])


def test_records_that_are_written_while_they_are_compared_come_back_the_same(tmp_path, monkeypatch):
    records, tables = people(300).to_pandas().drop(columns="entity"), []
    for name, seconds in (("at_commit", 1), ("ahead", 0)):
        monkeypatch.setattr(resources, "WORTH_THREADS_SECONDS", seconds)
        for size in (290, 300):
            run(job := Job(name=name, records=records[:size], workspace=tmp_path))
        tables.append(export(job))
        assert len(list((tmp_path / name / "snapshots").glob("*-text-*"))) == 1
    assert len(tables[0]) == 300
    assert tables[0].equals(tables[1])
