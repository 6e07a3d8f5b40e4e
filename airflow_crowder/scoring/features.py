"""The features of the candidate pairs, to which answers give weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from airflow_crowder.comparison.vectors import BLANK_LEVEL, FULL_LEVEL
from airflow_crowder.core.array_store import ArrayHandle, ArrayStore, InMemoryArrays
from airflow_crowder.core.arrays import Floats, Ints, read_only
from airflow_crowder.core.kernel import compiled
from airflow_crowder.core.threads import threaded

T = TypeVar("T")
_SECONDS_PER_LEVEL = 4e-9


class Levels(NamedTuple):
    """The stored comparison vectors, in blocks that are read one at a time. Some rows belong to no pair."""

    handles: Sequence[ArrayHandle]
    lengths: Sequence[int]  # the rows of each block

    def each_block(self, function: Callable[[slice, Ints], T], width: int) -> list[T]:
        """Call ``function`` with each block's rows, and its levels as a (rows, width) array."""
        stops = np.cumsum(self.lengths)

        def on_block(number: int) -> T:
            levels = self.handles[number].read()["levels"].reshape(self.lengths[number], width)
            return function(slice(stops[number] - len(levels), stops[number]), read_only(levels))

        return list(threaded(on_block, range(len(stops)), sum(self.lengths) * width * _SECONDS_PER_LEVEL))

    def compacted(self, max_rows: int) -> "Levels":
        """Join the last two blocks if they are small, or each update would add a file."""
        if (rows := sum(self.lengths[-2:])) > max_rows:
            return self
        both = np.concatenate([handle.read()["levels"] for handle in self.handles[-2:]])
        return Levels([*self.handles[:-2], InMemoryArrays({"levels": both})], [*self.lengths[:-2], rows])


@dataclass(frozen=True)
class Features:
    """A (pairs, features) matrix that is never held whole: the measures, and then the ``context``.

    Each feature is scaled to how far it may move a logit. A blank gets 0, so that it is no evidence.
    """

    levels: Levels
    row: Ints  # per pair, in ``levels``
    spread: Floats  # per measure
    centres: Floats  # per measure
    context: Sequence[Floats]  # the features that are not measures

    @property
    def width(self) -> int:
        return len(self.spread) + len(self.context)

    def of(self, at: Ints) -> Floats:
        """Return the rows of the pairs ``at``."""
        rows, found = self.row[at], np.empty((len(at), len(self.spread)), np.uint8)

        def copy(span: slice, block: Ints) -> None:
            inside = (span.start <= rows) & (rows < span.stop)
            found[inside] = block[rows[inside] - span.start]

        self.levels.each_block(copy, len(self.spread))
        measures = self._values[np.arange(len(self.spread)), found]
        return np.column_stack([measures, *(feature[at] for feature in self.context)])

    def weighted(self, weights: Floats) -> Floats:
        """Return the product of the matrix and ``weights``."""
        effects, sums = self._values * weights[: len(self.spread), None], np.empty(sum(self.levels.lengths))
        self.levels.each_block(lambda span, block: _sum(sums[span], block, effects), len(self.spread))
        found = sums[self.row]
        for feature, weight in zip(self.context, weights[len(self.spread) :], strict=True):
            found += weight * feature
        return found

    def centred(self, doubt: Floats) -> "Features":
        """Centre the measures on their means weighted by ``doubt``, so that they can part the doubtful pairs."""
        weights = np.zeros(sum(self.levels.lengths))
        weights[self.row] = doubt
        sums = self.levels.each_block(lambda span, block: _totals(block, weights[span]), len(self.spread))
        weighted, filled = sum(sums, np.zeros((2, len(self.spread))))
        return replace(self, centres=weighted / filled.clip(1e-12) / FULL_LEVEL)

    def without_unused(self, store: ArrayStore) -> "Features":
        """Store the blocks again, without the rows that belong to no pair."""
        used = np.zeros(sum(self.levels.lengths), bool)
        used[self.row] = True
        blocks = self.levels.each_block(
            lambda span, block: (
                store.put("measures", {"levels": block[used[span]].ravel()}),
                int(used[span].sum()),
            ),
            len(self.spread),
        )
        return replace(self, levels=Levels(*zip(*blocks, strict=True)), row=(used.cumsum() - 1)[self.row])

    @property
    def _values(self) -> Floats:
        """The feature's value per measure and level."""
        values = self.spread[:, None] * (np.arange(BLANK_LEVEL + 1) / FULL_LEVEL - self.centres[:, None])
        values[:, BLANK_LEVEL] = 0
        return values


@compiled
def _sum(sums: Floats, levels: Ints, effects: Floats) -> None:
    for row in range(len(levels)):
        total = 0.0
        for column in range(len(effects)):
            total += effects[column, levels[row, column]]
        sums[row] = total


def _totals(levels: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Per measure, the weighted sum of the levels that are not blank, and the sum of their weights."""
    weighted, filled = np.zeros((2, levels.shape[1]))
    _add_totals(weighted, filled, levels, weights)
    return weighted, filled


@compiled
def _add_totals(weighted: Floats, filled: Floats, levels: Ints, weights: Floats) -> None:
    for row in range(len(levels)):
        weight = weights[row]
        for column in range(len(filled)):
            counted = weight if levels[row, column] != BLANK_LEVEL else 0.0
            weighted[column] += counted * levels[row, column]
            filled[column] += counted
