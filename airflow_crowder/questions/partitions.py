"""Possible worlds that are partitions, and so respect transitivity, rules and sources.

A world decides the links in turn. A link that is taken joins two groups; one that is refused keeps them apart for
good; one whose outcome earlier links have settled is passed over. Answers come first, and hold unless mistaken.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.special import expit

from airflow_crowder.matching.beliefs import DECIDED
from airflow_crowder.matching.constraints import (
    Constraints,
    join,
    may_join,
    root,
    roots,
    separate,
    singletons,
)
from airflow_crowder.matching.links import Links
from airflow_crowder.model.arrays import Flags, Floats, Ints
from airflow_crowder.questions.bridges import Forest, depth_first_forest
from airflow_crowder.questions.calibration import Calibration, basis

WORLDS = 100


@dataclass(frozen=True)
class PartitionWorlds:
    """``count`` random worlds. Any process draws the same one for a number."""

    links: Links
    constraints: Constraints
    calibration: Calibration
    count: int
    seed: tuple[int, ...]

    def world(self, number: int) -> Forest:
        terms = self.calibration.draw(np.random.default_rng([*self.seed, number + 1]))
        chance = expit(self.links.logit_in_turn + self._basis @ terms)
        start, stride = self._lattice
        pairs = self.links.pairs
        wanted, decided = (start + stride * number / self.count) % 1 < chance, self.links.logit > DECIDED
        taken = _decide(self.constraints, pairs.left, pairs.right, wanted, decided)
        return depth_first_forest(pairs.size, pairs.left, pairs.right, taken)

    @cached_property
    def result(self) -> Forest:
        pairs = self.links.pairs
        return depth_first_forest(pairs.size, pairs.left, pairs.right, self.links.inner)

    @cached_property
    def doubt(self) -> Floats:
        """Per link, the chance that the result has it wrong."""
        links = self.links
        match = np.where(links.voted, expit(links.logit), self.calibration.probability(links.logit))
        return np.where(links.inner, 1 - match, match)

    @cached_property
    def stakes(self) -> Floats:
        """Per link, the pairs of records that it decides."""
        result, pairs = self.result, self.links.pairs
        one, other = (result.subtree[result.root[end]].astype(float) for end in (pairs.left, pairs.right))
        below = np.where(result.below >= 0, result.subtree[result.below.clip(min=0)], 0)
        return np.where(self.links.inner, below * (one - below), one * other)

    @cached_property
    def _basis(self) -> Floats:
        return basis(self.links.logit) * ~self.links.voted[:, None]

    @cached_property
    def _lattice(self) -> tuple[Floats, Ints]:
        """Each link's draws are evenly spread over the worlds, so that its share of them is nearly exact."""
        rng, size = np.random.default_rng([*self.seed, 0]), len(self.links.pairs)
        strides = np.flatnonzero(np.gcd(np.arange(self.count + 1), self.count) == 1)
        return rng.random(size), rng.choice(strides, size)


@njit(cache=True, nogil=True)
def _decide(constraints: Constraints, left: Ints, right: Ints, wanted: Flags, decided: Flags) -> Flags:
    # Most links are refused, and matter only if a chain of wanted ones could join their records.
    chained = np.arange(len(constraints.source))
    for link in np.flatnonzero(wanted):
        chained[root(chained, left[link])] = root(chained, right[link])
    chained = roots(chained)
    matter = np.flatnonzero(chained[left] == chained[right])
    groups, taken = singletons(constraints, len(matter)), np.zeros(len(wanted), np.bool_)
    for link in matter:
        one, other = root(groups.parent, left[link]), root(groups.parent, right[link])
        if one == other:
            continue
        if not wanted[link]:
            separate(groups, one, other)
        elif may_join(groups, one, other, decided[link]):
            join(groups, one, other)
            taken[link] = True
    return taken
