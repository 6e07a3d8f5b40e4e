"""Scores rows that are not in the table, each as if it alone were added. The work does not grow with the table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from airflow_crowder.blocking.lookup import Allowed, Neighbors
from airflow_crowder.comparison.excerpt import excerpt_of
from airflow_crowder.comparison.field import Field
from airflow_crowder.comparison.names import SwappedNames
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.values import Values
from airflow_crowder.comparison.vectors import WHOLE, ComparisonVectors, compare_pairs
from airflow_crowder.core.array_store import IN_MEMORY, InMemoryArrays
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring import scorer
from airflow_crowder.scoring.comparisons import Comparisons, context_features
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.features import Features, Levels
from airflow_crowder.scoring.graph_features import best_per_record, top_per_record
from airflow_crowder.scoring.mapping import Mapping
from airflow_crowder.scoring.network import shipped
from airflow_crowder.scoring.prior import HOPELESS, Context, context_of, overview_of, prior_logit

_MOST_PARTNERS = 32  # of a stored record, that count as its surroundings
# Rows are looked up because they may be there, which a table without duplicates cannot show. So at least the first
# share of them is taken to have a partner. The prior takes no table's own share to be below the second.
_LEAST_IN_TABLE, _RAREST_DUPLICATES = 0.1, 0.01
_COPY = 2.0  # the least log-odds of a row that copies a record
_TELLING = 1.5  # of the measure "rare", summed: more than one field can give, however rare its value


class Found(NamedTuple):
    """Pairs of a new row and a stored record."""

    row: Ints
    record: Ints
    logit: Floats  # before competition


class Lookup:
    """A compared table and its learned mapping, ready to score new rows."""

    def __init__(self, compared: Comparisons, constraints: Constraints, mapping: Mapping) -> None:
        self._compared, self._mapping, self._source = compared, mapping, constraints.source
        pairs, weight = compared.pairs, compared.weight
        large = pairs.size > scorer.LARGE_TABLE
        work = scorer.Scorer(compared.corpus, constraints, np.zeros(pairs.size, bool), large, IN_MEMORY)
        self._neighbors, self._kept = Neighbors(compared.corpus, work.effort), max(work.pairs_kept, 2)
        competition = Competition(pairs, constraints.source)
        self._statistics, self._overview = (
            compared.parameters.statistics,
            overview_of(pairs, weight, competition),
        )
        # The stored features are centred, and any one pair shows by how much.
        around = _only(
            context_of(pairs, weight, compared.letters, competition, self._statistics, self._overview),
            slice(1),
        )
        plain = zip(context_features(compared.prior[:1], around), compared.features.context, strict=True)
        self._centres = [(feature - centred[:1]).sum() for feature, centred in plain]
        partnered = best_per_record(pairs, expit(mapping.logit(compared)), 0).mean()
        self._shift = logit(_LEAST_IN_TABLE) - logit(np.clip(partnered, _RAREST_DUPLICATES, _LEAST_IN_TABLE))
        ends = np.append(pairs.left, pairs.right)
        self._pairs_of = np.lexsort((-np.tile(weight, 2), ends)) % max(len(pairs), 1)
        self._start = np.append(0, np.bincount(ends, minlength=pairs.size).cumsum())

    def score(self, new: Sequence[Values], allowed: Allowed) -> Found:
        """Find and score the candidates of some rows, given as cleaned values per column of the corpus."""
        table, count = self._compared, len(new[0].value)
        row, record = self._neighbors.of(excerpt_of(table.corpus, new, np.empty(0, int)), allowed)
        if not len(row):
            return Found(row, record, np.empty(0))
        records, other = np.unique(record, return_inverse=True)
        excerpt = excerpt_of(table.corpus, new, records)
        pairs = Pairs.between(count + len(records), row, count + other)
        vectors = compare_pairs(excerpt.whole_record, SwappedNames(excerpt.fields), pairs)
        weight, letters = (
            scorer.weigh(excerpt.fields, vectors, self._statistics),
            vectors.measure(WHOLE, "letters"),
        )
        enough = top_per_record(pairs, weight, self._kept, -np.inf)[row, -1].clip(max=HOPELESS)
        kept = np.flatnonzero(weight >= enough)
        row, record, weight, letters = row[kept], record[kept], weight[kept], letters[kept]
        around = self._context(row, record, weight, letters)
        prior = prior_logit(shipped().second, weight, around)
        context = [
            feature - centre
            for feature, centre in zip(context_features(prior, around), self._centres, strict=True)
        ]
        levels = Levels([InMemoryArrays({"levels": vectors.levels.ravel()})], [len(pairs)])
        features = Features(levels, kept, table.features.spread, table.features.centres, context)
        compared = Comparisons(
            pairs[kept], weight, letters, vectors.identical[kept], prior, features, table.parameters, excerpt
        )
        odds = self._mapping.logit(compared) + self._shift
        return Found(row, record, np.where(_copies(excerpt.fields, vectors)[kept], odds.clip(_COPY), odds))

    def _context(self, row: Ints, record: Ints, weight: Floats, letters: Floats) -> Context:
        """Place the new pairs in a graph in which each row has its own copy of its candidates' stored pairs."""
        table, start = self._compared, self._start[record]
        count, size = (self._start[record + 1] - start).clip(max=_MOST_PARTNERS), table.pairs.size + 1
        stored = self._pairs_of[np.arange(count.sum()) + np.repeat(start - count.cumsum() + count, count)]
        copies = np.unique(np.repeat(row, count) * len(table.pairs) + stored)
        owner, stored = np.divmod(copies, max(len(table.pairs), 1))
        # The row itself stands after the table's last record.
        one = np.append(np.full(len(row), size - 1), table.pairs.left[stored])
        other = np.append(record, table.pairs.right[stored])
        nodes, ends = np.unique(np.append(row, owner) * size + np.stack([one, other]), return_inverse=True)
        graph = Pairs.between(len(nodes), *ends.reshape(2, -1))
        order, nodes = np.argsort(graph.codes), nodes % size
        graph, source = graph[order], np.where(nodes < size - 1, self._source.take(nodes, mode="clip"), -1)
        weight, letters = np.append(weight, table.weight[stored]), np.append(letters, table.letters[stored])
        around = context_of(
            graph, weight[order], letters[order], Competition(graph, source), self._statistics, self._overview
        )
        return _only(around, np.argsort(order)[: len(row)])


def _copies(fields: Sequence[Field], vectors: ComparisonVectors) -> Flags:
    """Per pair, whether the row reads as the record does: wholly, or but for one blank if the rest is telling."""
    pairs, numbers = vectors.pairs, [n for n, field in enumerate(fields) if field.role != Role.SOURCE]
    ours, theirs = (np.array([fields[n].value[side] for n in numbers]) for side in (pairs.left, pairs.right))
    one_less = ((ours != theirs).sum(axis=0) == 1) & ((ours == theirs) | (ours == 0)).all(axis=0)
    return vectors.identical | one_less & (
        np.nansum([vectors.measure(n, "rare") for n in numbers], axis=0) >= _TELLING
    )


def _only(around: Context, pairs: Ints | slice) -> Context:
    learnable, others = ([feature[pairs] for feature in some] for some in (around.learnable, around.others))
    return around._replace(learnable=learnable, others=others)
