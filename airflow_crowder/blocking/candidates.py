"""The default's blocking: a bounded number of candidate pairs per record.

Each record is paired with its nearest neighbours by character n-grams and by words, and with the records beside it
in several sort orders (sorted neighborhood; Hernández and Stolfo, 1995). In a large table it is also paired with
those that share rare words with it, and then some of those rules may be enough: see ``schemes``.
"""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np

from airflow_crowder.blocking.shared_words import Partners, distinct
from airflow_crowder.comparison.corpus import NGRAM, SECONDS_PER_PASS, Corpus
from airflow_crowder.comparison.field import Field
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.threads import threaded
from airflow_crowder.text.inverted_index import ALL_TERMS, Index, index_for
from airflow_crowder.text.terms import WORDS, Overlap

SORT_KEYS = 4
BY_LETTERS, BY_WORDS, BY_ORDER, BY_VALUE = 0, 1, 2, 2 + SORT_KEYS
"""The numbers of the rules, which are stored. The last two kinds have one for each sort key."""
SEARCHED_TERMS = {BY_LETTERS: NGRAM, BY_WORDS: WORDS}
"""The rules that search among whole records, and the ``ngram`` of each one's index."""
_REACH = 2
# A value with more records than this fills their lists of neighbours by itself.
_FREQUENT = 10
SCREEN_COSINE = 0.3
"""A pair whose letters are so alike passes any screen."""


class Effort(NamedTuple):
    """How hard to search. Each search has the ``count`` and ``enough`` of ``Index.nearest``."""

    by_letters: tuple[int, int] = 15, ALL_TERMS
    by_words: tuple[int, int] = 8, ALL_TERMS
    by_value: tuple[int, int] = 8, ALL_TERMS
    # A screen passes so many of each record's best pairs by the cosine of their letters, and all above a cosine.
    screen: int | None = None


class Scheme(NamedTuple):
    """The rules that add to a record's partners, and to the records beside it in the order of the texts."""

    rules: tuple[int, ...]
    floor: float = 0  # the cosine that a pair's letters must have; only a scheme without rules has one


Rule = Callable[[Ints], Ints]
"""A blocking rule. It maps records to a (records, neighbours) array, filled up with -1."""

ALL_RULES = Scheme(tuple(range(BY_VALUE + SORT_KEYS)))
THOROUGH = Effort()
SCREENED = Effort(screen=8)  # pairs that compete can match with less in common
FAST = Effort((8, 5), (5, 2), (3, 2), screen=2)


class Candidates:
    """Finds the candidate pairs of the ``wanted`` records, among all records, that ``constraints`` allow.

    :param partners: They must be mutual, unless all records are wanted and the scheme has a floor.
    """

    def __init__(
        self,
        corpus: Corpus,
        constraints: Constraints,
        wanted: Flags,
        effort: Effort,
        partners: Partners | None = None,
    ) -> None:
        self._corpus, self._constraints, self._wanted = corpus, constraints, wanted
        self._effort, self._partners, by_text = effort, partners, corpus.brief.order
        self.rows = by_text[wanted[by_text]]
        """The wanted records, with alike ones together."""
        self._beside = _window(by_text, len(wanted))
        self._lock, self._made = Lock(), dict[tuple[int, ...], list[Rule]]()

    def of(self, rows: Ints, scheme: Scheme = ALL_RULES) -> Pairs:
        """Return the pairs of some of the wanted records, sorted by code."""
        return self.with_letters(rows, scheme)[0]

    def searched(self, number: int) -> Ints:
        """Return what one rule finds for ``rows``. It builds only the index that this one needs."""
        return self._rule(number)(self.rows)

    def with_letters(
        self, rows: Ints, scheme: Scheme = ALL_RULES, searched: Sequence[Ints] | None = None
    ) -> tuple[Pairs, Overlap | None]:
        """Also return the overlap of the pairs' letters, if a screen has measured it.

        :param searched: What the scheme's rules find for these rows, if that is known.
        """
        size, effort, floor = len(self._wanted), self._effort, scheme.floor
        if searched is None:
            searched = [rule(rows) for rule in self._rules(scheme.rules)]
        found = np.hstack([self._beside(rows, 1 if floor else _REACH), *searched])
        listed: list[tuple[Ints, Ints]] = [(np.nonzero(found >= 0)[0], found[found >= 0])]
        listed += [self._partners.of(rows)] if self._partners else []
        place, other = map(np.concatenate, zip(*listed, strict=True))
        # With a floor, a pair is screened for one of its records only.
        once = (rows[place] < other) | ~self._wanted.take(other) if floor else rows[place] != other
        codes = distinct((place << 32 | other)[once])
        place, other = codes >> 32, codes.astype(np.int32)
        own = rows[place]
        if not (allowed := self._constraints.allow(Pairs(size, own, other))).all():
            place, own, other = place[allowed], own[allowed], other[allowed]
        if not effort.screen:
            return Pairs.from_codes(size, distinct(Pairs.between(size, own, other).codes)), None
        cosine, within = self._corpus.ngrams.overlap(own, other)
        passed = np.flatnonzero(screened(place, cosine, effort.screen) & (cosine >= floor))
        codes, first = np.unique(Pairs.between(size, own[passed], other[passed]).codes, return_index=True)
        return Pairs.from_codes(size, codes), (cosine[passed[first]], within[passed[first]])

    def _rules(self, numbers: tuple[int, ...]) -> list[Rule]:
        with self._lock:
            if numbers not in self._made:
                seconds = len(self._wanted) * SECONDS_PER_PASS
                self._made[numbers] = list(threaded(self._rule, numbers, seconds))
        return self._made[numbers]

    def _rule(self, number: int) -> Rule:
        corpus, effort = self._corpus, self._effort
        if number in SEARCHED_TERMS:
            count, enough = effort.by_letters if number == BY_LETTERS else effort.by_words
            index = corpus.index(SEARCHED_TERMS[number], self.rows, enough)
            return partial(index.nearest, count=count, exclusive=self._constraints.source, enough=enough)
        keys, by_text = dict(enumerate(sort_keys(corpus.fields))), corpus.brief.order
        if key := keys.get(number - BY_ORDER):
            return partial(_window(_in_order(key, by_text)[key.counts[0] :], len(by_text)), reach=_REACH)
        if (key := keys.get(number - BY_VALUE)) and key.is_text and key.counts[1:].max() > _FREQUENT:
            first = _in_order(key, by_text)[np.cumsum(key.counts) - key.counts]
            values = index_for(key.trigrams, np.flatnonzero(self._wanted[first]))
            return partial(_by_value, key, first, values, effort)
        return lambda rows: np.empty((len(rows), 0), np.int32)


