"""Forms, and the pairwise factor between them. A *form* is a name without article, case or punctuation."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.kernel import compiled, inlined, kernel
from airflow_crowder.text.cleaning import MAX_CHARACTERS, clean_all
from airflow_crowder.text.mentions import phrases_of, without_grammar
from airflow_crowder.text.spelling import (
    ADJECTIVE,
    ENDING,
    INITIALS,
    PLURAL,
    UNLIKE,
    acronym,
    digits,
    ends_with,
    equal,
    inflection,
    starts_with,
    typo,
)
from airflow_crowder.text.terms import WORDS, terms_of

# Each feature, and its log-odds before any answer. Stored weights are in this order, so new ones go last.
PRIOR = {
    "bias": -6.5,
    "same letters": 6.0,
    "plural": 5.5,
    "adjective": 5.7,
    "ending": 2.2,
    "typo": 1.8,
    "acronym": 3.5,
    "initials": 4.0,
    "other order": 4.0,
    "words before": 0.0,
    "words after": 0.0,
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
    "proper, inflected": -3.0,
    "other sex": -8.0,
    "expansion": 4.5,
    "other title": 4.5,
    "proper, words before": 2.7,
    "surname": 2.5,
    "proper, words after": 2.5,
    "head": 2.0,
    "other head": -3.0,
}
FEATURES = len(PRIOR)
_NO_PARTS = (0.0,) * (FEATURES - list(PRIOR).index("other title"))
# No one pair decides more than this, which bounds what a proposal's score can be.
LOWEST, HIGHEST = -8.0, 6.0

# A form's traits: the shares of its mentions in each of the ``STYLES``, and its parts as ``Phrases`` has them.
_PROPER, _CAPITALS, _NO_ARTICLE, _TITLE, _SEX, _LINKED, _HEAD, _INITIALS = range(8)
# And its share of the mentions of all names that could be shortened to the same surname, head or acronym.
_OF_SURNAME, _OF_HEAD, _OF_ACRONYM = range(8, 11)
# An acronym may stand for a name that the stream lacks. That weighs as one mention for two letters, and each
# further letter leaves this share of it.
_UNSEEN_PER_LETTER = 0.25

# As in C++, C# and HER2-.
_ENDS_IN_SIGNS = re.compile(r"(?<=\w)([+#]+|(?<=\d)-)(?![\w(])")
# From Armenian to Khmer. In Latin letters, many of their words would read alike.
_OTHER_SCRIPT = re.compile("[\u0530-\u17ff]")

Sparse = tuple[Ints, Ints, Floats]
"""A matrix in CSR form: where each row starts, and the columns and values of all."""


def forms_of(column: pa.ChunkedArray) -> pa.Array:
    """Return each cell's form. A form's mentions are taken to be the same, so signs and tone marks are kept."""
    cells = column.combine_chunks().dictionary_encode()
    texts = [cell[:MAX_CHARACTERS] for cell in without_grammar(cells.dictionary).to_pylist()]
    split = list(map(_ENDS_IN_SIGNS.split, texts))  # words and signs in turn
    words = iter(clean_all(pa.array([run for runs in split for run in runs[::2]], pa.string())).to_pylist())
    forms = []
    for text, runs in zip(texts, split, strict=True):
        form = "".join(f"{run} " if at % 2 else next(words) for at, run in enumerate(runs)).strip()
        forms.append(_in_own_script(text) if _OTHER_SCRIPT.search(text) else form)
    return pa.array(forms, pa.string()).take(cells.indices)


def _in_own_script(cell: str) -> str:
    plain = unicodedata.normalize("NFKC", cell).casefold()
    return " ".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain).split())


class Forms(NamedTuple):
    """Some forms, as the arrays that compiled code reads. Each has one row."""

    start: Ints
    characters: Ints
    grams: Sparse
    words: Sparse
    context: Floats  # the direction in which its mentions' contexts differ from all others
    mentions: Ints
    traits: Floats


class FormTable:
    """All forms of a stream, from which any few can be taken for a part of the graph."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = np.array(texts, object)
        self.grams = terms_of(texts, 3)
        self._vectors = self.grams.vectors()[0], terms_of(texts, WORDS).vectors()[0]
        self.phrases = phrases = phrases_of(pa.array(texts, pa.string()))
        full = pc.binary_join_element_wise(phrases.before_last, phrases.last, " ")
        self._rivals = [_numbered(key) for key in (full, phrases.last, phrases.head, phrases.initials)]

    def take(self, which: Ints, context: Floats, mentions: Ints, styles: Ints) -> Forms:
        """Return the forms ``which``, given the direction of each one's contexts.

        :param mentions: per form of the table, the number of its mentions.
        :param styles: (forms of the table, ``STYLES``), how many of them are written so.
        """
        texts = self.texts[which]
        start = np.append(0, np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))))
        characters = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32).copy()
        grams, words = (_arrays(vectors[which]) for vectors in self._vectors)
        traits = self._traits(which, mentions, styles)
        return Forms(start, characters, grams, words, context.astype(np.float32), mentions[which], traits)

    def _traits(self, which: Ints, mentions: Ints, styles: Ints) -> Floats:
        found, phrases = np.zeros((len(which), _OF_ACRONYM + 1), np.float32), self.phrases
        found[:, :_TITLE] = styles[which] / mentions[which, None]
        own = np.flatnonzero(np.isin(which, phrases.rows, kind="table"))
        at, count = np.searchsorted(phrases.rows, which[own]), mentions[phrases.rows]
        named = count * (pc.binary_length(phrases.before_last).to_numpy() > 0)
        full, last, head, initials = (
            np.bincount(key, weights)[key[at]]
            for key, weights in zip(self._rivals, (named, named, count, count), strict=True)
        )
        found[own, _TITLE], found[own, _SEX] = phrases.title[at], phrases.sex[at]
        found[own, _HEAD] = pc.utf8_length(phrases.head.take(at))
        found[own, _INITIALS] = pc.utf8_length(phrases.initials.take(at))
        found[own, _LINKED] = ~phrases.plain[at]
        found[own, _OF_SURNAME], found[own, _OF_HEAD] = full / last.clip(1), count[at] / head
        found[own, _OF_ACRONYM] = count[at] / (initials + _UNSEEN_PER_LETTER ** (found[own, _INITIALS] - 2))
        return found


