"""Text that is too large to hold gives the same results from a mapped file."""

import tempfile
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from airflow_crowder import Job, run
from airflow_crowder.core import spool
from airflow_crowder.core.errors import WriteError
from airflow_crowder.demo.suppliers import generate_suppliers
from airflow_crowder.tables.locations import locate
from airflow_crowder.tables.write import write_table
from airflow_crowder.text.strings import concatenated, sort_order
from tests.support.texts import scribbles


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(spool, "HELD_BYTES", 4000)


@pytest.mark.usefixtures("little_memory")
def test_a_large_table_is_mapped_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    cells, before = scribbles(3000), pa.total_allocated_bytes()
    table = spool.spooled(pa.table({"a": cells[at : at + 100]}) for at in range(0, 3000, 100))
    assert pa.total_allocated_bytes() <= before
    assert list(tmp_path.iterdir()) == []
    rows = np.random.default_rng(0).integers(3000, size=500)
    assert spool.picked(table, rows)["a"].to_pylist() == [cells[row] for row in rows]
    assert spool.filtered(table, np.arange(3000) % 3 == 0)["a"].to_pylist() == cells[::3]


@pytest.mark.usefixtures("little_memory")
@pytest.mark.parametrize("cells", [[""], ["b", "", "a"], ["abcdefgh", "b", "ab", ""], scribbles(2000)])
def test_texts_are_joined_and_sorted_at_any_size(cells):
    whole = pa.array(cells, pa.large_string())
    texts = concatenated(whole[at : at + 7] for at in range(0, len(cells) + 7, 7))
    assert texts.to_pylist() == cells
    assert sort_order(texts).tolist() == sorted(range(len(cells)), key=lambda at: cells[at].encode())


def test_a_full_disk_is_named(monkeypatch):
    monkeypatch.setattr(spool, "TemporaryFile", partial(open, "/dev/full", "wb"))
    with pytest.raises(WriteError, match=r"temporary files.*No space left"):
        spool.mapped([b"a"])


@pytest.mark.parametrize("name", ["all.csv", "all.parquet", "all.jsonl", "part-*.csv"])
def test_a_job_gives_the_same_table_and_update_when_its_text_is_mapped(name, tmp_path, monkeypatch):
    monkeypatch.setattr("airflow_crowder.presets.default.UPDATED_FROM", 0)
    records = generate_suppliers(150)[0]

    def tables(workspace):
        for some in (records[:-10], records[5:]):
            for number, part in enumerate([some[:100], some[100:]] if "*" in name else [some]):
                write_table(part, locate(str(tmp_path / name.replace("*", str(number)))))
            yield run(Job(name="job", records=tmp_path / name, workspace=tmp_path / workspace)).to_csv()

    held = list(tables("held"))
    monkeypatch.setattr(spool, "HELD_BYTES", 4000)
    monkeypatch.setattr("airflow_crowder.tables.delimited._BLOCK_CHARACTERS", 500)
    assert list(tables("mapped")) == held
