"""Questions that measure a tier rather than the table.

*Controls* have answers that are all but known, and show whether a tier guesses. *Repeats* show whether it has a
second opinion to give. The *sample* is a random few of its answers, which a trusted tier after it answers too.
"""

import numpy as np

from airflow_crowder.clustering.constrained import Clustering
from airflow_crowder.core.history import History, Turn
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.questions import CONTROLS, Purpose
from airflow_crowder.scoring.scored_pairs import ScoredPairs

# A tier starts with a control per so many answers of its budget, within limits, and later keeps to that rate.
_ANSWERS_PER_CONTROL, _FEWEST_CONTROLS, _MOST_FIRST_CONTROLS = 50, 4, 40
_MOST_CONTROLS_IN_DOUBT = 300
_SURE_MATCH, _SUREST_SHARE, _FEWEST_SUREST = 0.95, 0.1, 100
_MOST_REPEATS = 10
_ANSWERS_PER_SAMPLE, _LARGEST_SAMPLE = 5, 100


def controls_due(history: History, turn: Turn) -> int:
    """How many of the turn's questions are to be controls: at most half, unless the tier seems to guess."""
    standing, own = history.standings[turn.tier], history.tier == turn.tier
    if standing.trusted:
        return 0
    done = int(np.isin(history.purpose[own], CONTROLS).sum())
    if standing.guesses > 0.5:
        return turn.count
    first = np.clip(turn.allowance // _ANSWERS_PER_CONTROL, _FEWEST_CONTROLS, _MOST_FIRST_CONTROLS)
    owed = max(first, own.sum() // _ANSWERS_PER_CONTROL) - done
    if done < _MOST_CONTROLS_IN_DOUBT:
        owed = max(owed, int(2 * standing.guesses * turn.count))
    return int(np.clip(owed, 0, turn.count // 2))


def control_pairs(
    scored: ScoredPairs, clustering: Clustering, count: int, rng: np.random.Generator
) -> dict[Purpose, Pairs]:
    """Draw some of the surest matches, and pairs of unrelated records. There are spares for ``count`` controls."""
    pairs, labels, probability = scored.pairs, clustering.labels, clustering.probability
    sure = np.flatnonzero(
        (probability > _SURE_MATCH) & (labels[pairs.left] == labels[pairs.right]) & ~scored.voted
    )
    surest = sure[np.argsort(-scored.logit[sure], kind="stable")]
    surest = surest[: max(int(_SUREST_SHARE * len(sure)), _FEWEST_SUREST)]
    drawn = Pairs.between(pairs.size, *rng.integers(pairs.size, size=(2, 20 * count)))
    near = np.append(probability, 0)[pairs.find(drawn)] > 0.01
    return {
        Purpose.CONTROL_MATCH: pairs[rng.permutation(surest)],
        Purpose.CONTROL_DISTINCT: drawn[(labels[drawn.left] != labels[drawn.right]) & ~near],
    }


def repeats(scored: ScoredPairs, history: History, turn: Turn) -> Pairs:
    """While it is open whether an untrusted tier repeats itself: its answers that are likeliest to be wrong."""
    standing, votes = history.standings[turn.tier], history.votes
    if standing.trusted or not standing.may_repeat or standing.only_repeats:
        return votes.pairs[:0]
    votes = votes[votes.tier == turn.tier]
    at = scored.pairs.find(votes.pairs)
    support = np.where(votes.same, 1, -1) * scored.logit[at]
    once = np.flatnonzero((at >= 0) & (scored.votes[at] == 1))
    return votes.pairs[once[np.argsort(support[once], kind="stable")][: min(turn.count // 4, _MOST_REPEATS)]]


def sample_due(history: History, turn: Turn) -> int:
    """How many of the turn's questions are to measure the tiers before it."""
    if not history.standings[turn.tier].trusted:
        return 0
    own = history.tier == turn.tier
    wanted = min(-(-(int(own.sum()) + turn.count) // _ANSWERS_PER_SAMPLE), _LARGEST_SAMPLE)
    return max(wanted - int((history.purpose[own] == Purpose.SAMPLE).sum()), 0)


def sample_pairs(history: History, turn: Turn, rng: np.random.Generator) -> Pairs:
    """The pairs that earlier untrusted tiers have answered, in a random order."""
    votes = history.votes
    codes = np.unique(votes.pairs.codes[(votes.tier < turn.tier) & ~votes.trusted])
    return Pairs.from_codes(votes.pairs.size, rng.permutation(codes))
