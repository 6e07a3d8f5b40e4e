"""What an answer gains in one world, for transitive closure, without resolving anything again.

Pairwise F1 is twice the pairs that result and world share, over the sum of their pairs. An answer changes
those three counts by amounts that a walk over the smaller sides of its edge finds.
"""

import numpy as np

from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.kernel import compiled, inlined
from airflow_crowder.selection.bridges import ABSENT, Forest
from airflow_crowder.selection.sides import (
    Cells,
    Side,
    across,
    cell_size,
    cells_of,
    decides,
    f1,
    holds,
    pair_count,
    place_in,
    shared_pairs,
    side_size,
    sides,
)


def closure_gains(
    result: Forest, world: Forest, left: Ints, right: Ints, probability: Floats, questions: Ints
) -> Floats:
    """Per question, the chance that its answer changes the result, times the F1 that the change gains.

    Both results are scored against this world with the question's edge set to that answer.

    :param result: the forest of the matched pairs. Like ``world``, it gives every record a weight of 1.
    :param probability: per pair of ``left`` and ``right``, the chance of a yes.
    :param questions: the indices of the pairs to score.
    """
    cells = cells_of(result, world), cells_of(world, result)
    return _gains(result, world, cells, left, right, probability, questions)


@compiled
def _gains(
    result: Forest,
    world: Forest,
    cells: tuple[Cells, Cells],
    left: Ints,
    right: Ints,
    probability: Floats,
    questions: Ints,
) -> Floats:
    result_cells, world_cells = cells
    shared = shared_pairs(result, result_cells)
    total = pair_count(result) + pair_count(world)
    tally = np.zeros(len(result.root), np.int32)
    gains = np.zeros(len(questions))
    for i, pair in enumerate(questions):
        if not decides(result, pair, left[pair], right[pair]):
            continue
        in_result, in_world = result.below[pair] != ABSENT, world.below[pair] != ABSENT
        small, large = sides(result, pair, left[pair], right[pair])
        by_result, by_world = side_size(small) * side_size(large), 0
        # Shared pairs that need the edge in the result only, in the world only, and in both.
        need_result = across(small, large, result, world.root, result_cells, tally)
        need_world = need_both = 0
        if decides(world, pair, left[pair], right[pair]):
            few, many = sides(world, pair, left[pair], right[pair])
            by_world = side_size(few) * side_size(many)
            need_both = _across_both(result, small, large, world, few, many, result_cells)
            need_world = across(few, many, world, result.root, world_cells, tally) - in_result * need_both
            need_result -= in_world * need_both

        shared_if_no = shared - in_result * need_result - in_world * (need_world + in_result * need_both)
        total_if_no = total - in_result * by_result - in_world * by_world
        if in_result:
            kept = f1(shared_if_no + need_result, total_if_no + by_result)
            gains[i] = (1 - probability[pair]) * (f1(shared_if_no, total_if_no) - kept)
        else:
            kept_shared, kept_total = shared_if_no + need_world, total_if_no + by_world
            merged = f1(kept_shared + need_result + need_both, kept_total + by_result)
            gains[i] = probability[pair] * (merged - f1(kept_shared, kept_total))
    return gains


@inlined
def _across_both(
    result: Forest, small: Side, large: Side, world: Forest, few: Side, many: Side, cells: Cells
) -> int:
    """The pairs that lie across the sides in the result and across those in the world."""
    small_few = small_many = large_few = 0
    for i in range(side_size(small)):
        place = world.place[result.record[place_in(small, i)]]
        small_few += holds(few, place)
        small_many += holds(many, place)
    for i in range(side_size(few)):
        large_few += holds(large, result.place[world.record[place_in(few, i)]])
    # The larger sides are never walked: their overlap is what their components share, less the rest.
    split_result, split_world = small.root == large.root, few.root == many.root
    large_many = cell_size(cells, result.subtree, large.root, many.root)
    large_many -= split_result * (small_many + split_world * small_few) + split_world * large_few
    return small_few * large_many + small_many * large_few
