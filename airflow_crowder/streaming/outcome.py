"""The chain's entities, the links that decide them, and how they fare in its samples."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import expit

from airflow_crowder.matching.constraints import root
from airflow_crowder.model.arrays import Flags, Floats, Ints
from airflow_crowder.model.pairs import Pairs
from airflow_crowder.questions.estimate import Estimate, summarize
from airflow_crowder.streaming.binding import entities
from airflow_crowder.streaming.parts import item_edges
from airflow_crowder.streaming.state import Stream

# Links with fewer expected matching pairs than this are left out.
_NEGLIGIBLE = 5e-3
_SAME_FORM, _FIRST, _UNLINKED = 5.0, 1e6, -1.0
# The chain adds up evidence that is partly the same, so its samples are surer than they should be.
_MODEL_SHARE = 0.5
# Synonyms can have nothing in common, so odds below these fall more slowly than the model says.
_REMOTE, _TAIL_SLOPE = -6.0, 0.3


class Links(NamedTuple):
    """Between items. The ``inner`` ones are a tree over each entity; each other is a merge that was not made."""

    left: Ints
    right: Ints
    inner: Flags
    voted: Flags
    stakes: Floats  # the pairs of mentions that it decides
    by_model: Floats  # the chance that the result has it wrong, by this pair alone
    by_worlds: Flags  # (links, worlds): whether it does there

    @property
    def doubt(self) -> Floats:
        return self.wrong_in_worlds(slice(None)).mean(axis=1)

    def wrong_in_worlds(self, which: Ints | slice) -> Floats:
        """Answers hold in every sample, and a rare match is in none, so the pair's own odds are mixed in."""
        share = np.where(self.voted[which], 1, _MODEL_SHARE).astype(np.float32)[:, None]
        return share * self.by_model[which, None].astype(np.float32) + (1 - share) * self.by_worlds[which]


class Counts(NamedTuple):
    """Pairs of mentions: in the result, and per world in both and in the world."""

    claimed: float
    shared: Floats
    true: Floats
    agreement: Floats  # per item: the mean Jaccard overlap of its two entities


class Outcome:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.entity: Ints = entities(stream, stream.items.cluster[:, None])[:, 0]
        self.worlds: Ints = entities(stream, stream.items.worlds)

    @cached_property
    def counts(self) -> Counts:
        order = np.argsort(self.entity, kind="stable")
        worlds = np.ascontiguousarray(self.worlds[order].T)
        found = Counts(*_counts(self.entity[order], worlds, self.stream.items.mentions[order]))
        found.agreement[order] = found.agreement.copy()
        return found

    def estimate(self, missed: Floats) -> Estimate:
        """``missed`` is, per world, the true pairs that no edge leads to, as a share of the others."""
        claimed, shared, true, agreement = self.counts
        # Merges too unlikely for a sample still add up.
        unsampled = ~self.links.inner & ~self.links.by_worlds.any(axis=1)
        true = true * (1 + missed) + (self.links.stakes * self.links.doubt)[unsampled].sum()
        scores = np.divide(2 * shared, claimed + true, np.ones(len(true)), where=claimed + true >= 1)
        return summarize(scores, agreement[self.stream.item_of])

    @cached_property
    def links(self) -> Links:
        stream, entity, count = self.stream, self.entity, self.stream.items.mentions
        edges, answered = item_edges(stream, np.arange(len(entity))), stream.answered
        # An entity that no edge holds together still needs its tree.
        founder = np.empty(entity.max() + 1, np.int32)
        founder[entity] = np.arange(len(entity))
        strays = np.flatnonzero(founder[entity] != np.arange(len(entity)))
        left = np.concatenate([stream.item_of[answered.left], edges.left, strays])
        right = np.concatenate([stream.item_of[answered.right], edges.right, founder[entity[strays]]])
        model = np.where(np.isinf(edges.logit), _SAME_FORM, edges.logit)
        model = np.maximum(model, _REMOTE + _TAIL_SLOPE * (model - _REMOTE))
        logit = np.concatenate([answered.logit, model, np.full(len(strays), _UNLINKED)])
        voted, together = np.arange(len(left)) < len(answered.logit), entity[left] == entity[right]

        rank = logit + np.log(count[left] * count[right].astype(float)) / 4
        rank[len(left) - len(strays) :] = -_FIRST
        rank[: len(answered.logit)] += _FIRST * np.where(together[: len(answered.logit)], answered.verdict, 1)
        inner = np.flatnonzero(together)
        inner = inner[np.argsort(-rank[inner], kind="stable")]
        below = _tree(left[inner], right[inner], count.astype(np.float64))
        inner, below = inner[below > 0], below[below > 0]

        size = np.bincount(entity, count)[entity]
        outer = np.flatnonzero(~together & (voted | (expit(logit) * size[left] * size[right] > _NEGLIGIBLE)))
        codes = Pairs.between(len(stream.item_of), entity[left[outer]], entity[right[outer]]).codes
        order = np.lexsort((-rank[outer], codes))
        starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        outer = outer[order]
        # Every no between two entities counts against their merge.
        votes = np.add.reduceat(np.where(voted[outer], logit[outer], 0), starts) if len(starts) else 0
        outer = outer[starts]
        logit[outer] = np.where(voted[outer], votes, logit[outer])
        chosen = np.append(inner, outer)
        left, right, logit, together = left[chosen], right[chosen], logit[chosen], together[chosen]
        stakes = np.append(
            below * (size[left[: len(inner)]] - below), size[left[len(inner) :]] * size[right[len(inner) :]]
        )
        wrong = (self.worlds[left] == self.worlds[right]) != together[:, None]
        return Links(
            left, right, together, voted[chosen], stakes, expit(np.where(together, -logit, logit)), wrong
        )


