"""Agglomerative clustering on a sparse graph, under constraints.

*Clusters* grow by linkage alone, and carry the statistics. *Groups* are the entities: they also hold what answers
have joined. Keeping the two apart stops a yes between unlike clusters from blurring either.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numba import int64
from numba.typed import Dict
from scipy.special import xlogy

from airflow_crowder.clustering.constraints import Groups, join, may_join, root, roots, singletons
from airflow_crowder.core.arrays import Flags, Floats, Ints, order_by
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.kernel import borrowing, compiled
from airflow_crowder.core.pairs import Pairs

# Linkage is a soft maximum of the logits: between single and average linkage.
_SOFTNESS = 2.5
_HIGHEST_LOGIT = 12.0
PER_MISSING = 2.0
"""The log-odds that a merge loses per e-fold by which too few pairs vouch for it."""
_EXPECTED_NEIGHBORS, _MOST_NEIGHBORS = 8, 24
_ABOVE_ANY_RECORD = 2_654_435_761


class Bundles(NamedTuple):
    """The *bundles* of a clustering: all pairs between two clusters, when those merged or else at the end.

    Each field has one entry per pair, which describes that pair's bundle.
    """

    linkage: Floats  # by the model alone
    evidence: Floats  # of all votes in the bundle
    representative: Flags  # whether this is the bundle's pair of the highest quality
    joined: Flags  # whether this pair represents a bundle that joined two groups


class _Totals(NamedTuple):
    """Running sums per bundle."""

    mass: Floats
    pairs: Floats
    evidence: Floats
    identical: Flags


class _Clusters(NamedTuple):
    """Running sums per cluster, at its root."""

    size: Ints
    distinct: Ints  # its records, where identical ones count once
    outward: Floats  # its pairs with other clusters


class _Graph(NamedTuple):
    """The bundles between clusters. A bundle goes by the number of one of its pairs."""

    left: Ints
    right: Ints
    parent: Ints  # per record, towards its cluster's root
    # Per cluster, the length and the start of a linked list of its bundles' ends.
    degree: Ints
    first: Ints
    following: Ints
    absorbed_by: Ints  # per bundle, as are the rest
    leader: Ints
    active: Flags
    joined: Flags


def agglomerate(
    groups: Groups, pairs: Pairs, logit: Floats, evidence: Floats, quality: Floats, identical: Flags
) -> Bundles:
    """Merge clusters, likeliest first, while linkage and evidence favour it.

    :param groups: what verdicts have joined and separated. It is updated in place.
    :param logit: per pair, the model's log-odds.
    :param evidence: per pair, the log-likelihood ratio of its votes.
    :param quality: per pair, how well it would represent its bundle.
    :param identical: per pair, whether its records read the same.
    """
    mass = np.exp(np.clip(logit, -50, _HIGHEST_LOGIT, dtype=np.float64) / _SOFTNESS)
    totals = _Totals(mass, np.ones(len(pairs)), evidence.astype(np.float64), identical.copy())
    records, count, left, right = len(groups.parent), len(pairs), pairs.left.copy(), pairs.right.copy()
    degree = np.bincount(left, minlength=records) + np.bincount(right, minlength=records)
    clusters = _Clusters(np.ones(records, np.int64), np.ones(records, np.int64), degree.astype(np.float64))
    lists = degree, np.full(records, -1, np.int32), np.empty(2 * count, np.int32)
    active, joined = np.ones(count, bool), np.zeros(count, bool)
    graph = _Graph(
        left, right, np.arange(records), *lists, np.arange(count), np.arange(count), active, joined
    )
    linkage = xlogy(_SOFTNESS, mass)  # with the kernel's logarithm, so that ties stay ties
    # The single pairs wait in a sorted list, which keeps the heap small.
    priority = -linkage - totals.evidence
    waiting = np.flatnonzero(priority < 0)
    waiting = waiting[order_by(priority[waiting])]
    _agglomerate(groups, graph, totals, clusters, linkage, quality.astype(np.float64), priority, waiting)
    last = roots(graph.absorbed_by)
    return Bundles(linkage[last], totals.evidence[last], graph.leader[last] == np.arange(count), graph.joined)


def linkage_offset(
    pairs: Pairs, logit: Floats, identical: Flags, constraints: Constraints, at: Ints
) -> Floats:
    """For the pairs ``at``: the linkage between their records' clusters, less their own log-odds."""
    # A cluster lies within a component of the likely pairs, so the other components change nothing.
    component, reached = pairs[logit > 0].components(), np.zeros(pairs.size, bool)
    reached[component[pairs.left[at]]] = reached[component[pairs.right[at]]] = True
    near = np.flatnonzero(reached[component][pairs.left] & reached[component][pairs.right])
    groups, odds = singletons(constraints, 0), logit[near]
    bundles = agglomerate(groups, pairs[near], odds, np.zeros(len(near)), odds, identical[near])
    return (bundles.linkage - odds)[np.searchsorted(near, at)]


