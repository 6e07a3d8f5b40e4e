"""Columns of text, and fields made of them."""

import numpy as np
import pyarrow as pa

from airflow_crowder.comparison.field import field_class
from airflow_crowder.comparison.values import values_of


def columns(table):
    return {name: pa.chunked_array([list(map(str, cells))]) for name, cells in table.items()}


def field_of(kind, cells):
    made, column = field_class(kind), pa.chunked_array([cells])
    return made(values_of(column, lambda some: made.clean(some, made.detect_format(column))))


def measured(kind, one, other, beside=()):
    """The measures of two cells, with their similarity, in a column that also has the cells ``beside``."""
    similarity, measures = field_of(kind, [one, other, *beside]).compare(np.array([0]), np.array([1]))
    return {name: float(values[0]) for name, values in (measures | {"similarity": similarity}).items()}
