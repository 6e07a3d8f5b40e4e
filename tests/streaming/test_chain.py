"""The chain against its definition, on inputs small enough to enumerate."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.streaming.chain import sample
from airflow_crowder.streaming.compression import merged, run_leaders
from airflow_crowder.streaming.contexts import DIMENSIONS
from airflow_crowder.streaming.factors import exceeds, scratch, sums_of
from airflow_crowder.streaming.forms import PRIOR
from airflow_crowder.streaming.members import members_of
from airflow_crowder.streaming.optimizer import EARLY, SKIPPED, Strategy, trained_costs, worth_compressing
from tests.support.chains import canonical, partitions, score, stream_of, whole_part

EXACT_STRATEGIES = {"baseline": Strategy(), "sums and skipping": Strategy(skips=True, uses_sums=True)}
# Milder than the real ones, so that many clusterings are likely.
MILD = 0.3 * np.array(list(PRIOR.values()))


FREE = Constraints.none(6)
LIMITED = Constraints(np.int32([0, -1, -1, 0, -1, -1]), np.int32([[-1], [1], [-1], [-1], [2], [2]]))


def allowed(labels, answers, constraints):
    entity = np.array(labels)
    for one, other, verdict in answers:
        if verdict > 0:
            entity[entity == entity[other]] = entity[one]
    apart = all(entity[one] != entity[other] for one, other, verdict in answers if verdict < 0)
    return apart and constraints.allow(Pairs(6, *np.nonzero(np.triu(entity == entity[:, None], 1)))).all()


@pytest.mark.parametrize("strategy", EXACT_STRATEGIES.values(), ids=EXACT_STRATEGIES)
@pytest.mark.parametrize(
    ("answers", "constraints"),
    [((), FREE), ([(0, 4, 1), (3, 4, -1)], FREE), ([(2, 5, 1)], LIMITED)],
    ids=["free", "with answers", "with a source and a rule"],
)
def test_visits_match_the_enumerated_distribution(strategy, answers, constraints):
    context = np.zeros((6, DIMENSIONS))
    context[0, 0], context[1, 0], context[2, :2] = 1.1, -1.1, (0.9, 0.3)  # the genes may well be two
    names = ["gene", "gene", "gene", "genes", "genetic", "genome"]
    part = whole_part(
        stream_of(names, [0, 1, 2, 3, 4, 5], context, answers, weights=MILD, constraints=constraints)
    )
    states = partitions(6)
    exact = softmax(
        [score(part, labels) if allowed(labels, answers, constraints) else -np.inf for labels in states]
    )
    worlds = sample(part, strategy, 60_000, 10, np.random.default_rng(0), settle=False).worlds
    visits = Counter(map(canonical, worlds.tolist()))
    seen = np.array([visits[labels] for labels in states]) / len(worlds)
    assert (exact > 0.01).sum() > 10
    assert not seen[exact == 0].any()
    assert abs(seen - exact).sum() / 2 < 0.02


def random_stream(rng, size=60):
    names = rng.choice(["cell", "cells", "cellular", "cello", "mouse", "mice"], size)
    return stream_of(names, rng.integers(3, size=size), rng.normal(size=(size, DIMENSIONS)) / 11)


def judge(part, strategy, items, to, bar, seed=0):
    members, group = members_of(part.labels, part.factors.share), scratch(part.factors)
    group.items[: len(items)], group.inside[items] = items, True
    sums, rng = sums_of(part.factors, members), np.random.default_rng(seed)
    return exceeds(part.factors, members, sums, group, len(items), to, bar, strategy, rng)


@pytest.mark.parametrize("seed", range(5))
def test_compression_and_the_exact_strategies_change_no_score(seed):
    plain = random_stream(np.random.default_rng(seed))
    items, place = merged(plain.items, run_leaders(plain.items.form, plain.items.cluster, plain.pinned))
    assert len(items.form) <= 18
    moving = np.flatnonzero((plain.items.cluster == 0) & (plain.items.form <= 1))
    before, after = plain.items.cluster, np.where(np.isin(np.arange(60), moving), 1, plain.items.cluster)
    part, small = whole_part(plain), whole_part(replace(plain, items=items, item_of=place))
    assert score(small, items.cluster) == pytest.approx(score(part, before), abs=0.01)
    gain = score(part, after) - score(part, before)
    for graph, group in ((part, moving), (small, np.unique(place[moving]))):
        for strategy in EXACT_STRATEGIES.values():
            assert [judge(graph, strategy, group, 1, gain + off)[0] for off in (-0.01, 0.01)] == [True, False]


def test_a_hopeless_move_is_skipped_and_a_clear_one_stops_early():
    names = [f"{stem}{'x' * i} {i}" for stem in ("alpha", "omega") for i in range(100)]
    part = whole_part(stream_of(names, [0] * 100 + [1] * 100))
    gain = score(part, [1] + [0] * 99 + [1] * 100) - score(part, part.labels)
    assert judge(part, Strategy(skips=True), [0], 1, 1e5) == (False, SKIPPED)
    for off in (-200, 200):
        assert judge(part, Strategy(early_from=10), [0], 1, gain + off) == (off < 0, EARLY)


def test_the_optimizer_compresses_what_repeats_unless_it_is_in_flux():
    items, runs = np.array([1000, 1000, 10, 10]), np.array([2, 1000, 2, 2])
    chosen = worth_compressing(trained_costs(), items, runs, items * 1.0, np.array([0, 0, 0, 5]))
    assert chosen.tolist() == [True, False, True, False]
