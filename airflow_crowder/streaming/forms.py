"""The pairwise factor: how alike two *forms* are. A form is a name, letter case and punctuation aside."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from airflow_crowder.matching.terms import grams, tf_idf, words
from airflow_crowder.model.arrays import Floats, Ints
from airflow_crowder.streaming.kernel import kernel

# Each feature, and its log-odds before any answer.
PRIOR = {
    "bias": -6.5,
    "same letters": 6.0,
    "plural": 5.5,
    "adjective": 5.7,
    "ending": 2.2,
    "typo": 1.8,
    "acronym": 3.5,
    "letters": 3.5,
    "words": 1.5,
    "words within": 0.0,
    "other numbers": -3.0,
    "context": 5.0,
    "frequent": -0.5,
    "same ends": 0.4,
    "long": 0.5,
    "long, letters": 6.0,
    "long, words within": 3.4,
    "long, other numbers": 1.5,
}
FEATURES = len(PRIOR)
# No one pair decides more than this, which bounds what a proposal's score can be.
LOWEST, HIGHEST = -8.0, 6.0
_SPACE = 32
_EQUAL, _PLURAL, _ADJECTIVE, _ENDING, _UNLIKE = range(5)
_ADJECTIVE_ENDINGS = tuple(ord(end[0]) << 8 | ord(end[1]) for end in ("ic", "al", "ar", "ly", "an", "sh"))

Sparse = tuple[Ints, Ints, Floats]


class Forms(NamedTuple):
    """One row per form, as compiled code reads them."""

    start: Ints
    characters: Ints
    grams: Sparse
    words: Sparse
    context: Floats  # the direction in which its mentions' contexts differ from all others
    mentions: Ints


class FormTable:
    """All forms of a stream, from which any few can be taken for a part of the graph."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = np.array(texts, object)
        self.grams, self._words = tf_idf(grams(texts, 3)), tf_idf(words(texts))

    def take(self, which: Ints, context: Floats, mentions: Ints) -> Forms:
        texts = self.texts[which]
        start = np.append(0, np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))))
        characters = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32).copy()
        vectors = _arrays(self.grams[which]), _arrays(self._words[which])
        return Forms(start, characters, *vectors, context.astype(np.float32), mentions.astype(np.int64))


def _arrays(rows: csr_array) -> Sparse:
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data


@njit(cache=True, nogil=True)
def features_of(forms: Forms, left: Ints, right: Ints) -> Floats:
    found = np.empty((len(left), FEATURES))
    for pair in range(len(left)):
        for number, value in enumerate(_features(forms, left[pair], right[pair])):
            found[pair, number] = value
    return found


@njit(cache=True, nogil=True)
def logits_of(forms: Forms, weights: Floats, left: Ints, right: Ints) -> Floats:
    found = np.empty(len(left), np.float32)
    for pair in range(len(left)):
        found[pair] = _logit(forms, weights, left[pair], right[pair])
    return found


@kernel
def affinity(forms: Forms, weights: Floats, one: int, other: int) -> float:
    """The log-odds that two different forms name the same entity, within the bounds."""
    return min(max(_logit(forms, weights, one, other), LOWEST), HIGHEST)


@kernel
def _logit(forms: Forms, weights: Floats, one: int, other: int) -> float:
    total = 0.0
    for number, value in enumerate(_features(forms, one, other)):
        total += weights[number] * value
    return total


@kernel
def _features(forms: Forms, one: int, other: int) -> tuple[float, ...]:
    """In the order of ``PRIOR``."""
    one, other = min(one, other), max(one, other)
    ours = forms.characters[forms.start[one] : forms.start[one + 1]]
    theirs = forms.characters[forms.start[other] : forms.start[other + 1]]
    letters, _ = _overlap(forms.grams, one, other)
    shared, within = _overlap(forms.words, one, other)
    blank = not (len(ours) and len(theirs))
    same_letters = letters > 0.9999
    inflection = _inflection(ours, theirs)
    digits = _digits(ours), _digits(theirs)
    other_numbers = 0.0 if digits[0] == digits[1] else 1.0 if digits[0] and digits[1] else 0.3
    fewest = min(
        forms.words[0][one + 1] - forms.words[0][one], forms.words[0][other + 1] - forms.words[0][other]
    )
    # In a long name, such as a whole address, a few differences say little.
    long = min(max((fewest - 2) / 4, 0.0), 1.0)
    context = np.float32(0)
    for dimension in range(forms.context.shape[1]):
        context += forms.context[one, dimension] * forms.context[other, dimension]
    return (
        1.0,
        1.0 * same_letters,
        1.0 * (inflection == _PLURAL),
        1.0 * (inflection == _ADJECTIVE),
        1.0 * (inflection == _ENDING),
        1.0 * (inflection == _UNLIKE and not same_letters and not other_numbers and _typo(ours, theirs)),
        1.0 * (_acronym(ours, theirs) or _acronym(theirs, ours)),
        letters,
        shared,
        within,
        other_numbers,
        np.float64(context),
        np.log(min(forms.mentions[one], forms.mentions[other])) / 5,
        0.0 if blank else 1.0 * (ours[0] == theirs[0]) * (1 + (ours[-1] == theirs[-1])),
        long,
        long * letters,
        long * within,
        long * other_numbers,
    )


