"""An inverted index that finds each text's nearest texts by TF-IDF cosine.

A text searches by its rarest terms only, until their postings use up a fixed allowance. That bounds the work per
text, and makes the search approximate.
"""

from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint64

from airflow_crowder.core.arrays import Flags, Floats, Ints, read_only
from airflow_crowder.core.kernel import borrowing, compiled, prefetch
from airflow_crowder.text.terms import (
    Bag,
    Terms,
    bucket,
    drop_repeats,
    empty_bag,
    fill_bag,
    prefetch_text,
    read_in_parts,
    squared_idf,
    tokenize,
)

_POSTINGS_PER_ROW, _FEW_POSTINGS = 3000, 600
ALL_TERMS = 2**30
_LANES = 32  # a loop over a multiple of this runs in vector instructions alone


class Postings(NamedTuple):
    """The rows that have the term of bucket ``b`` are ``rows[start[b]:start[b + 1]]``.

    An unused entry holds the number of texts. The field names are also those of the stored arrays.
    """

    start: Ints
    rows: Ints


class Index(NamedTuple):
    """Texts, and the postings by which some of them can search."""

    terms: Terms
    postings: Postings

    def nearest(self, rows: Ints, count: int, exclusive: Ints | None = None, enough: int = ALL_TERMS) -> Ints:
        """Return the nearest texts of ``rows`` as a (rows, count) array, nearest first and filled up with -1.

        :param exclusive: Per text, a number. Texts with the same one, unless it is -1, are not neighbours.
        :param enough: A text with this many rare terms searches with a smaller allowance.
        """
        exclusive = np.empty(0, np.int32) if exclusive is None else exclusive.astype(np.int32)
        return self._nearest(self.terms, rows.astype(np.int32), exclusive, count, enough, True)

    def nearest_to(self, others: Terms, count: int, enough: int = ALL_TERMS) -> Ints:
        """Do as ``nearest`` does for all of some other texts, which ``Terms.applied_to`` has weighed."""
        rows = np.arange(len(others.inverse_norms), dtype=np.int32)
        return self._nearest(others, rows, np.empty(0, np.int32), count, enough, False)

    def _nearest(self, terms: Terms, rows: Ints, exclusive: Ints, count: int, enough: int, own: bool) -> Ints:
        # NumPy's zeros cost only the pages that a search touches.
        shared = np.zeros(len(self.terms.inverse_norms) + 1, np.float32)
        found, index = np.full((len(rows), count), -1, np.int32), self._replace(terms=terms)
        _search(
            found, index, self.terms.inverse_norms, shared, rows, exclusive, enough, own, empty_bag(terms)
        )
        return found


def index_for(
    terms: Terms,
    rows: Ints,
    earlier: Postings | None = None,
    origin: Ints | None = None,
    enough: int = ALL_TERMS,
) -> Index:
    """Build an index in which ``rows`` can search. It lists only the terms that they search by.

    :param earlier: Postings to start from.
    :param origin: Per text, its position in ``earlier``, or -1. Only the texts with -1 are read.
    :param enough: As in ``Index.nearest``, if all searches will have it.
    """
    size, listed, bag = len(terms.inverse_norms), np.zeros(len(terms.frequencies), bool), empty_bag(terms)
    read_in_parts(
        lambda some: _mark_searched(listed, terms, some, enough, empty_bag(terms)), rows.astype(np.int32)
    )
    lengths, start = terms.frequencies * listed, np.zeros(len(listed) + 1, np.uint32)
    np.cumsum(lengths.view(np.uint32), dtype=np.uint32, out=start[1:])
    if start[-1] != lengths.sum(dtype=np.int64):
        raise OverflowError("The table has too many terms for one index.")
    postings, unread = Postings(start, np.full(start[-1], size, np.int32)), np.arange(size)
    if earlier is not None and origin is not None:
        now, unread = np.full(origin.max() + 2, size, np.int32), np.flatnonzero(origin < 0)
        now[origin[origin >= 0]] = np.flatnonzero(origin >= 0)
        _copy(postings, earlier, now)
    _post(postings.rows, start[1:].copy(), terms, np.packbits(listed, bitorder="little"), unread, bag)
    return Index(terms, Postings(*map(read_only, postings)))


