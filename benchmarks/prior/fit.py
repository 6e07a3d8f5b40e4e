"""Fits the two networks to examples."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from scipy.special import expit

from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.vectors import FULL_LEVEL
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.network import (
    FIELD_MEASURES,
    WHOLE_MEASURES,
    FirstNetwork,
    Inputs,
    Weights,
    log_odds,
)
from airflow_crowder.scoring.prior import context_of, prior_logit
from airflow_crowder.scoring.statistics import MOST_FIELDS
from benchmarks.prior.descent import DRAWN, Drawn, descend
from benchmarks.prior.examples import Example, Weighed

_SETTING, _CODE, _HIDDEN, _CHANNELS, _HEAD, _CONTEXT = 12, 24, 12, 8, 16, 32
_PADDED_TO = 2, 4, 6, 8, MOST_FIELDS  # fields; each shape is compiled once
# Noise on the statistics keeps a network from knowing a table by them. Each table gets one of these.
_STATISTICS_NOISE = 0.04, 0.08, 0.08, 0.25
# On a new table the match weights are off by a shift and a factor, of about this size.
_SHIFT, _STRETCH = 0.5, 0.1
# Matches between sources of a new kind may be underrated by up to this, while their lead over rivals still shows.
_UNDERRATED = 6
_LINKING_BONUS = 0.4  # in log-odds: a wrong link between sources starts no chain of merges
_RARE = 0.02  # the least share of records with a duplicate


def fit_match_weight(examples: Sequence[Example], steps: int, seed: int) -> Weights:
    """Fit the first network. A short fit finds the hard pairs, of which the long one then sees more."""
    rng = np.random.default_rng(seed)
    w = _first_weights(*(len(values.T) for values in examples[0].statistics[1:]), rng)

    def predict(w: Weights, batch: dict[str, Any], key: Any) -> Floats:
        fields, table = (_noisy(key, batch[name], len(Role)) for name in ("fields", "table"))
        weight = FirstNetwork(w, fields, table).match_weight(Inputs(batch["levels"], batch["whole"]))
        return weight + batch["prevalence"]

    for is_first in (True, False):
        drawn = []
        for example in examples:
            (fields, whole), matched = example.inputs, example.pairs[example.same]
            spare = (0, min(size for size in _PADDED_TO if size >= len(fields)) - len(fields))
            # The network is told how many records have a duplicate, or it would guess that from the statistics.
            prevalence = np.log(len(np.union1d(matched.left, matched.right)) / matched.size + _RARE) + 1
            table = {
                "fields": np.pad(example.statistics.fields, (spare, (0, 0))),
                "table": example.statistics.table,
            }
            odds = 16 * (whole[0] / FULL_LEVEL - 0.5) if is_first else example.weights([w]) + prevalence
            for _ in range(example.draws):
                at, labels = _draw(example, np.arange(len(odds)), odds, rng)
                levels = {"levels": np.pad(fields[..., at], (spare, (0, 0), (0, 0))), "whole": whole[:, at]}
                drawn.append(
                    Drawn(labels | levels, table | {"prevalence": prevalence}, example.share / example.draws)
                )
        w = descend(w, predict, drawn, steps // 5 if is_first else steps, rng)
    return w


def fit_log_odds(weighed: Sequence[Weighed], steps: int, seed: int, for_sources: bool) -> Weights:
    """Fit the second network, so that its log-odds are right after competition.

    Competition depends on the log-odds themselves, so the fit is made three times.
    """
    rng, second = np.random.default_rng(seed), None

    def predict(w: Weights, batch: dict[str, Any], key: Any) -> Floats:
        return (
            log_odds(w, batch["weight"], batch["context"], _noisy(key, batch["table"], 0)) + batch["penalty"]
        )

    for part in (6, 4, 1):
        drawn = []
        for example, among, exact in weighed:
            pairs = example.pairs[among]
            competition = Competition(pairs, example.source)
            is_stressed = for_sources and competition.contested.any()
            for _ in range(draws := example.draws * (1 + 3 * is_stressed)):
                weight = (exact * rng.lognormal(0, _STRETCH) + _SHIFT * rng.standard_t(4)).astype(np.float32)
                if is_stressed and rng.random() < 0.5:
                    weight -= np.float32(rng.uniform(0, _UNDERRATED))
                context = context_of(pairs, weight, example.letters[among], competition, example.statistics)
                odds = prior_logit(second, weight, context) if second else weight
                penalty = competition.penalty(odds)
                at, labels = _draw(example, among, odds + penalty, rng)
                features = np.array([feature[at] for feature in context.learnable + context.others])
                inputs = {"weight": weight[at], "context": features, "penalty": penalty[at]}
                drawn.append(Drawn(labels | inputs, {"table": context.table}, example.share / draws))
        second = second or _second_weights(len(features), len(context.table), rng)
        second = descend(second, predict, drawn, steps // part, rng)
    return {**second, "odds bias": second["odds bias"] + np.float32([0, for_sources * _LINKING_BONUS / 2])}


def averaged(fits: Sequence[Weights]) -> Weights:
    """Join fits of the second network into one, whose slope and shift are their means."""
    hidden = {name: np.concatenate([w[name] for w in fits]) for name in fits[0] if name.startswith("context")}
    odds = np.concatenate([w["odds"] for w in fits], axis=1) / len(fits)
    return hidden | {"odds": odds, "odds bias": np.mean([w["odds bias"] for w in fits], axis=0)}


def _draw(example: Example, among: Ints, odds: Floats, rng: np.random.Generator) -> tuple[Ints, dict]:
    """Draw from the pairs ``among``, mostly those that ``odds`` get wrong, with weights that undo that bias."""
    same, importance = example.same[among], example.importance[among]
    chance = importance * (expit(np.where(same, -odds, odds) / 2, dtype=float) + np.where(same, 0.1, 0.003))
    at = rng.choice(len(same), DRAWN, p=chance / chance.sum())
    return at, {"same": same[at], "importance": importance[at] * chance.sum() / chance[at]}


def _noisy(key: Any, statistics: Floats, exact: int) -> Floats:
    """Add noise to all but the first ``exact`` statistics. A row of zeros is padding, and stays so."""
    noisy = (np.arange(statistics.shape[-1]) >= exact) * statistics.any(axis=-1, keepdims=True)
    scale = jax.random.choice(jax.random.fold_in(key, 1), np.array(_STATISTICS_NOISE))
    return statistics + scale * jax.random.normal(key, statistics.shape) * noisy


def _first_weights(per_field: int, per_table: int, rng: np.random.Generator) -> Weights:
    measures, pooled = len(FIELD_MEASURES), _CHANNELS + len(WHOLE_MEASURES)
    w = {
        "table": rng.normal(0, 0.1, (per_table, _SETTING)),
        "table bias": np.zeros(_SETTING),
        "field": rng.normal(0, 0.2, (per_field, _CODE)),
        "field by table": rng.normal(0, 0.1, (_SETTING, _CODE)),
        "field bias": np.zeros(_CODE),
        "first": rng.normal(-2, 1.2, (_HIDDEN, measures)),
        "second": rng.normal(-3, 1, (_CHANNELS, _HIDDEN)),
        "third": rng.normal(-2.5, 1, (_HEAD, pooled)),
        "last": rng.normal(-1, 0.3, _HEAD),
        "direct": np.full(pooled, -2.0),
    }
    by_field = {"measure gain": (1, measures), "first bias": (_HIDDEN, 1)}
    by_field |= dict.fromkeys(("channel gain", "blank", "second bias"), (_CHANNELS, 1))
    by_table = {"pooled gain": (pooled, 1), "third bias": (_HEAD, 1), "last bias": ()}
    for shapes, width in ((by_field, _CODE), (by_table, _SETTING)):
        for name, shape in shapes.items():
            w[name], w[f"{name} slope"] = np.zeros(shape), rng.normal(0, 0.02, (*shape, width))
    w["first bias"] = rng.normal(-0.7, 1, (_HIDDEN, 1))
    w["third bias"] = rng.normal(-1, 1, (_HEAD, 1))
    return {name: values.astype(np.float32) for name, values in w.items()}


def _second_weights(per_pair: int, per_table: int, rng: np.random.Generator) -> Weights:
    w = {
        "context": rng.normal(0, 0.3, (_CONTEXT, per_pair)),
        "context by table": rng.normal(0, 0.05, (_CONTEXT, per_table)),
        "context bias": np.zeros(_CONTEXT),
        "odds": np.zeros((2, _CONTEXT)),
        "odds bias": np.zeros(2),
    }
    return {name: values.astype(np.float32) for name, values in w.items()}
