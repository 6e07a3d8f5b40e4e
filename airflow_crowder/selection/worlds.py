"""Possible worlds: guesses at the truth, against which results and questions are scored."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from airflow_crowder.clustering.links import Links
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.executor import PickledWithoutCache
from airflow_crowder.core.threads import shared_property
from airflow_crowder.selection.bridges import Forest, depth_first_forest
from airflow_crowder.selection.sides import pair_count


@dataclass(frozen=True)
class IndependentWorlds:
    """``count`` random worlds in which each edge is drawn on its own (Whang et al., section 3.2).

    Each has its own generator, so any process draws the same one.
    """

    probability: Floats
    count: int
    seed: tuple[int, ...]

    def edges(self, world: int) -> Flags:
        """Which pairs a person would say yes to in this world."""
        return np.random.default_rng([*self.seed, world]).random(len(self.probability)) < self.probability


class Difference(NamedTuple):
    """The entities in which one world may differ from the result. The last four fields count within them."""

    records: Ints
    links: Ints
    left: Ints
    right: Ints
    result: Forest
    world: Forest


@dataclass(frozen=True)
class LinkWorlds(PickledWithoutCache, ABC):
    """``count`` worlds that are clusterings, seen through the links of a result."""

    links: Links
    constraints: Constraints
    weight: Ints  # per record, as int32: how many it counts as
    count: int

    @abstractmethod
    def world(self, number: int) -> Difference:
        """Return one world. Any process gets the same one for a number."""

    @abstractmethod
    def match_probability(self) -> Floats:
        """Per link, the chance that its records match."""

    def adjusted_gains(self, questions: Ints, gains: Floats) -> Floats:
        """The gains of the links ``questions``, given their mean ``gains`` in these worlds."""
        return gains

    @shared_property
    def result(self) -> Forest:
        return depth_first_forest(
            self.weight, self.links.pairs.left, self.links.pairs.right, self.links.inner
        )

    @shared_property
    def claimed(self) -> int:
        """The number of pairs of records that the result puts together."""
        return pair_count(self.result)

    @shared_property
    def error_probability(self) -> Floats:
        """Per link, the chance that the result has it wrong."""
        match = self.match_probability()
        return np.where(self.links.inner, 1 - match, match)

    @shared_property
    def decided_pairs(self) -> Floats:
        """Per link, the number of pairs of records that it puts together, or would."""
        result, pairs = self.result, self.links.pairs

        def weight_from(place: Ints) -> Floats:
            return (result.before[place + result.subtree[place]] - result.before[place]).astype(float)

        one, other = weight_from(result.root[pairs.left]), weight_from(result.root[pairs.right])
        below = np.where(result.below >= 0, weight_from(result.below.clip(min=0)), 0)
        return np.where(self.links.inner, below * (one - below), one * other)
