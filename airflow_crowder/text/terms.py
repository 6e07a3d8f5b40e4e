"""TF-IDF vectors of texts, over their words or their character n-grams.

A term counts once per text. Tokenizing a text again is faster than fetching its vector from memory, so only the
document frequencies and the norms are kept.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import int64, uint64
from scipy.sparse import csr_array

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.executor import spans
from airflow_crowder.core.kernel import borrowing, compiled, prefetch, spliced, trailing_zeros
from airflow_crowder.core.threads import threaded
from airflow_crowder.text.strings import SPACE, Bytes, Texts, as_bytes

WORDS = 0
"""The ``ngram`` that stands for whole words."""
_CODE_BITS = 52
_SCATTER, _STEP = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD1342543DE82EF95)
_OPENING, _CLOSING = b"^$"
_AHEAD, RUN = 8, 8
_ROWS_AT_ONCE, _SECONDS_PER_ROW = 50_000, 4e-7
_LANES = 8  # a loop over a multiple of this runs in vector instructions alone

Overlap = tuple[Floats, Floats]
"""Per pair of texts the cosine, and the containment: the share of the smaller vector that the other holds."""


class Terms(NamedTuple):
    """Texts with their TF-IDF weights.

    A term is known by its *code*, a hash of 52 bits. Its frequency is counted in the *bucket* that the code's
    first bits name, as in feature hashing.
    """

    texts: Bytes
    ngram: int  # ``WORDS``, or 2 to 4 characters. N-grams skip spaces, so that "KX-T 820" is like "KXT820"
    max_terms: int  # of one text, with the room that ``tokenize`` needs
    shift: int  # from a code to its bucket
    frequencies: Ints  # per bucket, the number of texts that have its term
    squared_idfs: Floats  # per frequency
    inverse_norms: Floats  # per text; 0 for a blank

    def overlap(self, left: Ints, right: Ints) -> Overlap:
        """Compare pairs of texts. It is fastest if equal entries of ``left`` are adjacent.

        :param left: (pairs,) positions of texts, as is ``right``.
        """
        found, counted_in = np.zeros((2, len(left)), np.float32), np.full(self.max_terms, -1)
        left, right = left.astype(np.int32, copy=False), right.astype(np.int32, copy=False)
        _overlap(found, self, left, right, empty_bag(self), counted_in)
        return found[0], found[1]

    def applied_to(self, texts: Texts) -> "Terms":
        """Weigh other texts by these frequencies, without counting them."""
        start, content = as_bytes(texts)
        max_terms, norms = _max_terms(start), np.empty(len(start) - 1, np.float32)
        terms = self._replace(texts=(start, content), max_terms=max_terms, inverse_norms=norms)
        _weigh(terms, np.arange(len(norms)))
        return terms

    def vectors(self, rows: Ints | None = None, only: Ints | None = None) -> tuple[csr_array, Ints]:
        """Return the unit vectors of texts as a (rows, terms) matrix, and the code of each column.

        :param rows: The positions of the texts; by default all.
        :param only: The codes of the terms that are needed. Others may be left out.
        """
        rows = np.arange(len(self.inverse_norms)) if rows is None else rows.astype(np.int64)
        listed = (np.ones if only is None else np.zeros)(len(self.frequencies), bool)
        if only is not None:
            listed[only >> self.shift] = True
        start, codes, weights = _sparse_rows(self, rows, listed, empty_bag(self))
        numbered = pa.array(codes).dictionary_encode()
        columns, codes = numbered.indices.to_numpy().copy(), numbered.dictionary.to_numpy()
        return csr_array((weights, columns, start), (len(rows), len(codes))).sorted_indices(), codes


class Bag(NamedTuple):
    """Scratch space for the distinct terms of one text."""

    codes: Ints
    # A hash table of positions in ``codes``. They count on from text to text, so that it need not be cleared.
    slots: Ints
    base: Ints  # one number: what the last text's positions count from


class Run(NamedTuple):
    """Scratch space for the terms of ``RUN`` texts. Their frequencies arrive from memory while it is filled."""

    start: Ints
    codes: Ints


class Counts(NamedTuple):
    """The part of ``Terms`` that is stored."""

    frequencies: Ints
    inverse_norms: Floats


def terms_of(texts: Texts, ngram: int, earlier: Counts | None = None, origin: Ints | None = None) -> Terms:
    """Count the terms of ``texts``.

    :param earlier: Counts to add to.
    :param origin: Per text, its position in ``earlier``, or -1. Only the texts with -1 are read.
    """
    start, content = as_bytes(texts)
    count, max_terms = len(start) - 1, _max_terms(start)
    if earlier is None or origin is None:
        buckets = _buckets(count, int(start[-1] - start[0]), ngram)
        earlier, origin = Counts(np.zeros(buckets, np.int32), np.zeros(1, np.float32)), np.full(count, -1)
    frequencies, norms = earlier.frequencies.copy(), earlier.inverse_norms[origin]
    # A small table cannot show that a term is common, so it counts as part of a larger one.
    squared_idfs = np.log((count + 100) / np.arange(1, count + 2, dtype=np.float32)) ** 2
    shift = _CODE_BITS + 1 - len(frequencies).bit_length()
    terms = Terms((start, content), ngram, max_terms, shift, frequencies, squared_idfs, norms)
    _read(terms, new := np.flatnonzero(origin < 0), False, empty_bag(terms), empty_run(terms))
    _weigh(terms, new)
    return terms


def read_in_parts(read: Callable[[Ints], None], rows: Ints) -> None:
    """Call ``read`` with each part of the texts ``rows``, on threads if they are many."""
    parts = [rows[span] for span in spans(len(rows), _ROWS_AT_ONCE)]
    list(threaded(read, parts, len(rows) * _SECONDS_PER_ROW))


def _weigh(terms: Terms, rows: Ints) -> None:
    read_in_parts(lambda some: _read(terms, some, True, empty_bag(terms), empty_run(terms)), rows)


def _max_terms(start: Ints) -> int:
    return int(np.diff(start).max(initial=0)) + 4 + _LANES


def _buckets(texts: int, characters: int, ngram: int) -> int:
    """Return enough buckets that few terms share one. Those that do only seem a little commoner."""
    ample = min(characters // (1 if ngram == 4 else 8), max(2**21, 3 * texts))
    return 1 << max(ample, min(2 * characters, 2**17), 2**15).bit_length()


def empty_bag(terms: Terms) -> Bag:
    """Allocate a bag that is large enough for any of the texts."""
    size = terms.max_terms
    return Bag(np.empty(size, np.int64), np.zeros(1 << _slot_bits(size), np.int64), np.zeros(1, np.int64))


@spliced
def fill_bag(bag: Bag, terms: Terms, row: int) -> int:
    """Put the distinct terms of text ``row`` at the start of ``bag.codes``, and return their number."""
    return drop_repeats(bag, terms, tokenize(bag.codes, terms, row))


@borrowing
def drop_repeats(bag: Bag, terms: Terms, count: int) -> int:
    """Leave each of the first ``count`` codes in the bag once, and return their number."""
    base = bag.base[0] = bag.base[0] + len(bag.codes)
    bits, size = _slot_bits(count), 0
    for at in range(count):
        code = bag.codes[uint64(at)]
        prefetch(terms.frequencies, bucket(terms, code))
        slot = _slot(bag, base, bits, code)
        if bag.slots[slot] < base:
            bag.codes[uint64(size)], bag.slots[slot] = code, base + size
            size += 1
    return size


def empty_run(terms: Terms) -> Run:
    return Run(np.zeros(RUN + 1, np.int64), np.empty(RUN * terms.max_terms, np.int64))


@spliced
def fill_run(run: Run, bag: Bag, terms: Terms, rows: Ints) -> int:
    """Put the distinct terms of each of a few texts into the run, and return their number in all."""
    size = 0
    for number in range(len(rows)):
        count = fill_bag(bag, terms, rows[number])
        for at in range(count):
            run.codes[uint64(size + at)] = bag.codes[uint64(at)]
        size = run.start[number + 1] = size + count
    return size


@borrowing
def tokenize(codes: Ints, terms: Terms, row: int) -> int:
    """Write the terms of text ``row`` to ``codes``, in order and with repeats, and return their number."""
    (start, content), ngram = terms.texts, terms.ngram
    first, stop, size = start[row], start[row + 1], uint64(0)
    if ngram == WORDS:
        state = uint64(0)
        for at in range(first, stop):
            byte = uint64(content[uint64(at)])
            size += uint64((byte == SPACE) & (state != 0))
            state = uint64(0) if byte == SPACE else state * _STEP + byte
            codes[size] = _code(state)
        return int64(size) + (state != 0)
    if first == stop:
        return 0
    # The characters are listed first, in 16 bits each, so that their windows can be hashed in vector instructions.
    codes[0] = codes[1] = 0
    codes[4 - ngram], size = _OPENING, uint64(5 - ngram)
    for at in range(first, stop):
        byte = int64(content[uint64(at)])
        if byte >> 6 == 2:  # a character's further bytes
            codes[size - uint64(1)] = (codes[size - uint64(1)] << 6 ^ byte) & 0xFFFF
        else:
            codes[size] = byte
            size += uint64(byte != SPACE)  # by arithmetic, since the processor cannot predict a space
    codes[size], count = _CLOSING, int64(size) - 2
    while count < 1:  # too short to fill a window
        codes[0], codes[1], codes[2], codes[3], count = 0, codes[0], codes[1], codes[2], count + 1
    mask = ~uint64(0) >> uint64(64 - 16 * ngram)
    for at in range(count + -count % _LANES):
        window = codes[at] << 48 | codes[at + 1] << 32 | codes[at + 2] << 16 | codes[at + 3]
        codes[at] = _code(uint64(window) & mask)
    return count


@borrowing
def bucket(terms: Terms, code: int) -> int:
    return uint64(code) >> uint64(terms.shift)


@borrowing
def squared_idf(terms: Terms, code: int) -> float:
    return terms.squared_idfs[
        uint64(min(terms.frequencies[bucket(terms, code)], len(terms.squared_idfs) - 1))
    ]


@borrowing
def prefetch_text(terms: Terms, rows: Ints, at: int) -> None:
    """Start to fetch the texts that come soon after ``rows[at]``."""
    start, content = terms.texts
    far, near = rows[min(at + 2 * _AHEAD, len(rows) - 1)], rows[min(at + _AHEAD, len(rows) - 1)]
    prefetch(start, far)
    prefetch(terms.inverse_norms, near)
    prefetch(content, start[near])
    prefetch(content, start[near + 1] - 1)


@borrowing
def _code(state: int) -> int:
    return int64(state * _SCATTER >> uint64(64 - _CODE_BITS))


@borrowing
def _slot_bits(count: int) -> int:
    bits = 6
    while 1 << bits < 20 * count:
        bits += 1
    return bits


@borrowing
def _slot(bag: Bag, base: int, bits: int, code: int) -> int:
    """Return the slot that holds ``code``, or else the free one where it belongs."""
    slot = uint64(code) >> uint64(_CODE_BITS - bits)
    while bag.slots[slot] >= base and bag.codes[uint64(bag.slots[slot] - base)] != code:
        slot = (slot + uint64(1)) & uint64((1 << bits) - 1)
    return slot


@compiled
def _read(terms: Terms, rows: Ints, weighs: bool, bag: Bag, run: Run) -> None:
    """Add ``rows`` to the frequencies, or compute their norms. As one kernel, they compile ``fill_run`` once."""
    for first in range(0, len(rows), RUN):
        some = rows[first : first + RUN]
        size = fill_run(run, bag, terms, some)
        if not weighs:
            for at in range(size):
                terms.frequencies[bucket(terms, run.codes[uint64(at)])] += 1
            continue
        for number in range(len(some)):
            total = 0.0
            for at in range(run.start[number], run.start[number + 1]):
                total += squared_idf(terms, run.codes[uint64(at)])
            terms.inverse_norms[some[number]] = 1 / np.sqrt(total) if total else 0


@compiled
def _overlap(found: Floats, terms: Terms, left: Ints, right: Ints, bag: Bag, counted_in: Ints) -> None:
    """Write the two rows of an ``Overlap``. ``counted_in`` is scratch: per term of the bag, its last pair."""
    theirs, held, bits, base = np.empty(terms.max_terms, np.int64), -1, 0, 0
    for pair in range(len(left)):
        prefetch_text(terms, left, pair)
        prefetch_text(terms, right, pair)
        one, other = int64(left[pair]), int64(right[pair])
        if one == other:
            found[0, pair] = found[1, pair] = terms.inverse_norms[one] > 0
            continue
        if one != held:
            count = tokenize(bag.codes, terms, one)
            drop_repeats(bag, terms, count)
            held, bits, base = one, _slot_bits(count), bag.base[0]
        shared, likely, count = 0.0, uint64(0), tokenize(theirs, terms, other)
        for first in range(0, count, 64):
            marks = uint64(0)  # tell without a branch that most terms are not held
            for at in range(min(count - first, 64)):
                slot = uint64(theirs[uint64(first + at)]) >> uint64(_CODE_BITS - bits)
                marks |= uint64(bag.slots[slot] >= base) << uint64(at)
            while marks:
                theirs[likely] = theirs[uint64(first) + trailing_zeros(marks)]
                marks, likely = marks & marks - uint64(1), likely + uint64(1)
        for at in range(likely):
            code = theirs[uint64(at)]
            place = bag.slots[_slot(bag, base, bits, code)] - base
            if place >= 0 and counted_in[uint64(place)] != pair:
                shared += squared_idf(terms, code)
                counted_in[uint64(place)] = pair
        found[0, pair] = shared * terms.inverse_norms[one] * terms.inverse_norms[other]
        found[1, pair] = shared * max(terms.inverse_norms[one], terms.inverse_norms[other]) ** 2


@compiled
def _sparse_rows(terms: Terms, rows: Ints, listed: Flags, bag: Bag) -> tuple[Ints, Ints, Floats]:
    """Return the CSR offsets, codes and weights of the terms of ``rows`` whose buckets are ``listed``."""
    start, size = np.empty(len(rows) + 1, np.int64), 0
    codes, weights = np.empty(terms.max_terms, np.int64), np.empty(terms.max_terms, np.float32)
    start[0] = 0
    for number, row in enumerate(rows):
        if size + terms.max_terms > len(codes):
            codes, weights = np.concatenate((codes, codes)), np.concatenate((weights, weights))
        for at in range(fill_bag(bag, terms, row)):
            if listed[bucket(terms, bag.codes[at])]:
                codes[size] = bag.codes[at]
                weights[size] = squared_idf(terms, codes[size]) ** 0.5 * terms.inverse_norms[row]
                size += 1
        start[number + 1] = size
    return start, codes[:size], weights[:size]
