"""Possible worlds that are partitions, and so respect transitivity, rules and sources.

A world decides the links in turn. A link that is taken joins two groups; one that is refused keeps them apart for
good; one whose outcome earlier links have settled is passed over. Answers come first, and hold unless mistaken.
A link between two groups that have outgrown its entities needs higher odds, as in the linkage. Otherwise chains of
doubtful links would join much of a table.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from airflow_crowder.clustering.constraints import (
    Groups,
    connected,
    join,
    may_join,
    root,
    separate,
    singletons,
)
from airflow_crowder.clustering.linkage import PER_MISSING
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.kernel import compiled
from airflow_crowder.core.threads import shared_property
from airflow_crowder.scoring.scored_pairs import DECIDED
from airflow_crowder.selection.bridges import depth_first_forest
from airflow_crowder.selection.calibration import Calibration, basis
from airflow_crowder.selection.worlds import Difference, LinkWorlds

_MOST_WORLDS, _FEWEST_WORLDS, _RECORDS_IN_ALL_WORLDS = 100, 20, 3_000_000


def world_count(records: int) -> int:
    """How many worlds to draw. A large table gets fewer: chance evens out over its links, and each costs more."""
    return min(max(_RECORDS_IN_ALL_WORLDS // records, _FEWEST_WORLDS), _MOST_WORLDS)


@dataclass(frozen=True)
class PartitionWorlds(LinkWorlds):
    """Worlds that are drawn link by link, from the calibrated odds."""

    calibration: Calibration
    seed: tuple[int, ...]

    def world(self, number: int) -> Difference:
        terms = self.calibration.draw(np.random.default_rng([*self.seed, number + 1]))
        links, (start, stride) = self.links, self._lattice
        odds = links.logit_in_turn + self._basis @ terms
        wanted = _wanted(odds, start, stride, number, self.count)
        places, among, left, right = _unsettled(*self._layout, wanted != links.inner)
        records = self.result.record[places]
        margin = odds[among] - logit((start[among] + stride[among] * number / self.count) % 1)
        room = self._smaller[among] * np.exp(margin.clip(0, 50) / PER_MISSING)
        taken = _decide(
            self.constraints.at(records), left, right, wanted[among], room, links.logit[among] > DECIDED
        )
        result, world = (
            depth_first_forest(self.weight[records], left, right, on) for on in (links.inner[among], taken)
        )
        return Difference(records, among, left, right, result, world)

    def match_probability(self) -> Floats:
        links = self.links
        return np.where(links.voted, expit(links.logit), self.calibration.probability(links.logit))

    @shared_property
    def _layout(self) -> tuple[Ints, tuple[Ints, Ints], tuple[Ints, Ints]]:
        """The entity at each place of the result, and the entities and places at the ends of each link.

        By place, an entity's records lie together in memory.
        """
        result, left, right = self.result, self.links.pairs.left, self.links.pairs.right
        entities = result.root[left], result.root[right]
        return result.root[result.record], entities, (result.place[left], result.place[right])

    @shared_property
    def _smaller(self) -> Floats:
        """Per link, the size of the smaller of its entities in the result. An inner link has no such limit."""
        one, other = (self.result.subtree[entity] for entity in self._layout[1])
        return np.where(self.links.inner | self.links.voted, np.inf, np.minimum(one, other))

    @shared_property
    def _basis(self) -> Floats:
        return basis(self.links.logit) * ~self.links.voted[:, None]

    @shared_property
    def _lattice(self) -> tuple[Floats, Ints]:
        """Per link, the start and stride of its draws. Even spacing makes its share of worlds nearly exact."""
        rng, size = np.random.default_rng([*self.seed, 0]), len(self.links.pairs)
        strides = np.flatnonzero(np.gcd(np.arange(self.count + 1), self.count) == 1)
        return rng.random(size), rng.choice(strides, size)


@compiled
def _wanted(logit: Floats, start: Floats, stride: Ints, number: int, count: int) -> Flags:
    """Per link, whether its draw in the world ``number`` says that it is a match."""
    wanted = np.empty(len(logit), np.bool_)
    for link in range(len(logit)):
        draw = start[link] + stride[link] * number / count
        wanted[link] = draw - np.floor(draw) < 1 / (1 + np.exp(-logit[link]))
    return wanted


def _unsettled(
    entity: Ints, entities: tuple[Ints, Ints], ends: tuple[Ints, Ints], overturned: Flags
) -> tuple[Ints, Ints, Ints, Ints]:
    """The places of the entities that an overturned link touches, the links among them, and their ends."""
    touched, (one, other), changed = np.zeros(len(entity), bool), entities, np.flatnonzero(overturned)
    touched[one[changed]] = touched[other[changed]] = True
    places, links = (
        np.flatnonzero(touched.take(entity)),
        np.flatnonzero(touched.take(one) & touched.take(other)),
    )
    rank = np.empty(len(entity), np.int32)
    rank[places] = np.arange(len(places))
    return places, links, rank.take(ends[0][links]), rank.take(ends[1][links])


def _decide(
    constraints: Constraints, left: Ints, right: Ints, wanted: Flags, room: Floats, decided: Flags
) -> Flags:
    """Per link, whether it joins two groups when the links are decided in turn.

    :param room: per wanted link, the most records that the smaller of its two groups may have.
    """
    chained, taken = connected(len(constraints.source), left, right, wanted)
    # That is the outcome for a chain of wanted links, unless it holds a refused one, one that may lack room,
    # a source or an identifier.
    chain, hindered = chained.take(left), np.zeros(len(chained), bool)
    within = chain == chained.take(right)
    hindered[chain[(within & ~wanted) | (wanted & (2 * room < np.bincount(chained)[chain]))]] = True
    hindered[chained[constraints.source >= 0]] = True
    hindered[chained[np.nonzero(constraints.identifiers >= 0)[0]]] = True
    matter = np.flatnonzero(within & hindered[chain])
    if len(matter):
        _decide_in_turn(
            singletons(constraints, len(matter)), matter, left, right, wanted, room, decided, taken
        )
    return taken


@compiled
def _decide_in_turn(
    groups: Groups,
    links: Ints,
    left: Ints,
    right: Ints,
    wanted: Flags,
    room: Floats,
    decided: Flags,
    taken: Flags,
) -> None:
    for link in links:
        taken[link] = False
        one, other = root(groups.parent, left[link]), root(groups.parent, right[link])
        if one == other:
            continue
        if not wanted[link] or min(groups.size[one], groups.size[other]) > room[link]:
            separate(groups, one, other)
        elif may_join(groups, one, other, decided[link]):
            join(groups, one, other)
            taken[link] = True
