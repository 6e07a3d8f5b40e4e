"""How good a result probably is, judged against sampled worlds."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from airflow_crowder.metrics import agreement, pairwise
from airflow_crowder.model.arrays import Floats, Labels


class Estimate(NamedTuple):
    f1: float
    confidence: Floats
    """Per record: the expected Jaccard overlap of its entity with its true one."""


def estimate(result: Labels, worlds: Iterable[Labels]) -> Estimate:
    scores = []
    confidence = np.zeros(len(result))
    for world in worlds:
        scores.append(pairwise(result, world).f1)
        confidence += agreement(result, world)
    return Estimate(float(np.mean(scores)), confidence / len(scores))
