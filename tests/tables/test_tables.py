import gzip
import io
import random

import pandas as pd
import pyarrow as pa
import pytest

from airflow_crowder import InputError, Job
from airflow_crowder.cli.starter import write_starter
from airflow_crowder.tables import delimited
from airflow_crowder.tables.locations import locate
from airflow_crowder.tables.sources import read_records
from airflow_crowder.tables.write import write_table

ROWS = [("007", "Müller, A", "NA"), ("NA", "=1+1", "")]
CLEAN = 'id,name,city\n007,"Müller, A",NA\nNA,=1+1,\n'


def rows(**settings):
    records = read_records(Job(name="job", **settings))
    return [(id.id, *text.values()) for id, text in zip(records.ids, records.text.to_pylist(), strict=True)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "id;name;city\n007;Müller, A;NA\nNA;=1+1;\n",
        "id\tname\tcity\n007\tMüller, A\tNA\nNA\t=1+1\t",
        "Suppliers in 2026,,\n\n" + CLEAN + ",,\n\n",
        CLEAN.replace("id,name,city", " ID , Name,CITY"),
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert rows(records=tmp_path / "t.csv", fields=["name", "city"]) == ROWS


@pytest.mark.parametrize(
    ("last", "is_a_record"),
    [
        ("Total;;1.234,50", False),
        ("GRAND TOTAL:;;1234.5", False),
        ("Total;;1234", True),
        ("Total;Total SA;1234.5", True),
        ("Total;;", True),
        ("3;;1234.5", True),
    ],
)
def test_a_last_row_is_left_out_only_if_it_is_named_a_total_and_adds_up(tmp_path, last, is_a_record):
    (tmp_path / "t.csv").write_text(f"ID;name;sales\n1;Acme;1.200,25\n2;Borealis;34,25\n{last}\n")
    assert len(rows(records=tmp_path / "t.csv")) == 2 + is_a_record


def test_every_format_gives_the_same_text(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["id", "name", "city"]).replace("", None)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for location in (frame, tmp_path / "t.parquet", tmp_path / "t.jsonl", f"file://{tmp_path}/t.csv.gz"):
        assert rows(records=location) == ROWS


def test_init_takes_a_column_that_is_named_like_an_id_although_one_has_no_digit(tmp_path):
    (tmp_path / "t.csv").write_text("name,Supplier No\nAcme Corp,007\nBorealis Ltd,NA\n")
    write_starter([str(tmp_path / "t.csv")], tmp_path / "t.yaml", None, "utf-8")
    assert "id: Supplier No\n" in (tmp_path / "t.yaml").read_text()


def test_init_finds_the_header_under_a_title_with_a_comma(tmp_path):
    (tmp_path / "t.csv").write_text("Suppliers, December;;\nNo.;name;town\n1;Acme;Bonn\n2;Borealis;Kiel\n")
    assert "2 records" in write_starter([str(tmp_path / "t.csv")], tmp_path / "t.yaml", None, "utf-8")


def test_the_encoding_setting(tmp_path):
    (tmp_path / "t.csv").write_bytes(CLEAN.encode("cp1252"))
    assert rows(records=tmp_path / "t.csv", encoding="cp1252") == ROWS


def test_whole_numbers_with_a_gap_do_not_become_decimals():
    assert rows(records=pd.DataFrame({"id": [1, 2], "zip": [60605, None]})) == [("1", "60605"), ("2", "")]


def test_a_glob_joins_files_and_passes_over_hidden_ones(tmp_path):
    for name, text in {
        "a.csv": "id,name\n1,x\n",
        "b.csv": "name,id\ny,2\n",
        ".c.csv": "id,name\n3,z\n",
    }.items():
        (tmp_path / name).write_text(text)
    assert rows(records=f"{tmp_path}/*.csv") == [("1", "x"), ("2", "y")]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({f"c{i}": ["x", "y"] for i in range(2000)}, "header: 2,001 columns, but at most 2,000"),
        ({"name": ["x", "y" * 131_073]}, r"(line|row) [23]: .*131,?072"),
    ],
)
def test_a_table_beyond_the_limits_is_refused(tmp_path, suffix, columns, expected):
    write_table(pa.table({"id": ["1", "2"], **columns}), locate(file := f"{tmp_path}/t.{suffix}"))
    with pytest.raises(InputError, match=expected):
        rows(records=file)


def test_both_csv_parsers_read_the_same_cells(monkeypatch):
    def read(text):
        try:
            found = delimited.read_delimited("t.csv", io.StringIO(text, newline=""), "id")
        except InputError as error:
            return str(error)
        return found.table.to_pydict(), found.numbers.tolist()

    rng, texts = random.Random(0), []
    plain = ["", "a", "é b ", " a", '"a,|"', '"a""b"', 'a"b', "NA", "007", "  "]
    odd = ['" a"', ' "a"', '"a', '"a"b', '"a\nb"', "\r", "\n", "\0", "id", "a,b"]
    for _ in range(1500):
        between, end = rng.choice(",;|\t"), rng.choice(["\n", "\r\n"])
        rows = [["id", "name"], *(rng.choices(plain * 10 + odd, k=2) for _ in range(4))]
        texts.append(
            rng.choice(["", "Title" + end]) + end.join(map(between.join, rows)) + end * rng.randrange(3)
        )
    tidy, tables = delimited._read_tidy, []
    monkeypatch.setattr(delimited, "_read_tidy", lambda *given: tables.append(tidy(*given)) or tables[-1])
    fast = list(map(read, texts))
    assert sum(table is not None for table in tables) > 500
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 3)
    monkeypatch.setattr(delimited, "TITLE_ROWS", 1)
    in_blocks = list(map(read, texts))
    monkeypatch.setattr(delimited, "_read_tidy", lambda *_: None)
    assert in_blocks == list(map(read, texts))
    monkeypatch.undo()
    monkeypatch.setattr(delimited, "_read_tidy", lambda *_: None)
    assert fast == list(map(read, texts))
