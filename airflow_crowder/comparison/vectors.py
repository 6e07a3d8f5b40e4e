"""The comparison vectors of pairs of records (Fellegi and Sunter, 1969)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from airflow_crowder.comparison.field import Field
from airflow_crowder.comparison.names import SwappedNames
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.whole_record import WholeRecord
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.kernel import compiled
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.text.terms import Overlap

FULL_LEVEL, BLANK_LEVEL = 254, 255
"""A measure is stored in one byte, as a *level*. These stand for a measure of 1, and for a blank."""
WHOLE = -1
_VALUES = np.append(np.arange(BLANK_LEVEL) / FULL_LEVEL, np.nan).astype(np.float32)


class ComparisonVectors(NamedTuple):
    """Every measure of some pairs, field by field and over whole records."""

    pairs: Pairs
    identical: Flags  # per pair, whether all cleaned values are equal
    levels: Ints  # (pairs, measures)
    # The column of ``levels``, by a field's number or ``WHOLE``, and a measure's name.
    columns: dict[tuple[int, str], int]

    def measure(self, field: int, name: str) -> Floats:
        """Return one measure of all pairs: NaN for a blank, and 0 throughout if the field has no such measure."""
        if (field, name) not in self.columns:
            return np.zeros(len(self.pairs), np.float32)
        return _VALUES.take(self.levels[:, self.columns[field, name]])


def compare_pairs(
    records: WholeRecord,
    names: SwappedNames,
    pairs: Pairs,
    letters: Overlap | None = None,
    only: Ints | None = None,
) -> ComparisonVectors:
    """Take every measure of ``pairs``.

    :param letters: The overlap of their n-grams, if that is known.
    :param only: The numbers of the fields to measure, if not all.
    """
    swapped, identical = names.find(pairs), _identical(records.fields, pairs)
    levels, never = dict[tuple[int, str], Ints](), np.zeros(len(pairs), bool)
    for number, field in enumerate(records.fields):
        if only is not None and number not in only:
            continue
        # Swapped names count as equal, and the swap itself a little against the pair.
        similarity, measures = field.compare(pairs.left, np.where(swapped[number], pairs.left, pairs.right))
        blank = np.isnan(similarity)
        measures["similarity"] = similarity
        levels |= {(number, name): _levels(values, blank) for name, values in measures.items()}
        levels[number, "filled"] = _levels(~blank, never)
    whole = records.compare(pairs.left, pairs.right, letters)
    whole |= {"swapped names": swapped.max(axis=0), "identical": identical.astype(np.float32)}
    levels |= {(WHOLE, name): _levels(values, never) for name, values in whole.items()}
    columns = {key: column for column, key in enumerate(levels)}
    return ComparisonVectors(pairs, identical, np.array(list(levels.values())).T, columns)


def union(parts: Sequence[ComparisonVectors]) -> ComparisonVectors:
    """Join the vectors of several parts, sorted by pair and with each pair once."""
    codes, at = np.unique(np.concatenate([part.pairs.codes for part in parts]), return_index=True)
    identical, levels = (np.concatenate([part[i] for part in parts])[at] for i in (1, 2))
    return ComparisonVectors(
        Pairs.from_codes(parts[0].pairs.size, codes), identical, levels, parts[0].columns
    )


def _identical(fields: Sequence[Field], pairs: Pairs) -> Flags:
    at, found = np.arange(len(pairs)), np.zeros(len(pairs), bool)
    for value in (field.value for field in fields if field.role != Role.SOURCE):
        at = at[value.take(pairs.left[at]) == value.take(pairs.right[at])]
    found[at] = True
    return found


def _levels(values: np.ndarray, blank: Flags) -> Ints:
    _round(levels := np.empty(len(blank), np.uint8), np.ascontiguousarray(values, np.float32), blank)
    return levels


@compiled
def _round(levels: Ints, values: Floats, blank: Flags) -> None:
    for pair in range(len(levels)):
        level = min(max(values[pair], np.float32(0)), np.float32(1)) * np.float32(FULL_LEVEL) + np.float32(
            0.5
        )
        levels[pair] = np.int32(np.float32(BLANK_LEVEL) if blank[pair] else level)
