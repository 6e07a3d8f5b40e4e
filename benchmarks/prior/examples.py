"""Labelled tables with their candidate pairs compared, as the product compares them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.cells import field_name, joined_cells
from airflow_crowder.comparison.corpus import build_corpus
from airflow_crowder.comparison.profile import profile_table
from airflow_crowder.comparison.vectors import WHOLE, union
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.executor import IN_PROCESS, spans
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring.network import FirstNetwork, Inputs, Weights, inputs_of, mean_match_weight
from airflow_crowder.scoring.prior import PAIRS_AT_ONCE, promising
from airflow_crowder.scoring.scorer import LARGE_TABLE, ROWS_PER_PART, Scorer
from airflow_crowder.scoring.statistics import Statistics, describe
from benchmarks.prior.generated import generated
from benchmarks.prior.real import AS_THEY_ARE, DEVELOPMENT, OWN, varied, whole
from benchmarks.tables import Table

_VARIATIONS, _GENERATED = 28, 2000
# Shares of the fit: of one set as it is, of all its variations, and of all generated tables.
_OF_WHOLE, _OF_VARIATIONS, _OF_GENERATED = 0.5, 0.9, 24


class Example(NamedTuple):
    """One table, as the networks see it."""

    name: str
    share: float  # of the fit
    draws: int  # how many samples of its pairs to take
    pairs: Pairs
    inputs: Inputs
    statistics: Statistics
    letters: Floats  # per pair, as are the next two
    same: Flags
    importance: Floats
    source: Ints  # per record
    kept: int  # pairs per record

    def weights(self, fits: Sequence[Weights]) -> Floats:
        """The match weights of all pairs."""
        networks = [FirstNetwork(w, *self.statistics[1:]) for w in fits]
        parts = map(self.inputs.of, spans(len(self.pairs), PAIRS_AT_ONCE))
        return np.concatenate([mean_match_weight(networks, part) for part in parts])

    def weighed(self, fits: Sequence[Weights]) -> "Weighed":
        among = np.flatnonzero(promising(self.pairs, weight := self.weights(fits), self.kept))
        return Weighed(self, among, weight[among])


class Weighed(NamedTuple):
    """The pairs of an example that the product would keep, and their match weights."""

    example: Example
    among: Ints
    weight: Floats


def all_examples() -> Iterator[Example]:
    """Compare every table that the weights are fitted to."""
    return (example for planned in plan() if (example := compared(*planned)))


def plan() -> Iterator[tuple[Table, float, int]]:
    """Yield each table, with its share and its draws."""
    for name in (*DEVELOPMENT, *OWN):
        yield whole(name), _OF_WHOLE, 16
        for seed in range(_VARIATIONS):
            yield reduced(varied(name, seed), seed), _OF_VARIATIONS / _VARIATIONS, 1
    for seed in range(_GENERATED):
        table = reduced(generated(seed), seed)
        draws = 1 + len(table.text) // 1500
        yield table, draws * _OF_GENERATED / _GENERATED, draws


def reduced(table: Table, seed: int) -> Table:
    """Now and then cut a table to a handful of rows or to one column, or some of its rows to a few cells."""
    rng, size = np.random.default_rng([seed, len(table.text)]), len(table.text)
    if seed >= AS_THEY_ARE and rng.random() < 0.1:
        order = np.argsort(table.entity + size * ~(table.planted & (rng.random() < 0.5)), kind="stable")
        rows = rng.permutation(order[: rng.integers(2, 16)])
        table = Table(table.name, table.text.take(rows), *(per_row[rows] for per_row in table[2:]))
    if seed >= AS_THEY_ARE and rng.random() < 0.04:
        variety = [len(column.unique()) * rng.random() for column in table.text.columns]
        return table._replace(text=table.text.select([int(np.argmax(variety))]))
    if seed >= AS_THEY_ARE and rng.random() < 0.2:
        stubs = rng.random(size := len(table.text)) < rng.uniform(0.01, 0.1) + 1 / size
        variety = np.array([len(column.unique()) for column in table.text.columns])
        kept = np.argsort(variety * rng.lognormal(0, 1, len(variety)))[: rng.integers(1, 3)]
        columns = [
            column if number in kept else pc.if_else(stubs, "", column)
            for number, column in enumerate(table.text.columns)
        ]
        table = table._replace(text=pa.table(columns, table.text.column_names), planted=table.planted | stubs)
    return table


def compared(table: Table, share: float, draws: int) -> Example | None:
    """Compare a table's candidate pairs. Returns None if it has none."""
    size, store = len(table.text), IN_PROCESS.array_store(0)
    profiles = profile_table(dict(zip(table.text.column_names, table.text.columns, strict=True)), {})
    used = {columns: found.kind for columns, found in profiles.items() if found.useful}
    if not used:
        return None
    cells = pa.table({field_name(of): joined_cells([table.text[name] for name in of]) for of in used})
    corpus = build_corpus(cells, dict(zip(cells.column_names, used.values(), strict=True)), IN_PROCESS, 0)
    constraints = Constraints(table.source, np.empty((size, 0), np.int32))
    scorer = Scorer(corpus, constraints, np.ones(size, bool), size > LARGE_TABLE, store)
    vectors = union([scorer.compare(span) for span in spans(size, ROWS_PER_PART)])
    if not len(pairs := vectors.pairs):
        return None
    statistics = describe(corpus.fields, vectors, np.arange(size), constraints.has_sources)
    same = table.entity[pairs.left] == table.entity[pairs.right]
    # An error counts as it does in F1, and in a table without duplicates as in one with few.
    importance = 1 / (same.sum() + size / 25 + 5)
    # A handful of look-alikes matter to a user more than they do to F1, and a wrong merge most.
    importance += (
        (table.planted[pairs.left] & table.planted[pairs.right]) * (4 - 2 * same) / (table.planted.sum() + 5)
    )
    return Example(
        table.name,
        share,
        draws,
        pairs,
        inputs_of(vectors, statistics.chosen),
        statistics,
        vectors.measure(WHOLE, "letters"),
        same,
        importance.astype(np.float32),
        table.source,
        scorer.pairs_kept,
    )
