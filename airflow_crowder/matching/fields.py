"""A column, ready to be compared. The work on text is done once per distinct value."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA, Postfix
from rapidfuzz.process import cpdist

from airflow_crowder.matching.cleaning import as_codes, blanked, clean_all, digits
from airflow_crowder.matching.strings import distinct
from airflow_crowder.matching.terms import grams, overlap, tf_idf, words
from airflow_crowder.matching.text import as_date, as_number
from airflow_crowder.model.arrays import Flags, Floats, Ints
from airflow_crowder.model.kinds import Kind

Measures = dict[str, Floats]

_SHORT_CHARACTERS = 20
_AFTER_EDITS = np.array([1, 0.6, 0.3, 0])
_OTHER_NUMBER_PENALTY = 0.3


class Field:
    """``texts`` are the distinct values, sorted, with the blank first. ``value`` points into them per record."""

    weight = 1.0  # how much agreement says, beside that of a name or a code

    def __init__(self, column: pa.ChunkedArray) -> None:
        cells = column.combine_chunks().dictionary_encode()
        cell = cells.indices.to_numpy()
        normal = self.normalize(cells.dictionary, np.bincount(cell)).cast(pa.large_string())
        self.texts, rank = distinct(pa.concat_arrays([pa.array([""], normal.type), normal]))
        self.value: Ints = rank[1:][cell]
        self.counts = np.bincount(self.value, minlength=len(self.texts))
        self.lengths = pc.utf8_length(self.texts).to_numpy().astype(np.int32)
        self.filled: Flags = self.value > 0

    def normalize(self, cells: pa.Array, counts: Ints) -> pa.Array:
        return clean_all(cells)

    @property
    def layout(self) -> str:
        """Equal for two fields that measure a pair in the same ways."""
        none = np.empty(0, np.int32)
        return ", ".join([type(self).__name__, *self.measure(none, none)[1]])

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        """The similarity of two values, and the measures behind it. Each is between 0 and 1."""
        raise NotImplementedError

    def compare(self, left: Ints, right: Ints) -> tuple[Floats, Measures]:
        """The same for pairs of records, with NaN where either is blank."""
        one, other = self.value[left], self.value[right]
        similarity, measures = self.measure(one, other)
        measures["rare"] = similarity**2 * self.rarity(left, right)
        both = np.where((one > 0) & (other > 0), 1, np.nan).astype(np.float32)
        return similarity * both, {name: measure * both for name, measure in measures.items()}

    def rarity(self, left: Ints, right: Ints) -> Floats:
        """Of the commoner of two records' values: 1 if no third record has it, and 0 if very many do."""
        size, commoner = (
            len(self.value) + 100,
            np.maximum(self.counts[self.value[left]], self.counts[self.value[right]]),
        )
        return np.log(size / np.maximum(commoner, 2)) / np.log(size / 2)

    @cached_property
    def entropy(self) -> float:
        """In nats. A column with few values says little when two records agree in it."""
        shares = self.counts[1:] / max(self.counts[1:].sum(), 1)
        return float(-(shares * np.log(shares)).sum())

    def _strings(self, values: Ints) -> np.ndarray:
        return self.texts.take(values).to_numpy(zero_copy_only=False)


def _edit_similarity(ours: np.ndarray, theirs: np.ndarray) -> Floats:
    """One less twice the share of characters to change: what is half different is not alike."""
    return np.maximum(2 * cpdist(ours, theirs, scorer=OSA.normalized_similarity, score_cutoff=0.5) - 1, 0)


class TextField(Field):
    def __init__(self, column: pa.ChunkedArray) -> None:
        super().__init__(column)
        self._words, self.grams = tf_idf(words(self.texts)), tf_idf(grams(self.texts, 3))
        self._numbers = tf_idf(words(digits(self.texts)))
        self._has_numbers = np.diff(self._numbers.indptr) > 0
        self._short = self.lengths.mean() < _SHORT_CHARACTERS

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        found: Measures = {"equal": one == other}
        found["words"], found["words within"] = overlap(self._words, one, other)
        found["letters"], found["letters within"] = overlap(self.grams, one, other)
        similarity = (found["words"] + 2 * found["letters"] + found["letters within"]) / 4
        if self._short:
            found["edits"] = _edit_similarity(self._strings(one), self._strings(other))
            similarity = np.maximum(similarity, found["edits"])
        if self._has_numbers.mean() > 0.05:
            found["numbers"], within = overlap(self._numbers, one, other)
            found["other numbers"] = self._has_numbers[one] * self._has_numbers[other] * (1 - within)
            similarity = similarity * (1 - _OTHER_NUMBER_PENALTY * (found["other numbers"] > 0.01))
        return similarity, found


class LongTextField(Field):
    weight = 0.15

    def __init__(self, column: pa.ChunkedArray) -> None:
        super().__init__(column)
        self._words = tf_idf(words(self.texts))

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        cosine, within = overlap(self._words, one, other)
        return (cosine + within) / 2, {"words": cosine, "words within": within, "any words": np.sqrt(cosine)}


class CodeField(Field):
    def normalize(self, cells: pa.Array, counts: Ints) -> pa.Array:
        # Where nearly every code is rare, one that many rows share is a form's default.
        common = max(20, 20 * np.quantile(counts, 0.95))
        return blanked(as_codes(cells), counts > common)

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        ours, theirs = self._strings(one), self._strings(other)
        edits = _edit_similarity(ours, theirs)
        # However long a code is, a few other characters make it another code.
        slip = np.minimum(
            0.7 * edits, _AFTER_EDITS[cpdist(ours, theirs, scorer=OSA.distance, score_cutoff=2)]
        )
        # As a phone number is with and without its area code.
        shorter, longer = np.sort([self.lengths[one], self.lengths[other]], axis=0)
        ending = (cpdist(ours, theirs, scorer=Postfix.similarity) == shorter) & (
            shorter >= np.maximum(longer / 2, 4)
        )
        return np.select([one == other, ending], [1, 0.8], slip), {"equal": one == other, "edits": edits}


class DateField(CodeField):
    def normalize(self, cells: pa.Array, counts: Ints) -> pa.Array:
        def proofs(pattern: str) -> int:
            return pc.match_substring_regex(cells, f"^{pattern}").true_count

        day_first = proofs(r"\s*(1[3-9]|[23]\d)[-/.]") > proofs(r"\s*\d\d?[-/.](1[3-9]|[23]\d)[-/.]")
        return super().normalize(
            pa.array([as_date(cell, day_first) or cell for cell in cells.to_pylist()]), counts
        )


class NumberField(Field):
    weight = 0.3

    def __init__(self, column: pa.ChunkedArray) -> None:
        super().__init__(column)
        self._numbers = np.array([float(text or 1) for text in self.texts.to_pylist()])

    def normalize(self, cells: pa.Array, counts: Ints) -> pa.Array:
        """Zero is how many systems write a missing amount or coordinate."""
        return pa.array([repr(number) if number else "" for number in map(as_number, cells.to_pylist())])

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        x, y = self._numbers[one], self._numbers[other]
        apart = abs(x - y) / (abs(x) + abs(y))
        close = np.exp(-8 * apart)
        return (close + (one == other)) / 2, {"equal": one == other, "close": close, "ratio": 1 - apart}


FIELDS: dict[Kind, type[Field]] = {
    Kind.TEXT: TextField,
    Kind.LONG_TEXT: LongTextField,
    Kind.CODE: CodeField,
    Kind.DATE: DateField,
    Kind.NUMBER: NumberField,
}
