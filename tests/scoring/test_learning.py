from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array, eye_array
from scipy.special import expit

from airflow_crowder.core.history import Votes
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring.learning import Regression, Rivals, learn
from airflow_crowder.votes.evidence import Evidence


@pytest.mark.parametrize(
    "chance",
    [
        lambda same, prior: np.where(same, 0.5, 0.02),
        lambda same, prior: np.where(same, 0.02, 0.5),
        lambda same, prior: 0.5 * expit(np.where(same, -prior, prior)),
    ],
    ids=["mostly yes", "mostly no", "corrections"],
)
def test_handpicked_labels_teach_a_feature_and_leave_the_threshold_and_the_slope(chance):
    rng = np.random.default_rng(0)
    prior, feature = rng.normal(0, 2, 60_000), rng.normal(0, 1, 60_000)
    same = rng.random(60_000) < expit(prior + 1.5 * feature)
    at = rng.random(60_000) < chance(same, prior)
    design = csr_array(np.column_stack([np.ones(60_000), 0.1 * prior, feature])[at])
    evidence = Evidence(
        np.where(same[at], 20.0, -20.0), np.ones(at.sum()), np.ones(at.sum(), bool), np.zeros(at.sum(), bool)
    )
    weights = Regression(prior[at], design, np.arange(3)).fit(evidence).weights
    assert weights == pytest.approx([0, 0, 1.5], abs=0.3)


def test_a_choice_among_rivals_teaches_what_sets_the_winner_apart():
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(0, 1, (2, 3000, 1))
    same = rng.random(3000) < np.exp(2 * ours[:, 0]) / (
        1 + np.exp(2 * ours[:, 0]) + 3 * np.exp(2 * theirs[:, 0])
    )
    rivals = Rivals(3 * eye_array(3000, format="csr"), csr_array(theirs))
    regression = Regression(np.zeros(3000), csr_array(ours), np.arange(1), rivals)
    evidence = Evidence(np.where(same, 20.0, -20.0), np.ones(3000), *np.zeros((2, 3000), bool))
    assert regression.fit(evidence).weights == pytest.approx([2], abs=0.2)


@pytest.mark.parametrize(("centre", "false_yes", "false_no"), [(-4, 0.42, 0.05), (4, 0.05, 0.42)])
def test_a_models_bias_is_not_learned_as_the_truth(centre, false_yes, false_no):
    rng, number, never = np.random.default_rng(0), np.arange(2000), np.zeros(2000, bool)
    prior = rng.normal(centre, 2.5, 2000)
    same = rng.random(2000) < expit(prior)
    said = same != (rng.random(2000) < np.where(same, false_no, false_yes))
    pairs, first, ones = Pairs.between(4000, 2 * number, 2 * number + 1), 0 * number, np.ones(2000)
    votes = Votes(number, pairs, first, said, never, never, first, ones, 0.15 * ones)
    regression = Regression(prior, csr_array(np.column_stack([ones, 0.3 * prior])), np.arange(2))
    learner = SimpleNamespace(fixed_logit=lambda _: np.nan * ones, regression=lambda *_: regression)
    model = learn(votes, learner)
    merged = regression.logit(model.weights) + model.evidence > 0
    assert (merged != same).sum() <= ((prior > 0) != same).sum()
