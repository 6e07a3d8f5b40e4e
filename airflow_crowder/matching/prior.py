"""The log-odds of a match before any answer: how much each field counts, and where matches begin."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from airflow_crowder.matching.competition import Competition
from airflow_crowder.matching.fields import Field, Measures
from airflow_crowder.model.arrays import Flags, Floats
from airflow_crowder.model.pairs import Pairs

# The similarity at which a match becomes likely, and the log-odds per unit. Pairs that compete need less,
# since they must also beat their rivals.
_ALONE, _CONTESTED = (0.48, 14.0), (0.2, 20.0)
_WHOLE_RECORD_SHARE, _MODEL_NUMBER_BONUS = 0.2, 0.1
_BLANK_AS_DISAGREEMENT = 0.3
_TELLING_ENTROPY = 4.5
# The share of records with a duplicate that those thresholds suit.
_ASSUMED_PREVALENCE = 0.8


def best_per_record(pairs: Pairs, score: Floats, default: float) -> Floats:
    best = np.full(pairs.size, default, score.dtype)
    np.maximum.at(best, pairs.left, score)
    np.maximum.at(best, pairs.right, score)
    return best


def field_weights(fields: Sequence[Field], pairs: Pairs, similarities: Floats) -> Floats:
    """A field counts if it has many values, and agrees where the other fields alone suggest a match.

    ``similarities`` is (pairs, fields), with NaN for blanks.
    """
    size = pairs.size
    telling = np.minimum(
        [field.entropy / min(_TELLING_ENTROPY, np.log(size + 1) * 0.8) for field in fields], 1
    )
    telling = np.maximum(telling, 0.05) ** 2
    strangers = np.random.default_rng(0).integers(size, size=(2, 5000), dtype=np.int32)
    chance = [_mean(field.compare(*strangers)[0]) for field in fields]
    weights, reliability = telling, np.ones(len(fields))
    for _ in range(3 if len(fields) > 1 else 0):
        for number in range(len(fields)):
            others = np.nan_to_num(similarities) @ np.where(np.arange(len(fields)) == number, 0, weights)
            best = best_per_record(pairs, others, 0)
            mutual = others >= np.maximum(best[pairs.left], best[pairs.right]) - 1e-6
            mutual &= ~np.isnan(similarities[:, number]) & (others > 0)
            likely = mutual & (others >= np.median(others[mutual])) if mutual.any() else mutual
            excess = (similarities[likely, number] - chance[number]) / max(1 - chance[number], 0.01)
            reliability[number] = (excess.sum() + 2.5) / (len(excess) + 5)
        weights = telling * np.maximum(reliability, 0.1) ** 2
    return weights / weights.max()


def _mean(values: Floats) -> float:
    return float(np.nansum(values) / max(np.isfinite(values).sum(), 1))


def overall_similarity(
    fields: Sequence[Field], weights: Floats, similarities: Floats, whole: Measures
) -> Floats:
    """The weighted mean over the fields. A blank counts a little against a pair, and never for it."""
    blank, usually_filled = np.isnan(similarities), np.array([field.filled.mean() for field in fields])
    total = ~blank @ weights + _BLANK_AS_DISAGREEMENT * (blank @ (weights * usually_filled))
    mean = np.nan_to_num(similarities) @ weights / np.maximum(total, 1e-9)
    codes = whole["model numbers"] - whole["other model numbers"] / 2
    return mean + _WHOLE_RECORD_SHARE * (whole["letters"] - mean) + _MODEL_NUMBER_BONUS * codes


def prior_logit(pairs: Pairs, similarity: Floats, competition: Competition) -> Floats:
    found = np.empty(len(pairs))
    for kind, (threshold, slope) in ((~competition.contested, _ALONE), (competition.contested, _CONTESTED)):
        found[kind] = slope * (similarity[kind] - threshold)
    net = found + competition.handicap(found)
    for kind, (threshold, slope) in ((~competition.contested, _ALONE), (competition.contested, _CONTESTED)):
        if kind.any():
            threshold_now = threshold - _prevalence_shift(pairs[kind], net[kind], competition, kind) / slope
            found[kind] = slope * (
                similarity[kind] - _past_the_look_alikes(pairs[kind], similarity[kind], threshold_now)
            )
    return found


def _prevalence_shift(pairs: Pairs, net: Floats, competition: Competition, kind: Flags) -> float:
    """Lower the odds where few records have a good partner (the EM of Saerens et al., 2002)."""
    best = best_per_record(pairs, net, -30)
    possible = pairs.size
    if competition.contested[kind].all():
        possible = min(possible, competition.most_matched)
    shift = 0.0
    for _ in range(30):
        prevalence = (min(expit(best + shift).sum(), possible) + 8 * _ASSUMED_PREVALENCE) / (possible + 8)
        shift = min(logit(prevalence) - logit(_ASSUMED_PREVALENCE), 0)
    return shift


def _past_the_look_alikes(pairs: Pairs, similarity: Floats, threshold: float) -> float:
    """Records' best similarities often form two humps. Move a threshold on the lower one's slope to its foot."""
    best = best_per_record(pairs, similarity, -1)
    density = gaussian_filter1d(np.histogram(best.clip(max=1), 100, (0, 1))[0].astype(float), 4)
    start = at = int(np.clip(threshold * 100, 0, 99))
    while at < 85 and density[at + 1] < density[at]:
        at += 1
    floor = 2 * density[at] + 0.2
    if density[at:].max() < floor or density[start] < floor:
        return threshold
    return (start + int(np.argmax(density[start:] < floor))) / 100
