"""Connected components laid out so that the two sides of any edge can be read off at once."""

from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.kernel import compiled

ABSENT = -1
ON_A_CYCLE = -2


class Forest(NamedTuple):
    """A depth-first forest. A subtree, and so a component, is a run of consecutive places."""

    record: Ints  # at each place
    place: Ints  # of each record
    root: Ints  # per record, the place where its component starts; this is also its label
    subtree: Ints  # per place, the size of the subtree that starts there
    below: Ints  # per pair, the place of the subtree that only it attaches, or ABSENT or ON_A_CYCLE
    weight: Ints  # per record, how many it counts as
    before: Ints  # per place and one more, the weight of the earlier places


def depth_first_forest(weight: Ints, left: Ints, right: Ints, present: Flags) -> Forest:
    """Lay out a graph's components and find its bridges, in linear time (Tarjan, 1974).

    :param weight: per record, as int32: 1, or more where it stands for several.
    :param present: per pair of ``left`` and ``right``, whether it is an edge.
    """
    size, edges = len(weight), np.flatnonzero(present)
    start, before = np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64)
    record, root, subtree = (np.empty(size, np.int32) for _ in range(3))
    below, place = np.full(len(left), ABSENT, np.int32), np.full(size, -1, np.int32)
    forest = Forest(record, place, root, subtree, below, weight, before)
    _search(forest, left, right, edges, start)
    return forest


@compiled
def _search(forest: Forest, left: Ints, right: Ints, edges: Ints, start: Ints) -> None:
    record, place, root, subtree, below, weight, before = forest
    size = len(weight)
    for edge in edges:
        start[left[edge] + 1] += 1
        start[right[edge] + 1] += 1
    cursor = np.empty(size, np.int64)
    for node in range(size):
        cursor[node] = start[node]
        start[node + 1] += start[node]
    incident, neighbor = np.empty(2 * len(edges), np.int32), np.empty(2 * len(edges), np.int32)
    for edge in edges:
        below[edge] = ON_A_CYCLE
        for end, other in ((left[edge], right[edge]), (right[edge], left[edge])):
            incident[cursor[end]], neighbor[cursor[end]] = edge, other
            cursor[end] += 1

    low, entry, stack = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    placed = 0
    for first in range(size):
        if place[first] >= 0:
            continue
        depth, stack[0], entry[first], component = 0, first, -1, placed
        while depth >= 0:
            node = stack[depth]
            if place[node] < 0:
                place[node] = low[node] = placed
                cursor[node] = start[node]
                record[placed], root[node] = node, component
                placed += 1
            if cursor[node] < start[node + 1]:
                edge, other = incident[cursor[node]], neighbor[cursor[node]]
                cursor[node] += 1
                if place[other] < 0:
                    depth += 1
                    stack[depth], entry[other] = other, edge
                elif edge != entry[node]:
                    low[node] = min(low[node], place[other])
                continue
            subtree[place[node]] = placed - place[node]
            depth -= 1
            if depth >= 0:
                low[stack[depth]] = min(low[stack[depth]], low[node])
                if low[node] == place[node]:
                    below[entry[node]] = place[node]
    for at in range(size):
        before[at + 1] = before[at] + weight[record[at]]
