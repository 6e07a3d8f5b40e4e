"""What untrusted votes on two unlike names do to a stream's verdicts."""

import numpy as np
import pytest

from airflow_crowder.core.history import History, Standing, Votes
from airflow_crowder.core.pairs import Pairs, Verdicts
from airflow_crowder.streaming.answers import train
from tests.support.chains import stream_of


def trained_on(said):
    count, nothing = len(said), np.zeros(len(said), bool)
    pairs, number = Pairs.between(2, [0] * count, [1] * count), np.arange(count)
    votes = Votes(
        number,
        pairs,
        number,
        np.array(list(said)) == "y",
        nothing,
        nothing,
        0 * number,
        np.ones(count),
        np.zeros(count),
    )
    history = History(
        pairs,
        np.full(count, "selection"),
        nothing,
        nothing,
        0 * number,
        votes,
        Verdicts(pairs[:0], nothing[:0]),
        [Standing(False)],
    )
    return train(stream_of(["mice", "rodent"], [0, 1]), history)


@pytest.mark.parametrize(("said", "verdict"), [("y", 0), ("nyy", 0), ("yyyy", 1), ("n", -1)])
def test_only_a_clear_majority_outweighs_the_model(said, verdict):
    assert trained_on(said).answered.verdict.tolist() == [verdict]


def test_a_no_makes_an_unlikely_merge_no_likelier():
    model = trained_on("n")
    assert model.answered.logit[0] < model.held_out[0] < -5
