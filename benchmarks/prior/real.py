"""Tables made from the labelled sets: each whole, and variations with other sizes, columns and duplicates."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.accuracy.generated import GENERATED
from benchmarks.accuracy.trials import read_text
from benchmarks.common import data_folder
from benchmarks.prior.generated import as_reference_list
from benchmarks.scale.people import people
from benchmarks.sets import DUPLICATE_FREE, FIRST, SET_ASIDE, UNSEEN
from benchmarks.tables import Table

DEVELOPMENT = [name for name in (*FIRST, *UNSEEN) if name not in SET_ASIDE]
OWN = (*GENERATED, "people at scale")
"""The other benchmarks' generated tables, which serve here as further sets."""
AS_THEY_ARE = 4
"""The variations with lower seeds keep all their columns and cells."""
_OWN_SEED = 99  # which no benchmark or test uses


def whole(name: str) -> Table:
    """Return a set as the benchmarks run it."""
    return _table(name, _read(name), name in DUPLICATE_FREE)


def varied(name: str, seed: int) -> Table:
    """Return a part of a set, which may have fewer duplicates and columns, no headers and no known sources."""
    rng, rows = np.random.default_rng([seed, *name.encode()]), _read(name)
    columns = [column for column in rows if column not in ("entity", "source")]
    # Entities that sort together are kept together, so that a small part still has its look-alikes.
    entities = rows.sort_values(rng.choice(columns), kind="stable").entity.unique()
    entities = (
        np.roll(entities, rng.integers(len(entities))) if rng.random() < 0.6 else rng.permutation(entities)
    )
    rows = rows.sample(frac=1, random_state=seed)
    duplicated = (0, rng.uniform(0.01, 0.1), rng.uniform(0.1, 0.6), 1)[seed % 4]
    rows = rows[
        rows.entity.isin(entities[rng.random(len(entities)) < duplicated]) | ~rows.entity.duplicated()
    ]
    if not duplicated:
        rows = rows.drop_duplicates(columns)
    size = int(np.exp(rng.uniform(np.log(60), np.log(1500)))) if seed >= AS_THEY_ARE else 4000
    rows = rows.iloc[np.argsort(pd.Index(entities).get_indexer(rows.entity), kind="stable")[:size]]
    has_sources = name in DUPLICATE_FREE and rows.source.nunique() > 1 and rng.random() < 0.45
    if name not in DUPLICATE_FREE and seed >= AS_THEY_ARE and seed % 4 > 1 and rng.random() < 0.3:
        rows, has_sources = _dealt(rows, rng.integers(2, 6)), True
    if not has_sources and (not duplicated or rng.random() < 0.6):
        rows = rows.drop(columns="source", errors="ignore")
    if seed >= AS_THEY_ARE and len(columns) > 1 and rng.random() < 0.5:
        rows = rows.drop(columns=rng.choice(columns[1:], rng.integers(1, len(columns)), replace=False))
    if seed >= AS_THEY_ARE and rng.random() < 0.35:
        rows = rows.rename(columns={column: f"c{number}" for number, column in enumerate(columns)})
    table = _table(name, rows.sample(frac=1, random_state=seed), has_sources)
    return as_reference_list(table) if has_sources and rng.random() < 0.3 else table


def _dealt(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Deal each entity's rows out to ``count`` sources, one each, and drop the rest."""
    turn = rows.groupby("entity").cumcount()
    return rows.assign(source=(turn + pd.factorize(rows.entity)[0]) % count)[turn < count]


@cache
def _read(name: str) -> pd.DataFrame:
    if name in OWN:
        if name not in GENERATED:
            return people(8000, _OWN_SEED).to_pandas().drop(columns="id")
        return pd.merge(*GENERATED[name](_OWN_SEED), on="id").drop(columns="id")
    records, truth = (read_text(data_folder() / name / file) for file in ("records.csv", "truth.csv"))
    return records.merge(truth, on="id").drop(columns="id")


def _table(name: str, rows: pd.DataFrame, has_sources: bool) -> Table:
    source = pd.factorize(rows.source)[0] if has_sources else np.full(len(rows), -1)
    cells = rows.drop(columns=["entity", *["source"] * has_sources])
    text = pa.table({column: pa.array(cells[column].tolist(), pa.string()) for column in cells})
    return Table(name, text, pd.factorize(rows.entity)[0], source.astype(np.int32), np.zeros(len(rows), bool))
