"""Names, addresses, titles and other short text."""

import numpy as np

from airflow_crowder.comparison.field import Field, Measures, of_whole_table
from airflow_crowder.comparison.sample import Guess, Sample
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.threads import shared_property
from airflow_crowder.text.alignment import Vocabulary, vocabulary_of
from airflow_crowder.text.lexicon import Lexicon, lexicon_of, taken

_SHORT_CHARACTERS = 20


class TextField(Field):
    """Text is compared by its aligned words, by its trigrams, and by edits if it is short."""

    is_text = True

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        """Accept any column. This kind is listed last."""
        return Guess("names, addresses or other short text")

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        found: Measures = {"equal": one == other} | self._vocabulary.align(one, other)
        found["letters"], found["letters within"] = self.trigrams.overlap(one, other)
        if self.is_short:
            found["letters"] = np.maximum(found["letters"], self.edits(one, other)[1])
        return (found["words"] + found["letters"]) / 2, found

    @property
    def layout(self) -> str:
        return super().layout + ", short" * int(self.is_short)

    @of_whole_table
    def is_short(self) -> bool:
        """Whether values are short enough that counting edits says how alike they are."""
        return self.lengths.mean() < _SHORT_CHARACTERS

    @shared_property
    def _vocabulary(self) -> Vocabulary:
        own = vocabulary_of(self.texts)
        if not self.table:
            return own
        at, whole = self.table._spellings.find(own.spellings), self.table._vocabulary
        return own._replace(rarity=taken(whole.rarity, at, 1), known=taken(whole.known, at))

    @shared_property
    def _spellings(self) -> Lexicon:
        return lexicon_of(self._vocabulary.spellings)
