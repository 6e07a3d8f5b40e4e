"""Features of a pair that come from the other candidate pairs of its two records."""

import numpy as np

from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.kernel import compiled, prefetch
from airflow_crowder.core.pairs import Pairs


def best_per_record(pairs: Pairs, score: Floats, default: float) -> Floats:
    """Per record, the highest score of its pairs, and at least ``default``."""
    return top_per_record(pairs, score, 1, default)[:, 0]


def top_per_record(pairs: Pairs, similarity: Floats, count: int = 8, default: float = 0) -> Floats:
    """Return each record's highest similarities as a (records, count) array, filled up with ``default``."""
    best = np.full((pairs.size, count), default, similarity.dtype)
    for records in (pairs.left, pairs.right):
        _rank(best, records, similarity)
    return best


@compiled
def _rank(best: Floats, records: Ints, similarity: Floats) -> None:
    for pair in range(len(records)):
        prefetch(best, records[min(pair + 16, len(records) - 1)] * best.shape[1])
        record, place = records[pair], best.shape[1] - 1
        if similarity[pair] > best[record, place]:
            while place and best[record, place - 1] < similarity[pair]:
                best[record, place] = best[record, place - 1]
                place -= 1
            best[record, place] = similarity[pair]


def rival_features(pairs: Pairs, similarity: Floats, ranked: Floats) -> list[Floats]:
    """Compute four features per pair.

    They are its lead over the better and the worse of its records' best rivals, and the sum and the difference of
    how crowded their neighbourhoods are.

    :param ranked: The result of ``top_per_record``.
    """
    first, second = (ranked[:, rank].copy() for rank in (0, 1))
    crowding = np.einsum("ij->i", ranked[:, 1:]) / (ranked.shape[1] - 1)

    def around(records: Ints) -> tuple[Floats, Floats]:
        best = first.take(records := records.astype(np.intp))
        return np.where(similarity >= best, second.take(records), best), crowding.take(records)

    rivals, crowded = zip(around(pairs.left), around(pairs.right), strict=True)
    return [
        2 * (similarity - np.maximum(*rivals)),
        2 * (similarity - np.minimum(*rivals)),
        crowded[0] + crowded[1],
        2 * abs(crowded[0] - crowded[1]),
    ]


def shared_partners(pairs: Pairs, chance: Floats) -> Floats:
    """Per pair, the cosine of its two records' chances to match each record, themselves included."""
    start, square = np.zeros(pairs.size + 1, np.int64), np.ones(pairs.size, np.float32)
    return _shared_partners(start, square, pairs.left, pairs.right, chance.astype(np.float32))


@compiled
def _shared_partners(start: Ints, square: Floats, left: Ints, right: Ints, chance: Floats) -> Floats:
    for pair in range(len(left)):
        for record in (left[pair], right[pair]):
            start[record] += 1
            square[record] += chance[pair] ** 2
    for record in range(len(square)):
        start[record + 1] += start[record]
    partner, listed = np.empty(2 * len(left), np.int32), np.empty(2 * len(left), np.float32)
    for pair in range(len(left)):
        for record, other in ((left[pair], right[pair]), (right[pair], left[pair])):
            start[record] -= 1
            partner[start[record]], listed[start[record]] = other, chance[pair]
    # The pairs are sorted, so each record's partners are too, from the last to the first.
    cosines = np.empty(len(left), np.float32)
    for pair in range(len(left)):
        prefetch(start, right[min(pair + 32, len(left) - 1)])
        prefetch(square, right[min(pair + 32, len(left) - 1)])
        prefetch(partner, start[right[min(pair + 16, len(left) - 1)]])
        one, other, shared = left[pair], right[pair], 2 * chance[pair]
        if start[one + 1] - start[one] > start[other + 1] - start[other]:
            one, other = other, one
        # Walking the longer list would take quadratic time for a record with very many partners.
        for at in range(start[one], start[one + 1]):
            low, high = start[other], start[other + 1] - 1
            while low < high and partner[at] != other:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if partner[middle] > partner[at] else (low, middle)
            if partner[low] == partner[at]:
                shared += listed[at] * listed[low]
        cosines[pair] = shared / np.sqrt(square[one] * square[other])
    return cosines
