"""What a table shows about its fields without any label. The prior's weights for each field follow from this.

The statistics answer the two questions of Fellegi and Sunter (1969): how often a field agrees by chance, and how
it differs in a match. For the second, *anchors* stand in for matches: pairs that are close in the other fields.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from airflow_crowder.comparison.field import Field
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.vectors import WHOLE, ComparisonVectors
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring.graph_features import best_per_record

MOST_FIELDS = 12
"""The prior reads only so many of the most informative fields. Answers can give weight to the others."""
# The shares of the records that give anchors: for a table full of duplicates, and for one with few.
_ANCHORS, _FEWEST_ANCHORS = (0.3, 0.03), 5
_CLOSE = 0.7  # a third set of anchors has this share of the evidence of the very closest pairs
UNLIKE, _ALIKE = 0.25, 0.9
# The largest table that the weights were fitted to.
_MOST_RECORDS, _SAMPLE = 50_000, 10_000


class Statistics(NamedTuple):
    """The description of a table. Every number is about between 0 and 1."""

    chosen: Ints  # the numbers of the fields that the prior reads
    fields: Floats  # (chosen, statistics): the role first, one-hot
    table: Floats  # the roles that it has first


def chosen_fields(fields: Sequence[Field]) -> Ints:
    """The numbers of the fields that the prior reads. ``describe`` needs the measures of no other."""
    known = np.array([field.role != Role.UNKNOWN for field in fields])
    return np.sort(np.argsort(-_information(fields) - known, kind="stable")[:MOST_FIELDS])


def describe(
    fields: Sequence[Field], vectors: ComparisonVectors, rows: Ints, has_sources: bool
) -> Statistics:
    """Describe a table by the candidate pairs of ``rows``, which may be a sample of its records."""
    information, chosen = _information(fields), chosen_fields(fields)
    pairs, size = vectors.pairs, vectors.pairs.size
    evidence = np.nan_to_num([vectors.measure(number, "rare") for number in chosen])
    evidence[[fields[number].role == Role.SOURCE for number in chosen]] = 0
    total, described = evidence.sum(axis=0), []
    for number, own in zip(chosen, evidence, strict=True):
        others = total - own if (total > own).any() else own
        described.append((_alone(fields[number]), _in_pairs(vectors, number, rows, others)))
    best = [best_per_record(pairs, score, 0)[rows] for score in (vectors.measure(WHOLE, "letters"), total)]
    # The typical field's anchors show how noisy the table is as a whole.
    in_anchors = np.array([in_pairs for _, in_pairs in described])[:, :-3]
    per_field = np.array([alone + in_pairs for alone, in_pairs in described], np.float32)
    table = [
        *per_field.max(axis=0)[: len(Role)],
        has_sources,
        np.log(min(size, _MOST_RECORDS)) / np.log(_MOST_RECORDS),
        np.log(len(chosen)) / np.log(MOST_FIELDS),
        np.tanh(information[chosen].sum() / np.log(size + 1) / 4),
        best_per_record(pairs, vectors.identical.astype(np.float32), 0)[rows].mean(),
        *np.average(in_anchors, axis=0, weights=information[chosen] + 1e-9),
        *np.median(in_anchors[:, -6:-1], axis=0),
        *np.quantile(best[0], [0.1, 0.5, 0.9]),
        *np.tanh(np.quantile(best[1], [0.1, 0.5, 0.9]) / 3),
    ]
    return Statistics(chosen, per_field, np.array(table, np.float32))


def _information(fields: Sequence[Field]) -> Floats:
    return np.array([field.entropy * field.filled_share for field in fields])


def _alone(field: Field) -> list[float]:
    """A field's role, and how varied and how long its values are."""
    filled, texts = field.counts[1:].sum(), field.texts[:: len(field.texts) // _SAMPLE + 1]
    words = 1 + pc.mean(pc.count_substring(texts, " ")).as_py()
    return [
        *(field.role == role for role in Role),
        field.is_text,
        field.filled_share,
        field.entropy / np.log(filled + 2),
        np.tanh(field.entropy / 4),
        (field.counts[1:] == 1).sum() / (filled + 1),
        np.tanh(np.log(words) / 2),
        np.tanh(np.log1p(field.lengths.mean()) / 4),
        pc.match_substring_regex(texts, r"\d").true_count / len(texts),
    ]


def _in_pairs(vectors: ComparisonVectors, field: int, rows: Ints, others: Floats) -> list[float]:
    """How a field compares in the anchors, and how much the ``others`` agree where it does."""
    similarity, conflict = vectors.measure(field, "similarity"), vectors.measure(field, "conflict")
    filled, equal = np.isfinite(similarity), vectors.measure(field, "equal") == 1
    best = np.flatnonzero(_is_best(vectors.pairs, others, rows))
    best = best[np.argsort(-others[best], kind="stable")]
    # Thresholds rather than ranks, since the order of ties is that of the rows.
    ranked = np.append(others[best], 0)
    least = [
        ranked[min(max(int(share * len(rows) / 2), _FEWEST_ANCHORS), max(len(best), 1)) - 1]
        for share in _ANCHORS
    ]
    found: list[float] = []
    for threshold in (*least, _CLOSE * ranked[:_FEWEST_ANCHORS].mean()):
        anchors = best[(others[best] >= threshold) & filled[best]]
        alike = similarity[anchors]
        slips = ~equal[anchors] & (alike > 2 * UNLIKE)
        # The root parts a fault that never occurs from one that seldom does.
        faults = 1 - alike, ~equal[anchors], alike < UNLIKE, slips, conflict[anchors]
        found += [np.sqrt(fault.sum() / (len(anchors) + 1)) for fault in faults]
    found.append(np.sqrt(min(len(anchors) / len(rows), 1)))
    agreeing = _is_best(vectors.pairs, np.where(similarity > _ALIKE, 1 + others, 0), rows)
    return [
        *found,
        _mean(filled[best]),
        np.tanh(_mean(others[agreeing]) / 2),
        np.tanh(agreeing.sum() / len(rows)),
    ]


def _is_best(pairs: Pairs, score: Floats, rows: Ints) -> Flags:
    """Per pair, whether it scores above 0 and is a best one of one of ``rows``."""
    needed = np.full(pairs.size, np.inf)
    needed[rows] = best_per_record(pairs, score, 0)[rows]
    return (score >= np.minimum(needed[pairs.left], needed[pairs.right])) & (score > 0)


def _mean(values: np.ndarray) -> float:
    """The mean, drawn a little towards a third where there are few values."""
    return (values.sum() + 1 / 3) / (len(values) + 1)
