import subprocess
import sys
from types import ModuleType

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from airflow_crowder import Job, run
from airflow_crowder.comparison.field import Field, field_class
from airflow_crowder.comparison.kinds.date import DateField
from airflow_crowder.comparison.profile import profile
from airflow_crowder.comparison.sample import Guess
from airflow_crowder.comparison.values import values_of
from airflow_crowder.config.kinds import KINDS
from tests.support.texts import scribbles

ROWS = range(60)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_measures_any_cells_between_0_and_1(kind):
    """A user's `kinds` can give any column to any kind."""
    column, made = pa.chunked_array([[*scribbles(200), "1990-03-04", "$12.50"]]), field_class(kind)
    field = made(values_of(column, lambda cells: made.clean(cells, made.detect_format(column))))
    left, right = np.divmod(np.arange(len(column) ** 2), len(column))
    similarity, measures = field.compare(left, right)
    filled = (field.value[left] > 0) & (field.value[right] > 0)
    assert np.isnan(similarity[~filled]).all()
    assert similarity[filled & (left == right)] == pytest.approx(1)
    for values in (similarity, *measures.values()):
        assert (abs(values[filled] - 0.5) < 0.501).all()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_blanks_placeholders(kind):
    """Otherwise two records would agree on them."""
    cells, made = pa.array(["N/A", "NULL", "unknown", "-", " "]), field_class(kind)
    assert made.clean(cells, made.detect_format(pa.chunked_array([cells]))).to_pylist() == [""] * 5


def test_no_kind_is_listed_after_the_one_that_takes_every_column():
    assert list(KINDS)[-1] == "text"


class MirroredField(Field):
    @staticmethod
    def recognise(sample, hinted):
        return Guess("mirrored text") if sample.header == "mirrored" else None

    @staticmethod
    def clean(cells, cell_format):
        return pa.array([min(cell, cell[::-1]) for cell in cells.to_pylist()])

    def measure(self, one, other):
        return (one == other) * 1.0, {"equal": one == other}


def test_a_new_kind_is_a_module_and_a_line(monkeypatch, tmp_path):
    module = ModuleType("airflow_crowder.comparison.kinds.mirrored")
    module.MirroredField = MirroredField
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(KINDS, "mirrored", "mirrored:MirroredField")
    words = ["".join(word) for word in np.random.default_rng(0).choice(list("abcdefghij"), (30, 12))]
    table = pd.DataFrame({"id": ROWS, "word": words + [word[::-1] for word in words]})
    found = run(Job(name="new", records=table, workspace=tmp_path, kinds={"word": "mirrored"}))
    assert pd.factorize(found.entity_id)[0].tolist() == [*range(30)] * 2

    monkeypatch.setattr("airflow_crowder.comparison.profile.KINDS", ["mirrored", *KINDS])
    assert profile("mirrored", pa.chunked_array([words])) == ("mirrored", "mirrored text", True)


def test_validating_kinds_imports_nothing_heavy():
    job = "airflow_crowder.Job(name='a', records='a.csv', kinds={'zip': 'code'})"
    program = f"import sys, airflow_crowder; {job}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "numba", "scipy", "pyarrow"} & set(loaded)


def test_dates_in_several_forms_are_equal():
    cells = pa.array(["1990-03-04", "04/03/1990", "4 March 1990", "25/12/1990"])
    assert DateField.clean(cells, DateField.detect_format(cells)).tolist() == ["19900304"] * 3 + ["19901225"]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"Firm number {n}" for n in ROWS], "text"),
        ([f"312-555-{n * 37:04}" for n in ROWS], "phone"),
        ([f"ann{n}@example.com" for n in ROWS], "email"),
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
    found = profile("c1", pa.chunked_array([cells]))
    assert (found.kind if found.useful else None) == kind


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_takes_no_cells_and_blank_ones(kind):
    """An update may bring no rows from a source, and `fields` may name an empty column."""
    made, both = field_class(kind), np.arange(2)
    assert len(made.clean(pa.array([], pa.string()), "")) == 0
    field = made(values_of(pa.chunked_array([["", ""]]), lambda cells: made.clean(cells, "")))
    assert np.isnan(field.compare(both, both)[0]).all()
    assert len(field.compare(both[:0], both[:0])[0]) == 0
