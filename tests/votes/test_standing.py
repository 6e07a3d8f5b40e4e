"""What a tier's answers show about it, and what its votes then weigh."""

import pytest

from airflow_crowder import run
from airflow_crowder.api import open_job
from airflow_crowder.core.history import Standing
from airflow_crowder.core.questions import Purpose
from airflow_crowder.votes.standing import chance_of_guessing, chance_of_repeating


@pytest.mark.parametrize(
    ("on_matches", "on_others", "useless"),
    [
        ((10, 0), (0, 10), True),
        ((0, 10), (10, 0), True),
        ((20, 20), (20, 20), True),
        ((0, 0), (60, 60), True),  # a table without a sure match
        ((17, 3), (17, 3), False),
        ((30, 20), (49, 1), False),  # a crowd that misses many matches
        ((0, 1), (1, 1), False),
    ],
)
def test_controls_tell_guessing_from_erring(on_matches, on_others, useless):
    controls = on_matches[0] + on_others[0], sum(on_matches + on_others)
    standing = Standing(False, guesses=chance_of_guessing(on_matches, on_others), controls=controls)
    assert standing.useless == useless


def test_second_answers_tell_one_model_from_a_pool_whatever_their_names():
    for workers in (1, 5):
        assert Standing(False, repeats=chance_of_repeating(40, 0, workers)).only_repeats
        assert not Standing(False, repeats=chance_of_repeating(15, 5, workers)).may_repeat


def test_a_repeat_is_no_new_evidence_and_a_persons_answer_replaces_the_models(write_job):
    simulated = {"kind": "simulated", "truth": "truth.csv"}
    model = {"consistent": True, "error_rate": 0.15, "trusted": False, "budget": {"answers": 60}}
    people = {"price": 0.1, "budget": {"answers": 10}}
    run(job := write_job(crowd=[simulated | model, simulated | people], budget=None, batch_size=20))
    with open_job(job) as resources:
        history = resources.feedback(resources.loaded()).history
    votes = history.votes
    again = history.asked.codes[(history.purpose == Purpose.SECOND_OPINION) & (history.tier == 0)]
    weights = [votes.weight[(votes.pairs.codes == code) & ~votes.trusted].sum() for code in again]
    single = 1 - history.standings[0].guesses
    assert single <= max(weights) < 1.25 * single
    checked = set(votes.pairs.codes[votes.trusted])
    assert checked & set(history.asked.codes[history.tier == 0])
    assert not checked & set(votes.pairs.codes[~votes.trusted])
