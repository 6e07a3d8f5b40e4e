"""Measures over all of a record's fields at once, which also see text that is in the wrong column."""

import re
from collections.abc import Sequence

import numpy as np
from numba import njit

from airflow_crowder.matching.fields import Field, LongTextField, Measures, NumberField, TextField
from airflow_crowder.matching.terms import grams, overlap, tf_idf, words
from airflow_crowder.model.arrays import Floats, Ints

_MODEL_NUMBER = re.compile(r"(?<!\S)(?=\S*\d)(?:\S{5,}|(?=\S*[a-z])\S{4})(?!\S)")
_MODEL_NUMBERS_PER_RECORD = 6
_SPACE = ord(" ")


class WholeRecord:
    """``brief`` is each record's text without its long fields."""

    def __init__(self, fields: Sequence[Field]) -> None:
        textual = [field for field in fields if not isinstance(field, NumberField)] or fields
        short = [field for field in textual if not isinstance(field, LongTextField)]
        self.brief = _joined(short or textual)
        full = _joined(textual) if 0 < len(short) < len(textual) else self.brief
        self.grams, self.brief_words = tf_idf(grams(self.brief, 4)), tf_idf(words(self.brief))
        self.words = self.brief_words if full is self.brief else tf_idf(words(full))
        prose = [field for field in fields if isinstance(field, TextField)]
        codes = [_MODEL_NUMBER.findall(text) for text in (_joined(prose) if prose else [""] * len(full))]
        self._codes = _as_bytes([" ".join([*found[:_MODEL_NUMBERS_PER_RECORD], ""]) for found in codes])
        self._squeezed = _as_bytes([text.replace(" ", "") for text in full])

    def compare(self, left: Ints, right: Ints) -> Measures:
        found: Measures = {}
        for name, vectors in (
            ("letters", self.grams),
            ("words", self.brief_words),
            ("all words", self.words),
        ):
            found[name], found[f"{name} within"] = overlap(vectors, left, right)
        ours, theirs = (_found(self._codes, self._squeezed, *ends) for ends in ((left, right), (right, left)))
        found["model numbers"] = np.nan_to_num(np.fmax(ours, theirs))
        found["model numbers of both"] = np.nan_to_num(np.minimum(ours, theirs))
        found["other model numbers"] = np.nan_to_num(1 - np.maximum(ours, theirs))
        return found


def _joined(fields: Sequence[Field]) -> list[str]:
    columns = (field.texts[field.value] for field in fields)
    return [" ".join(filter(None, row)) for row in zip(*columns, strict=True)]


def _as_bytes(texts: Sequence[str]) -> tuple[Ints, Ints]:
    encoded = [text.encode() for text in texts]
    return np.cumsum([0, *map(len, encoded)]), np.frombuffer(bytearray().join(encoded), np.uint8)


@njit(cache=True, nogil=True)
def _found(codes: tuple[Ints, Ints], texts: tuple[Ints, Ints], owners: Ints, others: Ints) -> Floats:
    """Per pair, the share of the owner's model numbers that the other's text holds. NaN if it has none."""
    (code_start, code), (text_start, text) = codes, texts
    shares = np.full(len(owners), np.nan, np.float32)
    for pair in range(len(owners)):
        start, count, hits = code_start[owners[pair]], 0, 0
        for stop in range(start, code_start[owners[pair] + 1]):
            if code[stop] != _SPACE:
                continue
            for at in range(text_start[others[pair]], text_start[others[pair] + 1] - (stop - start) + 1):
                equal = 0
                while start + equal < stop and text[at + equal] == code[start + equal]:
                    equal += 1
                if start + equal == stop:
                    hits += 1
                    break
            start, count = stop + 1, count + 1
        if count:
            shares[pair] = hits / count
    return shares
