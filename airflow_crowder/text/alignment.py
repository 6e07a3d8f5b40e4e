"""Aligns the words of two texts, to tell what they share from what one or both have of their own.

Two records of one entity differ by slips, short forms and omissions. Look-alikes differ by a word in place of
another, and most plainly by a *mark*: a word with a digit, or a single letter, as in "flat 3" and "type b".
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.kernel import borrowing, compiled, prefetch
from airflow_crowder.text.strings import Bytes, as_bytes

MEASURES = (
    "words",  # the TF-IDF cosine, with credit for inexact matches
    "contained",  # how much of the better covered text the other holds
    "covered",  # the same of the worse covered
    "information",  # in all shared words
    "rare word",  # the rarest shared one
    "first word",
    "marks",  # the share of the fewer marks that the other text has too
    "replaced",  # each has a word that the other lacks
    "replaced rare",  # and both words are rare
    "replaced known",  # and other texts have both words, so neither is a slip
    "added",  # the rarest word that either lacks
    "conflict",  # each has a mark that the other lacks
    "added mark",
)
KNOWN_FROM = 20
"""A word or value that is seen so often is surely no slip."""

_MOST_WORDS = 64
_WORD, _LETTER, _NUMBER, _IDEOGRAPH = range(4)
_AS_MARK = np.array([0, 0.6, 1, 0], np.float32)
# The credit for a match that is inexact.
_TYPO, _SHORTENED, _INITIAL = 0.85, 0.7, 0.5


class Vocabulary(NamedTuple):
    """Texts as lists of numbered words. Text ``t`` has ``words[start[t]:start[t + 1]]``."""

    start: Ints
    words: Ints
    spellings: Bytes  # per word, as are the rest
    shape: Ints
    rarity: Floats  # its IDF, as a share of that of a word which occurs once
    known: Floats  # 0 if it occurs once, up to 1

    def align(self, one: Ints, other: Ints) -> dict[str, Floats]:
        """Return the ``MEASURES`` of pairs of texts, each of shape (pairs,)."""
        found = np.zeros((len(MEASURES), len(one)), np.float32)
        word, credit = np.empty((2, _MOST_WORDS), np.int32), np.empty((2, _MOST_WORDS), np.float32)
        scratch = word, credit, np.empty(2, np.int64), np.empty((2, 11), np.float32)
        _align(found, self, one.astype(np.int32, copy=False), other.astype(np.int32, copy=False), scratch)
        return dict(zip(MEASURES, found, strict=True))


def vocabulary_of(texts: pa.Array) -> Vocabulary:
    """Split cleaned texts at their spaces, and count the words."""
    lists = pc.split_pattern(texts, " ")
    numbered = lists.flatten().dictionary_encode()
    words, spellings = numbered.indices.to_numpy(), numbered.dictionary
    tests = pc.match_substring_regex(spellings, r"\d"), pc.invert(pc.string_is_ascii(spellings))
    single = pc.binary_length(spellings).to_numpy() == 1
    shape = np.select([*map(np.asarray, tests), single], [_NUMBER, _IDEOGRAPH, _LETTER], _WORD)
    # A small table cannot show that a word is common, so it counts as part of a larger one.
    counts, size = np.bincount(words).astype(np.float32), np.float32(len(texts) + 100)
    rarity = np.log(size / counts.clip(max=len(texts))) / np.log(size)
    known = (np.log(counts) / np.log(np.float32(KNOWN_FROM))).clip(max=1)
    return Vocabulary(
        lists.offsets.to_numpy(), words, as_bytes(spellings), shape.astype(np.int8), rarity, known
    )


@compiled
def _align(
    found: Floats, vocabulary: Vocabulary, one: Ints, other: Ints, scratch: tuple[Ints, Floats, Ints, Floats]
) -> None:
    start, words, (offset, letters), shape, rarity, known = vocabulary
    word, credit, count, totals = scratch  # each per side
    last = len(one) - 1
    for pair in range(len(one)):
        for texts in (one, other):
            far, near, soon = (
                texts[min(pair + 12, last)],
                texts[min(pair + 6, last)],
                texts[min(pair + 2, last)],
            )
            prefetch(start, far)
            prefetch(words, start[near])
            for at in range(start[soon], min(start[soon + 1], start[soon] + _MOST_WORDS)):
                prefetch(offset, words[at])
                prefetch(shape, words[at])
                prefetch(rarity, words[at])
                prefetch(known, words[at])
        if not (one[pair] and other[pair]):
            continue
        for side in range(2):
            text = other[pair] if side else one[pair]
            count[side] = min(start[text + 1] - start[text], _MOST_WORDS)
            for i in range(count[side]):
                word[side, i], credit[side, i] = words[start[text] + i], 0
                prefetch(letters, offset[word[side, i]])
        for i in range(count[0]):
            for j in range(count[1]):
                # A number matches once, or "7 mill lane flat 2" would hold all of "7 mill lane flat 7".
                is_taken = shape[word[0, i]] == _NUMBER and (credit[0, i] or credit[1, j])
                if word[0, i] == word[1, j] and not is_taken:
                    credit[0, i] = credit[1, j] = 1
        for side in range(2):
            for i in range(count[side]):
                if credit[side, i] < 1 and shape[word[side, i]] != _IDEOGRAPH:
                    _match(offset, letters, shape, word, credit, side, i, count[1 - side])
        totals[:] = 0
        for side in range(2):
            for i in range(count[side]):
                w, held = word[side, i], credit[side, i]
                weight, mark = rarity[w], _AS_MARK[shape[w]]
                totals[side, 0] += weight
                totals[side, 1] += weight * held
                totals[side, 2] += weight**2
                totals[side, 3] += weight**2 * held
                totals[side, 4] += mark
                totals[side, 5] += mark * held
                totals[side, 6] = max(totals[side, 6], weight * held)
                totals[side, 7] = max(totals[side, 7], 1 - held)
                totals[side, 8] = max(totals[side, 8], weight * (1 - held))
                totals[side, 9] = max(totals[side, 9], known[w] * (held < 1) * (1 - held / 2))
                totals[side, 10] = max(totals[side, 10], mark * (held == 0))
        shares = totals[0, 1] / totals[0, 0], totals[1, 1] / totals[1, 0]
        shared, marks = min(totals[0, 1], totals[1, 1]), min(totals[0, 4], totals[1, 4])
        found[0, pair] = np.sqrt(totals[0, 3] * totals[1, 3] / (totals[0, 2] * totals[1, 2]))
        found[1, pair], found[2, pair] = max(shares), min(shares)
        found[3, pair] = shared / (shared + 1.5)
        found[4, pair] = min(totals[0, 6], totals[1, 6])
        found[5, pair] = (credit[0, 0] + credit[1, 0]) / 2
        found[6, pair] = min(totals[0, 5], totals[1, 5]) / marks if marks else 0
        for measure in range(7, 10):
            found[measure, pair] = min(totals[0, measure], totals[1, measure])
        found[10, pair] = max(totals[0, 8], totals[1, 8])
        found[11, pair] = min(totals[0, 10], totals[1, 10])
        found[12, pair] = max(totals[0, 10], totals[1, 10])


@borrowing
def _match(
    offset: Ints, letters: Ints, shape: Ints, word: Ints, credit: Floats, side: int, i: int, count: int
) -> None:
    """Give credit to word ``i`` of one ``side``, and to those of the other side's ``count`` that it stands for."""
    ours, them = word[side, i], 1 - side
    first, length = offset[ours], offset[ours + 1] - offset[ours]
    for j in range(count):
        theirs = word[them, j]
        at, size = offset[theirs], offset[theirs + 1] - offset[theirs]
        same_start, worth, stop = letters[first] == letters[at], 0.0, j + 1
        if same_start and length > 1:
            for whole_words in (True, False):
                end = _spelled_by(offset, letters, ours, word, them, j, count, whole_words)
                if end > j + 1 and not worth and (whole_words or shape[ours] == _WORD):
                    worth, stop = 1.0 if whole_words else _SHORTENED, end
        if not worth and credit[them, j] < 1 and length <= size:
            head = tail = 0
            while head < length and letters[first + head] == letters[at + head]:
                head += 1
            while (
                head + tail < length and letters[first + length - 1 - tail] == letters[at + size - 1 - tail]
            ):
                tail += 1
            differing = size - head - tail
            if shape[ours] == _NUMBER or (shape[theirs] == _NUMBER and length < 4):
                worth = _SHORTENED * (length >= 5 and max(head, tail) == length)
            elif (length >= 3 and differing == 1) or _swapped(
                letters, first + head, at + head, differing, size - length
            ):
                worth = _TYPO
            elif head == length:
                worth = _SHORTENED if length > 2 else _INITIAL
            elif length >= 5 and (differing == 2 or tail == length):
                worth = _SHORTENED
            elif same_start and _is_subsequence(letters, first, length, at, size):
                worth = _INITIAL
        if worth:
            credit[side, i] = max(credit[side, i], worth)
            for k in range(j, stop):
                credit[them, k] = max(credit[them, k], worth)


