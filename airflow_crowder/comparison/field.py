"""The base class of the kinds of column."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import wraps
from pkgutil import resolve_name
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import entr

from airflow_crowder.comparison.model_numbers import have_model_number
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Guess, Part, Sample
from airflow_crowder.comparison.values import Values
from airflow_crowder.config.kinds import KINDS
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.threads import shared_property
from airflow_crowder.text.alignment import KNOWN_FROM
from airflow_crowder.text.cleaning import clean_all
from airflow_crowder.text.edits import edit_counts
from airflow_crowder.text.lexicon import Lexicon, taken
from airflow_crowder.text.strings import as_bytes
from airflow_crowder.text.terms import WORDS, Terms, terms_of

Measures = dict[str, Floats]
"""Named measures of likeness, each of shape (pairs,) and between 0 and 1."""
T = TypeVar("T")
# By a value's count, how surely it is no slip.
_KNOWN = (np.log(np.arange(KNOWN_FROM + 1).clip(1)) / np.log(KNOWN_FROM)).astype(np.float32)


def of_whole_table(statistic: Callable[[Any], T]) -> shared_property[T]:
    """Like ``cached_property``, for a statistic of the column. An excerpt gets that of the whole column."""

    @wraps(statistic)
    def either(field: "Field") -> T:
        return getattr(field.table, statistic.__name__) if field.table else statistic(field)

    return shared_property(either)


class Field(ABC):
    """A cleaned column, ready to be compared. Work on text is done once per distinct value.

    A kind of column is a subclass. It defines ``recognise`` and ``measure``, and overrides ``clean`` and the
    attributes below where their defaults do not fit.

    ``texts`` holds the column's distinct cleaned values, with the blank at position 0. ``value`` holds each
    record's position in ``texts``. ``values`` is those two as they are stored.

    :param table: The whole column, if this field is an *excerpt*. ``crowder match`` builds one from the new rows
        and their candidates. Frequencies must still be those of the whole column: see ``of_whole_table``.
    """

    role: ClassVar[Role] = Role.UNKNOWN  # tells the model how much agreeing and differing mean
    # Comma-separated words and phrases that hint at this kind in a header. One that ends in "?" only makes the
    # kind be tried early, with ``hinted`` false.
    headers: ClassVar[str] = ""
    parts: ClassVar[Sequence[Part]] = ()  # the columns over which one value may be split
    # A column near one of this role counts as hinted at, such as a surname beside a given name.
    companion: ClassVar[Role | None] = None
    is_text: ClassVar[bool] = False  # a few words typed freely, such as a name, a title or an address
    is_long: ClassVar[bool] = False  # running text, which is no sort key and is searched by words only
    in_record_text: ClassVar[bool] = (
        True  # whether it is part of the text by which whole records are compared
    )

    def __init__(self, values: Values, table: Self | None = None) -> None:
        self.values, self.table = values, table
        self.texts, self.value = values  # a kind may amend these

    @staticmethod
    @abstractmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        """Say what the column holds, or return None if it is not of this kind.

        :param hinted: Whether the header has one of ``headers``. The values then need only be plausible.
        """

    @staticmethod
    def detect_format(column: pa.ChunkedArray) -> str:
        """Return what ``clean`` must know about the whole column, such as the order of day and month."""
        return ""

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        """Standardize raw cells, so that two ways of writing one value become the same text.

        A missing value must become "", also a placeholder such as ``N/A``. ``clean_all`` blanks those.

        :param cell_format: What ``detect_format`` returned.
        """
        return clean_all(cells)

    @abstractmethod
    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        """Compare pairs of values. Results for the blank value, at position 0, are ignored but must be finite.

        :param one: (pairs,) positions in ``self.texts``, as is ``other``.
        :return: Per pair a similarity between 0 and 1, and the measures behind it. With no answers, only those
            that ``scoring.network.FIELD_MEASURES`` names count, such as "equal", "letters" (likeness of spelling),
            "words" (shared words) and "conflict" (a difference that is no typo). Answers give weights to all.
        """

    @property
    def layout(self) -> str:
        """Names the set of measures that ``measure`` returns. Override it if that set depends on the column.

        If new records change it, all pairs are compared again.
        """
        return type(self).__name__

    def compare(self, left: Ints, right: Ints) -> tuple[Floats, Measures]:
        """Apply ``measure`` to pairs of records. The similarity is NaN where either record is blank."""
        one, other = (self.value.take(side).astype(np.intp) for side in (left, right))  # faster as indices
        similarity, measures = self.measure(one, other)
        # Agreeing on a rare value says more. The commoner of the two counts, since the other may be its typo.
        counts, size = (self.counts.take(one), self.counts.take(other)), np.float32(self.records + 100)
        rarity = np.log(size / np.maximum(*counts).clip(2).astype(np.float32)) / np.log(size / 2)
        measures["rare"] = similarity**2 * rarity  # an IDF, which is 1 if at most two records have the value
        measures["both known"] = (
            (1 - similarity / 2) * (one != other) * _KNOWN.take(np.minimum(*counts), mode="clip")
        )
        return similarity * np.where((one > 0) & (other > 0), 1, np.nan).astype(np.float32), measures

    @shared_property
    def counts(self) -> Ints:
        """Per value, how many records of the table have it."""
        if self.table:
            return taken(self.table.counts, self.position)
        return np.bincount(self.value, minlength=len(self.texts)).astype(np.int32)

    @shared_property
    def lengths(self) -> Ints:
        return pc.utf8_length(self.texts).to_numpy().astype(np.int32)

    @shared_property
    def has_digits(self) -> bool:
        content = as_bytes(self.texts)[1]
        return bool((content - ord("0") < 10).any())

    @shared_property
    def has_model_number(self) -> Flags:
        """Per record, whether its value has one."""
        return have_model_number(as_bytes(self.texts)).take(self.value)

    @of_whole_table
    def records(self) -> int:
        return len(self.value)

    @of_whole_table
    def filled_share(self) -> float:
        return 1 - self.counts[0] / len(self.value)

    @shared_property
    def lexicon(self) -> Lexicon:
        return Lexicon(as_bytes(self.values.texts), np.arange(len(self.texts), dtype=np.int32))

    @shared_property
    def position(self) -> Ints:
        """Per value, its position in the whole column's ``texts``, or -1."""
        return (self.table or self).lexicon.find(as_bytes(self.values.texts))

    @of_whole_table
    def entropy(self) -> float:
        """The entropy of the filled values, in nats."""
        return float(entr(self.counts[1:] / max(self.counts[1:].sum(), 1)).sum())

    @shared_property
    def words(self) -> Terms:
        """The TF-IDF of the values' words."""
        return self.table.words.applied_to(self.texts) if self.table else terms_of(self.texts, WORDS)

    @shared_property
    def trigrams(self) -> Terms:
        """The TF-IDF of the values' character trigrams."""
        return self.table.trigrams.applied_to(self.texts) if self.table else terms_of(self.texts, 3)

    def strings(self, values: Ints) -> np.ndarray:
        """Return the texts at these positions as Python strings."""
        return self.texts.take(values).to_numpy(zero_copy_only=False)

    def edits(self, one: Ints, other: Ints) -> tuple[Ints, Floats]:
        """Apply ``edit_distance`` to pairs of values. Equal and blank values count as no edits apart."""
        count, similarity = np.zeros(len(one), np.int32), np.ones(len(one))
        unequal = np.flatnonzero((one != other) & (one > 0) & (other > 0))
        count[unequal], similarity[unequal] = edit_distance(self, one[unequal], self, other[unequal])
        return count, similarity


def edit_distance(ours: Field, one: Ints, theirs: Field, other: Ints) -> tuple[Ints, Floats]:
    """Per pair of values, the optimal string alignment distance, and a similarity that is 0 if half is edited."""
    count = edit_counts(ours.texts.take(one), theirs.texts.take(other))
    longer = np.maximum(ours.lengths[one], theirs.lengths[other]).clip(1)
    return count, np.maximum(1 - 2 * count / longer, 0)


def field_class(kind: str) -> type[Field]:
    """Return the class of a kind that ``KINDS`` lists."""
    return resolve_name(f"airflow_crowder.comparison.kinds.{KINDS[kind]}")