@borrowing
def _linkage(
    totals: _Totals, bundle: int, clusters: _Clusters, groups: Groups, one: int, other: int
) -> float:
    """The log-odds of a bundle between the clusters with the roots ``one`` and ``other``."""
    mean = _SOFTNESS * np.log(totals.mass[bundle] / totals.pairs[bundle])
    if totals.identical[bundle]:
        return mean
    size, distinct, outward = clusters
    expected = float(min(distinct[one], _EXPECTED_NEIGHBORS) * min(distinct[other], _EXPECTED_NEIGHBORS))
    for cluster in (one, other):
        # A large cluster's records fill each other's lists of neighbours, so few pairs can lead out of it.
        if size[cluster] > _MOST_NEIGHBORS:
            expected = min(expected, outward[cluster])
    odds = mean + PER_MISSING * np.log(min(totals.pairs[bundle] / expected, 1.0))
    ours, theirs = root(groups.parent, one), root(groups.parent, other)
    if ours == theirs:
        return odds
    # Two groups that answers have built meet in many bundles, and one that errs would join them whole.
    return odds - PER_MISSING * np.log(
        min(groups.size[ours], groups.size[theirs]) / min(size[one], size[other])
    )


@compiled
def _agglomerate(
    groups: Groups,
    graph: _Graph,
    totals: _Totals,
    clusters: _Clusters,
    linkage: Floats,
    quality: Floats,
    priority: Floats,
    waiting: Ints,
) -> None:
    left, right, parent, degree, first, following, absorbed_by, leader, active, joined = graph
    count, size = len(left), clusters.size
    between = Dict.empty(int64, int64, 3 * count // 2)
    for pair in range(count):
        between[_key(left[pair], right[pair])] = pair
        for end, record in ((2 * pair, left[pair]), (2 * pair + 1, right[pair])):
            following[end], first[record] = first[record], end
    heap, turn = [(0.0, count)], 0

    while turn < len(waiting) or len(heap) > 1:
        if turn < len(waiting) and (priority[waiting[turn]], waiting[turn]) < heap[0]:
            queued, bundle = priority[waiting[turn]], waiting[turn]
            turn += 1
        else:
            queued, bundle = heapq.heappop(heap)
        if not active[bundle]:
            continue
        kept, gone = root(parent, left[bundle]), root(parent, right[bundle])
        linkage[bundle] = _linkage(totals, bundle, clusters, groups, kept, gone)
        odds = linkage[bundle] + totals.evidence[bundle]
        if odds < -queued - 1e-9:  # the clusters have grown since
            if odds > 0:
                heapq.heappush(heap, (-odds, bundle))
            continue
        one, other = root(groups.parent, kept), root(groups.parent, gone)
        if one != other:
            if not may_join(groups, one, other, False):
                continue
            join(groups, one, other)
            joined[leader[bundle]] = True
        active[bundle] = False
        if degree[kept] < degree[gone]:
            kept, gone = gone, kept
        parent[gone] = kept
        size[kept] += size[gone]
        clusters.distinct[kept] += clusters.distinct[gone] - totals.identical[bundle]
        clusters.outward[kept] += clusters.outward[gone] - 2 * totals.pairs[bundle]

        end = first[gone]
        while end >= 0:
            moved, after = end // 2, following[end]
            if active[moved]:
                neighbor = root(parent, left[moved] if end % 2 else right[moved])
                into = between.setdefault(_key(kept, neighbor), moved)
                if into == moved:
                    following[end], first[kept] = first[kept], end
                    degree[kept] += 1
                else:
                    _absorb(totals, into, moved)
                    active[moved], absorbed_by[moved] = False, into
                    if quality[leader[moved]] > quality[leader[into]]:
                        leader[into] = leader[moved]
                    odds = _linkage(totals, into, clusters, groups, kept, neighbor) + totals.evidence[into]
                    if odds > 0:
                        heapq.heappush(heap, (-odds, into))
            end = after

    for bundle in range(count):
        if active[bundle]:
            one, other = root(parent, left[bundle]), root(parent, right[bundle])
            linkage[bundle] = _linkage(totals, bundle, clusters, groups, one, other)


@borrowing
def _key(one: int, other: int) -> int:
    """A pair's key in a ``Dict``. Its low bits, which the hash uses, depend on both records."""
    return int64(min(one, other)) * _ABOVE_ANY_RECORD + int64(max(one, other))


@borrowing
def _absorb(totals: _Totals, into: int, moved: int) -> None:
    totals.mass[into] += totals.mass[moved]
    totals.pairs[into] += totals.pairs[moved]
    totals.evidence[into] += totals.evidence[moved]
    totals.identical[into] &= totals.identical[moved]
