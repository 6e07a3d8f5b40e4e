"""The compiled edit counts and sorting, against the libraries that do the same more slowly."""

import random
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from rapidfuzz.distance import OSA, Prefix

from airflow_crowder.comparison import values
from airflow_crowder.comparison.field import field_class
from airflow_crowder.config.kinds import KINDS
from airflow_crowder.core import spool
from airflow_crowder.text.edits import edit_counts, shared_start
from airflow_crowder.text.strings import sort_order
from tests.support.texts import scribbles


def texts_of(alphabet, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(alphabet, k=rng.choice([*range(12), 63, 64, 65]))) for _ in range(2000)]


@pytest.mark.parametrize("alphabet", ["ab", "abc 1", "aaaaab\0éè東束"])
def test_edits_and_prefixes_are_those_of_rapidfuzz(alphabet):
    ours, theirs = texts_of(alphabet), texts_of(alphabet, 1)
    assert list(edit_counts(pa.array(ours), pa.array(theirs))) == list(map(OSA.distance, ours, theirs))
    at = np.arange(len(ours))
    found = shared_start(pa.array(ours + theirs), at, at + len(ours))
    assert list(found) == list(map(Prefix.similarity, ours, theirs))


@pytest.mark.parametrize("texts", [[""], ["", ""], texts_of("ab"), texts_of("a\0é東")])
def test_texts_are_sorted_stably(texts):
    expected = sorted(range(len(texts)), key=lambda at: texts[at].encode())
    assert list(sort_order(pa.array(["cut off", *texts])[1:])) == expected


def test_a_column_that_is_cleaned_in_parts_has_each_value_once(monkeypatch):
    monkeypatch.setattr(spool, "HELD_BYTES", 5000)
    cells = texts_of("abAB")
    found = values.values_of(pa.chunked_array([cells]), pa.compute.ascii_lower)
    assert found.texts.to_pylist() == sorted({cell.lower() for cell in cells})
    assert found.texts.take(found.value).to_pylist() == [cell.lower() for cell in cells]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_cleans_the_same_in_parts(kind, monkeypatch):
    cells = pa.chunked_array([[*texts_of("abAB")[:300], "Dr Ann Lee jun.", "12 Mill Road", *scribbles(100)]])
    clean = partial(field_class(kind).clean, cell_format="")
    whole = values.values_of(cells, clean)
    monkeypatch.setattr(spool, "HELD_BYTES", 50_000)
    parted = values.values_of(cells, clean)
    assert parted.texts.equals(whole.texts)
    assert (parted.value == whole.value).all()
