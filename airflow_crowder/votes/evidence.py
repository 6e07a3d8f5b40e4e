"""The evidence that the votes on a pair give for a match, beyond what its records already show.

People who often err do so together, and on the very pairs that the model finds hard: there, Mechanical Turk's
votes on product pairs say next to nothing. So some share of pairs is taken to mislead an untrusted crowd as a
whole, which caps what any number of its votes can prove. The share grows with the crowd's error rate.
"""

from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.history import Votes
from airflow_crowder.votes.workers import dawid_skene

# The share is _LEAST up to an error rate of _USUAL. Above that it rises, as far as repeated votes prove the rate.
_LEAST, _USUAL, _PER_EXCESS, _PAIRS_TO_PROVE = 0.03, 0.12, 5.0, 200
_MOST_MISSED, _MOST_IMAGINED = 0.6, 0.3


class Evidence(NamedTuple):
    """What the votes say about each pair."""

    ratio: Floats  # per pair: the log-likelihood ratio, for a match
    sample_weight: Floats  # per pair: how much its votes count in training, from 0 to 1
    handpicked: Flags  # per pair: whether any of its votes is
    noisy: Flags  # per pair: whether all its votes come from tiers that may repeat their mistakes

    def of(self, pairs: Ints) -> "Evidence":
        return Evidence._make(field[pairs] for field in self)


def vote_evidence(votes: Votes, pair: Ints, prior: Floats | None = None) -> Evidence:
    """Add up the votes on each pair, each weighted by its worker's error rates.

    :param pair: per vote, the number of its pair, from 0.
    :param prior: per pair, the model's log-odds of a match, against which the workers are judged.
    """
    weight, untrusted = dawid_skene(votes, pair, prior).weight, ~votes.trusted
    sure, unsure = (np.bincount(pair, weight * some).astype(float) for some in (votes.trusted, untrusted))
    handpicked = np.bincount(pair, votes.handpicked) > 0
    noisy = np.bincount(pair, votes.error == 0) == 0
    if not untrusted.any():
        return Evidence(sure, np.ones(len(sure)), handpicked, noisy)
    # These rates come from the workers' agreement alone, so a wrong model cannot discredit them.
    alone, workers = dawid_skene(votes, pair), votes.worker[untrusted]
    repeated = np.bincount(pair, untrusted) > 1
    missed = min(_misleading(alone.false_no[workers], alone.match[repeated].sum()), _MOST_MISSED)
    imagined = _misleading(alone.false_yes[workers], (1 - alone.match[repeated]).sum())
    imagined = min(imagined + missed**2 / 2, _MOST_IMAGINED)
    if_match = np.logaddexp(np.log1p(-missed) + unsure, np.log(missed))
    ratio = sure + if_match - np.logaddexp(np.log1p(-imagined), np.log(imagined) + unsure)
    return Evidence(ratio, np.where(sure != 0, 1, (1 - missed - imagined) ** 2), handpicked, noisy)


def _misleading(rates: Floats, pairs: float) -> float:
    """The share of pairs that mislead the crowd, given its error ``rates`` on so many repeated ``pairs``."""
    proof = pairs**2 / (pairs**2 + _PAIRS_TO_PROVE**2)
    return _LEAST + _PER_EXCESS * max(float(rates.mean()) - _USUAL, 0) * proof
