"""Finds, compares and scores candidate pairs, a part of the records at a time, wherever the executor runs that."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.blocking.candidates import (
    ALL_RULES,
    FAST,
    SCREENED,
    SEARCHED_TERMS,
    THOROUGH,
    Candidates,
    Effort,
    Scheme,
)
from airflow_crowder.blocking.schemes import choose_scheme
from airflow_crowder.blocking.shared_words import Partners, find_partners
from airflow_crowder.comparison.corpus import Corpus, with_postings
from airflow_crowder.comparison.field import Field
from airflow_crowder.comparison.names import SwappedNames
from airflow_crowder.comparison.vectors import WHOLE, ComparisonVectors, compare_pairs, union
from airflow_crowder.core.array_store import IN_MEMORY, ArrayHandle, ArrayStore
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.executor import Executor, PickledWithoutCache, spans
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.threads import blas, shared_property
from airflow_crowder.scoring.graph_features import best_per_record
from airflow_crowder.scoring.network import FirstNetwork, inputs_of, mean_match_weight, shipped
from airflow_crowder.scoring.prior import HOPELESS, PAIRS_AT_ONCE
from airflow_crowder.scoring.safeguards import safeguarded
from airflow_crowder.scoring.statistics import Statistics, chosen_fields, describe

LARGE_TABLE = 30_000
"""With more records than this, pairs that can hardly match are dropped early."""
ROWS_PER_PART, _PAIRS_PER_PART = 30_000, 200_000
_WIDE = 20  # with more fields than this, parts are smaller in proportion
# The parameters are fitted to a sample, taken in runs of alike records so that a record's rivals are in it too.
_SAMPLE_PARTS, _SAMPLE_RUNS, _SAMPLE_RUN = 4, 50, 50
# In a table of up to so many times ``LARGE_TABLE``, the searches cost too little to risk leaving any out.
_SLOW_SEARCH = 3
# The spread of all of a field's measures together, and that of whether it is filled.
_FIELD_SPREAD, _FILLED_SPREAD = 3.0, 0.5

Part = slice | Pairs
"""Positions among the wanted records, or a user's own pairs."""


class Parameters(NamedTuple):
    """What a full comparison fits to the table. Updates keep it, so that old and new pairs score alike."""

    statistics: Statistics
    spread: Floats  # per measure, the prior standard deviation of the weight that answers give it
    network: str  # the digest of the weights that scored the pairs
    scheme: Scheme = ALL_RULES


class Scores(NamedTuple):
    """Scored pairs."""

    codes: Ints
    weight: Floats  # the match weight
    letters: Floats  # the cosine of the whole records' n-grams
    identical: Flags

    def take(self, which: Ints | Flags) -> "Scores":
        columns: tuple[np.ndarray, ...] = self
        return Scores(*(column[which] for column in columns))


class ScoredPart(NamedTuple):
    """The result of one part. Its comparison vectors stay in the store, a row per pair."""

    scores: Scores
    levels: ArrayHandle
    parameters: Parameters


