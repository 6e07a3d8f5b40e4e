import pyarrow as pa
import pytest

from airflow_crowder.matching.columns import profile
from airflow_crowder.matching.fields import DateField
from airflow_crowder.matching.text import as_code, as_number, clean

ROWS = range(60)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Müller & Søn, GmbH", "MULLER SON GMBH"),
        ("Cafe\u0301 O'Brien", "café O\u2019Brien"),
        ("Москва", "Moskva"),
        ("\uff21\uff22\uff23™", "abc"),
    ],
)
def test_spellings_that_read_the_same(one, other):
    assert clean(one) == clean(other) != ""


def test_ideographs_that_sound_alike_stay_different():
    assert clean("张伟") != clean("章伟")


@pytest.mark.parametrize(
    "cell", ["", " ", "N/A", "#N/A", "NULL", "-", "000-0000", "999-999-9999", "Unknown", "1900-01-01"]
)
def test_placeholders_are_blank(cell):
    assert clean(cell) == ""


@pytest.mark.parametrize(
    ("cell", "number"), [("$1,769.00", 1769), ("1.769,00 €", 1769), ("-4.5", -4.5), ("12 Elm St", None)]
)
def test_numbers(cell, number):
    assert as_number(cell) == number


def test_codes_lose_their_punctuation():
    assert as_code("(312) 555-0100") == as_code("312.555.0100") == as_code("3125550100")
    assert as_code("12.05.0") != as_code("12.05")


def test_dates_in_several_forms_are_equal():
    field = DateField(pa.chunked_array([["1990-03-04", "04/03/1990", "4 March 1990", "25/12/1990"]]))
    assert field.texts[field.value].tolist() == ["19900304"] * 3 + ["19901225"]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"Firm number {n}" for n in ROWS], "text"),
        ([f"312-555-{n * 37:04}" for n in ROWS], "code"),
        ([f"ann{n}@example.com" for n in ROWS], "code"),
        ([str(17 * n + 5) for n in ROWS], "number"),
        ([f"${n}.99" for n in ROWS], "number"),
        ([f"{1930 + n}-01-02" for n in ROWS], "date"),
        ([f"{1930 + n}-01-02 00:00:00" for n in ROWS], "date"),
        ([f"word {n} " * 30 for n in ROWS], "long_text"),
        ([f"2026-01-02T03:04:{n:02}Z" for n in ROWS], None),
        ([f"1/2/2026 3:{n:02} PM" for n in ROWS], None),
        ([f"2026-01-0{n % 3 + 1}" for n in ROWS], None),
        ([str(1767225600 + 977 * n) for n in ROWS], None),
        ([str(n) for n in ROWS], None),
        (["active"] * 60, None),
        (["N/A", ""] * 30, None),
    ],
)
def test_what_a_column_holds(cells, kind):
    found = profile(pa.chunked_array([cells]))
    assert (found.kind if found.useful else None) == kind
