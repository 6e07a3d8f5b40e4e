"""A table that is cleaned and indexed for comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.cells import cleaned, format_of, origin_of
from airflow_crowder.comparison.field import Field, field_class
from airflow_crowder.comparison.values import Values
from airflow_crowder.comparison.whole_record import WholeRecord, brief_fields, full_fields, joined
from airflow_crowder.core.array_store import ArrayHandle, Arrays, ArrayStore
from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.executor import Executor, PickledWithoutCache
from airflow_crowder.core.spool import cells_at, small_blocks
from airflow_crowder.core.threads import shared_property, threaded
from airflow_crowder.text.inverted_index import ALL_TERMS, Index, Postings, index_for
from airflow_crowder.text.lexicon import Lexicon
from airflow_crowder.text.strings import as_bytes, concatenated, gathered, sort_order
from airflow_crowder.text.terms import WORDS, Counts, Terms, terms_of

NGRAM = 4
SECONDS_PER_PASS = 1e-6
"""Roughly what it takes to read a record's text once, such as to count its terms."""


class Column(NamedTuple):
    """How a column was read. An update is possible only while all of this stays the same."""

    name: str
    kind: str
    cell_format: str  # see ``cells.format_of``
    layout: str  # see ``Field.layout``


class BriefTexts(NamedTuple):
    """Each record's brief text (see ``whole_record``). The field names are also those of the stored arrays."""

    texts: pa.Array
    order: Ints  # the records, sorted by these texts
    origin: Ints  # each record's row in the stored indexes, or -1 if it came after them


@dataclass(frozen=True)
class Corpus(PickledWithoutCache):
    """Handles of the cleaned columns and their indexes. Each process opens those that it needs."""

    columns: Sequence[Column]
    values: Sequence[ArrayHandle]  # per column
    # The brief texts, the counts of their n-grams, and those of the full texts' words. Counts may have postings.
    whole: Sequence[ArrayHandle] = ()

    @shared_property
    def fields(self) -> list[Field]:
        stored = zip(self.columns, self.values, strict=True)
        return [field_class(column.kind)(Values(**handle.read())) for column, handle in stored]

    @shared_property
    def brief(self) -> BriefTexts:
        return BriefTexts(**self.whole[0].read())

    @shared_property
    def ngrams(self) -> Terms:
        """The TF-IDF of the brief texts' n-grams."""
        return self._opened(self.whole[1], self.brief.texts, NGRAM)

    @shared_property
    def words(self) -> Terms:
        """The TF-IDF of the full texts' words."""
        return self._opened(self.whole[2], self._full, WORDS)

    @shared_property
    def brief_words(self) -> Terms:
        return terms_of(self.brief.texts, WORDS) if self._has_long_text else self.words

    @shared_property
    def whole_record(self) -> WholeRecord:
        # A field counts its words when it is first compared. Parts would all wait for one field at a time.
        none, seconds = np.empty(0, np.int32), len(self.brief.texts) * SECONDS_PER_PASS
        list(threaded(lambda field: field.compare(none, none), self.fields, seconds))
        return WholeRecord(self.fields, self._full, self.ngrams, self.brief_words, self.words)

    def index(self, ngram: int, rows: Ints, enough: int) -> Index:
        """Return the index of n-grams or of words, in which the records ``rows`` can search with ``enough``."""
        terms, handle = (self.words, self.whole[2]) if ngram == WORDS else (self.ngrams, self.whole[1])
        stored, origin = handle.read(), self.brief.origin
        if "rows" not in stored:
            return index_for(terms, rows, enough=enough)
        postings = Postings(stored["start"], stored["rows"])
        if len(origin) == len(stored["scale"]) and origin.min() >= 0:
            return Index(terms, postings)
        return index_for(terms, rows, postings, origin, enough)

    @shared_property
    def _has_long_text(self) -> bool:
        kinds = [field_class(column.kind) for column in self.columns]
        return brief_fields(kinds) != full_fields(kinds)

    @shared_property
    def _full(self) -> pa.Array:
        return self._joined(full_fields(self.fields)) if self._has_long_text else self._brief_texts

    @shared_property
    def _brief_texts(self) -> pa.Array:
        return self.brief.texts if self.whole else self._joined(brief_fields(self.fields))

    def _joined(self, fields: Sequence[Field]) -> pa.Array:
        size = sum(int(field.counts @ field.lengths.astype(np.int64)) for field in fields)
        parts = small_blocks(records := len(fields[0].value), size)
        return concatenated(threaded(partial(joined, fields), parts, records * SECONDS_PER_PASS))

    def _opened(self, handle: ArrayHandle, texts: pa.Array, ngram: int) -> Terms:
        arrays = handle.read()
        return terms_of(texts, ngram, Counts(arrays["holders"], arrays["scale"]), self.brief.origin)


def build_corpus(text: pa.Table, kinds: Mapping[str, str], executor: Executor, seconds: float) -> Corpus:
    """Clean the columns that ``kinds`` names, and count the records' terms.

    :param seconds: The cost of the whole comparison, so that all of it runs in one place.
    """
    store, cells = executor.array_store(seconds), [(name, kind, text[name]) for name, kind in kinds.items()]
    cells.sort(key=lambda column: -column[2].nbytes)  # so that no large one is left for the end
    stored = executor.map(
        _clean, (store, origin_of(text)), cells, activity="cleaning columns", seconds=seconds
    )
    # Columns are ordered by their content, so that neither their names nor their order changes anything.
    ordered = sorted(stored, key=lambda found: (found[0], list(kinds).index(found[1].name)))
    _, columns, values = zip(*ordered, strict=True)
    corpus = Corpus(columns, values)
    steps = _count_ngrams, _sort_brief, _count_words
    ngrams, brief, words = executor.map(
        _put, (corpus, store), steps, activity="counting terms", seconds=seconds
    )
    return replace(corpus, whole=(brief, ngrams, words))


