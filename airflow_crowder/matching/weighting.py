"""One similarity per pair from its fields', with weights that the table itself suggests."""

from collections.abc import Sequence

import numpy as np

from airflow_crowder.matching.fields import Field, Measures, TextField
from airflow_crowder.model.arrays import Flags, Floats
from airflow_crowder.model.pairs import Pairs

_WHOLE_RECORD_SHARE, _MODEL_NUMBER_BONUS = 0.2, 0.1
_BLANK_AS_DISAGREEMENT = 0.3
_TELLING_ENTROPY = 4.5
# Fields that agree among neighbours, such as postcode and town, must not silence those that tell them apart.
_LEAST_RELIABILITY = 0.6
_CLOSE, _UNLIKE, _OTHER_NAME_PENALTY = 0.5, 0.25, 0.4


def best_per_record(pairs: Pairs, score: Floats, default: float) -> Floats:
    best = np.full(pairs.size, default, score.dtype)
    np.maximum.at(best, pairs.left, score)
    np.maximum.at(best, pairs.right, score)
    return best


def field_weights(fields: Sequence[Field], pairs: Pairs, similarities: Floats) -> Floats:
    """A field counts if it has many values, and agrees where the other fields alone suggest a match.

    ``similarities`` is (pairs, fields), with NaN for blanks.
    """
    telling = np.array([_telling(field) * field.weight for field in fields])
    known, reliability = np.nan_to_num(similarities), np.ones(len(fields))
    for number in range(len(fields)):
        others = known @ np.where(np.arange(len(fields)) == number, 0, telling)
        likely = _mutually_best(pairs, others) & ~np.isnan(similarities[:, number]) & (others > 0)
        if likely.any():
            likely &= others >= np.median(others[likely])
        reliability[number] = (known[likely, number].sum() + 4) / (likely.sum() + 5)
    weights = telling * np.maximum(reliability, _LEAST_RELIABILITY) ** 2
    return weights / weights.max()


def overall_similarity(
    fields: Sequence[Field], weights: Floats, pairs: Pairs, similarities: Floats, whole: Measures
) -> Floats:
    """The weighted mean over the fields. A blank counts a little against a pair, and never for it."""
    blank, usually_filled = np.isnan(similarities), np.array([field.filled.mean() for field in fields])
    # Two records with nothing but a town in common are not alike, although they differ in nothing.
    singled_out = sum(~blank[:, i] * field.rarity(pairs.left, pairs.right) for i, field in enumerate(fields))
    vague = (2 - 2 * np.asarray(singled_out)).clip(0, 1) * (
        blank @ (weights * usually_filled) > ~blank @ weights
    )
    against = _BLANK_AS_DISAGREEMENT + (1 - _BLANK_AS_DISAGREEMENT) * vague
    total = ~blank @ weights + against * (blank @ (weights * usually_filled))
    mean = np.nan_to_num(similarities) @ weights / np.maximum(total, 1e-9)
    codes = whole["model numbers"] - whole["other model numbers"] / 2
    found = mean + _WHOLE_RECORD_SHARE * (1 - vague) * (whole["letters"] - mean) + _MODEL_NUMBER_BONUS * codes

    # Where most close pairs have unlike names, they are siblings: a family, or the tracks of an album.
    close = _mutually_best(pairs, found) & (found > _CLOSE)
    for field, similarity in zip(fields, similarities.T, strict=True):
        if isinstance(field, TextField) and field.filled.mean() > 0.8 and _telling(field) > 0.7:
            unlike = (similarity[close] < _UNLIKE).sum() / (close.sum() + 5)
            found -= (
                _OTHER_NAME_PENALTY
                * np.clip(4 * unlike - 1, 0, 1)
                * np.nan_to_num(1 - 2 * similarity, nan=0.5).clip(0)
            )
    return found


def _telling(field: Field) -> float:
    enough = min(_TELLING_ENTROPY, 0.8 * np.log(len(field.value) + 1))
    return float(np.clip(field.entropy / enough, 0.05, 1) ** 2)


def _mutually_best(pairs: Pairs, score: Floats) -> Flags:
    best = best_per_record(pairs, score, 0)
    return score >= np.maximum(best[pairs.left], best[pairs.right]) - 1e-6
