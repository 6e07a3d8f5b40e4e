"""Metropolis-Hastings over the clusterings of one part of the graph (Grant and Wang, section 2).

A proposal starts at an uncertain item, and moves it to a neighbour's cluster or to an empty one. It may take
along the items that random bonds tie to it, with the acceptance ratio of Swendsen-Wang cuts.
"""

import math
from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.kernel import inlined, kernel, spliced
from airflow_crowder.streaming.factors import Factors, Group, Sums, add_to_sums, exceeds, scratch, sums_of
from airflow_crowder.streaming.members import Members, an_empty_cluster, items_of, members_of, transfer
from airflow_crowder.streaming.optimizer import Strategy

_GROUP_MOVES = 0.4
# Scoring takes time for each form that moves. The move back would be refused as well, so the balance holds.
_MOST_FORMS_AT_ONCE = 64
# Beside the weights of an item's neighbours. Any item may be picked, so that every clustering can be reached.
_WEIGHT_OF_EMPTY, _WEIGHT_OF_ANY = 0.3, 0.02
_SETTLING_SWEEPS, _LEAST_WEIGHT_TO_SETTLE = 4, 0.3


class Neighbors(NamedTuple):
    """The edges of a part. An item's are at ``start[item]:start[item + 1]``, so each is listed twice."""

    start: Ints
    other: Ints
    weight: Floats  # how often a move to the other's cluster is proposed
    bond: Floats  # the chance that the two move together


class Answers(NamedTuple):
    """The binding answers, laid out as ``Neighbors``. A yes connects clusters, and a no parts entities."""

    start: Ints
    other: Ints
    same: Flags


class Part(NamedTuple):
    """A part of the factor graph that can be sampled on its own, and the clustering to start from."""

    factors: Factors
    neighbors: Neighbors
    answers: Answers
    constraints: Constraints  # per item
    uncertainty: Floats  # per item: how often a proposal starts there
    leads: Flags  # per item: whether it stands for its form in its cluster
    labels: Ints


class Sampled(NamedTuple):
    """What a run of the chain found."""

    labels: Ints  # the likeliest clustering near the last sample
    worlds: Ints  # (worlds, items)
    scored: Ints  # the proposals that were scored exactly, stopped early and skipped
    proposals: Ints  # per item: those that started there
    moves: Ints  # per item: how often it left the other mentions of its form


class _Chain(NamedTuple):
    part: Part
    members: Members
    sums: Sums  # of the clustering in ``members``
    group: Group
    strategy: Strategy
    limited: Flags  # per item: whether an answer or a constraint bears on it
    reached: Ints  # this and the rest are scratch space for ``_violates``. Per cluster
    visited: Flags
    present: Flags  # per source
    value: Ints  # per rule