def with_postings(corpus: Corpus, ngrams: Sequence[int], executor: Executor, seconds: float) -> Corpus:
    """Store the indexes of ``NGRAM``, ``WORDS`` or both. Otherwise each process builds what it needs."""
    task, (brief, letters, words) = (corpus, executor.array_store(seconds)), corpus.whole
    stored = executor.map(_post, task, ngrams, activity="indexing records", seconds=seconds)
    indexes = {NGRAM: letters, WORDS: words} | dict(zip(ngrams, stored, strict=True))
    indexed = replace(corpus, whole=(brief, *indexes.values()))
    vars(indexed).update(vars(corpus) | vars(indexed))  # its cached properties still hold
    return indexed


def update_corpus(earlier: Corpus, text: pa.Table, position: Ints, store: ArrayStore) -> Corpus | None:
    """Clean only the new records. Returns None if they change how a column is to be compared.

    The stored indexes stay as they are, and each search adds the records that came since.

    :param position: Per record of ``text``, its position in ``earlier``, or -1 if it is new or has changed.
    """
    new, origin, seconds = np.flatnonzero(position < 0), origin_of(text), len(text) * SECONDS_PER_PASS

    def updated(number: int) -> Field | None:
        column = earlier.columns[number]
        kind, cells = field_class(column.kind), text[column.name]
        added = cleaned(kind, cells_at(cells, new), origin.take(new), column.cell_format)
        field = kind(Values(**earlier.values[number].read()).updated(position, added))
        stands = (format_of(kind, cells, origin), field.layout) == (column.cell_format, column.layout)
        return field if stands else None

    fields = list(filter(None, threaded(updated, range(len(earlier.columns)), seconds)))
    if len(fields) < len(earlier.columns):
        return None

    def put_brief() -> ArrayHandle:
        return store.put(
            "brief", _updated(earlier.brief, position, joined(brief_fields(fields), new))._asdict()
        )

    writes: list[Callable[[], ArrayHandle]] = [put_brief]
    writes += [partial(store.put, "values", field.values._asdict()) for field in fields]
    brief, *values = threaded(call, writes, seconds)
    return Corpus(earlier.columns, values, (brief, *map(store.share, earlier.whole[1:])))


def _clean(
    task: tuple[ArrayStore, pa.DictionaryArray], part: tuple[str, str, pa.ChunkedArray]
) -> tuple[tuple, Column, ArrayHandle]:
    """Clean and store one column. The first result is its sort key."""
    (store, origin), (name, kind, cells) = task, part
    cell_format = format_of(field_class(kind), cells, origin)
    values = cleaned(field_class(kind), cells, origin, cell_format)
    field = field_class(kind)(values)
    key = -int(field.lengths[field.value].sum()), field.texts[-1].as_py()
    return key, Column(name, kind, cell_format, field.layout), store.put("values", values._asdict())


def _put(task: tuple[Corpus, ArrayStore], step: Callable[[Corpus], tuple[str, Arrays]]) -> ArrayHandle:
    corpus, store = task
    return store.put(*step(corpus))


def _count_ngrams(corpus: Corpus) -> tuple[str, Arrays]:
    return "index", _counts(terms_of(corpus._brief_texts, NGRAM))


def _count_words(corpus: Corpus) -> tuple[str, Arrays]:
    return "index", _counts(terms_of(corpus._full, WORDS))


def _sort_brief(corpus: Corpus) -> tuple[str, Arrays]:
    texts = corpus._brief_texts
    return "brief", BriefTexts(texts, sort_order(texts), np.arange(len(texts), dtype=np.int32))._asdict()


def _post(task: tuple[Corpus, ArrayStore], ngram: int) -> ArrayHandle:
    corpus, store = task
    terms, postings = corpus.index(ngram, corpus.brief.origin, ALL_TERMS)
    return store.put("index", _counts(terms) | postings._asdict())


def _counts(terms: Terms) -> dict[str, np.ndarray]:
    return {"holders": terms.frequencies, "scale": terms.inverse_norms}


def _updated(earlier: BriefTexts, position: Ints, added: pa.Array) -> BriefTexts:
    texts, new = concatenated([earlier.texts, added]), np.flatnonzero(position < 0)
    rows, now = position.copy(), np.full(len(texts), -1, np.int32)
    rows[new] = np.arange(len(earlier.texts), len(texts))
    now[rows] = np.arange(len(rows))
    by_text = sort_order(added)
    after_equals = pc.binary_replace_slice(added.take(by_text), 2**40, 2**40, "\0")
    place, _ = Lexicon(as_bytes(earlier.texts), earlier.order).places(as_bytes(after_equals))
    order = now.take(np.insert(earlier.order, place, len(earlier.texts) + by_text))
    return BriefTexts(
        gathered(texts, rows), order[order >= 0], np.where(position < 0, -1, earlier.origin[position])
    )
