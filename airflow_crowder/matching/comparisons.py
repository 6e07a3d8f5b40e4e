"""Everything that the mapping knows about the candidate pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from airflow_crowder.matching.candidates import candidates
from airflow_crowder.matching.competition import Competition
from airflow_crowder.matching.constraints import Constraints, singletons
from airflow_crowder.matching.fields import Field, Measures
from airflow_crowder.matching.linkage import agglomerate
from airflow_crowder.matching.prior import prior_logit
from airflow_crowder.matching.terms import overlap, unit_rows
from airflow_crowder.matching.weighting import agreement, disagreement, field_weights
from airflow_crowder.matching.whole_record import WholeRecord
from airflow_crowder.model.arrays import Flags, Floats, Ints
from airflow_crowder.model.executor import Executor, spans
from airflow_crowder.model.pairs import Pairs

_PAIRS_PER_PART = 100_000
_SECONDS_PER_FIELD = 1e-6
# A pair is dropped if it is dissimilar, and both its records have this many better ones.
_DISSIMILAR, _BETTER = 0.2, 5
# How far answers may change the prior's slope, and its penalty for disagreement.
_SLOPE, _AGAINST = 0.2, 5.0


@dataclass(frozen=True)
class Comparisons:
    """``pairs`` are sorted by code. ``features`` is (pairs, features), scaled to how far each may move a logit."""

    pairs: Pairs
    prior: Floats
    features: Floats
    identical: Flags
    context: Floats  # how the pairs between the two records' groups differ from this one, in log-odds
    words: csr_array  # per record


@dataclass(frozen=True)
class _Table:
    fields: Sequence[Field]
    whole: WholeRecord


def compare(
    fields: Sequence[Field], constraints: Constraints, scored: tuple[Pairs, Floats] | None, executor: Executor
) -> Comparisons:
    """``scored`` pairs, with their probabilities, take the place of our candidates and their prior."""
    table = _Table(fields, WholeRecord(fields))
    pairs = scored[0] if scored else candidates(fields, table.whole, constraints, executor)
    parts = list(
        executor.map(
            _measure,
            table,
            [pairs[span] for span in spans(len(pairs), _PAIRS_PER_PART)] or [pairs],
            activity="comparing records",
            seconds=len(pairs) * (len(fields) + 2) * _SECONDS_PER_FIELD,
        )
    )
    similarities = np.concatenate([part[0] for part in parts])
    whole = {name: np.concatenate([part[2][name] for part in parts]) for name in parts[0][2]}
    weights = field_weights(fields, pairs, similarities)
    agreeing = agreement(fields, weights, pairs, similarities, whole)
    ranked = _best_few(pairs, agreeing)
    enough = np.minimum(ranked[pairs.left, _BETTER - 1], ranked[pairs.right, _BETTER - 1])
    kept = (agreeing >= enough.clip(1e-6, _DISSIMILAR)) | bool(scored)
    against = disagreement(fields, pairs, similarities, whole, agreeing)[kept]
    pairs, agreeing = pairs[kept], agreeing[kept]
    similarity = agreeing - against

    competition = Competition(pairs, constraints.source)
    odds = logit(scored[1].clip(1e-4, 1 - 1e-4)) if scored else prior_logit(pairs, similarity, competition)
    net = odds + competition.handicap(odds)
    # Centred on the doubtful pairs, a feature can move them apart without moving them all.
    doubt = expit(net) * expit(-net) + 1e-9
    columns = [_centred(_SLOPE * odds, doubt), _centred(_AGAINST * against, doubt)]
    for number, weight in enumerate(weights):
        measures = np.concatenate([part[1][number] for part in parts])[kept]
        scale = 2 * np.sqrt(max(weight, 0.25) / measures.shape[1])
        columns += [_centred(scale * measure, doubt) for measure in measures.T]
        columns.append(_centred(0.3 * np.isfinite(measures[:, 0]), doubt))
    identical = np.all([field.value[pairs.left] == field.value[pairs.right] for field in fields], axis=0)
    columns += [_centred(measure[kept], doubt) for measure in whole.values()]
    columns += [_centred(x, doubt) for x in (identical, *_surroundings(pairs, agreeing, ranked, odds))]

    groups = agglomerate(singletons(constraints, 0), pairs, net, np.zeros(len(pairs)), net, identical)
    context = np.where(competition.contested, 0, groups.linkage - net)
    return Comparisons(pairs, odds, np.column_stack(columns), identical, context, table.whole.brief_words)


def _measure(table: _Table, pairs: Pairs) -> tuple[Floats, list[Floats], Measures]:
    compared = [field.compare(pairs.left, pairs.right) for field in table.fields]
    return (
        np.column_stack([similarity for similarity, _ in compared]).astype(np.float32),
        [np.column_stack(list(measures.values())).astype(np.float16) for _, measures in compared],
        table.whole.compare(pairs.left, pairs.right),
    )


def _centred(feature: np.ndarray, doubt: Floats) -> Floats:
    """A blank gets 0, so that it is no evidence."""
    known = np.isfinite(feature)
    mean = feature[known] @ doubt[known] / max(doubt[known].sum(), 1e-12)
    return np.where(known, feature - mean, 0).astype(np.float16)


def _best_few(pairs: Pairs, similarity: Floats, count: int = 8) -> Floats:
    """Per record, its ``count`` highest similarities, filled up with 0."""
    record, value = np.concatenate([pairs.left, pairs.right]), np.tile(similarity, 2)
    order = np.lexsort((-value, record))
    record, value = record[order], value[order]
    rank: Ints = np.arange(len(record)) - np.searchsorted(record, np.arange(pairs.size))[record]
    best = np.zeros((pairs.size, count))
    best[record[rank < count], rank[rank < count]] = value[rank < count]
    return best


def _surroundings(pairs: Pairs, similarity: Floats, ranked: Floats, odds: Floats) -> list[Floats]:
    """A pair's lead over its records' other pairs, how crowded they are, and the partners that they share."""
    ends = np.stack([pairs.left, pairs.right])
    rival = np.where(similarity >= ranked[ends, 0], ranked[ends, 1], ranked[ends, 0])
    crowding = ranked[:, 1:].mean(axis=1)[ends]
    selves = np.arange(pairs.size, dtype=np.int32)
    places = np.concatenate([*ends, selves]), np.concatenate([*ends[::-1], selves])
    partners = csr_array((np.concatenate([expit(odds), expit(odds), np.ones(pairs.size)]), places))
    return [
        2 * (similarity - rival.max(axis=0)),
        2 * (similarity - rival.min(axis=0)),
        crowding.sum(axis=0),
        2 * abs(crowding[0] - crowding[1]),
        overlap(unit_rows(partners), pairs.left, pairs.right)[0],
    ]