def _numbered(texts: pa.Array) -> Ints:
    return texts.dictionary_encode().indices.to_numpy()


def _arrays(rows: csr_array) -> Sparse:
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data


@compiled
def features_of(forms: Forms, left: Ints, right: Ints) -> Floats:
    """(pairs, features): the features of each pair of forms, in the order of ``PRIOR``."""
    found = np.empty((len(left), FEATURES))
    for pair in range(len(left)):
        for number, value in enumerate(_features(forms, left[pair], right[pair])):
            found[pair, number] = value
    return found


@compiled
def logits_of(forms: Forms, weights: Floats, left: Ints, right: Ints) -> Floats:
    """Per pair of forms, the log-odds that they name the same entity."""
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
    """The features of one pair of forms, in the order of ``PRIOR``."""
    one, other = min(one, other), max(one, other)
    ours = forms.characters[forms.start[one] : forms.start[one + 1]]
    theirs = forms.characters[forms.start[other] : forms.start[other + 1]]
    letters, _ = _cosine(forms.grams, one, other)
    shared, within = _cosine(forms.words, one, other)
    blank = not (len(ours) and len(theirs))
    same_letters = letters > 0.9999
    likeness = inflection(ours, theirs)
    numbers = digits(ours), digits(theirs)
    other_numbers = 0.0 if numbers[0] == numbers[1] else 1.0 if numbers[0] and numbers[1] else 0.3
    fewest = min(
        forms.words[0][one + 1] - forms.words[0][one], forms.words[0][other + 1] - forms.words[0][other]
    )
    # In a long name, such as a whole address, a few differences say little.
    long = min(max((fewest - 2) / 4, 0.0), 1.0)
    context = np.float32(0)
    for dimension in range(forms.context.shape[1]):
        context += forms.context[one, dimension] * forms.context[other, dimension]
    we, they = forms.traits[one], forms.traits[other]
    abbreviated = acronym(ours, theirs) or acronym(theirs, ours)
    proper = max(min(we[_PROPER] - we[_CAPITALS], they[_PROPER] - they[_CAPITALS]), 0)
    return (
        1.0,
        1.0 * same_letters,
        1.0 * (likeness == PLURAL),
        1.0 * (likeness == ADJECTIVE),
        1.0 * (likeness == ENDING),
        1.0 * (likeness == UNLIKE and not same_letters and not other_numbers and typo(ours, theirs)),
        1.0 * abbreviated,
        1.0 * (likeness == INITIALS and fewest > 1),
        1.0 * (shared > 0.9999 and not same_letters),
        1.0 * (ends_with(ours, theirs) or ends_with(theirs, ours)),
        1.0 * (starts_with(ours, theirs) or starts_with(theirs, ours)),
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
        (PLURAL <= likeness <= ENDING and fewest == 1) * proper * 1.0,  # as "Brazilian" is not Brazil
        1.0 * (we[_SEX] * they[_SEX] < 0) * (1 - long),
        abbreviated * (_expands(ours, we, they) + _expands(theirs, they, we)),
    ) + (_by_parts(ours, we, theirs, they, letters) if shared else _NO_PARTS)