def screened(row: Ints, cosine: Floats, best: int) -> Flags:
    """Per pair, whether it passes the screen of ``Effort``. ``row`` numbers the pairs' records, in order."""
    # The bits of a positive number sort as it does.
    ranked = np.sort(row.astype(np.int64) << 32 | cosine.view(np.int32)).astype(np.int32).view(np.float32)
    count = np.bincount(row)
    least = np.where(count >= best, ranked.take(count.cumsum() - best, mode="clip"), 0)
    return cosine >= least.clip(1e-6, SCREEN_COSINE)[row]


def sort_keys(fields: list[Field]) -> list[Field]:
    """Choose the most varied fields. They keep their order, so that a stored rule stays with its field."""
    keys = [field for field in fields if not field.is_long and field.filled_share]
    best = sorted(keys, key=lambda field: -field.entropy * field.filled_share)[:SORT_KEYS]
    return [field for field in keys if field in best]


def sorted_by(key: Field, by_text: Ints) -> Ints:
    """Return a sorted number per record: its value in the high 32 bits, and its place in ``by_text`` below."""
    # That sorts stably, and much faster than `argsort`.
    return np.sort(key.value[by_text].astype(np.int64) << 32 | np.arange(len(by_text)))


def _in_order(key: Field, by_text: Ints) -> Ints:
    return by_text[sorted_by(key, by_text) & 2**32 - 1]


def _window(order: Ints, size: int) -> Callable[..., Ints]:
    """Pair each record of ``order`` with those within a ``reach`` of it."""
    place = np.full((size, 1), -1, np.int32)
    place[order, 0] = np.arange(len(order))

    def near(rows: Ints, reach: int) -> Ints:
        steps = np.delete(np.arange(-reach, reach + 1), reach)
        return np.where(place[rows] >= 0, order.take(place[rows] + steps, mode="clip"), -1)

    return near


def _by_value(key: Field, first: Ints, values: Index, effort: Effort, rows: Ints) -> Ints:
    """Pair each record with the ``first`` of its value, and that one with the first of similar values."""
    value, (count, enough) = key.value[rows], effort.by_value
    found = np.full((len(rows), count), -1, np.int32)
    found[:, 0] = np.where(value > 0, first[value], -1)
    leads = found[:, 0] == rows
    similar = values.nearest(value[leads], count, enough=enough)
    frequent = (similar >= 0) & (np.maximum(key.counts[value[leads], None], key.counts[similar]) > 3)
    found[leads] = np.where(frequent, first[similar], -1)
    return found
