"""The pairs worth comparing: a bounded number per record, found in several independent ways."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from airflow_crowder.matching.constraints import Constraints
from airflow_crowder.matching.fields import Field, LongTextField, TextField
from airflow_crowder.matching.nearest import nearest
from airflow_crowder.matching.strings import sort_order
from airflow_crowder.matching.surroundings import best_few
from airflow_crowder.matching.terms import overlap
from airflow_crowder.matching.whole_record import WholeRecord
from airflow_crowder.model.arrays import Flags, Floats, Ints
from airflow_crowder.model.executor import Executor, spans
from airflow_crowder.model.pairs import Pairs

LARGE_TABLE = 30_000
"""With more records than this, pairs that can hardly match are dropped early."""

_BY_LETTERS, _BY_WORDS, _BY_VALUE = 15, 8, 8
_SORT_KEYS, _WINDOW = 4, 3
# With more records than this, a value fills its own records' lists of neighbours.
_CROWDED = 10
# The screen passes each record's best few pairs by the cosine of their letters, and all above a cosine.
# Pairs that compete can match with less in common, so more of them pass.
_SCREEN_BEST, _SCREEN_BEST_OF_RIVALS, _SCREEN_COSINE = 3, 8, 0.3
_PAIRS_PER_PART, _SECONDS_PER_PAIR = 1_000_000, 4e-7


def candidates(
    fields: Sequence[Field], whole: WholeRecord, constraints: Constraints, wanted: Flags, executor: Executor
) -> Pairs:
    """Those of the ``wanted`` records, among all records."""
    codes = np.concatenate(
        [
            some[constraints.allow(some) & (some.left != some.right)].codes
            for some in _neighbors(fields, whole, constraints.source, wanted, executor)
        ]
    )
    codes.sort()
    codes = codes[np.append(True, codes[1:] != codes[:-1])[: len(codes)]]
    pairs = Pairs(
        len(wanted), (codes // len(wanted)).astype(np.int32), (codes % len(wanted)).astype(np.int32)
    )
    del codes
    best = _SCREEN_BEST_OF_RIVALS if constraints.has_sources else _SCREEN_BEST
    return _screened(pairs, whole.grams, wanted, best, executor) if pairs.size > LARGE_TABLE else pairs


def _neighbors(
    fields: Sequence[Field], whole: WholeRecord, source: Ints, wanted: Flags, executor: Executor
) -> Iterator[Pairs]:
    yield nearest(whole.grams, np.flatnonzero(wanted), _BY_LETTERS, source, executor)
    yield nearest(whole.words, np.flatnonzero(wanted), _BY_WORDS, source, executor)
    by_text = sort_order(whole.brief)
    yield from _sorted_neighbors(by_text, wanted)
    short = [field for field in fields if not isinstance(field, LongTextField)]
    for key in sorted(short, key=lambda field: -field.entropy * field.filled.mean())[:_SORT_KEYS]:
        # With the place in its low bits, the key sorts stably and much faster than by `argsort`.
        order = by_text[np.sort(key.value[by_text].astype(np.int64) << 32 | np.arange(len(by_text))) % 2**32]
        yield from _sorted_neighbors(order[key.counts[0] :], wanted)
        if isinstance(key, TextField) and key.counts[1:].max(initial=0) > _CROWDED:
            yield from _between_values(key, order, wanted, executor)


def _sorted_neighbors(order: Ints, wanted: Flags) -> Iterator[Pairs]:
    return (_involving(wanted, order[:-step], order[step:]) for step in range(1, _WINDOW))


def _involving(wanted: Flags, one: Ints, other: Ints) -> Pairs:
    either = wanted[one] | wanted[other]
    return Pairs.between(len(wanted), one[either], other[either])


def _between_values(key: TextField, order: Ints, wanted: Flags, executor: Executor) -> Iterator[Pairs]:
    """Pair each value's first record with its others, and with the first records of similar values."""
    first = order[np.cumsum(key.counts) - key.counts]
    yield _involving(wanted, first[key.value[key.filled]], np.flatnonzero(key.filled))
    similar = nearest(key.grams, np.flatnonzero(wanted[first]), _BY_VALUE, np.full(len(first), -1), executor)
    similar = similar[np.maximum(key.counts[similar.left], key.counts[similar.right]) > 3]
    yield Pairs.between(len(order), first[similar.left], first[similar.right])


def _screened(pairs: Pairs, letters: csr_array, wanted: Flags, best: int, executor: Executor) -> Pairs:
    parts = executor.map(
        _cosines,
        letters,
        [pairs[span] for span in spans(len(pairs), _PAIRS_PER_PART)],
        activity="screening pairs",
        seconds=len(pairs) * _SECONDS_PER_PAIR,
    )
    cosine = np.concatenate([np.empty(0, np.float32), *parts])
    # Of the other records' pairs only a few are here, and the best of those need not be good.
    enough = np.where(wanted, best_few(pairs, cosine, best)[:, -1], 1).clip(1e-6, _SCREEN_COSINE)
    return pairs[(cosine >= enough[pairs.left]) | (cosine >= enough[pairs.right])]


def _cosines(letters: csr_array, pairs: Pairs) -> Floats:
    return overlap(letters, pairs.left, pairs.right)[0]