@inlined
def _expands(short: Ints, ours: Floats, theirs: Floats) -> float:
    """How far an acronym stands for the other form, among all that have those initials."""
    return 1.0 * (len(short) == theirs[_INITIALS]) * ours[_CAPITALS] * theirs[_OF_ACRONYM]


@inlined
def _by_parts(ours: Ints, we: Floats, theirs: Ints, they: Floats, letters: float) -> tuple[float, ...]:
    """The features of forms that share a word, from "other title" on."""
    forth, back = _shortens(ours, we, theirs, they), _shortens(theirs, they, ours, we)
    # "The Senate of Canada" is neither Canada nor its Governor.
    own, their = ours[: int(we[_HEAD]) or len(ours)], theirs[: int(they[_HEAD]) or len(theirs)]
    alike = (
        not (we[_HEAD] or they[_HEAD]) or equal(own, their) or ends_with(own, their) or ends_with(their, own)
    )
    return (
        1.0 * equal(ours[int(we[_TITLE]) :], theirs[int(they[_TITLE]) :]),
        forth[0] + back[0],
        forth[1] + back[1],
        (forth[2] + back[2]) * (1 - letters),  # "Paris Hotel" is no likelier to be Paris for being short
        forth[3] + back[3],
        1.0 * (not alike) * we[_PROPER] * they[_PROPER],
    )


@inlined
def _shortens(short: Ints, ours: Floats, long: Ints, theirs: Floats) -> tuple[float, ...]:
    """How far ``short`` stands for ``long``: as its last words, its surname, its first words, or its head."""
    last, surname = 0.0, 0.0
    if ends_with(long[int(theirs[_TITLE]) :], short[int(ours[_TITLE]) :]):
        share = (
            1.0 if ours[_OF_SURNAME] else theirs[_OF_SURNAME]
        )  # several words leave no doubt whose they are
        last = ours[_PROPER] * theirs[_PROPER] * (1 - theirs[_LINKED])
        # A surname takes no article, unlike "the House".
        last, surname = last * (1 + share) / 2, last * share * ours[_NO_ARTICLE] * theirs[_NO_ARTICLE]
    first = 1.0 * starts_with(long, short) * ours[_PROPER]
    return last, surname, first, first * theirs[_OF_HEAD] * (len(short) == theirs[_HEAD])


@kernel
def _cosine(vectors: Sparse, one: int, other: int) -> tuple[float, float]:
    """The cosine of two stored unit vectors, and how much of one lies within the other.

    ``Terms.overlap`` needs a batch of pairs and allocates, while the chain asks for one pair at a time.
    """
    start, term, weight = vectors
    i, j, cosine, ours, theirs = start[one], start[other], 0.0, 0.0, 0.0
    while i < start[one + 1] and j < start[other + 1]:
        lead = term[i] - term[j]
        if not lead:
            cosine += weight[i] * weight[j]
            ours, theirs = ours + weight[i] ** 2, theirs + weight[j] ** 2
        i, j = i + (lead <= 0), j + (lead >= 0)
    return cosine, max(ours, theirs)
