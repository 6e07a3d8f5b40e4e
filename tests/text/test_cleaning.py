import numpy as np
import pyarrow as pa
import pytest

from airflow_crowder.comparison.values import values_of
from airflow_crowder.tables.row_hashes import row_hashes
from airflow_crowder.text.cleaning import as_codes, clean_all
from airflow_crowder.text.parsing import as_number
from tests.support.texts import scribbles


def clean(*cells):
    return clean_all(pa.array(cells)).to_pylist()


@pytest.mark.parametrize(
    ("cell", "cleaned"),
    [
        ("Müller & Søn, GmbH", "muller son gmbh"),
        ("Cafe\u0301 O\u2019Brien", "cafe obrien"),
        ("Москва", "moskva"),
        ("\uff21\uff22\uff23™", "abc"),
        ("张伟・章伟", "张 伟 章 伟"),
        (" KX-T820_a,  well-known\t3-4 ", "kxt820 a well known 3 4"),
        (".v1.2.3. 4..5 a.6.b", "v1.2.3 4 5 a 6 b"),
        ("y" * 1999 + "'zz", "y" * 1999),
    ],
    ids=range(8),
)
def test_a_cell_becomes_plain_words(cell, cleaned):
    assert clean(cell) == [cleaned]


@pytest.mark.parametrize(
    "cell", ["", " ", "N/A", "#N/A", "NULL", "-", "000-0000", "999-999-9999", "Unknown", "1900-01-01"]
)
def test_placeholders_are_blank(cell):
    assert clean(cell) == [""]


@pytest.mark.parametrize(
    ("cell", "number"), [("$1,769.00", 1769), ("1.769,00 €", 1769), ("-4.5", -4.5), ("12 Elm St", None)]
)
def test_numbers(cell, number):
    assert as_number(cell) == number


def test_codes_lose_their_punctuation():
    cells = pa.array(["(312) 555-0100", "312.555.0100", "03125550100.0", "12.05.0", "12.05"])
    assert as_codes(cells).to_pylist() == ["3125550100"] * 3 + ["12050", "1205"]


def test_row_hashes_are_those_that_snapshots_hold():
    assert row_hashes(pa.table({"a": ["Ada", ""], "b": ["é", "x"]})).tolist() == [
        3769202980219742088,
        179658250653951961,
    ]


@pytest.mark.parametrize("seed", range(5))
def test_updated_values_equal_fresh_ones(seed):
    rng, cells = np.random.default_rng(seed), np.array(scribbles(300), object)

    def values(some):
        return values_of(pa.chunked_array([some], pa.string()), clean_all)

    position = np.insert(np.flatnonzero(rng.random(200) < 0.8), rng.integers(100, size=10 * seed), -1)
    now = np.where(position < 0, rng.choice(cells, len(position)), cells[position])
    updated = values(cells[:200]).updated(position, values(now[position < 0]))
    assert [part.tolist() for part in updated] == [part.tolist() for part in values(now)]
    assert updated.texts.to_pylist() == sorted({"", *clean(*now)})
    assert updated.texts.take(updated.value).to_pylist() == clean(*now)
