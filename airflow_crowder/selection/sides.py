"""Counting the pairs that a result and a world share, across the two *sides* of an edge.

Take an edge out of a graph. If its ends then lie in two components, the edge decides the pairs across them.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.kernel import borrowing, compiled
from airflow_crowder.selection.bridges import Forest


class Side(NamedTuple):
    """The component that starts at place ``root``, or part of it: ``[start, stop)`` less a gap."""

    root: int
    start: int
    stop: int
    gap_start: int
    gap_size: int


class Cells(NamedTuple):
    """A contingency table. The places of each component hold its records' labels in another forest, sorted."""

    label: Ints
    before: Ints  # per place and one more, the weight of the earlier places


@borrowing
def f1(shared: int, total: int) -> float:
    """Pairwise F1, from the pairs that two clusterings share and the sum of their pairs."""
    return 2 * shared / total if total else 1.0


@borrowing
def component_weight(forest: Forest, root: int) -> int:
    return forest.before[root + forest.subtree[root]] - forest.before[root]


@compiled
def pair_count(forest: Forest) -> int:
    """The number of pairs of records that lie in one component."""
    twice = 0
    for record, root in enumerate(forest.root):
        twice += forest.weight[record] * (component_weight(forest, root) - 1)
    return twice // 2


@borrowing
def shared_pairs(forest: Forest, cells: Cells) -> int:
    """The number of pairs of records that lie in one component of both forests."""
    pairs = start = 0
    for stop in range(1, len(cells.label) + 1):
        ends = stop == len(cells.label) or forest.root[forest.record[stop]] == stop
        if ends or cells.label[stop] != cells.label[start]:
            weight = cells.before[stop] - cells.before[start]
            pairs, start = pairs + weight * (weight - 1) // 2, stop
    return pairs


def cells_of(forest: Forest, other: Forest) -> Cells:
    """The contingency table of two forests on the same records."""
    size = len(forest.root)
    cells = Cells(np.empty(size, np.int32), np.zeros(size + 1, np.int64))
    _fill_cells(cells, forest.root, forest.weight, other.record, other.root, np.zeros(size, np.int32))
    return cells


@compiled
def _fill_cells(cells: Cells, root: Ints, weight: Ints, in_order: Ints, label: Ints, filled: Ints) -> None:
    for record in in_order:
        place = root[record] + filled[root[record]]
        cells.label[place], cells.before[place + 1] = label[record], weight[record]
        filled[root[record]] += 1
    for place in range(len(root)):
        cells.before[place + 1] += cells.before[place]


@borrowing
def _bisect(values: Ints, low: int, high: int, value: int) -> int:
    """The first place from ``low`` to ``high`` that has no smaller value."""
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@borrowing
def cell_size(cells: Cells, subtree: Ints, root: int, label: int) -> int:
    """The weight of the records in the component at ``root`` that have ``label`` in the other forest."""
    stop = root + subtree[root]
    first = _bisect(cells.label, root, stop, label)
    return cells.before[_bisect(cells.label, first, stop, label + 1)] - cells.before[first]


@borrowing
def decides(forest: Forest, pair: int, one: int, other: int) -> bool:
    """Whether the pair's records are connected with its edge, and apart without it."""
    return forest.below[pair] >= 0 or forest.root[one] != forest.root[other]


@borrowing
def sides(forest: Forest, pair: int, one: int, other: int) -> tuple[Side, Side]:
    """Return the smaller and the larger side of a pair whose edge ``decides``."""
    below = forest.below[pair]
    if below >= 0:
        first = _subtree(forest, forest.root[one], forest.root[one], below, forest.subtree[below])
        second = _subtree(forest, forest.root[one], below, below, 0)
    else:
        first = _subtree(forest, forest.root[one], forest.root[one], 0, 0)
        second = _subtree(forest, forest.root[other], forest.root[other], 0, 0)
    return (first, second) if side_size(first) <= side_size(second) else (second, first)


@borrowing
def _subtree(forest: Forest, root: int, start: int, gap_start: int, gap_size: int) -> Side:
    stop = start + forest.subtree[start]
    return Side(int64(root), int64(start), int64(stop), int64(gap_start), int64(gap_size))


@borrowing
def side_size(side: Side) -> int:
    """The number of places in a side."""
    return side.stop - side.start - side.gap_size


@borrowing
def side_weight(forest: Forest, side: Side) -> int:
    """The weight of the records in a side."""
    gap = forest.before[side.gap_start + side.gap_size] - forest.before[side.gap_start]
    return forest.before[side.stop] - forest.before[side.start] - gap


@borrowing
def place_in(side: Side, i: int) -> int:
    """The ``i``-th place of a side."""
    return side.start + i + (side.gap_size if side.start + i >= side.gap_start else 0)


@borrowing
def holds(side: Side, place: int) -> bool:
    """Whether a place lies in a side."""
    return side.start <= place < side.stop and not side.gap_start <= place < side.gap_start + side.gap_size


@borrowing
def across(small: Side, large: Side, forest: Forest, label: Ints, cells: Cells, tally: Ints) -> int:
    """Count the pairs across two sides whose records have the same ``label``. ``tally`` is scratch, all zero."""
    for i in range(side_size(small)):
        record = forest.record[place_in(small, i)]
        tally[label[record]] += forest.weight[record]
    pairs = 0
    for i in range(side_size(small)):
        found = label[forest.record[place_in(small, i)]]
        if tally[found]:
            partners = cell_size(cells, forest.subtree, large.root, found)
            pairs += int64(tally[found]) * (partners - tally[found] * (small.root == large.root))
            tally[found] = 0
    return pairs
