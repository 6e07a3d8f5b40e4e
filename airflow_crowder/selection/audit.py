"""Random questions that check what selection takes for granted.

The strata take turns: links that the result is sure of, merges that it is sure to refuse, and pairs that are not
candidates at all. The first two correct the calibration's tails, and the third says how many matches were missed.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaincinv

from airflow_crowder.core.arrays import Flags, Floats, Labels
from airflow_crowder.core.history import History, Turn
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.questions import Purpose
from airflow_crowder.scoring.scored_pairs import ScoredPairs
from airflow_crowder.selection.worlds import LinkWorlds

_QUESTIONS_PER_AUDIT = 20
_SURE = 0.1
_DRAWS = 20


def audits_due(history: History, turn: Turn) -> int:
    """How many of the turn's questions are to be audits."""
    own, count = history.purpose[history.tier == turn.tier], turn.count
    owed = (len(own) + count) // _QUESTIONS_PER_AUDIT - int((own == Purpose.AUDIT).sum())
    return int(np.clip(owed, 0, count // _QUESTIONS_PER_AUDIT + 1))


def audit_pairs(
    worlds: LinkWorlds,
    scored: ScoredPairs,
    labels: Labels,
    turn: int,
    askable: Flags,
    rng: np.random.Generator,
) -> Iterator[Pairs]:
    """Yield random pairs from the stratum whose ``turn`` it is, then from the next.

    :param labels: the result.
    :param askable: per link, whether it may be asked about.
    """
    links = worlds.links
    sure = askable & ~links.voted & ~links.forbidden & (worlds.error_probability < _SURE)
    for stratum in (turn + np.arange(3)) % 3:
        if stratum == 2:
            yield from _near_misses(scored, labels, rng)
            continue
        # In proportion to the pairs at risk, with a floor for errors that the model cannot imagine.
        weights = worlds.decided_pairs * (worlds.error_probability + 0.01)
        weights *= sure & (links.inner == (stratum == 0))
        if weights.any():
            yield links.pairs[rng.choice(len(weights), _DRAWS, p=weights / weights.sum())]


def _near_misses(scored: ScoredPairs, labels: Labels, rng: np.random.Generator) -> Iterator[Pairs]:
    """For random records, yield the closest records of the entities that no candidate reaches."""
    pairs = scored.pairs
    closeness = np.tile(np.exp(scored.logit.clip(-20, 0) / 4), 2)
    ends = np.concatenate([pairs.left, pairs.right])
    others = np.concatenate([pairs.right, pairs.left])
    graph = csr_array((closeness, (ends, others)), shape=(pairs.size, pairs.size))
    entities = labels[ends]
    for record in rng.integers(pairs.size, size=_DRAWS).tolist():
        two = graph[[record]] @ graph
        reached = (two + two @ graph / 10).tocoo()
        known = [labels[record], *labels[others[entities == labels[record]]]]
        new = ~np.isin(labels[reached.col], known)
        found = Pairs.between(
            pairs.size, np.full(new.sum(), record), reached.col[new][np.argsort(-reached.data[new])]
        )
        yield found[:3]


def missed_shares(shape: float, rate: float, count: int) -> Floats:
    """Return ``count`` evenly spaced quantiles of the share of true pairs missed, a gamma distribution."""
    return gammaincinv(shape, (np.arange(count) + 0.5) / count) / rate
