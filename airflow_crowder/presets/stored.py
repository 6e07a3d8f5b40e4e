"""Converts the default's comparisons to and from the parts of a snapshot. The names here are the stored format."""

import numpy as np
import pyarrow as pa

from airflow_crowder.blocking.candidates import ALL_RULES, Scheme
from airflow_crowder.comparison.corpus import Column, Corpus
from airflow_crowder.core.array_store import InMemoryArrays
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.presets.base import Parts, table_in
from airflow_crowder.scoring.comparisons import Comparisons
from airflow_crowder.scoring.features import Features, Levels
from airflow_crowder.scoring.scorer import Parameters
from airflow_crowder.scoring.statistics import Statistics


def to_parts(found: Comparisons) -> Parts:
    """Return the tables and arrays that hold ``found``."""
    features, corpus = found.features, found.corpus
    pairs: dict[str, np.ndarray] = {"left": found.pairs.left, "right": found.pairs.right, "row": features.row}
    pairs |= {"weight": found.weight, "letters": found.letters, "identical": found.identical}
    notes = {name: values.tolist() for name, values in found.parameters.statistics._asdict().items()} | {
        "network": found.parameters.network,
        "floor": found.parameters.scheme.floor,
        "rules": list(found.parameters.scheme.rules),
        "spread": found.parameters.spread,
        "centres": features.centres,
        "lengths": features.levels.lengths,
        "columns": list(map(list, corpus.columns)),
        "records": found.pairs.size,
        "changes": found.changes,
    }
    return {
        "candidates": pa.table(pairs | {"prior": found.prior}),
        "notes": pa.Table.from_pylist([notes]),
        "context": [InMemoryArrays({str(i): feature for i, feature in enumerate(features.context)})],
        "measures": features.levels.handles,
        "values": corpus.values,
        "whole": corpus.whole,
    }


def from_parts(parts: Parts) -> Comparisons:
    """The inverse of ``to_parts``. Large arrays are read only when they are used."""
    left, right, row, weight, letters, identical, prior = (
        column.to_numpy() for column in table_in(parts, "candidates").columns
    )
    [notes] = table_in(parts, "notes").to_pylist()
    # Release 0.1.0 stored no statistics. Its pairs keep their prior until the table changes.
    chosen, fields, table = (np.array(notes.get(name, []), np.float32) for name in Statistics._fields)
    statistics = Statistics(chosen.astype(int), fields, table)
    scheme = Scheme(tuple(notes["rules"]), notes["floor"]) if "rules" in notes else ALL_RULES
    fitted = Parameters(statistics, np.array(notes["spread"]), notes.get("network", ""), scheme)
    levels, context = Levels(parts["measures"], notes["lengths"]), list(parts["context"][0].read().values())
    features = Features(levels, row, fitted.spread, np.array(notes["centres"]), context)
    corpus = Corpus(list(map(Column._make, notes["columns"])), parts["values"], parts["whole"])
    pairs = Pairs.between(notes["records"], left, right)
    return Comparisons(pairs, weight, letters, identical, prior, features, fitted, corpus, notes["changes"])
