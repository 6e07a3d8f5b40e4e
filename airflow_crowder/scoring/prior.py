"""The log-odds of a match before any answer: a pair's match weight, seen among the other pairs of its table."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from operator import call
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from airflow_crowder.comparison.roles import Role
from airflow_crowder.core.arrays import Flags, Floats
from airflow_crowder.core.executor import spans
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.threads import blas, threaded
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.graph_features import rival_features, shared_partners, top_per_record
from airflow_crowder.scoring.network import Weights, log_odds
from airflow_crowder.scoring.statistics import Statistics

HOPELESS = -7.0
"""A pair with a lower match weight than this is kept only if one of its records has few better ones."""
REFERENCE_MARGIN = np.float32(0.9)
"""Taken off the log-odds of a link to a reference list, where a missing row still has a nearest look-alike."""
PAIRS_AT_ONCE = 4096  # so that a network's layers stay in the processor's cache
_MARKS = np.array([-5, -3, -1, 1, 3, 5])
_NEAR, _STEPS = 1.5, 280
_SECONDS_PER_PAIR = 4e-7


class Context(NamedTuple):
    """What the other pairs say about each pair."""

    learnable: list[Floats]  # the features to which answers give weights too, each with one entry per pair
    others: list[Floats]
    table: Floats


class Overview(NamedTuple):
    """How a whole table scores."""

    above: Floats  # per step of the scaled match weight, the share of the records whose best pair reaches it
    table: Floats


def overview_of(pairs: Pairs, weight: Floats, competition: Competition) -> Overview:
    """Describe a table by its records' best pairs."""
    return _overview(top_per_record(pairs, _scaled(weight)), competition)


def _overview(ranked: Floats, competition: Competition) -> Overview:
    size, counts = len(ranked), np.bincount((ranked[:, 0] * _STEPS).astype(int), minlength=_STEPS + 1)
    shares = [
        _root(np.array([np.count_nonzero(scores > mark) for mark in _scaled(_MARKS)]) / size)
        for scores in ranked.T[[0, 2]]
    ]
    table = [min(competition.most_matched / size, 1), *np.ravel(shares)]
    return Overview(np.append(counts[::-1].cumsum()[::-1], 0) / size, np.array(table, np.float32))


def context_of(
    pairs: Pairs,
    weight: Floats,
    letters: Floats,
    competition: Competition,
    statistics: Statistics,
    overview: Overview | None = None,
) -> Context:
    """Describe each pair's place among its rivals, and among all pairs.

    :param weight: Per pair, its match weight.
    :param letters: Per pair, the cosine of the two records' n-grams.
    :param overview: That of the whole table, if ``pairs`` are only a part of it.
    """
    score = _scaled(weight)
    places = competition.places
    seconds = len(pairs) * _SECONDS_PER_PAIR
    makers: list[Callable[[], Floats]] = [
        partial(shared_partners, pairs, expit(weight)),  # the longest first
        partial(top_per_record, places, score),
        partial(top_per_record, places, letters),
    ]
    partners, ranked, by_letters = threaded(call, makers, seconds)
    rivals = threaded(
        lambda by: rival_features(places, *by), [(score, ranked), (letters, by_letters)], seconds
    )
    learnable = [*chain(*rivals), partners]
    # Records' best pairs form a hump of look-alikes, and above it one of matches if there are any.
    step, near = (score * _STEPS).astype(np.int16), round(_NEAR / -HOPELESS / 2 * _STEPS)
    by_record = ranked if places is pairs else top_per_record(pairs, score)
    (above, table), steps = overview or _overview(by_record, competition), np.arange(_STEPS + 1)
    lower, higher = above[(steps - near).clip(1)], above[(steps + near).clip(max=_STEPS + 1)]
    others = [
        2 * score - 1,
        letters,
        competition.contested.astype(np.float32),
        *(_root(share)[step] for share in (above[steps], lower - above[steps], above[steps] - higher)),
    ]
    return Context(learnable, others, np.append(statistics.table[len(Role) :], table))


def prior_logit(network: Weights, weight: Floats, context: Context) -> Floats:
    """Return each pair's log-odds, before competition."""
    found = np.empty_like(weight)

    def apply(span: slice) -> None:
        features = np.array([feature[span] for feature in context.learnable + context.others])
        found[span] = log_odds(network, weight[span], features, context.table)

    with blas().limit(limits=1):  # its threads gain nothing on such small products, and then wait busily
        list(threaded(apply, spans(len(weight), PAIRS_AT_ONCE), len(weight) * _SECONDS_PER_PAIR))
    return found


def promising(pairs: Pairs, weight: Floats, count: int) -> Flags:
    """Per pair, whether it is not hopeless or is among the ``count`` best of one of its records."""
    enough = top_per_record(pairs, weight, count, -np.inf)[:, -1].clip(max=HOPELESS)
    return weight >= np.minimum(enough[pairs.left], enough[pairs.right])


def _scaled(weight: Floats) -> Floats:
    """Match weights between 0 and 1. Beyond the hopeless and its opposite they make no difference."""
    return (0.5 - weight / HOPELESS / 2).clip(0, 1)


def _root(shares: Floats) -> Floats:
    return np.sqrt(shares.clip(0)).astype(np.float32)