@dataclass(frozen=True)
class Scorer(PickledWithoutCache):
    """What all parts of one comparison share."""

    corpus: Corpus
    constraints: Constraints
    wanted: Flags  # per record, whether to look for its pairs
    large: bool
    store: ArrayStore
    partners: ArrayHandle | None = None

    @property
    def prunes_hard(self) -> bool:
        return self.large and not self.constraints.has_sources  # whose pairs match with less in common

    @property
    def pairs_kept(self) -> int:
        """How many pairs each record keeps, even if they are hopeless."""
        return 1 if self.prunes_hard else 5

    @property
    def effort(self) -> Effort:
        return FAST if self.prunes_hard else SCREENED if self.large else THOROUGH

    @property
    def is_small_but_wide(self) -> bool:
        """Whether all candidates are compared, but their measures are too many to hold at once."""
        return not self.large and len(self._parts(None)) > 1

    @shared_property
    def candidates(self) -> Candidates:
        partners = Partners(**self.partners.read()) if self.partners else None
        return Candidates(self.corpus, self.constraints, self.wanted, self.effort, partners)

    @shared_property
    def sample(self) -> Candidates:
        """The candidates of the records that the parameters are fitted to."""
        some = replace(self, wanted=_sample(self.corpus.brief.order), store=IN_MEMORY)
        return some.with_mutual_partners().candidates

    @shared_property
    def names(self) -> SwappedNames:
        return SwappedNames(self.corpus.fields)

    def compare(self, part: Part, scheme: Scheme = ALL_RULES, only: Ints | None = None) -> ComparisonVectors:
        """Find and compare the pairs of one part, in all fields or ``only`` in some."""
        pairs, letters = (
            (part, None)
            if isinstance(part, Pairs)
            else self.candidates.with_letters(self.rows_of(part), scheme)
        )
        return compare_pairs(self.corpus.whole_record, self.names, pairs, letters, only)

    def rows_of(self, part: Part) -> Ints:
        """The records whose pairs a part holds. A user's own pairs stand for all."""
        return np.arange(part.size) if isinstance(part, Pairs) else self.candidates.rows[part]

    def with_partners(self, executor: Executor, seconds: float) -> "Scorer":
        """Add the blocking by shared words, if the table is one that needs it."""
        if not self.prunes_hard:
            return self
        return replace(self, partners=find_partners(self.corpus, self.wanted, executor, seconds))

    def with_mutual_partners(self) -> "Scorer":
        """List each pair of partners by both its records, as ``Candidates`` may need."""
        if not self.partners:
            return self
        mutual = Partners(**self.partners.read()).mutual(self.wanted)
        return replace(self, partners=self.store.put("partners", mutual._asdict()))

    def ready_for(self, scheme: Scheme, executor: Executor, seconds: float) -> "Scorer":
        """Store what all records need to find their candidates by this scheme."""
        ready = self if scheme.floor else self.with_mutual_partners()
        ngrams = [ngram for rule, ngram in SEARCHED_TERMS.items() if rule in scheme.rules]
        if not ngrams:
            return ready  # with a floor it is this object, whose cached properties the workers have
        return replace(ready, corpus=with_postings(self.corpus, ngrams, executor, seconds))

    def fit(self, own: Pairs | None, executor: Executor, seconds: float) -> Parameters | None:
        """Fit the parameters to a sample. Returns None if there is only one part, which then fits them itself."""
        if (count := len(self._parts(own))) == 1:
            return None
        sampled = partial(executor.map, activity="sampling pairs", seconds=seconds)
        weighed = partial(executor.map, activity="weighing fields", seconds=seconds)
        if own:
            vectors = union(list(sampled(Scorer.compare, self, [own[::count]])))
            [fitted] = weighed(_fit_to_own, self, [vectors])
            return fitted
        searched = list(sampled(_search_sample, self, ALL_RULES.rules))
        parts = np.array_split(np.arange(len(searched[0])), _SAMPLE_PARTS)
        tasks = [(part, [found[part] for found in searched]) for part in parts]
        vectors = union(list(sampled(_compare_sample, self, tasks)))
        searches_slowly = self.partners and len(self.wanted) > _SLOW_SEARCH * LARGE_TABLE
        [fitted] = weighed(_fit_to_sample, self, [(vectors, searched if searches_slowly else None)])
        return fitted

    def fit_to_all(self, pairs: Pairs, executor: Executor, seconds: float) -> Parameters:
        """Fit the parameters as a single part would, without holding the measures of every field."""
        found = executor.map(
            _compare_chosen, self, self._parts(pairs), activity="weighing fields", seconds=seconds
        )
        return _fit_to_own(self, union(list(found)))

    def run(
        self, own: Pairs | None, fitted: Parameters | None, executor: Executor, seconds: float
    ) -> Iterator[ScoredPart]:
        """Score all parts.

        :param own: A user's own pairs, in place of our candidates.
        :param seconds: The rough cost, for the executor.
        """
        tasks = [(part, fitted) for part in self._parts(own)]
        return executor.map(_score, self, tasks, activity="comparing records", seconds=seconds)

    def _parts(self, own: Pairs | None) -> Sequence[Part]:
        width = max(len(self.corpus.columns), _WIDE)
        if own is not None:
            return [own[span] for span in spans(len(own), _PAIRS_PER_PART * _WIDE // width)] or [own]
        return spans(int(self.wanted.sum()), ROWS_PER_PART * _WIDE // width) or [slice(0)]


def weigh(fields: Sequence[Field], vectors: ComparisonVectors, statistics: Statistics) -> Floats:
    """Return each pair's match weight in a table with these statistics."""
    inputs, weight = inputs_of(vectors, statistics.chosen), np.empty(len(vectors.pairs), np.float32)
    # Threads change the last bits of a product, and a Dask worker has another number of them than the task.
    with blas().limit(limits=1):
        fits = [FirstNetwork(w, statistics.fields, statistics.table) for w in shipped().first]
        for span in spans(len(weight), PAIRS_AT_ONCE):
            weight[span] = mean_match_weight(fits, inputs.of(span))
    return safeguarded(weight, fields, vectors)


def _sample(by_text: Ints) -> Flags:
    starts = np.linspace(0, len(by_text), _SAMPLE_PARTS * _SAMPLE_RUNS, endpoint=False, dtype=int)
    chosen = np.zeros(len(by_text), bool)
    chosen[by_text.take(starts[:, None] + np.arange(_SAMPLE_RUN), mode="clip")] = True
    return chosen


def _compare_chosen(scorer: Scorer, part: Part) -> ComparisonVectors:
    return scorer.compare(part, only=chosen_fields(scorer.corpus.fields))


def _search_sample(scorer: Scorer, number: int) -> Ints:
    return scorer.sample.searched(number)


def _compare_sample(scorer: Scorer, task: tuple[Ints, list[Ints]]) -> ComparisonVectors:
    part, searched = task
    found = scorer.sample.with_letters(scorer.sample.rows[part], searched=searched)
    return compare_pairs(scorer.corpus.whole_record, scorer.names, *found)


def _fit_to_own(scorer: Scorer, vectors: ComparisonVectors) -> Parameters:
    return _fit(scorer, vectors, scorer.rows_of(vectors.pairs))


def _fit_to_sample(scorer: Scorer, task: tuple[ComparisonVectors, Sequence[Ints] | None]) -> Parameters:
    """Also choose a scheme, if the task holds what each rule has found for the sample."""
    vectors, searched = task
    fitted = _fit(scorer, vectors, scorer.sample.rows)
    if not searched:
        return fitted
    weight = weigh(scorer.corpus.fields, vectors, fitted.statistics)
    letters = vectors.measure(WHOLE, "letters")
    return fitted._replace(scheme=choose_scheme(scorer.sample, searched, vectors.pairs, weight, letters))


def _fit(scorer: Scorer, vectors: ComparisonVectors, rows: Ints) -> Parameters:
    statistics = describe(scorer.corpus.fields, vectors, rows, scorer.constraints.has_sources)
    columns = scorer.compare(vectors.pairs[:0]).columns  # ``vectors`` may lack some
    counts = Counter(field for field, _ in columns)
    spread = [
        1
        if field == WHOLE
        else _FILLED_SPREAD
        if name == "filled"
        else _FIELD_SPREAD / np.sqrt(counts[field])
        for field, name in columns
    ]
    return Parameters(statistics, np.array(spread, float), shipped().digest)


def _score(scorer: Scorer, task: tuple[Part, Parameters | None]) -> ScoredPart:
    part, fitted = task
    vectors = scorer.compare(part, fitted.scheme if fitted else ALL_RULES)
    fitted, pairs = fitted or _fit(scorer, vectors, scorer.rows_of(part)), vectors.pairs
    weight, kept = weigh(scorer.corpus.fields, vectors, fitted.statistics), np.ones(len(pairs), bool)
    if scorer.prunes_hard and not isinstance(part, Pairs):
        kept = _worth_keeping(pairs, weight, scorer.rows_of(part))
    scores = Scores(pairs.codes, weight, vectors.measure(WHOLE, "letters"), vectors.identical)
    levels = scorer.store.put("measures", {"levels": vectors.levels[kept].ravel()})
    return ScoredPart(scores.take(kept), levels, fitted)


def _worth_keeping(pairs: Pairs, weight: Floats, rows: Ints) -> Flags:
    """Per pair, whether it is not hopeless or is the best of one of ``rows``."""
    ends = pc.index_in(np.append(pairs.left, pairs.right), pa.array(rows)).fill_null(len(rows))
    places = Pairs.between(len(rows) + 1, *ends.to_numpy().reshape(2, -1))
    enough = best_per_record(places, weight, -np.inf).clip(max=HOPELESS)
    enough[-1] = HOPELESS  # of the other records' pairs only a few are here, whose best need not be good
    return weight >= np.minimum(enough[places.left], enough[places.right])