@borrowing
def _spelled_by(
    offset: Ints, letters: Ints, ours: int, word: Ints, them: int, j: int, count: int, whole_words: bool
) -> int:
    """Where the run of their words from ``j`` ends that spells ours, run together or by initials; or 0."""
    at, end = offset[ours], offset[ours + 1]
    for k in range(j, count):
        first, size = offset[word[them, k]], offset[word[them, k] + 1] - offset[word[them, k]]
        if not whole_words and size <= 3 and letters[first] != letters[at]:
            continue  # an acronym skips "of" and "and"
        for letter in range(size if whole_words else 1):
            if at == end or letters[at] != letters[first + letter]:
                return 0
            at += 1
        if at == end:
            return k + 1
    return 0


@borrowing
def _swapped(letters: Ints, ours: int, theirs: int, differing: int, longer_by: int) -> bool:
    return (
        differing == 2
        and not longer_by
        and letters[ours] == letters[theirs + 1]
        and letters[ours + 1] == letters[theirs]
    )


@borrowing
def _is_subsequence(letters: Ints, first: int, length: int, at: int, size: int) -> bool:
    """Whether a word contracts another, as "dept" does "department": it keeps its order and its last letter."""
    taken = 0
    for place in range(at, at + size):
        taken += taken < length and letters[place] == letters[first + taken]
    return taken == length and letters[first + length - 1] == letters[at + size - 1]
