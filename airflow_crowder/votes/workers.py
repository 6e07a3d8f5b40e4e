"""Each worker's error rates, and from them the weight of each vote."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.history import Votes

# The error rates assumed before any vote, and how many votes that assumption is worth.
_TRUSTED, _FALSE_NO, _FALSE_YES, _CROWD_PRIOR_VOTES = 0.01, 0.2, 0.1, 20
# A worker is taken to be like the crowd, until about this many votes say otherwise.
_WORKER_PRIOR_VOTES = 5
_SWEEPS = 50
# Controls are easier than the questions that matter, so they can only raise the rate that is assumed.
_LEAST_ON_HARD_PAIRS = 0.22


class WorkerModel(NamedTuple):
    """The fitted error rates of the workers, and what they imply for the votes and the pairs."""

    weight: Floats  # per vote: its log-likelihood ratio, for a match
    match: Floats  # per pair: the probability
    false_no: Floats  # per worker
    false_yes: Floats


def dawid_skene(votes: Votes, pair: Ints, prior: Floats | None = None) -> WorkerModel:
    """Estimate error rates and true answers by expectation maximisation (Dawid and Skene, 1979).

    :param pair: per vote, the number of its pair, from 0.
    :param prior: per pair, the log-odds of a match. Without it, one value is learned for all pairs.
    """
    workers, pairs = int(votes.worker.max(initial=-1)) + 1, int(pair.max(initial=-1)) + 1
    trusted = np.bincount(votes.worker, votes.trusted, workers) > 0
    group = np.zeros(workers, int)  # the trusted are one crowd, and so is each other tier
    group[votes.worker] = np.where(votes.trusted, 0, 1 + votes.tier)
    checked = np.zeros(workers)
    checked[votes.worker] = np.where(votes.error, votes.error.clip(_LEAST_ON_HARD_PAIRS), 0)
    assumed_no, assumed_yes = (
        np.where(trusted, _TRUSTED, np.where(checked, checked, rate)) for rate in (_FALSE_NO, _FALSE_YES)
    )
    # That a tier agrees with its own repeats says nothing of its rates. Only a prior can judge it.
    counted = votes.weight * ((votes.error == 0) | (prior is not None))

    def rate(chances: Floats, mistakes: Floats, assumed: Floats) -> Floats:
        had, made = (np.bincount(votes.worker, counted * count, workers) for count in (chances, mistakes))
        crowd = (np.bincount(group, made)[group] + _CROWD_PRIOR_VOTES * assumed) / (
            np.bincount(group, had)[group] + _CROWD_PRIOR_VOTES
        )
        return ((made + _WORKER_PRIOR_VOTES * crowd) / (had + _WORKER_PRIOR_VOTES)).clip(1e-3, 0.95)

    false_no, false_yes = assumed_no, assumed_yes
    odds = np.zeros(pairs) if prior is None else prior
    for _ in range(_SWEEPS):
        yes, no = np.log((1 - false_no) / false_yes), np.log(false_no / (1 - false_yes))
        weight = votes.weight * np.where(votes.same, yes[votes.worker], no[votes.worker])
        match = expit(odds + np.bincount(pair, weight, pairs))
        if prior is None:
            odds = np.full(pairs, logit((match.sum() + 1) / (pairs + 2)))
        false_no = rate(match[pair], match[pair] * ~votes.same, assumed_no)
        false_yes = rate(1 - match[pair], (1 - match[pair]) * votes.same, assumed_yes)
    return WorkerModel(weight, match, false_no, false_yes)


def log_likelihood(votes: Votes, pair: Ints, prior: Floats) -> float:
    """How well the pairs' log-odds ``prior`` explain the votes, given the error rates that suit them best."""
    fitted = dawid_skene(votes, pair, prior)
    false_yes = fitted.false_yes[votes.worker]
    if_distinct = votes.weight @ np.log(np.where(votes.same, false_yes, 1 - false_yes))
    ratio = np.bincount(pair, fitted.weight, len(prior))
    return float(if_distinct + (np.logaddexp(0, prior + ratio) - np.logaddexp(0, prior)).sum())
