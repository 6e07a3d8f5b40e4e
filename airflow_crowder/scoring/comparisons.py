"""The scored candidate pairs of a table, computed afresh or updated after a change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from airflow_crowder.blocking.candidates import ALL_RULES
from airflow_crowder.comparison.corpus import (
    SECONDS_PER_PASS,
    Corpus,
    build_corpus,
    update_corpus,
)
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring import scorer
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.features import Features, Levels
from airflow_crowder.scoring.network import shipped
from airflow_crowder.scoring.prior import REFERENCE_MARGIN, Context, context_of, prior_logit, promising
from airflow_crowder.scoring.scorer import Parameters, ScoredPart, Scorer, Scores

# How far answers may change the prior's slope.
_SLOPE_SCALE = 0.2
_SECONDS_PER_RECORD, _SECONDS_PER_CELL = 3e-5, 2e-6


@dataclass(frozen=True)
class Comparisons:
    """All that is known about the candidate pairs before any answer."""

    pairs: Pairs  # sorted by code
    weight: Floats  # per pair, as in ``Scores``; so are the next two
    letters: Floats
    identical: Flags
    prior: Floats  # per pair, the log-odds of a match
    features: Features
    parameters: Parameters
    corpus: Corpus
    changes: int = 0  # records that came or went since the last full comparison; a changed one does both

    def take(self, which: Flags) -> "Comparisons":
        """Those of some pairs."""
        features = self.features
        return replace(
            self,
            **{
                name: getattr(self, name)[which]
                for name in ("pairs", "weight", "letters", "identical", "prior")
            },
            features=replace(
                features, row=features.row[which], context=[one[which] for one in features.context]
            ),
        )


def compare(
    text: pa.Table,
    kinds: Mapping[str, str],
    constraints: Constraints,
    scored: tuple[Pairs, Floats] | None,
    executor: Executor,
) -> Comparisons:
    """Find and score the candidate pairs of a table.

    :param kinds: The columns to compare, and the kind of each.
    :param scored: A user's own pairs and probabilities, in place of our candidates and their prior.
    """
    seconds, (own, probabilities) = _seconds(len(text), len(kinds)), scored or (None, None)
    corpus, everyone = build_corpus(text, kinds, executor, seconds), np.ones(len(text), bool)
    work = Scorer(
        corpus, constraints, everyone, len(text) > scorer.LARGE_TABLE, executor.array_store(seconds)
    )
    work = work if scored else work.with_partners(executor, seconds)
    fitted = None if (wide := not scored and work.is_small_but_wide) else work.fit(own, executor, seconds)
    if not scored:
        work = work.ready_for(fitted.scheme if fitted else ALL_RULES, executor, seconds)
    if wide:
        own = work.candidates.of(work.candidates.rows)
        fitted = work.fit_to_all(own, executor, seconds)
    parts = list(work.run(own, fitted, executor, seconds))
    found, doubt = _with_prior(work, *_merged(parts, Levels([], [])), parts[0].parameters, probabilities)
    features = found.features.without_unused(work.store) if wide else found.features
    return replace(found, features=features.centred(doubt))


def update(
    earlier: Comparisons, position: Ints, text: pa.Table, constraints: Constraints, executor: Executor
) -> Comparisons | None:
    """Search and compare only around the records that changed, and then place the prior anew.

    :param position: Per record, its position in ``earlier``, in the same order, or -1 if it is new or has changed.
    :return: None if the table has to be compared afresh.
    """
    if earlier.parameters.network != shipped().digest:
        return None
    now, touched = np.full(earlier.pairs.size, -1, np.int32), position < 0
    now[position[~touched]] = np.flatnonzero(~touched)
    pairs = Pairs(len(position), now[earlier.pairs.left], now[earlier.pairs.right])
    # A record that has lost a neighbour has room for another.
    touched[np.maximum(pairs.left, pairs.right)[(pairs.left < 0) != (pairs.right < 0)]] = True
    store = executor.array_store(seconds := _seconds(int(touched.sum()), len(earlier.corpus.columns)))
    if not (corpus := update_corpus(earlier.corpus, text, position, store)):
        return None
    work = Scorer(corpus, constraints, touched, len(text) > scorer.LARGE_TABLE, store)
    # Blocking takes all records, however few have changed.
    work = work.with_partners(executor, max(seconds, len(text) * SECONDS_PER_PASS)).with_mutual_partners()
    parts = list(work.run(None, earlier.parameters, executor, seconds))
    kept, features = (pairs.left >= 0) & (pairs.right >= 0), earlier.features
    known = Scores(pairs.codes, earlier.weight, earlier.letters, earlier.identical).take(kept)
    scores, row, levels = _merged(parts, features.levels, (known, features.row[kept]))
    found, _ = _with_prior(
        work, scores, row, levels.compacted(scorer.ROWS_PER_PART), earlier.parameters, None
    )
    return replace(found, features=replace(found.features, centres=features.centres))


def context_features(odds: Floats, around: Context) -> list[Floats]:
    """Return the features that are not measures, before they are centred."""
    return [feature.astype(np.float32, copy=False) for feature in (_SLOPE_SCALE * odds, *around.learnable)]


def _seconds(records: int, fields: int) -> float:
    return records * (_SECONDS_PER_RECORD + fields * _SECONDS_PER_CELL)


def _merged(
    parts: Sequence[ScoredPart], levels: Levels, *known: tuple[Scores, Ints]
) -> tuple[Scores, Ints, Levels]:
    """Add ``parts`` to the ``known`` scores and their rows in ``levels``. A pair stays as it was first found."""
    columns = [(*scores, row) for scores, row in known]
    for scores, handle, _ in parts:
        columns.append((*scores, sum(levels.lengths) + np.arange(len(scores.codes))))
        levels = Levels([*levels.handles, handle], [*levels.lengths, len(scores.codes)])
    *merged, row = map(np.concatenate, zip(*columns, strict=True))
    first = np.unique(merged[0], return_index=True)[1]
    return Scores(*merged).take(first), row[first], levels


def _with_prior(
    work: Scorer, scores: Scores, row: Ints, levels: Levels, fitted: Parameters, given: Floats | None
) -> tuple[Comparisons, Floats]:
    """Prune the pairs and place the prior, unless probabilities are ``given``. The measures are not yet centred.

    :return: The comparisons, and per pair the variance of its prior.
    """
    pairs = Pairs.from_codes(len(work.wanted), scores.codes)
    if given is None:
        kept = promising(pairs, scores.weight, work.pairs_kept)
        pairs, scores, row = pairs[kept], scores.take(kept), row[kept]
    competition, (_, weight, letters, identical) = Competition(pairs, work.constraints.source), scores
    around = context_of(pairs, weight, letters, competition, fitted.statistics)
    if given is not None:
        odds = logit(given.clip(1e-4, 1 - 1e-4))
    elif (work.constraints.source >= 0).all():
        odds = prior_logit(shipped().one_to_one, weight, around)
    else:
        odds = prior_logit(shipped().second, weight, around) - REFERENCE_MARGIN * competition.contested
    chance = expit(odds + competition.penalty(odds))
    doubt = chance * (1 - chance) + 1e-9
    context = context_features(odds, around)
    for feature in context:
        feature -= (feature * doubt).sum() / max(doubt.sum(), 1e-12)
    features = Features(levels, row, fitted.spread, np.zeros(len(fitted.spread)), context)
    return Comparisons(pairs, weight, letters, identical, odds, features, fitted, work.corpus), doubt
