"""Running the chain where something has changed, in parts that share no cluster and so can run in parallel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from airflow_crowder.clustering.constraints import root, roots
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.kernel import compiled
from airflow_crowder.streaming.chain import Answers, Neighbors, Part, Sampled, sample
from airflow_crowder.streaming.constraints import repaired
from airflow_crowder.streaming.factors import Factors
from airflow_crowder.streaming.forms import FormTable
from airflow_crowder.streaming.neighbors import item_edges
from airflow_crowder.streaming.optimizer import optimized_strategy, trained_costs
from airflow_crowder.streaming.state import Edges, Stream

ITEMS_PER_PART = 20_000
_SWEEPS_PER_WORLD, _LEAST_UNCERTAINTY, _UNCERTAINTY_IF_PARTED = 2, 0.02, 0.3
LEAST_PROPOSALS = 1.0  # about what an item in no doubt gets in a batch
_SECONDS_PER_PROPOSAL = 2e-6
_FIRM_BOND, _STRONGEST_BOND = 1 - 1e-6, 0.98
_NEW_ACTIVITY = 0.2


def resampled(
    stream: Stream, table: FormTable, forms: Ints, seed: Sequence[int], executor: Executor
) -> Stream:
    """Run the chain over the clusters that hold any of these ``forms``, that answers bind, or that are new."""
    stream = repaired(stream)
    items = stream.items
    seeds = np.isin(items.form, forms, kind="table") | stream.pinned | (items.cluster >= len(stream.item_of))
    region = np.flatnonzero(np.isin(items.cluster, items.cluster[seeds], kind="table"))
    if not len(region):
        return stream
    edges = item_edges(stream, region)
    number = _part_numbers(stream, region, edges)
    which = [np.flatnonzero(number == part) for part in range(number.max() + 1)]
    crossing = number[edges.left] != number[edges.right]
    parts = [
        part_of(stream, table, region[own], _among(edges, own, (number[edges.left] == part) & ~crossing))
        for part, own in enumerate(which)
    ]
    worlds = items.worlds.shape[1]
    found = executor.map(
        _run,
        (worlds, list(seed)),
        list(enumerate(parts)),
        activity="sampling parts of the graph",
        seconds=sum(_spacing(part) for part in parts) * worlds * _SECONDS_PER_PROPOSAL,
    )
    changing = ("cluster", "worlds", "activity", "velocity")
    items = items._replace(**{name: getattr(items, name).copy() for name in changing})
    for own, sampled in zip((region[own] for own in which), found, strict=True):
        items.cluster[own] = _named(sampled.labels, items.first[own])
        items.worlds[own] = np.transpose([_named(world, items.first[own]) for world in sampled.worlds])
        items.activity[own] += _NEW_ACTIVITY * (sampled.proposals - items.activity[own])
        items.velocity[own] = sampled.moves
        stream = stream.counting(**dict(zip(("exact", "early", "skipped"), sampled.scored, strict=True)))
    return replace(stream, items=items)


def part_of(stream: Stream, table: FormTable, which: Ints, edges: Edges) -> Part:
    """Return the factor graph of the sorted items ``which``. ``edges`` are among them, by their places there."""
    items, size = stream.items, len(which)
    forms, form = np.unique(items.form[which], return_inverse=True)
    count, cluster = items.mentions[which].astype(np.int64), items.cluster[which]
    shared = (np.bincount(form) > 1)[form]
    context = np.zeros((size, items.context.shape[1]), np.float32)
    context[shared] = items.context[which[shared]] * count[shared, None].astype(np.float32)
    share = count / stream.mentions[items.form[which]]
    per_form = stream.forms(table, forms), stream.weights, stream.context_weight(forms)
    factors = Factors(*per_form, form, count, share, context, shared)

    left, right, logit = edges
    kin, together, match = np.isinf(logit), cluster[left] == cluster[right], expit(logit.astype(float))
    bond = np.where(kin, _FIRM_BOND * together, match.clip(max=_STRONGEST_BOND))
    neighbors = Neighbors(*_from_both_ends(size, left, right, np.sqrt(match), bond))
    unsure = np.where(kin, 0, 4 * match * (1 - match))
    uncertainty = np.bincount(np.append(left, right), np.tile(unsure, 2), size).clip(_LEAST_UNCERTAINTY, 1)
    uncertainty[left[kin & ~together]] = uncertainty[left[kin & ~together]].clip(_UNCERTAINTY_IF_PARTED)
    leads = np.ones(size, bool)
    leads[left[kin & together]] = False

    pairs, verdict = stream.answers_among(which)
    answers = Answers(*_from_both_ends(size, pairs.left, pairs.right, verdict > 0))
    constraints = stream.item_constraints.at(which)
    return Part(factors, neighbors, answers, constraints, uncertainty, leads, cluster.astype(np.int64))


def _among(edges: Edges, own: Ints, kept: Flags) -> Edges:
    return Edges(
        np.searchsorted(own, edges.left[kept]), np.searchsorted(own, edges.right[kept]), edges.logit[kept]
    )


def _from_both_ends(size: int, left: Ints, right: Ints, *values: np.ndarray) -> list[np.ndarray]:
    """Adjacency lists: where each item's edges start, their other ends, and their ``values``."""
    ends = np.append(left, right)
    places = np.arange(len(ends))
    by_end = csr_array(
        (np.ones(len(ends), bool), (ends, places)), (size, max(len(ends), 1))
    )  # sorts by counting
    order, start = by_end.indices, by_end.indptr.astype(np.int64)
    other = np.append(right, left)[order].astype(np.int64)
    return [start, other, *(np.tile(some, 2)[order] for some in values)]


