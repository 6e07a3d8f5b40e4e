"""Measures over all of a record's fields at once, which also see text that is in the wrong column.

A record's *full* text joins its cleaned values, without amounts. Its *brief* text also leaves out long text.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from airflow_crowder.comparison.field import Field, Measures
from airflow_crowder.comparison.model_numbers import share_found
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.text.joining import spaced
from airflow_crowder.text.strings import as_bytes
from airflow_crowder.text.terms import Overlap, Terms

FieldOrClass = TypeVar("FieldOrClass", Field, type[Field])


def full_fields(fields: Sequence[FieldOrClass]) -> list[FieldOrClass]:
    """Select the fields of the full text. It is never empty."""
    return [field for field in fields if field.in_record_text] or list(fields)


def brief_fields(fields: Sequence[FieldOrClass]) -> list[FieldOrClass]:
    """Select the fields of the brief text. It is never empty."""
    return [field for field in full_fields(fields) if not field.is_long] or full_fields(fields)


class WholeRecord(NamedTuple):
    """The records' full and brief texts, ready to be compared."""

    fields: Sequence[Field]
    full: pa.Array
    ngrams: Terms  # of the brief texts
    brief_words: Terms
    words: Terms  # of the full texts

    def compare(self, left: Ints, right: Ints, letters: Overlap | None = None) -> Measures:
        """Measure pairs of records by their n-grams (unless given), their words and their model numbers."""
        found: Measures = {}
        found["letters"], found["letters within"] = letters or self.ngrams.overlap(left, right)
        found["words"], found["words within"] = brief = self.brief_words.overlap(left, right)
        full = brief if self.words is self.brief_words else self.words.overlap(left, right)
        found["all words"], found["all words within"] = full
        ours, theirs = self._model_numbers_found(np.append(left, right), np.append(right, left)).reshape(
            2, -1
        )
        found["model numbers"] = np.nan_to_num(np.fmax(ours, theirs))
        found["model numbers of both"] = np.nan_to_num(np.minimum(ours, theirs))
        found["other model numbers"] = np.nan_to_num(1 - np.maximum(ours, theirs))
        return found

    def _model_numbers_found(self, owners: Ints, others: Ints) -> Floats:
        """Per pair, the share of the owner's model numbers that the other's text holds. NaN if it has none."""
        prose = [field for field in self.fields if field.is_text and field.has_digits]
        at = np.flatnonzero(np.any([field.has_model_number.take(owners) for field in prose], axis=0))
        shares = np.full(len(owners), np.nan, np.float32)
        if len(at):
            records, owner = np.unique(owners[at], return_inverse=True)
            texts = as_bytes(joined(prose, records))
            shares[at] = share_found(texts, owner, as_bytes(self.full), others[at])
        return shares


def joined(fields: Sequence[Field], records: Ints | slice = slice(None)) -> pa.Array:
    """Per record, join the filled values of ``fields`` with spaces."""
    return spaced([(field.texts, field.value[records]) for field in fields])
