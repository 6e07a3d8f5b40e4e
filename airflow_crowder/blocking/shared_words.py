"""Blocking by shared words: two records are partners if few others would share those words by chance.

Each word's records form a block. Within it, a record meets the last few that also have one of its commoner words.
So every pair of words serves as a blocking key, and the work per record does not grow with the table. Only a
record's rarest words are used, as in prefix filtering (Chaudhuri, Ganti and Kaushik, 2006).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from airflow_crowder.comparison.corpus import SECONDS_PER_PASS, Corpus
from airflow_crowder.core.array_store import ArrayHandle, ArrayStore
from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.executor import Executor, PickledWithoutCache, spans
from airflow_crowder.core.kernel import compiled, prefetch
from airflow_crowder.core.threads import shared_property, threaded
from airflow_crowder.text.terms import (
    RUN,
    Bag,
    Run,
    Terms,
    bucket,
    empty_bag,
    empty_run,
    fill_run,
    squared_idf,
)

_WORDS = 8  # of a record
_MET = 6  # how many earlier records of a block one meets by each word, and at most is paired with
_CROWD = 6  # records with the same two words
_BY_CHANCE = 1  # how many other records may be expected to share a pair's words
# A word is a number: its IDF in sixths of a nat, and below that 24 bits of its code.
_PER_NAT, _CODE_BITS = 6, 24
_ROWS_PER_PART, _PARTS = 125_000, 8
_LOW = 2**32 - 1


class Partners(NamedTuple):
    """Record ``r`` has the partners ``other[start[r]:start[r + 1]]``."""

    start: Ints
    other: Ints

    def of(self, rows: Ints) -> tuple[Ints, Ints]:
        """Per pair, the place of its record in ``rows``, and the partner."""
        count = self.start[rows + 1] - self.start[rows]
        place = np.repeat(np.arange(len(rows)), count)
        return place, self.other[(self.start[rows] + count - count.cumsum())[place] + np.arange(len(place))]

    def mutual(self, wanted: Flags) -> "Partners":
        """Give each ``wanted`` record its own partners and those that list it. Others get none."""
        owner = np.arange(len(wanted), dtype=np.int32).repeat(np.diff(self.start))

        def listed(one: Ints, other: Ints) -> Ints:
            return one[kept := wanted[one]].astype(np.int64) << 32 | other[kept]

        ends = np.append(listed(owner, self.other), listed(self.other, owner))
        return _partners(distinct(ends), len(wanted))


@dataclass(frozen=True)
class _Listed(PickledWithoutCache):
    """The rarest words of all records, stored in parts."""

    handles: Sequence[ArrayHandle]
    wanted: Flags

    @shared_property
    def words(self) -> Ints:
        return np.concatenate([handle.read()["words"] for handle in self.handles])


def find_partners(corpus: Corpus, wanted: Flags, executor: Executor, seconds: float) -> ArrayHandle:
    """Find and store the ``Partners`` that involve a ``wanted`` record, each pair under its first record."""
    store, size = executor.array_store(seconds), len(wanted)
    parts = spans(size, _ROWS_PER_PART)
    words = list(executor.map(_words_of, (corpus, store), parts, activity="listing words", seconds=seconds))
    found = executor.map(
        _pairs_in, _Listed(words, wanted), range(_PARTS), activity="blocking", seconds=seconds
    )
    ends = _merged(list(found), parts)
    for handle in words:
        handle.discard()
    return store.put("partners", _partners(ends, size)._asdict())


def distinct(numbers: Ints) -> Ints:
    """Sort ``numbers`` in place, and return each once. That is several times faster than ``np.unique``."""
    numbers.sort()
    return numbers.compress(np.append(True, numbers[1:] != numbers[:-1])[: len(numbers)])


def _partners(ends: Ints, size: int) -> Partners:
    """Index sorted pairs, each with a record in the high bits and its partner in the low ones."""
    return Partners(np.append(0, np.bincount(ends >> 32, minlength=size).cumsum()), ends.astype(np.int32))


def _merged(lists: Sequence[Ints], parts: Sequence[slice]) -> Ints:
    """Join sorted lists of pairs, for some ``parts`` of the records at a time."""

    def within(rows: slice) -> Ints:
        limits = rows.start << 32, rows.stop << 32
        return distinct(np.concatenate([some[slice(*some.searchsorted(limits))] for some in lists]))

    return np.concatenate(list(threaded(within, parts, parts[-1].stop * SECONDS_PER_PASS)))


def _words_of(task: tuple[Corpus, ArrayStore], rows: slice) -> ArrayHandle:
    corpus, store = task
    words = np.zeros((rows.stop - rows.start, _WORDS), np.int32)
    terms = corpus.words
    _rarest(words, terms, np.arange(rows.start, rows.stop), empty_bag(terms), empty_run(terms))
    return store.put("words", {"words": words.ravel()})


def _pairs_in(listed: _Listed, part: int) -> Ints:
    """The pairs in the blocks of a share of the words, sorted, with the first record in the high bits."""
    words, wanted = listed.words, listed.wanted
    least = round(_PER_NAT * np.log(len(wanted) / _BY_CHANCE))
    members: Ints = np.empty(len(words) + 1, np.int64)
    members = members[: _list_members(members, words, part, least)]
    if not wanted.all():  # only the blocks that they are in matter
        needed, code = np.zeros(2**_CODE_BITS, bool), members >> 32 & 2**_CODE_BITS - 1
        needed[code[wanted.take((members & _LOW) // _WORDS)]] = True
        members = members[needed.take(code)]
    members.sort()
    found: Ints = np.empty(len(members) * _MET + 1, np.int64)
    found = found[: _pair(found, members, words, least)]
    return distinct(found if wanted.all() else found[wanted[found >> 32] | wanted[found & _LOW]])


@compiled
def _rarest(words: Ints, terms: Terms, rows: Ints, bag: Bag, run: Run) -> None:
    """List the rarest words of the texts ``rows``, in order, but for those that no other text has."""
    for row in range(len(words)):
        if not row % RUN:
            fill_run(run, bag, terms, rows[row : row + RUN])
        for at in range(run.start[row % RUN], run.start[row % RUN + 1]):
            code = run.codes[at]
            rarity = min(int(_PER_NAT * np.sqrt(np.float64(squared_idf(terms, code)))), 127)
            is_shared = terms.frequencies[bucket(terms, code)] > 1
            word = (rarity << _CODE_BITS | code >> 8 & 2**_CODE_BITS - 1) * is_shared
            for place in range(_WORDS):
                words[row, place], word = max(words[row, place], word), min(words[row, place], word)


@compiled
def _list_members(members: Ints, words: Ints, part: int, least: int) -> int:
    """List each word of this ``part`` with its place, if it and the record's commoner words could be enough."""
    count = 0
    for row in range(len(words) // _WORDS):
        rarity = int64(0)
        for slot in range(_WORDS):
            at = row * _WORDS + _WORDS - 1 - slot
            word = int64(words[uint64(at)])
            rarity += word >> _CODE_BITS
            members[uint64(count)] = word << 32 | at
            count += (word & _PARTS - 1 == part) & (rarity >= least) & (word > 0)
    return count


@compiled
def _pair(found: Ints, members: Ints, words: Ints, least: int) -> int:
    """Write the pairs whose shared words have a rarity of at ``least`` so much, and return their number.

    A *cell* is a word of a member of the current block. It is chained to the last cell that held the same word.
    """
    cells = np.empty((3, len(members) * _WORDS), np.int32)
    held, before, depth = cells[0], cells[1], cells[2]
    last, shared = np.zeros(1 << 16, np.int32), np.zeros(len(members), np.int32)
    met, first, count = np.empty(_WORDS * _MET + 1, np.int64), 0, 0
    for at in range(len(members)):
        prefetch(words, members[min(at + 12, len(members) - 1)] & _LOW)
        if members[at] >> 32 != members[first] >> 32:
            first = at
        row, own = (members[at] & _LOW) // _WORDS, members[at] & _WORDS - 1
        lacking, start, meetings = least - (members[at] >> 32 + _CODE_BITS), (at - first) * _WORDS, 0
        crowded = 0
        for slot in range(_WORDS):
            # The block's own word leads to others only if it is enough by itself.
            word = held[start + slot] = words[row * _WORDS + slot] * (slot >= own + (lacking > 0))
            if word:
                cell, last[word >> 8 & 0xFFFF] = last[word >> 8 & 0xFFFF], start + slot
                cell = before[start + slot] = cell if cell < start and held[cell] == word else -1
                depth[start + slot] = depth[cell] + 1 if cell >= 0 else 0
                # A word that often comes with the block's own, as a town does with a postcode, adds nothing to it.
                # Several that do are more likely those of a large entity.
                is_common = (depth[start + slot] > _CROWD) & (slot > own)
                crowded += is_common
                rarity = 1 if is_common and crowded == 1 else max(word >> _CODE_BITS, 1)
                for _ in range(_MET):
                    if cell < 0:
                        break
                    other = met[meetings] = cell // _WORDS
                    meetings += shared[other] == 0
                    shared[other] += rarity
                    cell = before[cell]
        most = count + _MET
        for meeting in range(meetings):
            other = met[meeting]
            found[count] = (members[first + other] & _LOW) // _WORDS << 32 | row
            count += (shared[other] >= lacking) & (count < most)
            shared[other] = 0
    return count
