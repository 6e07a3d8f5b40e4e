"""The default's blocking for rows that are not in the table: the same indexes and sort orders, only searched."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from airflow_crowder.blocking.candidates import Effort, screened, sort_keys, sorted_by
from airflow_crowder.comparison.corpus import NGRAM, SECONDS_PER_PASS, Corpus
from airflow_crowder.comparison.excerpt import Excerpt
from airflow_crowder.comparison.whole_record import brief_fields, joined
from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.threads import threaded
from airflow_crowder.text.inverted_index import ALL_TERMS
from airflow_crowder.text.lexicon import Lexicon
from airflow_crowder.text.strings import as_bytes
from airflow_crowder.text.terms import WORDS

_WINDOW = np.arange(-2, 2)

Allowed = Callable[[Ints, Ints], Flags]
"""Says of pairs of a row and a record whether they may match."""


class Neighbors:
    """Finds a bounded number of the table's records for each new row."""

    def __init__(self, corpus: Corpus, effort: Effort) -> None:
        self._brief, self._effort, by_text = corpus.brief, effort, corpus.brief.order
        self._letters, self._words = threaded(
            lambda ngram: corpus.index(ngram, by_text, ALL_TERMS),
            (NGRAM, WORDS),
            len(by_text) * SECONDS_PER_PASS,
        )
        self._keys = {corpus.fields.index(key): sorted_by(key, by_text) for key in sort_keys(corpus.fields)}
        self._fields = corpus.fields

    def of(self, rows: Excerpt, allowed: Allowed) -> tuple[Ints, Ints]:
        """Return the row and the record of each candidate pair, sorted by both."""
        whole, effort, by_text = rows.whole_record, self._effort, self._brief.order
        place = Lexicon(as_bytes(self._brief.texts), by_text).places(whole.ngrams.texts)[0]
        near = [
            self._letters.nearest_to(whole.ngrams, *effort.by_letters),
            self._words.nearest_to(whole.words, *effort.by_words),
            by_text.take(place[:, None] + _WINDOW, mode="clip"),
        ]
        for number, packed in self._keys.items():
            key = rows.fields[number]
            value, known = self._fields[number].lexicon.places(as_bytes(key.values.texts))
            at = np.searchsorted(packed, value[key.value] << 32 | place * known[key.value])
            beside = packed.take(at[:, None] + _WINDOW, mode="clip")
            near.append(
                np.where((key.value[:, None] > 0) & (beside >> 32 > 0), by_text[beside & 2**32 - 1], -1)
            )
        found = np.sort(np.hstack(near), axis=1)
        listed = (np.diff(found, prepend=-1) > 0) & (whole.words.inverse_norms > 0)[:, None]
        listed[listed.copy()] = allowed(np.nonzero(listed)[0], found[listed])
        row, record = np.nonzero(listed)[0], found[listed]
        if effort.screen:
            texts = pa.concat_arrays([joined(brief_fields(rows.fields)), self._brief.texts.take(record)])
            cosine = whole.ngrams.applied_to(texts).overlap(row, len(found) + np.arange(len(row)))[0]
            passed = screened(row, cosine, effort.screen)
            row, record = row[passed], record[passed]
        return row, record
