"""The ``constrained`` resolver: rules and sources first, then binding answers, then the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from scipy.special import expit, logit

from airflow_crowder.matching.competition import CERTAIN, Competition
from airflow_crowder.matching.constraints import (
    Constraints,
    Groups,
    join,
    may_join,
    root,
    roots,
    ruled_out,
    separate,
    singletons,
)
from airflow_crowder.matching.linkage import Bundles, agglomerate
from airflow_crowder.matching.resolvers import components
from airflow_crowder.model.arrays import Flags, Floats, Ints, Labels
from airflow_crowder.model.pairs import Pairs

# Links with fewer expected matching pairs than this are left out.
_NEGLIGIBLE = 5e-4
_MODEL_DISCOUNT = 0.4


@dataclass(frozen=True)
class Beliefs:
    """What is known about each pair. ``pairs`` are sorted by code."""

    pairs: Pairs
    logit: Floats  # by the model, before competition
    evidence: Floats  # the log-likelihood ratio of its votes
    binding: Ints  # 1 for a yes and -1 for a no that the model may not overrule
    votes: Ints
    unclear: Flags  # people could not tell
    identical: Flags

    @cached_property
    def voted(self) -> Flags:
        return self.votes > 0


@dataclass(frozen=True)
class Links:
    """The decisions behind a result, each with a pair that would test it. Those on answers come first.

    The ``inner`` links hold the entities together. The others are the merges that were not made.
    """

    pairs: Pairs
    logit: Floats
    logit_in_turn: Floats  # given that no earlier link has taken its place in a duplicate-free source
    inner: Flags
    voted: Flags
    rival: Flags  # a source or a rule forbids the merge while the entities stand as they are


@dataclass(frozen=True)
class Resolved:
    labels: Labels
    links: Links
    probability: Floats  # per pair of the beliefs
    groups: Groups
    overruled: Pairs  # binding answers that stronger ones contradict


def resolve(beliefs: Beliefs, constraints: Constraints, competition: Competition) -> Resolved:
    pairs, binding = beliefs.pairs, beliefs.binding
    net = beliefs.logit + competition.handicap(beliefs.logit + beliefs.evidence + 2 * CERTAIN * binding)
    probability = expit(net + beliefs.evidence)

    verdicts = np.flatnonzero(binding)
    verdicts = verdicts[np.argsort(-(binding * (beliefs.logit + beliefs.evidence))[verdicts], kind="stable")]
    groups = singletons(constraints, len(verdicts))
    held = _bind(groups, pairs.left[verdicts], pairs.right[verdicts], binding[verdicts] > 0)

    bundles = agglomerate(
        groups, pairs, net, beliefs.evidence, _quality(beliefs, net, probability), beliefs.identical
    )
    labels = roots(groups.parent)
    inner = bundles.joined.copy()
    inner[verdicts[held & (binding[verdicts] > 0)]] = True
    links = _links(beliefs, bundles, net, inner, groups, competition)
    return Resolved(labels, links, probability, groups, pairs[verdicts[~held]])


def settled(beliefs: Beliefs) -> Flags:
    """Per pair, whether the binding answers imply its answer."""
    pairs = beliefs.pairs
    confirmed = components(pairs[beliefs.binding > 0])
    between = Pairs.between(pairs.size, confirmed[pairs.left], confirmed[pairs.right])
    return (between.left == between.right) | np.isin(between.codes, between.codes[beliefs.binding < 0])


@njit(cache=True)
def _bind(groups: Groups, left: Ints, right: Ints, same: Flags) -> Flags:
    """Apply verdicts in turn. Returns which of them hold."""
    held = np.ones(len(same), np.bool_)
    for i in range(len(same)):
        one, other = root(groups.parent, left[i]), root(groups.parent, right[i])
        if one == other:
            held[i] = same[i]
        elif not same[i]:
            separate(groups, one, other)
        elif may_join(groups, one, other):
            join(groups, one, other)
        else:
            held[i] = False
    return held


def _quality(beliefs: Beliefs, net: Floats, probability: Floats) -> Floats:
    """How well a pair speaks for its bundle: best if both its records are typical of their clusters.

    A pair with a verdict to overturn or a lone vote to check comes first. After that, a fresh pair says more.
    """
    pairs = beliefs.pairs
    ends = np.concatenate([pairs.left, pairs.right])
    typical = np.log(np.bincount(ends, np.tile(probability, 2), pairs.size) + 0.3)
    typical[ends[np.tile(beliefs.evidence > 0, 2)]] += 1
    history = np.where(
        (beliefs.binding != 0) | (beliefs.votes == 1), 100, -10 * beliefs.votes - 50 * beliefs.unclear
    )
    return typical[pairs.left] + typical[pairs.right] + net / 10 + history


def _links(
    beliefs: Beliefs, bundles: Bundles, net: Floats, inner: Flags, groups: Groups, competition: Competition
) -> Links:
    pairs, labels = beliefs.pairs, roots(groups.parent)
    one, other = labels[pairs.left], labels[pairs.right]
    odds = bundles.linkage + bundles.evidence
    rival = _ruled_out(groups, one, other) & (one != other)
    odds[rival] = (net + beliefs.evidence)[rival]

    # Answers may have put several clusters in one entity. One link speaks for all bundles between two entities.
    between = np.flatnonzero(bundles.speaks & (one != other) & ~rival)
    codes = Pairs.between(pairs.size, one[between], other[between]).codes
    order = np.lexsort((-bundles.linkage[between], ~beliefs.voted[between], codes))
    between, starts = between[order], np.flatnonzero(np.diff(codes[order], prepend=-1))
    merges = between[starts]
    odds[merges] = np.maximum.reduceat(bundles.linkage[between], starts) + np.add.reduceat(
        bundles.evidence[between], starts
    )

    # A mapping is least reliable where it is sure that people are wrong.
    odds -= (
        _MODEL_DISCOUNT
        * (beliefs.binding != 0)
        * (odds - beliefs.evidence)
        * ((odds - beliefs.evidence) * beliefs.binding < 0)
    )

    stakes = np.where(rival, 1, groups.size[one] * groups.size[other])
    outer = np.concatenate([merges, np.flatnonzero(rival & competition.contested)])
    outer = outer[(expit(odds[outer]) * stakes[outer] > _NEGLIGIBLE) | beliefs.voted[outer]]
    chosen = np.concatenate([np.flatnonzero(inner), outer])
    chosen = chosen[np.lexsort((-odds[chosen], ~inner[chosen], ~beliefs.voted[chosen]))]
    in_turn = _in_turn(expit(odds[chosen]), competition.slots[:, chosen])
    in_turn = np.where(competition.contested[chosen], logit(in_turn.clip(1e-9, 1 - 1e-9)), odds[chosen])
    return Links(pairs[chosen], odds[chosen], in_turn, inner[chosen], beliefs.voted[chosen], rival[chosen])


@njit(cache=True)
def _ruled_out(groups: Groups, one: Ints, other: Ints) -> Flags:
    found = np.empty(len(one), np.bool_)
    for i in range(len(one)):
        found[i] = ruled_out(groups, one[i], other[i])
    return found


@njit(cache=True)
def _in_turn(probability: Floats, slots: Ints) -> Floats:
    free = np.ones(slots.max() + 1 if len(probability) else 1)
    found = np.empty(len(probability))
    for link in range(len(probability)):
        found[link] = probability[link] / max(free[slots[0, link]] * free[slots[1, link]], 0.01)
        for slot in slots[:, link]:
            if slot:
                free[slot] = max(free[slot] - probability[link], 0)
    return found
