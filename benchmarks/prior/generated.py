"""Generated tables, in the sizes and with the sources that real tables have.

Whatever only the labelled sets had, such as a column of sources, a network would take as the mark of their kinds.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.tables import Table, generate


def generated(seed: int) -> Table:
    """Return a table. Most are small, since it is the number of tables that teaches what statistics mean."""
    rng = np.random.default_rng(seed)
    fewest, most = (3000, 12_000) if seed % 50 == 49 else (300, 3000) if seed % 10 == 4 else (60, 300)
    table = generate(seed, round(fewest * (most / fewest) ** rng.random()))
    if table.source.max() < 0:
        return _from_systems(table, rng) if rng.random() < 0.3 else table
    if rng.random() < 0.6:
        return table
    if rng.random() < 0.7:
        return as_reference_list(table)
    return _with_sources(table, table.source)._replace(source=np.full_like(table.source, -1))


def as_reference_list(table: Table) -> Table:
    """Keep only the largest source as free of duplicates, and make one of the others."""
    other = (table.source != np.bincount(table.source).argmax()).astype(np.int32)
    return _with_sources(table, other)._replace(source=-other)


def _from_systems(table: Table, rng: np.random.Generator) -> Table:
    """Spread the rows over a few systems, of which some lack a column. Duplicates mostly lie in different ones."""
    count, order = rng.integers(2, 5), np.argsort(table.entity, kind="stable")
    turn = np.empty(len(order), int)
    turn[order] = np.arange(len(order)) - np.searchsorted(table.entity[order], table.entity[order])
    home = rng.choice(count, len(order), p=rng.dirichlet([3] * count))[table.entity]
    system = (home + turn * (rng.random(len(order)) < rng.uniform(0.5, 1))) % count
    columns = table.text.columns
    # Look-alikes lose their cells too, or a blank would mark a match. The first columns hold the names.
    for number in 2 + np.flatnonzero(rng.random(len(columns[2:])) < 0.3 * (len(columns) > 4)):
        columns[number] = pc.if_else(system == rng.integers(count), "", columns[number])
    return _with_sources(table._replace(text=pa.table(columns, table.text.column_names)), system)


def _with_sources(table: Table, system: np.ndarray) -> Table:
    names = pa.array([f"system {number}" for number in system])
    return table._replace(text=table.text.append_column("source", names))
