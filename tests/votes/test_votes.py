import numpy as np
import pytest

from airflow_crowder.core.history import Votes
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.votes.evidence import vote_evidence
from airflow_crowder.votes.workers import dawid_skene


def crowd(false_no, false_yes, pairs=1500, trusted=False):
    rng, workers = np.random.default_rng(0), len(false_no)
    truth = rng.random(pairs) < 0.4
    pair, worker = np.repeat(np.arange(pairs), workers), np.tile(np.arange(workers), pairs)
    wrong = rng.random(len(pair)) < np.where(
        truth[pair], np.take(false_no, worker), np.take(false_yes, worker)
    )
    return (
        Votes(
            pair,
            Pairs(0, pair, pair),
            worker,
            truth[pair] != wrong,
            np.full(len(pair), trusted),
            pair < 0,
            0 * pair,
            np.ones(len(pair)),
            np.zeros(len(pair)),
        ),
        pair,
        truth,
    )


def test_error_rates_are_learned_per_worker_and_per_answer():
    false_no, false_yes = [0.4, 0.05, 0.1, 0.5], [0.02, 0.3, 0.1, 0.5]
    votes, pair, truth = crowd(false_no, false_yes)
    reading = dawid_skene(votes, pair)
    assert reading.false_no == pytest.approx(false_no, abs=0.07)
    assert reading.false_yes == pytest.approx(false_yes, abs=0.07)
    assert ((reading.match > 0.5) == truth).mean() > ((np.bincount(pair, votes.same) > 2) == truth).mean()


def test_a_crowd_that_misses_many_matches_proves_little_unless_it_is_trusted():
    def strongest(*rates, **settings):
        return abs(vote_evidence(*crowd(*rates, **settings)[:2]).ratio).max()

    assert strongest([0.4] * 3, [0.1] * 3) < 1 < 3 < strongest([0.05] * 3, [0.05] * 3)
    assert strongest([0.4] * 3, [0.1] * 3, trusted=True) > 3
