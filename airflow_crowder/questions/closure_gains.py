"""What an answer gains in one world, for transitive closure, without resolving anything again.

Pairwise F1 is twice the pairs that result and world share, over the sum of their pairs. Take the question's
edge out of a graph. If its ends then lie in two components, its *sides*, the edge decides exactly the pairs
across them. So the three counts change by amounts that a walk over the smaller sides finds.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, njit

from airflow_crowder.model.arrays import Floats, Ints
from airflow_crowder.questions.bridges import ABSENT, Forest


class _Side(NamedTuple):
    """The component that starts at place ``root``, or part of it: ``[start, stop)`` less a gap."""

    root: int
    start: int
    stop: int
    gap_start: int
    gap_size: int


@njit(cache=True, nogil=True)
def closure_gains(
    result: Forest, world: Forest, left: Ints, right: Ints, probability: Floats, questions: Ints
) -> Floats:
    """Per question: the chance that its answer changes the result, times the F1 that the change gains.

    Both results are scored against this world with the question's edge set to that answer. The gain is 0
    where no answer changes the result.
    """
    result_cells, world_cells = _cells(result, world), _cells(world, result)
    shared = _pairs_within_runs(result_cells, result.root[result.record])
    total = _pair_count(result) + _pair_count(world)
    tally = np.zeros(len(result.root), np.int32)
    gains = np.zeros(len(questions))
    for i, pair in enumerate(questions):
        if not _decides(result, pair, left[pair], right[pair]):
            continue
        in_result, in_world = result.below[pair] != ABSENT, world.below[pair] != ABSENT
        small, large = _sides(result, pair, left[pair], right[pair])
        by_result, by_world = _size(small) * _size(large), 0
        # Shared pairs that need the edge in the result only, in the world only, and in both.
        need_result = _across(small, large, result, world.root, result_cells, tally)
        need_world = need_both = 0
        if _decides(world, pair, left[pair], right[pair]):
            few, many = _sides(world, pair, left[pair], right[pair])
            by_world = _size(few) * _size(many)
            need_both = _across_both(result, small, large, world, few, many, result_cells)
            need_world = _across(few, many, world, result.root, world_cells, tally) - in_result * need_both
            need_result -= in_world * need_both

        shared_if_no = shared - in_result * need_result - in_world * (need_world + in_result * need_both)
        total_if_no = total - in_result * by_result - in_world * by_world
        if in_result:
            kept = _f1(shared_if_no + need_result, total_if_no + by_result)
            gains[i] = (1 - probability[pair]) * (_f1(shared_if_no, total_if_no) - kept)
        else:
            kept_shared, kept_total = shared_if_no + need_world, total_if_no + by_world
            merged = _f1(kept_shared + need_result + need_both, kept_total + by_result)
            gains[i] = probability[pair] * (merged - _f1(kept_shared, kept_total))
    return gains


@njit(cache=True, inline="always")
def _f1(shared: int, total: int) -> float:
    return 2 * shared / total if total else 1.0


@njit(cache=True)
def _pair_count(forest: Forest) -> int:
    return (forest.subtree[forest.root].sum() - len(forest.root)) // 2


@njit(cache=True)
def _pairs_within_runs(inner: Ints, outer: Ints) -> int:
    pairs = run = 0
    for i in range(1, len(inner)):
        run = run + 1 if inner[i] == inner[i - 1] and outer[i] == outer[i - 1] else 0
        pairs += run
    return pairs


@njit(cache=True)
def _cells(forest: Forest, other: Forest) -> Ints:
    """In the places of each component of ``forest``: its records' labels in ``other``, sorted."""
    cells = np.empty(len(forest.root), np.int32)
    filled = np.zeros(len(forest.root), np.int32)
    for record in other.record:
        root = forest.root[record]
        cells[root + filled[root]] = other.root[record]
        filled[root] += 1
    return cells


@njit(cache=True, inline="always")
def _cell(cells: Ints, subtree: Ints, root: int, label: int) -> int:
    """How many records of the component at ``root`` have ``label`` in the other forest."""
    stop = root + subtree[root]
    first = _bisect(cells, root, stop, label)
    return _bisect(cells, first, stop, label + 1) - first


@njit(cache=True, inline="always")
def _bisect(values: Ints, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@njit(cache=True, inline="always")
def _decides(forest: Forest, pair: int, one: int, other: int) -> bool:
    """Whether the pair's records are connected with its edge, and apart without it."""
    return forest.below[pair] >= 0 or forest.root[one] != forest.root[other]


@njit(cache=True, inline="always")
def _sides(forest: Forest, pair: int, one: int, other: int) -> tuple[_Side, _Side]:
    """The smaller and the larger side of a pair."""
    below = forest.below[pair]
    if below >= 0:
        first = _subtree(forest, forest.root[one], forest.root[one], below, forest.subtree[below])
        second = _subtree(forest, forest.root[one], below, below, 0)
    else:
        first = _subtree(forest, forest.root[one], forest.root[one], 0, 0)
        second = _subtree(forest, forest.root[other], forest.root[other], 0, 0)
    return (first, second) if _size(first) <= _size(second) else (second, first)


@njit(cache=True, inline="always")
def _subtree(forest: Forest, root: int, start: int, gap_start: int, gap_size: int) -> _Side:
    stop = start + forest.subtree[start]
    return _Side(int64(root), int64(start), int64(stop), int64(gap_start), int64(gap_size))


@njit(cache=True, inline="always")
def _size(side: _Side) -> int:
    return side.stop - side.start - side.gap_size


@njit(cache=True, inline="always")
def _place(side: _Side, i: int) -> int:
    return side.start + i + (side.gap_size if side.start + i >= side.gap_start else 0)


@njit(cache=True, inline="always")
def _holds(side: _Side, place: int) -> bool:
    return side.start <= place < side.stop and not side.gap_start <= place < side.gap_start + side.gap_size


@njit(cache=True, inline="always")
def _across(small: _Side, large: _Side, forest: Forest, label: Ints, cells: Ints, tally: Ints) -> int:
    """The pairs across two sides whose records have the same ``label``. ``tally`` is left all zero."""
    for i in range(_size(small)):
        tally[label[forest.record[_place(small, i)]]] += 1
    pairs = 0
    for i in range(_size(small)):
        found = label[forest.record[_place(small, i)]]
        if tally[found]:
            partners = _cell(cells, forest.subtree, large.root, found)
            pairs += tally[found] * (partners - tally[found] * (small.root == large.root))
            tally[found] = 0
    return pairs


@njit(cache=True, inline="always")
def _across_both(
    result: Forest, small: _Side, large: _Side, world: Forest, few: _Side, many: _Side, cells: Ints
) -> int:
    """The pairs that lie across the sides in the result and across those in the world."""
    small_few = small_many = large_few = 0
    for i in range(_size(small)):
        place = world.place[result.record[_place(small, i)]]
        small_few += _holds(few, place)
        small_many += _holds(many, place)
    for i in range(_size(few)):
        large_few += _holds(large, result.place[world.record[_place(few, i)]])
    # The larger sides are never walked: their overlap is what their components share, less the rest.
    split_result, split_world = small.root == large.root, few.root == many.root
    large_many = _cell(cells, result.subtree, large.root, many.root)
    large_many -= split_result * (small_many + split_world * small_few) + split_world * large_few
    return small_few * large_many + small_many * large_few
