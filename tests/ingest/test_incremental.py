"""A table that changes is compared only where it did, and comes out as a fresh one would."""

import numpy as np
import pandas as pd
import pytest

from airflow_crowder import Job, run
from airflow_crowder.api import open_job
from airflow_crowder.core.metrics import pairwise
from airflow_crowder.presets import default
from airflow_crowder.presets.stored import from_parts
from airflow_crowder.scoring import scorer
from benchmarks.accuracy.changes import gaps_to_fresh, versions
from benchmarks.accuracy.trials import Trial
from benchmarks.scale.people import people

PEOPLE = people(1500).to_pandas()
RECORDS = PEOPLE.drop(columns="entity")


@pytest.fixture(params=["small", "large"])
def job(request, tmp_path, monkeypatch):
    """Jobs that treat these few records as a table worth updating, and then as a large one too."""
    monkeypatch.setattr(default, "UPDATED_FROM", 0)
    if request.param == "large":
        monkeypatch.setattr(scorer, "LARGE_TABLE", 0)
        monkeypatch.setattr(scorer, "ROWS_PER_PART", 400)
    return lambda records, name="job", **more: Job(name=name, records=records, workspace=tmp_path, **more)


@pytest.fixture
def measured(monkeypatch):
    """How many pairs each part has measured."""
    counts, measure = [], scorer.compare_pairs

    def counting(table, names, pairs, *more):
        counts.append(len(pairs))
        return measure(table, names, pairs, *more)

    monkeypatch.setattr(scorer, "compare_pairs", counting)
    return counts


def stored(job):
    with open_job(job) as resources:
        return resources.compared(resources.loaded())


def measures_of(compared):
    return compared.features.of(np.arange(len(compared.pairs)))[:, : len(compared.features.spread)]


def entities(table):
    return pd.factorize(table.entity_id)[0]


def test_only_pairs_around_a_change_are_measured(job, measured):
    run(job(RECORDS[:-15]))
    run(job(RECORDS))
    assert 0 < measured[-1] < sum(measured[:-1]) / 20


def test_updates_give_nearly_the_entities_of_a_fresh_job(job):
    for table in versions(RECORDS, 0):
        updated = run(job(table))
    assert from_parts(stored(job(table))).changes > 0.1 * len(table)
    assert (np.diff(from_parts(stored(job(table))).pairs.codes) > 0).all()
    assert pairwise(entities(updated), entities(run(job(table, "fresh")))).f1 > 0.98


def test_with_answers_too():
    assert max(map(abs, gaps_to_fresh(Trial("suppliers", 0, answers=40)))) < 0.01


def test_an_edit_moves_a_record_and_leaves_other_pairs_as_they_were(job):
    table = RECORDS.copy()
    first = run(job(table))
    moved, alone = first.index[first.entity_size == 2][0], first.index[first.entity_size == 1][0]
    before = from_parts(stored(job(table)))
    measures = measures_of(before)
    table.iloc[moved, 1:] = table.iloc[alone, 1:]
    second = run(job(table))
    assert second.index[second.entity_id == second.entity_id[alone]].tolist() == sorted([moved, alone])

    after = from_parts(stored(job(table)))
    at = before.pairs.find(after.pairs)
    unchanged = (measures[at] == measures_of(after)).all(axis=1)
    assert unchanged[at >= 0].mean() > 0.99


def test_records_that_lose_their_neighbours_find_each_other(job):
    """Of many copies, the last are candidates of the first few and of their next, but not of one another."""
    copies = pd.concat([RECORDS[:1]] * 60).assign(id=[f"copy {n:02}" for n in range(60)])
    run(job(pd.concat([RECORDS[1:], copies])))
    table = run(job(pd.concat([RECORDS[1:], copies[30::10]])))
    assert from_parts(stored(job(table))).changes == 57
    assert table.entity_id[-3:].nunique() == 1


def test_the_order_of_rows_and_the_number_of_workers_change_nothing(job, dask_address):
    records = RECORDS.assign(id="p" + RECORDS.id.astype(str))  # row numbers would be followed by their order
    for table in (records[:-60], records[30:]):
        run(job(table))
        run(other := job(table[::-1], "other", dask=dask_address))
    ours, theirs = stored(job(table)), stored(other)
    assert ours["candidates"] == theirs["candidates"]
    assert (measures_of(from_parts(ours)) == measures_of(from_parts(theirs))).all()


def test_much_change_or_another_kind_of_column_is_compared_afresh(job):
    changes = []
    for table in (RECORDS[:1100], RECORDS[:1250], RECORDS[:1400], RECORDS):
        run(job(table))
        changes.append(from_parts(stored(job(table))).changes)
    assert changes == [0, 150, 0, 100]

    # The first value that differs makes a constant column worth comparing.
    for note in ("retail", "trade"):
        run(job(table := RECORDS.assign(note=[note] + ["retail"] * 1499)))
    assert from_parts(stored(job(table))).changes == 0
    assert "note" in [column.name for column in from_parts(stored(job(table))).corpus.columns]


def test_a_table_without_candidates_can_gain_some(job):
    names = pd.DataFrame({"id": range(12), "name": [f"{letter * 5} Ltd" for letter in "abcdefghijka"]})
    sources = {"source": {"column": "from", "duplicate_free": True}}
    names["from"] = ["old"] * 11 + ["new"]
    assert run(job(names[:11], **sources)).entity_id.nunique() == 11
    table = run(job(names, **sources))
    assert table.entity_id[0] == table.entity_id[11]


def test_a_deleted_records_text_leaves_the_workspace(job, tmp_path):
    def copies():
        return sum(b"zyxwvuts" in file.read_bytes().lower() for file in tmp_path.glob("job/snapshots/*"))

    run(job(pd.concat([RECORDS, RECORDS[:1].assign(id="gone", surname="Zyxwvuts")])))
    assert copies()
    run(job(RECORDS))
    assert (from_parts(stored(job(RECORDS))).changes, copies()) == (1, 0)


def test_many_small_updates_do_not_pile_up_files(job):
    counts = []
    for size in range(1490, 1496):
        run(job(RECORDS[:size]))
        counts.append(len(stored(job(RECORDS))["measures"]))
    assert counts[-1] <= counts[0] + 1


def test_dates_that_turn_out_to_have_the_day_first_are_read_again(job):
    born = pd.to_datetime(RECORDS.born, errors="coerce")
    table = RECORDS.assign(born=born.dt.strftime("%d/%m/%Y").where(born.dt.day <= 12, ""))
    run(job(table))
    run(job(table := pd.concat([table, table[:1].assign(id="new", born="25/12/1990")])))
    assert from_parts(stored(job(table))).changes == 0
