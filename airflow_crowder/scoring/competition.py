"""Pairs that compete, because a record matches at most one record of a duplicate-free source."""

import numpy as np
from scipy.sparse import csr_array

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.pairs import Pairs

_SWEEPS = 12
CERTAIN = 25.0  # log-odds beyond this count as certainty


class Competition:
    """The one-to-one constraint between pairs, solved by belief propagation.

    Each end of a pair fills a *slot*: that record's one place for a partner from the other record's source.
    Pairs that share a slot are *rivals*.

    :param source: per record, the number of its duplicate-free source, or -1.
    """

    def __init__(self, pairs: Pairs, source: Ints) -> None:
        self._limited: Flags = np.zeros((2, len(pairs)), bool)
        if (is_free := source >= 0).any():
            self._limited = is_free.take([pairs.right, pairs.left])
        self.contested: Flags = self._limited[0] | self._limited[1]
        self.slots: Ints = np.zeros((2, len(pairs)), np.int64)  # slot 0 has no limit
        self.places = pairs
        """The pairs with each slot in place of its record, so that only partners from one source are rivals."""
        if self.contested.any():
            ends = np.stack([pairs.left, pairs.right]).astype(np.int64)
            codes = (ends * (source.max() + 1) + source[ends[::-1]])[self._limited]
            self.slots[self._limited] = 1 + np.unique(codes, return_inverse=True)[1]
            # A record of a reference list can have any number of partners, so each gets a place of its own.
            alone = pairs.size + self.slots.max() + 1 + np.arange(len(pairs))
            unlimited = np.where(self.contested, alone, ends)
            places = np.where(self._limited, pairs.size + self.slots, unlimited).astype(np.int32)
            self.places = Pairs(int(places.max()) + 1, *places)
        sizes = np.bincount(source + 1)[1:]
        self.most_matched = 2 * (len(source) - int(sizes.max(initial=0)))  # records that can have a partner

    def penalty(self, logit: Floats) -> Floats:
        """Per pair, what its rivals take from its log-odds: zero or less."""
        if not self.contested.any():
            return np.zeros(len(logit))
        return -np.log1p(self._rivals(self._messages(logit))).sum(axis=0)

    def linearized(self, logit: Floats, asked: Ints, refused: Flags) -> tuple[Floats, csr_array]:
        """Return the penalty that each pair had when it was asked, and its slope in each rival's log-odds.

        :param asked: the pairs' indices, in the order of asking.
        :param refused: per asked pair, whether the answer was no. Such a pair is no rival to those asked later.
        :returns: the penalties, and (asked, pairs) how fast each falls as another pair's log-odds rise.
        """
        penalty, shares = np.zeros(len(asked)), csr_array((len(asked), len(logit)))
        if not self.contested.any():
            return penalty, shares
        places = self.slots.ravel(), np.tile(np.arange(len(logit)), 2)
        by_slot = csr_array((self._messages(logit).ravel(), places))
        by_slot.eliminate_zeros()
        out_since = np.full(len(logit), len(asked))
        out_since[asked[refused]] = np.flatnonzero(refused)
        for slots in self.slots:
            rivals = by_slot[slots[asked]].tocoo()
            rivals.data[(rivals.col == asked[rivals.row]) | (out_since[rivals.col] < rivals.row)] = 0
            total = rivals.sum(axis=1)
            penalty -= np.log1p(total)
            rivals.data /= 1 + total[rivals.row]
            rivals.data[rivals.data < 0.01] = 0
            shares += rivals.tocsr()
        return penalty, shares

    def _messages(self, logit: Floats) -> Floats:
        """(2, pairs): the odds with which a pair claims each slot, given the rivals at its other end."""
        odds = np.exp(np.clip(logit, -CERTAIN, CERTAIN), dtype=np.float64) * self._limited
        messages = odds
        for _ in range(_SWEEPS):
            # Undamped, the messages of two equally good matchings swing back and forth.
            messages = np.sqrt(messages * odds / (1 + self._rivals(messages)[::-1]))
        return messages

    def _rivals(self, messages: Floats) -> Floats:
        """(2, pairs): the sum of the other pairs' messages to the same slot."""
        return np.maximum(np.bincount(self.slots.ravel(), messages.ravel())[self.slots] - messages, 0)
