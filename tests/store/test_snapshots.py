import shutil

import pyarrow as pa
import pytest

from airflow_crowder.core.errors import InputError
from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.store.snapshots import Snapshots, Superseded
from airflow_crowder.store.state import JobState
from airflow_crowder.tables.locations import locate

ONE, TWO = pa.table({"x": [1]}), pa.table({"x": [2]})


@pytest.fixture
def reopen(ledger_url, tmp_path):
    ledger = Ledger(ledger_url, "job")
    ledger.register({})
    yield lambda: Snapshots(locate(str(tmp_path / "snapshots")), ledger)
    ledger.close()


def commit(snapshots, **parts):
    return snapshots.commit(snapshots.current(), parts, JobState())


def test_a_commit_keeps_unchanged_parts_and_deletes_replaced_ones(reopen, tmp_path):
    first = commit(reopen(), a=ONE, b=ONE)
    second = commit(reopen(), b=TWO)
    assert reopen().current() == second
    assert second.parts["a"] == first.parts["a"]
    assert [reopen().read(second, part) for part in "ab"] == [ONE, TWO]
    assert {file.name for file in (tmp_path / "snapshots").iterdir()} == {
        second.name,
        f"{second.name}.spare",
        *second.files,
    }


def test_of_two_commits_on_one_base_the_first_wins(reopen):
    base = commit(reopen(), a=ONE)
    winner = reopen().commit(base, {"a": TWO}, JobState())
    with pytest.raises(Superseded):
        reopen().commit(base, {"a": ONE}, JobState())
    with pytest.raises(Superseded):
        reopen().read(base, "a")
    assert reopen().current() == winner
    assert reopen().read(winner, "a") == TWO


def test_a_commit_between_the_ledger_and_the_manifest_does_not_fail_a_reader(reopen, monkeypatch):
    commit(reopen(), a=ONE)
    entry = Ledger.entry

    def overtaken(ledger):
        monkeypatch.undo()
        stale = entry(ledger)
        commit(reopen(), a=TWO)
        return stale

    monkeypatch.setattr(Ledger, "entry", overtaken)
    snapshots = reopen()
    assert snapshots.read(snapshots.current(), "a") == TWO


def test_a_crash_before_the_swap_leaves_the_old_snapshot(reopen, monkeypatch):
    base = commit(reopen(), a=ONE)
    monkeypatch.setattr(Ledger, "swap_snapshot", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        commit(reopen(), a=TWO)
    assert reopen().current() == base
    assert reopen().read(base, "a") == ONE


def test_a_lost_workspace_or_ledger_is_an_error_and_no_fresh_start(reopen, tmp_path):
    commit(reopen(), a=ONE)
    elsewhere = Ledger(f"sqlite:///{tmp_path}/other.sqlite", "job")
    with pytest.raises(InputError, match="has run before"):
        Snapshots(locate(str(tmp_path / "snapshots")), elsewhere).current()
    shutil.rmtree(tmp_path / "snapshots")
    with pytest.raises(InputError, match="missing or incomplete"):
        reopen().current()


def test_a_part_that_was_written_ahead_is_committed_as_it_is(reopen, tmp_path):
    snapshots = reopen()
    base = commit(snapshots, a=ONE)
    with snapshots.writing_ahead(base, {"b": TWO}):
        assert reopen().current() == base
    [file] = (tmp_path / "snapshots").glob("*-b-*")
    written = file.stat().st_ino
    new = snapshots.commit(base, {"b": TWO, "c": ONE}, JobState())
    assert (new.parts["b"], file.stat().st_ino) == ((file.name,), written)
    assert [reopen().read(new, part) for part in "abc"] == [ONE, TWO, ONE]


def test_a_failure_leaves_nothing_of_what_was_written_ahead(reopen, tmp_path):
    snapshots = reopen()
    base, before = commit(snapshots, a=ONE), set((tmp_path / "snapshots").iterdir())
    with pytest.raises(InputError), snapshots.writing_ahead(base, {"b": TWO}):
        raise InputError("bad")
    assert set((tmp_path / "snapshots").iterdir()) == before
    assert reopen().read(snapshots.commit(base, {"b": TWO}, JobState()), "b") == TWO
