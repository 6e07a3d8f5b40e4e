"""Which items each cluster holds, in arrays that allow a move and a random draw in constant time."""

from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.kernel import inlined, kernel, spliced

_TOP, _UNUSED = 0, 1


class Members(NamedTuple):
    """A clustering. Each cluster's items are a stretch of ``arena``, which moves to the top when it is full."""

    cluster: Ints  # per item
    place: Ints  # per item, within its cluster's stretch
    arena: Ints
    start: Ints
    size: Ints
    room: Ints
    mass: Floats  # per cluster, the sum of its items' shares
    unused: Ints  # a stack of the empty clusters
    counters: Ints


def members_of(labels: Ints, share: Floats) -> Members:
    """Return the clustering ``labels``, given each item's share of its form's mentions."""
    count = len(labels)
    cluster = np.unique(labels, return_inverse=True)[1].astype(np.int64)
    size = np.bincount(cluster, minlength=count + 1)
    mass = np.bincount(cluster, share, count + 1).astype(float)
    unused, empty = np.zeros(count + 1, np.int64), np.flatnonzero(size == 0)
    unused[: len(empty)] = empty
    place, start, room = np.zeros(count, np.int64), np.zeros_like(size), np.zeros_like(size)
    arena, counters = np.zeros(5 * count + 8, np.int64), np.array([0, len(empty)])
    found = Members(cluster, place, arena, start, size, room, mass, unused, counters)
    _pack(found)
    return found


@spliced
def items_of(members: Members, cluster: int) -> Ints:
    return members.arena[members.start[cluster] : members.start[cluster] + members.size[cluster]]


@inlined
def an_empty_cluster(members: Members) -> int:
    return members.unused[members.counters[_UNUSED] - 1]


@kernel
def transfer(members: Members, item: int, share: float, to: int) -> None:
    """Move an item to the cluster ``to``, which has items or is ``an_empty_cluster``."""
    origin, counters = members.cluster[item], members.counters
    if members.size[to] == members.room[to]:
        room = 2 * members.size[to] + 2
        if counters[_TOP] + room > len(members.arena):
            _pack(members)
        for place, other in enumerate(items_of(members, to)):
            members.arena[counters[_TOP] + place] = other
        members.start[to], members.room[to] = counters[_TOP], room
        counters[_TOP] += room
    last = items_of(members, origin)[-1]
    members.arena[members.start[origin] + members.place[item]] = last
    members.place[last] = members.place[item]
    members.arena[members.start[to] + members.size[to]], members.place[item] = item, members.size[to]
    counters[_UNUSED] -= not members.size[to]
    members.cluster[item] = to
    members.size[origin], members.size[to] = members.size[origin] - 1, members.size[to] + 1
    members.mass[origin], members.mass[to] = members.mass[origin] - share, members.mass[to] + share
    if not members.size[origin]:
        members.unused[counters[_UNUSED]], members.mass[origin] = origin, 0
        counters[_UNUSED] += 1


@kernel
def _pack(members: Members) -> None:
    """Lay all stretches out afresh, with no gaps."""
    top = 0
    for cluster in range(len(members.size)):
        members.start[cluster], members.room[cluster] = top, 0
        top += members.size[cluster]
    for item, cluster in enumerate(members.cluster):
        members.place[item] = members.room[cluster]
        members.arena[members.start[cluster] + members.place[item]] = item
        members.room[cluster] += 1
    members.counters[_TOP] = top
