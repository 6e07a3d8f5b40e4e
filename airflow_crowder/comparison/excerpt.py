"""New rows beside a few stored records, measured with the frequencies of the whole table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from airflow_crowder.comparison.corpus import Corpus
from airflow_crowder.comparison.field import Field
from airflow_crowder.comparison.values import Values
from airflow_crowder.comparison.whole_record import WholeRecord, brief_fields, full_fields, joined
from airflow_crowder.core.array_store import InMemoryArrays
from airflow_crowder.core.arrays import Ints
from airflow_crowder.text.terms import Terms


@dataclass(frozen=True)
class Excerpt(Corpus):
    """A corpus without indexes, whose statistics are those of ``table``. Its rows do not bear on each other."""

    table: Corpus = field(kw_only=True)

    @cached_property
    def fields(self) -> list[Field]:
        stored = zip(self.table.fields, self.values, strict=True)
        return [type(whole)(Values(**handle.read()), whole) for whole, handle in stored]

    @cached_property
    def brief_words(self) -> Terms:
        return self.whole_record.brief_words

    @cached_property
    def whole_record(self) -> WholeRecord:
        table, brief = self.table.whole_record, joined(brief_fields(self.fields))
        full, words = brief, (brief_words := table.brief_words.applied_to(brief))
        if table.words is not table.brief_words:
            words = table.words.applied_to(full := joined(full_fields(self.fields)))
        return WholeRecord(self.fields, full, table.ngrams.applied_to(brief), brief_words, words)


def excerpt_of(table: Corpus, new: Sequence[Values], records: Ints) -> Excerpt:
    """Return the ``new`` rows, given as cleaned values per column, and after them the table's ``records``."""
    position, handles = np.append(np.full(len(new[0].value), -1), np.arange(len(records))), []
    for whole, added in zip(table.fields, new, strict=True):
        handles.append(InMemoryArrays(whole.values.at(records).updated(position, added)._asdict()))
    return Excerpt(table.columns, handles, table=table)
