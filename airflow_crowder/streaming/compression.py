"""Run-length compression: an entity's mentions of one form become one item, with their count and mean context."""

from dataclasses import replace

import numpy as np

from airflow_crowder.model.arrays import Flags, Ints
from airflow_crowder.streaming.optimizer import trained_costs, worth_compressing
from airflow_crowder.streaming.parts import LEAST_PROPOSALS
from airflow_crowder.streaming.state import Items, Stream


def compressed(stream: Stream, forms: Ints) -> Stream:
    """Compress those of the clusters with these forms for which the optimizer finds it worthwhile."""
    items = stream.items
    inside = np.flatnonzero(
        np.isin(items.cluster, items.cluster[np.isin(items.form, forms, kind="table")], kind="table")
    )
    cluster = np.unique(items.cluster[inside], return_inverse=True)[1]
    keeper = keepers(items.form[inside], cluster, stream.pinned[inside])
    sizes, runs = np.bincount(cluster), np.bincount(cluster, keeper == np.arange(len(inside))).astype(int)
    activity = np.bincount(cluster, np.maximum(items.activity[inside], LEAST_PROPOSALS))
    worthwhile = worth_compressing(
        trained_costs(), sizes, runs, activity, np.bincount(cluster, items.velocity[inside])
    )
    into = np.arange(len(items.form))
    into[inside[worthwhile[cluster]]] = inside[keeper[worthwhile[cluster]]]
    items, place = merged(items, into)
    stream = stream.counting(compressed=worthwhile.sum(), left_open=(~worthwhile & (runs < sizes)).sum())
    return replace(stream, items=items, item_of=place[stream.item_of])


def keepers(form: Ints, cluster: Ints, pinned: Flags) -> Ints:
    """Per item, the one that its run would become: the first pinned one, or else the first. A pinned one stays."""
    order = np.argsort((cluster.astype(np.int64) * (form.max() + 1) + form) * 2 + ~pinned, kind="stable")
    opens = (np.diff(cluster[order], prepend=-1) != 0) | (np.diff(form[order], prepend=-1) != 0)
    keeper = np.empty(len(form), np.int64)
    keeper[order] = order[opens][np.cumsum(opens) - 1]
    return np.where(pinned, np.arange(len(form)), keeper)


def merged(items: Items, into: Ints) -> tuple[Items, Ints]:
    """The items after each has joined the one ``into`` names, and where each of them now is."""
    stays = into == np.arange(len(into))
    place = (np.cumsum(stays, dtype=np.int32) - 1)[into]
    found, grows = items.take(stays), np.bincount(place) > 1
    joining, runs = np.flatnonzero(grows[place]), np.flatnonzero(grows)
    run = np.cumsum(grows)[place[joining]] - 1
    found.mentions[runs] = np.bincount(run, items.mentions[joining])
    found.context[runs] = items.sums(joining, run, len(runs)) / found.mentions[runs, None].astype(np.float32)
    found.velocity[runs] = 0
    return found, place
