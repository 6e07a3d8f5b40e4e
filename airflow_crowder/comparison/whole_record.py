"""Measures over all of a record's fields at once, which also see text that is in the wrong column.

A record's *full* text joins its cleaned values, without amounts. Its *brief* text also leaves out long text.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.field import Field, Measures
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.kernel import compiled
from airflow_crowder.text.strings import SPACE, Bytes, as_bytes
from airflow_crowder.text.terms import Overlap, Terms

_MODEL_NUMBERS_PER_RECORD = 6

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
        records, ends = np.unique(np.stack([left, right]), return_inverse=True)
        prose = [field for field in self.fields if field.is_text and field.has_digits]
        texts = as_bytes(joined(prose, records) if prose else [""] * len(records))
        search = partial(_share_found, _model_numbers(texts), texts[1], as_bytes(self.full))
        one, other = ends.reshape(2, -1)
        ours, theirs = search(one, records[other]), search(other, records[one])
        found["model numbers"] = np.nan_to_num(np.fmax(ours, theirs))
        found["model numbers of both"] = np.nan_to_num(np.minimum(ours, theirs))
        found["other model numbers"] = np.nan_to_num(1 - np.maximum(ours, theirs))
        return found


def joined(fields: Sequence[Field], records: Ints | slice = slice(None)) -> pa.Array:
    """Per record, join the filled values of ``fields`` with spaces."""
    columns = [field.texts.take(pa.array(value := field.value[records], mask=value == 0)) for field in fields]
    # Arrow loses a row in which everything is skipped.
    blank, space = (pa.scalar(text, pa.large_string()) for text in ("", " "))
    return pc.ascii_ltrim(pc.binary_join_element_wise(blank, *columns, space, null_handling="skip"), " ")


@compiled
def _model_numbers(texts: Bytes) -> Ints:
    """Find each text's first few model numbers, as a (texts, numbers, 2) array of offsets and lengths, or zeros.

    A model number is a word with a digit, of at least five characters, or of four if one is a letter.
    """
    start, text = texts
    spans = np.zeros((len(start) - 1, _MODEL_NUMBERS_PER_RECORD, 2), np.int64)
    for row in range(len(spans)):
        first, count, digit, letter = start[row], 0, False, False
        for at in range(start[row], start[row + 1] + 1):
            if at < start[row + 1] and text[at] != SPACE:
                digit, letter = digit or 48 <= text[at] <= 57, letter or 97 <= text[at] <= 122  # 0-9, a-z
                continue
            if digit and at - first + letter >= 5 and count < _MODEL_NUMBERS_PER_RECORD:
                spans[row, count, 0], spans[row, count, 1], count = first, at - first, count + 1
            first, digit, letter = at + 1, False, False
    return spans


@compiled
def _share_found(spans: Ints, code: Ints, texts: Bytes, owners: Ints, others: Ints) -> Floats:
    """Per pair, the share of the owner's model numbers that the other's text holds, spaces aside. NaN if none."""
    (start, text), shares = texts, np.empty(len(owners), np.float32)
    for pair, owner in enumerate(owners):
        count = hits = 0
        while count < _MODEL_NUMBERS_PER_RECORD and spans[owner, count, 1]:
            first, length = spans[owner, count, 0], spans[owner, count, 1]
            stop = start[others[pair] + 1]
            for begin in range(start[others[pair]], stop - length + 1):
                at, equal = begin, 0
                while equal < length and at < stop and (text[at] == code[first + equal] or text[at] == SPACE):
                    at, equal = at + 1, equal + (text[at] != SPACE)
                if equal == length:
                    hits += 1
                    break
            count += 1
        shares[pair] = hits / count if count else np.nan
    return shares
