"""The text around each mention, as a short vector: a count sketch of its words, weighted by their rarity."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.kernel import compiled
from airflow_crowder.text.strings import Bytes, as_bytes

DIMENSIONS = 128
BUCKETS = 1 << 18
_MOST_WORDS = 400
# Few contexts cannot show that a word is common, so they count as part of more.
_ASSUMED_CONTEXTS = 20


def count_words(contexts: pa.ChunkedArray) -> Ints:
    """Per bucket of words, how many of the contexts have one of them."""
    return _count(*_bytes(contexts))


def sketch(contexts: pa.ChunkedArray, names: pa.ChunkedArray, word_counts: Ints, seen: int) -> Floats:
    """(contexts, dimensions): a unit vector for each context, without the words of its own name.

    :param word_counts: as ``count_words`` gives them, over ``seen`` contexts.
    """
    rarity = np.log((seen + _ASSUMED_CONTEXTS) / (word_counts + 1.0)).astype(np.float32)
    return _sketch(_bytes(contexts), _bytes(names), rarity)


def _bytes(column: pa.ChunkedArray) -> Bytes:
    return as_bytes(pc.utf8_lower(column.cast(pa.large_string())).combine_chunks())


@compiled
def _words(text: Ints, hashes: Ints) -> int:
    """Hash each word of UTF-8 ``text``. An ideograph is a word, since no spaces stand between them."""
    count, word = 0, 0
    for at in range(len(text) + 1):
        byte = text[at] if at < len(text) else 32
        letter = 97 <= byte <= 122 or 48 <= byte <= 57 or byte >= 128
        if word and (not letter or 0xE3 <= byte <= 0xED):
            hashes[count] = (word * 0x2545F4914F6CDD1D) >> 24
            count, word = count + 1, 0
            if count == len(hashes):
                break
        if letter:
            word = (word ^ byte) * 0x100000001B3
    return count


@compiled
def _count(starts: Ints, text: Ints) -> Ints:
    word_counts = np.zeros(BUCKETS, np.int64)
    last, hashes = np.full(BUCKETS, -1), np.empty(_MOST_WORDS, np.int64)
    for row in range(len(starts) - 1):
        for word in hashes[: _words(text[starts[row] : starts[row + 1]], hashes)]:
            word_counts[word % BUCKETS] += last[word % BUCKETS] != row
            last[word % BUCKETS] = row
    return word_counts


@compiled
def _sketch(contexts: Bytes, names: Bytes, rarity: Floats) -> Floats:
    (starts, text), (name_starts, name_text) = contexts, names
    vectors = np.zeros((len(starts) - 1, DIMENSIONS), np.float32)
    last, hashes = np.full(BUCKETS, -1), np.empty(_MOST_WORDS, np.int64)
    for row, vector in enumerate(vectors):
        for word in hashes[: _words(name_text[name_starts[row] : name_starts[row + 1]], hashes)]:
            last[word % BUCKETS] = row
        for word in hashes[: _words(text[starts[row] : starts[row + 1]], hashes)]:
            if last[word % BUCKETS] != row:
                last[word % BUCKETS] = row
                for shift in (18, 26):
                    vector[(word >> shift) % DIMENSIONS] += rarity[word % BUCKETS] * (
                        ((word >> (shift + 7)) & 1) * 2 - 1
                    )
        vector /= np.sqrt((vector * vector).sum()) + 1e-9
    return vectors