def sample(
    part: Part,
    strategy: Strategy,
    worlds: int,
    spacing: int,
    rng: np.random.Generator,
    *,
    settle: bool = True,
) -> Sampled:
    """Run the chain from ``part.labels``, which must break no constraint.

    :param worlds: how many samples to keep.
    :param spacing: the number of proposals before each.
    :param settle: whether to climb to a local maximum before the first, as a burn-in, and after the last.
    """
    members, size = members_of(part.labels, part.factors.share), len(part.labels)
    work = sums_of(part.factors, members), scratch(part.factors)
    source, identifiers = part.constraints
    limited = (np.diff(part.answers.start) > 0) | (source >= 0) | (identifiers >= 0).any(axis=1)
    walked = np.empty(size + 1, np.int64), np.zeros(size + 1, bool)
    seen = np.zeros(source.max() + 1, bool), np.empty(identifiers.shape[1], np.int32)
    chain = _Chain(part, members, *work, strategy, limited, *walked, *seen)
    tallies = np.zeros(3, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    found = Sampled(members.cluster, np.empty((worlds, size), np.int32), *tallies)
    if settle:
        _settle(chain, found, rng)
    _walk(
        chain,
        np.cumsum(part.uncertainty),
        np.append(0.0, np.cumsum(part.neighbors.weight)),
        spacing,
        found,
        rng,
    )
    if settle:
        _settle(chain, found, rng)
    return found


@kernel
def _walk(
    chain: _Chain,
    uncertainty: Floats,
    weights: Floats,
    spacing: int,
    found: Sampled,
    rng: np.random.Generator,
) -> None:
    """Make the proposals and keep the samples. ``uncertainty`` and ``weights`` are cumulative sums."""
    for world in found.worlds:
        for _ in range(spacing):
            seed = np.searchsorted(uncertainty[:-1], rng.random() * uncertainty[-1], "right")
            _propose(chain, seed, weights, found, rng)
        for item in range(len(world)):
            world[item] = chain.members.cluster[item]


@spliced
def _propose(chain: _Chain, seed: int, weights: Floats, found: Sampled, rng: np.random.Generator) -> None:
    """Propose one move that starts at the item ``seed``, and accept or reject it."""
    members, neighbors, group = chain.members, chain.part.neighbors, chain.group
    cluster, origin, items = members.cluster, members.cluster[seed], len(members.cluster)
    first, last = neighbors.start[seed], neighbors.start[seed + 1]
    drawn = rng.random() * (weights[last] - weights[first] + _WEIGHT_OF_EMPTY + _WEIGHT_OF_ANY)
    if drawn < _WEIGHT_OF_EMPTY:
        to = an_empty_cluster(members)
    elif drawn < _WEIGHT_OF_EMPTY + _WEIGHT_OF_ANY:
        to = cluster[int(rng.random() * items)]
    else:
        drawn = weights[first] + drawn - _WEIGHT_OF_EMPTY - _WEIGHT_OF_ANY
        to = cluster[neighbors.other[first + np.searchsorted(weights[first + 1 : last], drawn, "right")]]
    together = rng.random() < _GROUP_MOVES
    if to == origin:
        return
    size = _gather(chain, seed, math.nan if together else 1.0, rng)
    left = members.size[origin] - size
    if size and (left or members.size[to]):
        forth = _WEIGHT_OF_ANY * members.size[to] / items if members.size[to] else _WEIGHT_OF_EMPTY
        back, cuts = _WEIGHT_OF_ANY * left / items if left else _WEIGHT_OF_EMPTY, 0.0
        for item in group.items[:size]:
            for edge in range(neighbors.start[item], neighbors.start[item + 1]):
                other = neighbors.other[edge]
                side = 1 if cluster[other] == to else -1 if cluster[other] == origin else 0
                if side and not group.inside[other]:
                    cuts += side * math.log1p(-neighbors.bond[edge]) if together else 0.0
                    forth += neighbors.weight[edge] * (item == seed and side > 0)
                    back += neighbors.weight[edge] * (item == seed and side < 0)
        found.proposals[seed] += 1
        moved = _try(chain, size, to, math.log(1 - rng.random()) - math.log(back / forth) - cuts, found, rng)
        found.moves[seed] += int(moved and size == 1 and chain.part.factors.shared[seed])
    _release(group, size)


@kernel
def _settle(chain: _Chain, found: Sampled, rng: np.random.Generator) -> None:
    """Take every move that raises the score: of an item, its form, its closest group, or its whole cluster."""
    members, neighbors = chain.members, chain.part.neighbors
    for _ in range(_SETTLING_SWEEPS):
        moved = False
        for seed in range(len(members.cluster)):
            first, last = neighbors.start[seed], neighbors.start[seed + 1]
            for edge in range(first, last + 1):
                if edge < last and neighbors.weight[edge] < _LEAST_WEIGHT_TO_SETTLE:
                    continue
                tried = 0
                for least_bond in (1.0, 0.999, 0.8, 0.0):
                    origin = members.cluster[seed]
                    to = members.cluster[neighbors.other[edge]] if edge < last else an_empty_cluster(members)
                    if (
                        to == origin
                        or tried == members.size[origin]
                        or (tried and not chain.part.leads[seed])
                    ):
                        break
                    size = _gather(chain, seed, least_bond, rng)
                    if size > tried and (edge < last or size < members.size[origin]):
                        moved |= _try(chain, size, to, 1e-6, found, rng)
                    _release(chain.group, size)
                    tried = size
                    if not size or members.cluster[seed] != origin:
                        break
        if not moved:
            return


@inlined
def _gather(chain: _Chain, seed: int, least_bond: float, rng: np.random.Generator) -> int:
    """Gather the items that are tied to ``seed`` in its cluster, as the group that may move.

    :param least_bond: the bond that ties two items. If it is NaN, each bond ties by its own chance.
    :returns: the group's size, or 0 if it has too many forms.
    """
    neighbors, group, cluster = chain.part.neighbors, chain.group, chain.members.cluster
    group.items[0], group.inside[seed], size, done, forms = seed, True, 1, 0, 0
    while done < size and least_bond != 1:
        item, done = group.items[done], done + 1
        forms += chain.part.leads[item]
        if forms > _MOST_FORMS_AT_ONCE:
            _release(group, size)
            return 0
        for edge in range(neighbors.start[item], neighbors.start[item + 1]):
            other = neighbors.other[edge]
            if cluster[other] == cluster[seed] and not group.inside[other]:  # noqa: SIM102
                if neighbors.bond[edge] > (rng.random() if math.isnan(least_bond) else least_bond):
                    group.items[size], group.inside[other], size = other, True, size + 1
    return size


@inlined
def _release(group: Group, size: int) -> None:
    for item in group.items[:size]:
        group.inside[item] = False


@inlined
def _try(chain: _Chain, size: int, to: int, bar: float, found: Sampled, rng: np.random.Generator) -> bool:
    """Move the group to the cluster ``to`` if that gains more than ``bar`` and breaks no constraint."""
    factors, members, group = chain.part.factors, chain.members, chain.group
    accepted, how = exceeds(factors, members, chain.sums, group, size, to, bar, chain.strategy, rng)
    found.scored[how] += 1
    if not accepted:
        return False
    origin, limited = members.cluster[group.items[0]], False
    for destination in (to, origin):
        for item in group.items[:size]:
            if factors.shared[item]:
                add_to_sums(chain.sums, factors, members.cluster[item], item, -1.0)
                add_to_sums(chain.sums, factors, destination, item, 1.0)
            transfer(members, item, factors.share[item], destination)
            limited |= chain.limited[item]
        if destination == to and not (limited and _violates(chain, to)):
            return True
    return False


@kernel
def _violates(chain: _Chain, cluster: int) -> bool:
    """Whether the entity of ``cluster`` has both ends of a no, a source twice, or two values of a rule."""
    members, answers = chain.members, chain.part.answers
    chain.reached[0], chain.visited[cluster], size, done, broken = cluster, True, 1, 0, False
    source, identifiers = chain.part.constraints
    chain.present[:], chain.value[:] = False, -1
    while done < size:
        for item in items_of(members, chain.reached[done]):
            if source[item] >= 0:
                broken |= chain.present[source[item]]
                chain.present[source[item]] = True
            for rule in range(len(chain.value)):
                if identifiers[item, rule] >= 0:
                    broken |= 0 <= chain.value[rule] != identifiers[item, rule]
                    chain.value[rule] = identifiers[item, rule]
            for answer in range(answers.start[item], answers.start[item + 1]):
                there = members.cluster[answers.other[answer]]
                # Of a no's two ends, the one that is reached second sees the first.
                broken |= chain.visited[there] and not answers.same[answer]
                if answers.same[answer] and not chain.visited[there]:
                    chain.reached[size], chain.visited[there], size = there, True, size + 1
        done += 1
    for reached in chain.reached[:size]:
        chain.visited[reached] = False
    return broken