@borrowing
def _rarest(bag: Bag, count: int, lengths: Ints, terms: Terms, enough: int) -> int:
    """Of the ``count`` terms in the bag, keep the rarest that the allowance covers, and return their number."""
    for at in range(count):
        lengths[at] = terms.frequencies[bucket(terms, bag.codes[at])]
    padded = count + -count % _LANES
    for at in range(count, padded):
        lengths[uint64(at)] = 0
    longest, step, spent, taken = 0, 2048, 0, 0
    while step:  # bisects for the longest list of postings that is affordable
        total = fitting = int32(0)  # narrow numbers let the processor add more at once
        for at in range(padded):
            length = int32(lengths[at] * (lengths[at] <= int32(longest + step)))
            total, fitting = int32(total + length), int32(fitting + (length > int32(1)))
        if total <= (_POSTINGS_PER_ROW if fitting <= enough else _FEW_POSTINGS):
            longest, spent, taken = longest + step, total, fitting
        step //= 2
    size = 0
    for at in range(count):
        allowance = _POSTINGS_PER_ROW if taken < enough else _FEW_POSTINGS
        fits = lengths[at] == longest + 1 and spent + longest < allowance
        spent, taken = spent + fits * lengths[at], taken + fits
        bag.codes[size] = bag.codes[at]
        size += fits | (lengths[at] <= longest)
    return size


@compiled
def _mark_searched(listed: Flags, terms: Terms, rows: Ints, enough: int, bag: Bag) -> None:
    lengths = np.empty(terms.max_terms + _LANES, np.int32)
    for row in rows:
        for at in range(_rarest(bag, fill_bag(bag, terms, int64(row)), lengths, terms, enough)):
            listed[bucket(terms, bag.codes[at])] = True


@compiled
def _copy(postings: Postings, earlier: Postings, now: Ints) -> None:
    """Copy the earlier postings to the start of each list. ``now`` maps an earlier row to its current one."""
    for number in range(len(postings.start) - 1):
        to, start = int64(postings.start[number]), int64(earlier.start[number])
        for at in range(min(postings.start[number + 1] - to, earlier.start[number + 1] - start)):
            postings.rows[to + at] = now[min(earlier.rows[start + at], len(now) - 1)]


@compiled
def _post(posted: Ints, cursor: Ints, terms: Terms, listed: Ints, rows: Ints, bag: Bag) -> None:
    """Write the postings of ``rows`` before each list's ``cursor``. ``listed`` has a bit per bucket."""
    for place in range(len(rows) - 1, -1, -1):
        row, count = rows[place], 0
        for at in range(tokenize(bag.codes, terms, row)):
            code = bag.codes[uint64(count)] = bag.codes[uint64(at)]
            number = bucket(terms, code)
            count += int64(listed[number >> uint64(3)] >> (number & uint64(7)) & uint64(1))
        for at in range(count):
            prefetch(cursor, bucket(terms, bag.codes[uint64(at)]))
        for at in range(drop_repeats(bag, terms, count)):
            number = bucket(terms, bag.codes[at])
            cursor[number] -= 1
            posted[cursor[number]] = row


@compiled
def _search(
    found: Ints,
    index: Index,
    scale: Floats,
    shared: Floats,
    rows: Ints,
    exclusive: Ints,
    enough: int,
    own: bool,
    bag: Bag,
) -> None:
    """``index`` has the texts that search, which may be its ``own``. The next two are per posted text."""
    terms, (start, holder) = index
    lengths, count = np.empty(terms.max_terms + _LANES, np.int32), found.shape[1]
    top = np.empty(count, np.float32)
    last = uint64(len(scale) - 1)
    for at, row in enumerate(rows):
        prefetch_text(terms, rows, at)
        chosen = _rarest(bag, fill_bag(bag, terms, int64(row)), lengths, terms, enough)
        for entry in range(chosen):
            prefetch(holder, start[bucket(terms, bag.codes[entry])])
        for entry in range(chosen):
            number, weight = bucket(terms, bag.codes[entry]), squared_idf(terms, bag.codes[entry])
            for posting in range(start[number], start[number + uint64(1)]):
                shared[uint64(holder[uint64(posting)])] += weight
        source = exclusive[row] if len(exclusive) else -1
        shared[row if own else -1], shared[-1], least = 0, 0, np.float32(0)
        top[:] = 0
        for entry in range(chosen):
            number = bucket(terms, bag.codes[entry])
            for posting in range(start[number], start[number + uint64(1)]):
                other = uint64(holder[uint64(posting)])
                score, shared[other] = shared[other] * scale[min(other, last)], 0
                if score > least and (source < 0 or source != exclusive[other]):
                    place = count - 1
                    while place and top[place - 1] < score:
                        top[place], found[at, place] = top[place - 1], found[at, place - 1]
                        place -= 1
                    top[place], found[at, place] = score, other
                    least = top[-1]
