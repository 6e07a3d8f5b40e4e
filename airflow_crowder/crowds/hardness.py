"""How hard a pair is for a simulated crowd: a match that looks unlike, or a non-match that looks alike."""

import numpy as np

from airflow_crowder.comparison.similarity import Similarity
from airflow_crowder.core.arrays import Labels

_MATCHES = 500


class Hardness:
    """A factor on the error rate, from 0 to 3, by a pair's rank in similarity among the true matches.

    Its mean is 1 over those matches, and over non-matches that look as alike as they do.
    """

    def __init__(self, truth: Labels, similarity: Similarity) -> None:
        self._truth, self._similarity = truth, similarity
        order = np.argsort(truth, kind="stable")
        chained = np.flatnonzero(np.diff(truth[order]) == 0)
        spread = chained[:: len(chained) // _MATCHES + 1]
        self._matches = np.sort([self._between(order[at], order[at + 1]) for at in spread])

    def __call__(self, left: int, right: int) -> float:
        rank = float(np.searchsorted(self._matches, self._between(left, right))) / max(len(self._matches), 1)
        return 3 * (1 - rank if self._truth[left] == self._truth[right] else rank) ** 2

    def _between(self, left: int, right: int) -> float:
        return float(self._similarity.between(np.array([left]), np.array([right]))[0, 0])