@kernel
def _overlap(vectors: Sparse, one: int, other: int) -> tuple[float, float]:
    start, term, weight = vectors
    i, j, cosine, ours, theirs = start[one], start[other], 0.0, 0.0, 0.0
    while i < start[one + 1] and j < start[other + 1]:
        lead = term[i] - term[j]
        if not lead:
            cosine, ours, theirs = (
                cosine + weight[i] * weight[j],
                ours + weight[i] ** 2,
                theirs + weight[j] ** 2,
            )
        i, j = i + (lead <= 0), j + (lead >= 0)
    return cosine, max(ours, theirs)


@kernel
def _inflection(ours: Ints, theirs: Ints) -> int:
    """The most that any word differs from the one in its place, by the endings of English and of Latin."""
    i, j, worst = 0, 0, _EQUAL
    while i < len(ours) and j < len(theirs):
        stem = 0
        while i < len(ours) and j < len(theirs) and ours[i] == theirs[j] != _SPACE:
            i, j, stem = i + 1, j + 1, stem + 1
        our_end, their_end = _word_end(ours, i), _word_end(theirs, j)
        if our_end - i <= their_end - j:
            worst = max(worst, _ending(stem, ours[i:our_end], theirs[:their_end], their_end - j))
        else:
            worst = max(worst, _ending(stem, theirs[j:their_end], ours[:our_end], our_end - i))
        if worst == _UNLIKE:
            return worst
        i, j = our_end + 1, their_end + 1
    return worst if i > len(ours) and j > len(theirs) else _UNLIKE


@kernel
def _ending(stem: int, short: Ints, long: Ints, extra: int) -> int:
    """After a common ``stem``, one word goes on with ``short`` and the other with ``long[-extra:]``."""
    if not extra:
        return _EQUAL
    if stem < 2 or extra > 7 or len(short) > 2 or _digits(long[-extra:]) or _digits(short):
        return _UNLIKE
    plain = not len(short) and (extra == 1 or (extra == 2 and long[-2] == ord("e")))
    if long[-1] == ord("s") and (plain or (extra == 3 and len(short) == 1 and short[0] == ord("y"))):
        return _PLURAL
    if stem >= 4 and (long[-2] << 8 | long[-1]) in _ADJECTIVE_ENDINGS:
        return _ADJECTIVE
    return _ENDING if stem >= 4 or (stem == 3 and extra <= 2) else _UNLIKE


@kernel
def _word_end(text: Ints, at: int) -> int:
    while at < len(text) and text[at] != _SPACE:
        at += 1
    return at


@kernel
def _digits(text: Ints) -> int:
    """A hash of the digits in order, or 0 if there are none."""
    found = 0
    for character in text:
        if ord("0") <= character <= ord("9"):
            found = found * 67 + character
    return found


@kernel
def _typo(ours: Ints, theirs: Ints) -> bool:
    """Whether long names differ in one place, by a letter or two that are swapped."""
    shorter, head, tail = min(len(ours), len(theirs)), 0, 0
    while head < shorter and ours[head] == theirs[head]:
        head += 1
    while head + tail < shorter and ours[-1 - tail] == theirs[-1 - tail]:
        tail += 1
    differing = max(len(ours), len(theirs)) - head - tail
    swapped = (
        differing == 2
        and len(ours) == len(theirs)
        and ours[head] == theirs[head + 1]
        and ours[head + 1] == theirs[head]
    )
    return shorter >= 6 and (differing == 1 or swapped)


@kernel
def _acronym(short: Ints, long: Ints) -> bool:
    """Whether ``short`` is in ``long`` in order, and takes the first letter of nearly every word."""
    if len(short) < 2 or len(long) < 2 * len(short) or short[0] != long[0]:
        return False
    taken, initials, count = 0, 0, 0
    for at in range(len(long)):
        first = at == 0 or long[at - 1] == _SPACE
        count += first
        taken += taken < len(short) and short[taken] == _SPACE
        if first and taken < len(short) and short[taken] == long[at]:
            taken, initials = taken + 1, initials + 1
    return (
        initials >= 2
        and initials >= count - 1 - count // 5
        and taken >= len(short) - 1
        and initials + taken >= count + len(short) - 1
    )
