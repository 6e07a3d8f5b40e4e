"""Titles of papers, films, offers and pages."""

import re
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.field import Measures
from airflow_crowder.comparison.kinds.proper_name import NameField, is_worded
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Guess, Sample
from airflow_crowder.comparison.values import Values
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.text.cleaning import clean_all, unless_blank
from airflow_crowder.text.numerals import LABELS, with_digits
from airflow_crowder.text.rewrites import in_turn, replacing, replacing_words

_YEAR = r"(?P<before>\S)\s*\((?P<year>(?:1[89]|20)\d\d)(?:/[IVX]+)?\)"
_WITHOUT_YEAR = replacing(_YEAR, r"\1")
_WITHOUT_TAGS = replacing(r"(?i)</?(?:i|b|em|strong|su[bp]|inf|span|p|br)\b[^<>]*>", "")
_WITHOUT_ARTICLES = in_turn(
    # The letter in "part A" hides as a capital while the article is dropped.
    replacing(rf"\b({LABELS}|vitamin|hepatitis|influenza|plan|model|size) a\b|(\w) a$", r"\1\2 A"),
    replacing_words({"a": "", "an": "", "the": "", "A": "a"}),
)
_FUNCTION_WORD = re.compile(r"\b(the|of|an?|in|for|with|on|to|der|die|das|les?|la|el|il)\b ", re.IGNORECASE)
_LIST = re.compile(r"([,;*|].*){2}|\b[A-Z]\.")


class TitleField(NameField):
    """A title is compared as a name without articles. A year in brackets counts only against another year."""

    role = Role.TITLE
    headers = (
        "title, headline, titel, titre, intitulé, título, titolo, заголовок, заглавие, 标题, 標題, 题名, "
        "題名, タイトル, 제목"
    )

    def __init__(self, values: Values, table: Self | None = None) -> None:
        super().__init__(values, table)
        self.texts = titles = _WITHOUT_YEAR(values.texts)
        self._years = _years(values.texts).cast(pa.int32()).fill_null(0).to_numpy()
        self._titles = titles.dictionary_encode().indices.to_numpy()

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        # Forms of address and job titles repeat far more.
        if sample.distinct * 10 < sample.filled or not is_worded(sample):
            return None
        if hinted:
            return Guess("titles") if sample.mostly(lambda cell: len(cell) > 5, 0.5) else None
        phrases = sample.mostly(_FUNCTION_WORD.search, 0.2) or sample.mostly(
            lambda cell: cell.count(" ") > 3, 0.6
        )
        return Guess("titles") if phrases and not sample.mostly(_LIST.search, 0.5) else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        titles = clean_all(_WITHOUT_YEAR(_WITHOUT_TAGS(cells)))
        titles = unless_blank(_WITHOUT_ARTICLES(with_digits(titles)), titles)
        dated = pc.binary_join_element_wise(
            titles.cast(pa.string()), " (", _years(cells).cast(pa.string()), ")", ""
        )
        return pc.if_else(pc.equal(titles, ""), titles, pc.coalesce(dated, titles))

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        similarity, found = super().measure(one, other)
        ours, theirs = self._years[one], self._years[other]
        other_year = (ours != theirs) & (ours > 0) & (theirs > 0)
        found["equal"] = (self._titles[one] == self._titles[other]) & ~other_year
        return similarity, found | {"conflict": np.maximum(found["conflict"], other_year)}


def _years(texts: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(texts, _YEAR), "year")
