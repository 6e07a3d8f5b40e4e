"""Typos of a value that fills its column are corrected, and look-alikes are not."""

import random
import string

import pyarrow as pa
import pytest

from airflow_crowder.comparison.misspellings import respelled
from tests.support.typos import mistyped

STREET = "Flat 3, 128 Willow Creek Road"


def corrected(cells):
    return respelled(pa.chunked_array([pa.array(cells, pa.string())])).to_pylist()


def test_typos_all_over_a_value_are_corrected_and_other_values_stay():
    rng, others = random.Random(0), ["", "9 Mill Lane", "Flat 3, 128 Willow Park Road"]
    cells = [STREET] * 50 + [mistyped(STREET, rng) for _ in range(2000)]
    assert corrected(cells + others) == [STREET] * 2050 + others


def test_a_slot_that_varies_among_the_typos_stays():
    rng, flats = random.Random(0), [STREET.replace("3", flat) for flat in "4567" * 100]
    found = corrected([STREET] * 500 + [mistyped(STREET, rng) for _ in range(1000)] + flats)
    assert found[1500:] == flats
    assert found[:1500].count(STREET) > 1400


@pytest.mark.parametrize(
    "cells",
    [
        [f"INV-{number:06}" for number in range(3000)],
        [f"Harbour Capital Fund {letter}" for letter in string.ascii_uppercase * 20],
        [f"{number:012b}" for number in range(512)],
        [f"1990-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)]
        + ["1990-01-01"] * 300,
        [],
    ],
)
def test_series_stay(cells):
    assert corrected(cells) == cells
