"""The pairs worth comparing: a bounded number per record, found in several independent ways."""

from collections.abc import Iterator, Sequence

import numpy as np

from airflow_crowder.matching.constraints import Constraints
from airflow_crowder.matching.fields import Field, LongTextField, TextField
from airflow_crowder.matching.nearest import nearest
from airflow_crowder.matching.strings import sort_order
from airflow_crowder.matching.whole_record import WholeRecord
from airflow_crowder.model.arrays import Ints
from airflow_crowder.model.executor import Executor
from airflow_crowder.model.pairs import Pairs

_BY_LETTERS, _BY_WORDS, _BY_VALUE = 15, 8, 8
_SORT_KEYS, _WINDOW = 4, 3
# With more records than this, a value fills its own records' lists of neighbours.
_CROWDED = 10


def candidates(
    fields: Sequence[Field], whole: WholeRecord, constraints: Constraints, executor: Executor
) -> Pairs:
    size = len(constraints.source)
    found = [
        nearest(whole.grams, _BY_LETTERS, constraints.source, executor),
        nearest(whole.words, _BY_WORDS, constraints.source, executor),
    ]
    by_text = sort_order(whole.brief)
    found += _sorted_neighbors(size, by_text)
    short = [field for field in fields if not isinstance(field, LongTextField)]
    for key in sorted(short, key=lambda field: -field.entropy * field.filled.mean())[:_SORT_KEYS]:
        order = by_text[np.argsort(key.value[by_text], kind="stable")]
        found += _sorted_neighbors(size, order[key.filled[order]])
        if isinstance(key, TextField) and key.counts[1:].max(initial=0) > _CROWDED:
            found += _between_values(key, order, executor)
    pairs = Pairs.from_codes(size, np.unique(np.concatenate([some.codes for some in found])))
    return pairs[constraints.allow(pairs) & (pairs.left != pairs.right)]


def _sorted_neighbors(size: int, order: Ints) -> Iterator[Pairs]:
    return (Pairs.between(size, order[:-step], order[step:]) for step in range(1, _WINDOW))


def _between_values(key: TextField, order: Ints, executor: Executor) -> Iterator[Pairs]:
    """Pair each value's first record with its others, and with the first records of similar values."""
    size = len(order)
    first = order[np.cumsum(key.counts) - key.counts]
    yield Pairs.between(size, first[key.value[key.filled]], np.flatnonzero(key.filled))
    similar = nearest(key.grams, _BY_VALUE, np.full(len(key.texts), -1), executor)
    similar = similar[np.maximum(key.counts[similar.left], key.counts[similar.right]) > 3]
    yield Pairs.between(size, first[similar.left], first[similar.right])