@njit(cache=True, nogil=True)
def _tree(left: Ints, right: Ints, weight: Floats) -> Floats:
    """Take edges in turn unless they close a cycle. Per edge: the weight on one side, or 0 if not taken."""
    parent, degree, edge = (
        np.arange(len(weight)),
        np.zeros(len(weight), np.int64),
        np.zeros(len(weight), np.int64),
    )
    for number in range(len(left)):
        one, other = root(parent, left[number]), root(parent, right[number])
        if one != other:
            parent[one] = other
            for end in (left[number], right[number]):
                degree[end], edge[end] = degree[end] + 1, edge[end] ^ number
    below = np.zeros(len(left))
    for leaf in range(len(weight)):
        while degree[leaf] == 1:  # then the XOR of its edges is its only one
            number = edge[leaf]
            above = left[number] + right[number] - leaf
            below[number], degree[leaf] = weight[leaf], 0
            weight[above], degree[above], edge[above] = (
                weight[above] + weight[leaf],
                degree[above] - 1,
                edge[above] ^ number,
            )
            leaf = above
    return below


@njit(cache=True, nogil=True)
def _counts(entity: Ints, worlds: Ints, count: Ints) -> tuple[float, Floats, Floats, Floats]:
    """The items are sorted by ``entity``."""
    labels = max(entity.max(), worlds.max()) + 1
    ours, theirs, both = np.zeros(labels, np.int32), np.zeros(labels, np.int32), np.zeros(labels, np.int32)
    shared, true, agreement, claimed = (
        np.zeros(len(worlds)),
        np.zeros(len(worlds)),
        np.zeros(len(entity)),
        0.0,
    )
    for item in range(len(entity)):
        claimed += count[item] * (ours[entity[item]] + (count[item] - 1) / 2)
        ours[entity[item]] += count[item]
    for number, world in enumerate(worlds):
        for item in range(len(entity)):
            true[number] += count[item] * (theirs[world[item]] + (count[item] - 1) / 2)
            theirs[world[item]] += count[item]
        start = 0
        for stop in range(1, len(entity) + 1):
            shared[number] += count[stop - 1] * (both[world[stop - 1]] + (count[stop - 1] - 1) / 2)
            both[world[stop - 1]] += count[stop - 1]
            if stop == len(entity) or entity[stop] != entity[start]:
                for item in range(start, stop):
                    overlap = both[world[item]]
                    agreement[item] += (
                        overlap / (ours[entity[item]] + theirs[world[item]] - overlap) / len(worlds)
                    )
                for item in range(start, stop):
                    both[world[item]] = 0
                start = stop
        for label in world:
            theirs[label] = 0
    return claimed, shared, true, agreement