def _spacing(part: Part) -> int:
    """The number of proposals between two samples."""
    return int(_SWEEPS_PER_WORLD * part.uncertainty.sum()) + 1


def _run(shared: tuple[int, list[int]], numbered: tuple[int, Part]) -> Sampled:
    (worlds, seed), (number, part) = shared, numbered
    rng = np.random.default_rng([*seed, number])
    return sample(part, optimized_strategy(trained_costs()), worlds, _spacing(part), rng)


def _named(labels: Ints, first: Ints) -> Ints:
    """Label each cluster with the first mention of its earliest item."""
    name = np.empty(len(labels) + 1, np.int32)
    name[labels[::-1]] = first[::-1]
    return name[labels]


def _part_numbers(stream: Stream, region: Ints, edges: Edges) -> Ints:
    """Per item of the ``region``, its part.

    Clusters go together by their strongest edges first. Those that answers bind share one part.
    """
    cluster = np.unique(stream.items.cluster[region], return_inverse=True)[1]
    if len(region) <= ITEMS_PER_PART:
        return np.zeros(len(region), int)
    bound, order = cluster[stream.pinned[region]], np.argsort(-edges.logit, kind="stable")
    sizes = np.bincount(cluster).astype(float)
    sizes[bound] = 0  # however many they are, they leave room for their neighbours
    left, right = cluster[edges.left[order]], cluster[edges.right[order]]
    group = _grouped(sizes, np.append(bound[1:], left), np.append(bound[:-1], right))
    filled = np.cumsum(np.bincount(group[cluster], minlength=len(sizes)))
    return np.unique(((filled - 1) // ITEMS_PER_PART)[group[cluster]], return_inverse=True)[1]


@compiled
def _grouped(sizes: Floats, left: Ints, right: Ints) -> Ints:
    """Join clusters along the edges in turn, while they fit in a part."""
    parent = np.arange(len(sizes))
    for edge in range(len(left)):
        one, other = root(parent, left[edge]), root(parent, right[edge])
        if one != other and sizes[one] + sizes[other] <= ITEMS_PER_PART:
            parent[max(one, other)] = min(one, other)
            sizes[min(one, other)] = sizes[one] + sizes[other]
    return roots(parent)
