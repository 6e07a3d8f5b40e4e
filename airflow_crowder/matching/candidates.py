"""The pairs worth comparing: a bounded number per record, found in several independent ways."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from airflow_crowder.matching.constraints import Constraints
from airflow_crowder.matching.corpus import Corpus
from airflow_crowder.matching.fields import Field, LongTextField, TextField
from airflow_crowder.matching.nearest import Index, index_for
from airflow_crowder.model.arrays import Flags, Ints
from airflow_crowder.model.pairs import Pairs

_BY_LETTERS, _BY_WORDS, _BY_VALUE = 15, 8, 8
_SORT_KEYS, _STEPS = 4, np.array([-2, -1, 1, 2], np.int32)
# With more records than this, a value fills its own records' lists of neighbours.
_CROWDED = 10
# The screen passes each record's best few pairs by the cosine of their letters, and all above a cosine.
# Pairs that compete can match with less in common, so more of them pass.
_SCREEN_BEST, _SCREEN_BEST_OF_RIVALS, _SCREEN_COSINE = 3, 8, 0.3


class _Sorted(NamedTuple):
    order: Ints
    place: Ints  # of each record in it, or -1

    def neighbors(self, rows: Ints) -> Ints:
        places = self.place[rows, None]
        return np.where(places >= 0, self.order.take(places + _STEPS, mode="clip"), -1)


class _Crowded(NamedTuple):
    key: TextField
    first: Ints  # per value, its first record
    values: Index

    def neighbors(self, rows: Ints) -> Ints:
        """The first record with the same value. For that one, the first records of similar values."""
        value, counts = self.key.value[rows], self.key.counts
        found = np.full((len(rows), _BY_VALUE), -1, np.int32)
        found[:, 0] = np.where(value > 0, self.first[value], -1)
        leads = found[:, 0] == rows
        similar = self.values.nearest(value[leads], _BY_VALUE)
        crowded = (similar >= 0) & (np.maximum(counts[value[leads], None], counts[similar]) > 3)
        found[leads] = np.where(crowded, self.first[similar], -1)
        return found


class Candidates:
    """Those of the ``wanted`` records, among all records. ``rows`` lists the former, alike ones together."""

    def __init__(self, corpus: Corpus, constraints: Constraints, wanted: Flags) -> None:
        by_text, self._constraints = corpus.brief.order, constraints
        self.rows = by_text[wanted[by_text]]
        self._letters, self._words = corpus.indexes(self.rows)
        self._ways = [_sorted(by_text, len(wanted)), *_by_keys(corpus.fields, by_text, wanted)]

    def of(self, rows: Ints, screened: bool) -> Pairs:
        source, size = self._constraints.source, len(self._constraints.source)
        searched = (
            self._letters.nearest(rows, _BY_LETTERS, source),
            self._words.nearest(rows, _BY_WORDS, source),
        )
        found = np.hstack([*searched, *(way.neighbors(rows) for way in self._ways)])
        found.sort(axis=1)
        listed = (np.diff(found, prepend=-1) > 0) & (found != rows[:, None])
        own, other = np.repeat(rows, listed.sum(axis=1)), found[listed]
        allowed = listed[listed.copy()] = self._constraints.allow(Pairs(size, own, other))
        own, other = own[allowed], other[allowed]
        if screened:
            cosines = np.zeros(found.shape, np.float32)
            cosines[listed] = self._letters.terms.overlap(own, other)[0]
            best = _SCREEN_BEST_OF_RIVALS if self._constraints.has_sources else _SCREEN_BEST
            passed = (cosines >= np.sort(cosines)[:, -best, None].clip(1e-6, _SCREEN_COSINE))[listed]
            own, other = own[passed], other[passed]
        codes = np.sort(Pairs.between(size, own, other).codes)
        return Pairs.from_codes(size, codes[np.diff(codes, prepend=-1) > 0])


def _by_keys(fields: list[Field], by_text: Ints, wanted: Flags) -> Iterator[_Sorted | _Crowded]:
    short = [field for field in fields if not isinstance(field, LongTextField) and field.filled_share]
    for key in sorted(short, key=lambda field: -field.entropy * field.filled_share)[:_SORT_KEYS]:
        # With the place in its low bits, the key sorts stably and much faster than by `argsort`.
        order = by_text[
            np.sort(key.value[by_text].astype(np.int64) << 32 | np.arange(len(by_text))) & 2**32 - 1
        ]
        yield _sorted(order[key.counts[0] :], len(order))
        if isinstance(key, TextField) and key.counts[1:].max() > _CROWDED:
            first = order[np.cumsum(key.counts) - key.counts]
            yield _Crowded(key, first, index_for(key.grams, np.flatnonzero(wanted[first])))


def _sorted(order: Ints, size: int) -> _Sorted:
    place = np.full(size, -1, np.int32)
    place[order] = np.arange(len(order))
    return _Sorted(order, place)
