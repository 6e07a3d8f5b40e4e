"""The questions and votes that bear on the current records, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.pairs import Pairs, Verdicts
from airflow_crowder.core.questions import Purpose


class Standing(NamedTuple):
    """How far a tier can be relied on, by its answers so far."""

    trusted: bool
    error: float = 0  # its expected share of wrong answers
    guesses: float = 0  # the chance that its answers say nothing about the records
    repeats: float = 0  # the chance that its second answer on a pair is only its first again
    controls: tuple[int, int] = (0, 0)  # its right answers, and all of them
    sample: tuple[int, int] = (0, 0)  # the same, on the pairs that a trusted tier has checked

    @property
    def useless(self) -> bool:
        return self.guesses > (0.98 if self.controls[1] < 100 else 0.5)

    @property
    def may_repeat(self) -> bool:
        return self.repeats > 0.1

    @property
    def only_repeats(self) -> bool:
        return self.repeats > 0.97


@dataclass(frozen=True)
class Turn:
    """A tier's turn to be given at most ``count`` questions."""

    count: int
    tier: int = 0  # its place in ``History.standings``
    allowance: int = 0  # the answers that it has given, and that its budget still allows
    price: float = 1  # of its information, as a share of the dearest tier's
    early: bool = False  # whether a tier before it is still at work


@dataclass(frozen=True)
class Votes:
    """Yes and no votes, one entry each, oldest first. ``question`` points into ``History.asked``."""

    question: Ints
    pairs: Pairs
    worker: Ints
    same: Flags
    trusted: Flags
    handpicked: Flags  # a user's label, which may be there because of its answer
    tier: Ints
    weight: Floats  # from 0 to 1: less for a repeat, and from a tier that may be guessing
    error: Floats  # its tier's rate, if that may repeat its mistakes, and otherwise 0

    def __len__(self) -> int:
        return len(self.same)

    def __getitem__(self, which: Ints | Flags) -> "Votes":
        return Votes(*(getattr(self, field.name)[which] for field in fields(self)))


@dataclass(frozen=True)
class History:
    """Everything that people have been asked and have said about the current records.

    The first five fields have one entry per question, so a pair may appear more than once. ``votes`` leaves out
    the controls, the tiers that seem to guess, and untrusted answers that a trusted tier has replaced.
    """

    asked: Pairs
    purpose: np.ndarray
    open: Flags
    unsure: Flags  # whether that was its only answer
    tier: Ints
    votes: Votes
    decisions: Verdicts  # stewards' merges and splits, oldest first
    standings: Sequence[Standing]  # the job's tiers in order, then those that have left, then the labels file

    @cached_property
    def unclear(self) -> Pairs:
        """The pairs on which someone was unsure, or that went to an untrusted tier which may repeat itself."""
        repeating = np.array([tier.may_repeat and not tier.trusted for tier in self.standings])
        return self.asked[self.unsure | (repeating[self.tier] & ~self.open)]

    @cached_property
    def tested(self) -> Pairs:
        """The pairs whose answers test the model, as they were not handpicked. Sorted by code."""
        codes = self.votes.pairs.codes
        return Pairs.from_codes(self.asked.size, np.setdiff1d(codes, codes[self.votes.handpicked]))

    def answers_for(self, purpose: Purpose) -> Flags:
        """The votes on the questions with this purpose, oldest first: true for a yes."""
        return self.votes.same[(self.purpose == purpose)[self.votes.question]]

    def grouped(self, group: Ints, groups: int) -> "History":
        """The same history, with each record replaced by its ``group``, a number below ``groups``."""

        def among(pairs: Pairs) -> Pairs:
            return Pairs.between(groups, group[pairs.left], group[pairs.right])

        votes = replace(self.votes, pairs=among(self.votes.pairs))
        decisions = Verdicts(among(self.decisions.pairs), self.decisions.same)
        return replace(self, asked=among(self.asked), votes=votes, decisions=decisions)
