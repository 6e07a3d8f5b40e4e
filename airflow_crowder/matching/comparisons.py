"""Everything that the mapping knows about the candidate pairs, for a new table or one that has changed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from airflow_crowder.matching.candidates import LARGE_TABLE, candidates
from airflow_crowder.matching.competition import Competition
from airflow_crowder.matching.constraints import Constraints
from airflow_crowder.matching.fields import Field
from airflow_crowder.matching.measures import Measured, measure
from airflow_crowder.matching.prior import prior_logit
from airflow_crowder.matching.surroundings import SURROUNDINGS, best_few, surroundings
from airflow_crowder.matching.weighting import agreement, disagreement, field_weights, sibling_penalties
from airflow_crowder.matching.whole_record import WholeRecord
from airflow_crowder.model.arrays import Flags, Floats, Ints
from airflow_crowder.model.executor import Executor
from airflow_crowder.model.pairs import Pairs

# A pair is dropped if it is less similar than this, and both its records have so many better ones.
_PRUNING, _PRUNING_IF_LARGE = (0.2, 5), (0.4, 1)
# How far answers may change the prior's slope, and its penalty for disagreement.
_SLOPE, _AGAINST = 0.2, 5.0
# The features that depend on a pair's two records alone. The prior comes before them, the surroundings after.
_OWN = slice(1, -SURROUNDINGS)


class Scales(NamedTuple):
    """What a full comparison fits to the table. Updates keep it, so that old and new pairs read alike."""

    weights: Floats  # per field
    siblings: Floats
    centres: Floats  # per feature of a pair's own


@dataclass(frozen=True)
class Comparisons:
    """``pairs`` are sorted by code. ``features`` is (pairs, features), scaled to how far each may move a logit."""

    pairs: Pairs
    agreeing: Floats
    against: Floats
    prior: Floats
    features: Floats
    identical: Flags
    words: csr_array  # per record
    scales: Scales


def compare(
    fields: Sequence[Field], constraints: Constraints, scored: tuple[Pairs, Floats] | None, executor: Executor
) -> Comparisons:
    """``scored`` pairs, with their probabilities, take the place of our candidates and their prior."""
    whole, everyone = WholeRecord(fields), np.ones(len(constraints.source), bool)
    pairs = scored[0] if scored else candidates(fields, whole, constraints, everyone, executor)
    measured, words = measure(fields, whole, pairs, executor), whole.brief_words
    del whole
    weights = field_weights(fields, pairs, measured.similarities)
    agreeing = agreement(fields, weights, pairs, measured)
    siblings = sibling_penalties(fields, pairs, measured, agreeing)
    ranked = best_few(pairs, agreeing)
    kept = _worth_keeping(pairs, agreeing, ranked, constraints) | bool(scored)
    pairs, agreeing, against = pairs[kept], agreeing[kept], disagreement(fields, siblings, measured)[kept]
    identical = measured.identical[kept]

    odds, doubt = _judge(pairs, agreeing - against, constraints, scored)
    centres = np.array([_centre(feature, doubt) for feature in _own(measured, weights, kept, against)])
    features = np.empty((len(pairs), 1 + len(centres) + SURROUNDINGS), np.float16)
    _fill(features[:, _OWN], _own(measured, weights, kept, against), centres)
    _surround(features, pairs, agreeing, ranked, odds, doubt)
    scales = Scales(weights, siblings, centres)
    return Comparisons(pairs, agreeing, against, odds, features, identical, words, scales)


def update(
    earlier: Comparisons,
    position: Ints,
    fields: Sequence[Field],
    constraints: Constraints,
    executor: Executor,
) -> Comparisons:
    """Search and measure only around what changed, then judge all pairs anew, which costs little.

    ``position`` is each record's place in ``earlier``, in the same order, or -1 if it is new or has changed.
    """
    carried, rows, touched = _carry_over(earlier, position)
    whole, (weights, siblings, centres) = WholeRecord(fields), earlier.scales
    new = candidates(fields, whole, constraints, touched, executor)
    new = new[carried.find(new) < 0]
    measured, words = measure(fields, whole, new, executor), whole.brief_words
    del whole

    # The earlier rows, with the new pairs in their places.
    places = np.searchsorted(carried.codes, new.codes)
    rows = np.insert(rows, places, -1)
    pairs = Pairs(
        new.size, np.insert(carried.left, places, new.left), np.insert(carried.right, places, new.right)
    )
    agreeing = _merged(earlier.agreeing, rows, agreement(fields, weights, new, measured))
    ranked = best_few(pairs, agreeing)
    kept = _worth_keeping(pairs, agreeing, ranked, constraints)
    pairs, agreeing, rows, kept = pairs[kept], agreeing[kept], rows[kept], kept[rows < 0]

    new_against = disagreement(fields, siblings, measured)[kept]
    new_features = np.zeros((len(new_against), earlier.features.shape[1]), np.float16)
    _fill(new_features[:, _OWN], _own(measured, weights, kept, new_against), centres)
    against, features = (
        _merged(earlier.against, rows, new_against),
        _merged(earlier.features, rows, new_features),
    )
    identical = _merged(earlier.identical, rows, measured.identical[kept])
    odds, doubt = _judge(pairs, agreeing - against, constraints, None)
    _surround(features, pairs, agreeing, ranked, odds, doubt)
    return Comparisons(pairs, agreeing, against, odds, features, identical, words, earlier.scales)


def _carry_over(earlier: Comparisons, position: Ints) -> tuple[Pairs, Ints, Flags]:
    """The pairs of unchanged records, their earlier rows, and the records that need a search for neighbours."""
    now, touched = np.full(earlier.pairs.size, -1, np.int32), position < 0
    now[position[~touched]] = np.flatnonzero(~touched)
    left, right = now[earlier.pairs.left], now[earlier.pairs.right]
    rows = np.flatnonzero((left >= 0) & (right >= 0))
    # A record that has lost a neighbour has room for another.
    touched[np.maximum(left, right)[(left < 0) != (right < 0)]] = True
    return Pairs(len(position), left[rows], right[rows]), rows, touched


def _merged(earlier: np.ndarray, rows: Ints, new: np.ndarray) -> np.ndarray:
    """The ``rows`` of ``earlier``, and the next of ``new`` for each -1."""
    if not len(earlier):
        return new
    merged = earlier.take(rows, axis=0)
    merged[rows < 0] = new
    return merged


def _worth_keeping(pairs: Pairs, agreeing: Floats, ranked: Floats, constraints: Constraints) -> Flags:
    large = pairs.size > LARGE_TABLE and not constraints.has_sources  # whose pairs match with less in common
    dissimilar, better = _PRUNING_IF_LARGE if large else _PRUNING
    enough = ranked[:, better - 1].clip(1e-6, dissimilar)
    return agreeing >= np.minimum(enough[pairs.left], enough[pairs.right])


def _judge(
    pairs: Pairs, similarity: Floats, constraints: Constraints, scored: tuple[Pairs, Floats] | None
) -> tuple[Floats, Floats]:
    """Each pair's prior, and how much in doubt that leaves it."""
    competition = Competition(pairs, constraints.source)
    odds = logit(scored[1].clip(1e-4, 1 - 1e-4)) if scored else prior_logit(pairs, similarity, competition)
    net = odds + competition.handicap(odds)
    return odds, expit(net) * expit(-net) + 1e-9


def _own(measured: Measured, weights: Floats, kept: Flags, against: Floats) -> Iterable[np.ndarray]:
    return chain([_AGAINST * against], measured.features(weights, kept))


def _surround(
    features: Floats, pairs: Pairs, agreeing: Floats, ranked: Floats, odds: Floats, doubt: Floats
) -> None:
    """Write the features that depend on other pairs."""
    around = surroundings(pairs, agreeing, ranked, odds)
    for columns, values in ((slice(_OWN.start), [_SLOPE * odds]), (slice(_OWN.stop, None), around)):
        _fill(features[:, columns], values, np.array([_centre(feature, doubt) for feature in values]))


def _centre(feature: np.ndarray, doubt: Floats) -> float:
    """Centred on the doubtful pairs, a feature can move them apart without moving them all."""
    known = np.isfinite(feature)
    return feature[known] @ doubt[known] / max(doubt[known].sum(), 1e-12)


def _fill(columns: Floats, features: Iterable[np.ndarray], centres: Floats) -> None:
    """A blank gets 0, so that it is no evidence."""
    for column, feature, centre in zip(columns.T, features, centres, strict=True):
        column[:] = np.where(np.isfinite(feature), feature - centre, 0)
