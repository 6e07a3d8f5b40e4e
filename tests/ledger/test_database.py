"""A ledger behind PgBouncer, on a server that restarts, and in a file that is damaged or read-only."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier
from time import sleep

import psutil
import psycopg
import pytest

from airflow_crowder import CrowderError, InputError, Job, run, status
from airflow_crowder.ledger import database
from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.operators import resolve
from tests.support.permissions import read_only
from tests.support.processes import wait_for
from tests.support.tasks import execute, execute_until, tasks_of


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(database, "_POOL_WAIT_MILLISECONDS", 500)


def direct(url):
    return psycopg.connect(url.replace("+psycopg", ""), autocommit=True)


def job_with(function, tmp_path, ledger):
    crowd = {"kind": "function", "function": function}
    places = {"records": str(tmp_path / "records.csv"), "workspace": tmp_path / "work", "ledger": ledger}
    return Job(name="suppliers", crowd=crowd, budget={"answers": 12}, batch_size=12, **places)


@pytest.mark.parametrize("jobs", [["same"] * 4, ["a", "b"]])
def test_locks_hold_in_a_pool_of_two_whose_server_ends_idle_transactions(pooled, postgres_url, jobs):
    Ledger(postgres_url, "same").register({})
    with direct(postgres_url) as server:
        server.execute(f"ALTER DATABASE {server.info.dbname} SET idle_in_transaction_session_timeout = 400")
    url, together, steps = pooled(2), Barrier(len(jobs)), {job: [] for job in jobs}

    def work(job):
        with closing(Ledger(url, job)) as ledger:
            ledger.entry()
            together.wait()
            with ledger.lock("crowd"):
                steps[job].append("in")
                ledger.register({})  # under a second lock
                sleep(0.6)
                for _ in range(8):  # psycopg prepares a statement at its sixth use
                    ledger.note_stop("budget spent")
                steps[job].append("out")

    with ThreadPoolExecutor(len(jobs)) as threads:
        list(threads.map(work, jobs))
    assert steps == {job: ["in", "out"] * jobs.count(job) for job in jobs}
    with direct(postgres_url) as server:
        assert server.execute("SELECT * FROM pg_locks WHERE locktype = 'advisory'").fetchall() == []


def test_a_pool_of_one_is_refused(pooled, monkeypatch):
    monkeypatch.setattr(database, "_POOL_ATTEMPTS", 2, raising=False)
    with pytest.raises(CrowderError, match="too small"):
        Ledger(pooled(1), "job").register({})


def test_a_held_lock_does_not_hold_up_vacuum(postgres_url):
    with closing(Ledger(postgres_url, "job")) as ledger, ledger.lock("crowd"), direct(postgres_url) as server:
        ledger.register({})
        holders = (
            "SELECT backend_xmin FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE locktype = 'advisory'"
        )
        assert server.execute(holders).fetchall() == [(None,)]


def test_a_lost_lock_stops_the_stage_and_keeps_the_answer_in_hand(write_job, tmp_path, pooled, postgres_url):
    def answer(left, right):
        asked.append((left["id"], right["id"]))
        if len(asked) == 3:
            with direct(postgres_url) as server:
                server.execute(
                    "SELECT pg_terminate_backend(pid, 9000) FROM pg_locks WHERE locktype = 'advisory'"
                )
        return left["city"] == right["city"]

    asked, job = [], job_with(answer, tmp_path, pooled(2))
    with pytest.raises(CrowderError, match="Cannot keep the lock on the ledger"):
        run(job)
    assert len(asked) == status(job)["answers"] == 3
    run(job)
    assert len(asked) == len(set(asked)) == status(job)["answers"] == 12


def test_a_task_that_a_restart_interrupts_says_so_and_can_be_retried(
    write_job, tmp_path, postgres_url, monkeypatch
):
    def answer(left, right):
        asked.append((left["id"], right["id"]))
        if len(asked) == 3:  # a session that crashes makes the server end all others and start again
            with direct(postgres_url) as crashing, direct(postgres_url) as witness:
                other = psutil.Process(witness.info.backend_pid)
                os.kill(crashing.info.backend_pid, signal.SIGQUIT)
                other.wait(30)
        return left["city"] == right["city"]

    def is_back():
        try:
            return status(job)
        except CrowderError:
            return None

    monkeypatch.setattr(resolve, "enlist", lambda _: None)
    asked, job = [], job_with(answer, tmp_path, postgres_url)
    del (tasks := tasks_of(job))["ask_at_once"]  # which leaves it to the later tasks to fail
    with pytest.raises(CrowderError, match=r"^Cannot .* the ledger postgresql[^\n]*$"):
        execute_until("post_questions", tasks)
    assert wait_for(is_back, 60, "PostgreSQL")["answers"] in (2, 3)
    execute(tasks["post_questions"])
    assert len(set(asked)) == status(job)["answers"] == 12
    assert len(asked) <= 13


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda whole: b"", id="empty"),
        pytest.param(lambda whole: whole[:1], id="one byte"),
        pytest.param(lambda whole: whole[:8192], id="whole pages"),
        pytest.param(lambda whole: whole[:-512], id="last page"),
        pytest.param(lambda whole: b"x" * len(whole), id="no database"),
        pytest.param(lambda whole: whole[:4096].ljust(len(whole), b"x"), id="overwritten"),
    ],
)
def test_a_damaged_file_is_named_and_left_as_it_is(write_job, tmp_path, damage):
    run(job := write_job(budget={"answers": 0}))
    file = tmp_path / "work/ledger.sqlite"
    file.write_bytes(damaged := damage(file.read_bytes()))
    with pytest.raises(InputError, match=r"ledger\.sqlite is damaged: .* restore it from a backup"):
        run(job)
    assert file.read_bytes() == damaged


@pytest.mark.parametrize("has_run", [False, True])
def test_a_read_only_workspace_is_named(write_job, tmp_path, has_run):
    job, work = write_job(budget={"answers": 0}), tmp_path / "work"
    run(job) if has_run else work.mkdir()
    with read_only(work):
        for start in (lambda: run(job), lambda: execute(tasks_of(job)["load_records"])):
            with pytest.raises(CrowderError, match=f"Cannot write to .*{work}"):
                start()
        assert bool(status(job)["records"]) == has_run
