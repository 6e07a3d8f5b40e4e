"""Run-length compression (Grant and Wang, section 4).

An entity's mentions of one form become one item, with their count and their mean context.
"""

from dataclasses import replace

import numpy as np

from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.kernel import compiled
from airflow_crowder.streaming.optimizer import trained_costs, worth_compressing
from airflow_crowder.streaming.parts import LEAST_PROPOSALS
from airflow_crowder.streaming.state import Items, Stream

# While there are so few items that they cost next to nothing, an entity stays open until its contexts can show
# whether it is really two.
_ROOMY, _ENOUGH_TO_SPLIT = 10_000, 50


def compressed(stream: Stream) -> Stream:
    """Compress the clusters for which the optimizer finds it worthwhile."""
    items = stream.items
    into = run_leaders(_variants(stream), items.cluster, stream.pinned)
    alone = np.arange(len(into))
    repeating = np.flatnonzero(np.bincount(items.cluster[into != alone]))
    sizes, runs, activity, velocity, mentions = (
        np.bincount(items.cluster, values)[repeating].astype(float)
        for values in (
            None,
            into == alone,
            items.activity.clip(LEAST_PROPOSALS),
            items.velocity,
            items.mentions,
        )
    )
    worthwhile = worth_compressing(trained_costs(), sizes, runs, activity, velocity)
    if len(into) < _ROOMY and stream.context_sum.any():
        worthwhile &= mentions >= _ENOUGH_TO_SPLIT
    stream = stream.counting(compressed=worthwhile.sum(), left_open=(~worthwhile).sum())
    if not worthwhile.any():
        return stream
    into = np.where(np.isin(items.cluster, repeating[~worthwhile], kind="table"), alone, into)
    items, place = merged(items, into)
    return replace(stream, items=items, item_of=place[stream.item_of])


def _variants(stream: Stream) -> Ints:
    """Per item, a number that is shared by those of its form that no rule or source can tell apart."""
    found, (source, identifiers) = stream.items.form, stream.constraints.at(stream.items.first)
    for value in (np.where(source >= 0, np.arange(len(source)), -1), *identifiers.T):
        if (value >= 0).any():
            found = np.unique(found.astype(np.int64) * (value.max() + 2) + value + 1, return_inverse=True)[1]
    return found.astype(np.int32)


def run_leaders(form: Ints, cluster: Ints, pinned: Flags) -> Ints:
    """Per item, the item that its run would become: the first pinned one, or else the first.

    A run is the items with one ``form`` and ``cluster``. A pinned item always stays itself.
    """
    leader, latest, earlier = np.arange(len(form)), np.full(form.max() + 1, -1), np.empty(len(form), np.int64)
    _lead(form, cluster, pinned, leader, latest, earlier)
    return leader


@compiled
def _lead(form: Ints, cluster: Ints, pinned: Flags, leader: Ints, latest: Ints, earlier: Ints) -> None:
    """``latest`` and ``earlier`` hold a linked list per form of its leaders, one for each cluster."""
    for turn in (True, False):
        for item in range(len(form)):
            if pinned[item] == turn:
                found = latest[form[item]]
                while found >= 0 and cluster[found] != cluster[item]:
                    found = earlier[found]
                if found < 0:
                    earlier[item], latest[form[item]] = latest[form[item]], item
                elif not turn:
                    leader[item] = found


def merged(items: Items, into: Ints) -> tuple[Items, Ints]:
    """Merge each item into the one that ``into`` names. Returns the new items, and each old one's place there."""
    stays = into == np.arange(len(into))
    place = (np.cumsum(stays, dtype=np.int32) - 1)[into]
    found, grows = items.take(stays), np.bincount(place) > 1
    joining, runs = np.flatnonzero(grows[place]), np.flatnonzero(grows)
    run = np.cumsum(grows)[place[joining]] - 1
    found.mentions[runs] = np.bincount(run, items.mentions[joining])
    found.context[runs] = items.sums(joining, run, len(runs)) / found.mentions[runs, None].astype(np.float32)
    found.velocity[runs] = 0
    return found, place
