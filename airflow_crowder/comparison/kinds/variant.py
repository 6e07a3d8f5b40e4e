"""Columns with few values of which an entity has one, such as a sex, a size, a colour or a first page."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.field import Field, Measures
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Guess, Sample
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.text.cleaning import clean_all, unless_blank
from airflow_crowder.text.contrasts import COLOURS
from airflow_crowder.text.numerals import with_digits
from airflow_crowder.text.rewrites import replacing_words, synonyms

# Words are given as cleaning leaves them.
_SEXES = synonyms(
    "m: male man men mens boy mannlich maennlich mann homme masculin masculino hombre maschio maschile"
    " homem muzh muzhskoy 男 남, f: female woman women womens girl w weiblich frau femme feminin femenino"
    " feminino mujer femmina femminile mulher vrouw zh zhen zhenskiy 女 여"
)
_WORDS = {
    **_SEXES,
    **COLOURS,
    **synonyms(
        "jr: junior jnr jun, sr: senior snr sen, 1: i, : vol volume no nr issue ed edition size 性 色 성 자"
    ),
}
_STANDARD_WORDS = replacing_words(_WORDS)
_KNOWN = {*_SEXES.values(), *COLOURS.values(), "jr", "sr", "s", "l", "1xs", "1xl", "2xl", "3xl"}
_SIZE = re.compile(r"[1-9]\d\d?")  # counts and ratings have one digit too
_PAGES = re.compile(r"(?i)\W*(?:p+\.? ?|pages? )?[a-z]?(\d+) ?[-\u2013]+ ?[a-z]?(\d+)\W*")


class VariantField(Field):
    """Different values conflict, and half so if one only adds words to the other."""

    role = Role.VARIANT
    headers = (
        "sex, gender, suffix, generation, size, color, colour, variant, volume, vol, issue, number, "
        "edition, version, season, episode, namenszusatz, geschlecht, größe, groesse, farbe, heft, auflage, sexe, "
        "taille, couleur, tome, sexo, talla, volumen, edición, sesso, taglia, colore, edizione, tamanho, "
        "cor, edição, geslacht, maat, kleur, пол, размер, цвет, том, выпуск, 性别, 尺码, 颜色, 性別, "
        "サイズ, 色, 巻, 성별, 사이즈, 색상"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if hinted:
            few = sample.distinct <= max(20, sample.filled / 2)
            found = few and sample.share(lambda cell: len(cell) < 25 and not re.search(r"\d{5}", cell)) > 0.8
        elif found := sample.distinct < 200:
            values = VariantField.clean(pa.array(sample.typical), "").to_pylist()
            found = sum(value in _KNOWN for value in values) > 0.6 * len(values)
            found |= sample.distinct <= min(12, sample.filled / 5) and sample.mostly(_SIZE.fullmatch, 1)
        return Guess("variants, such as a sex, a size, a colour or a volume") if found else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        plain = pc.replace_substring_regex(clean_all(cells), r"\b0*(\d+)(?:\.0)?$", r"\1")
        return unless_blank(_STANDARD_WORDS(with_digits(plain)), plain)

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        similarity = np.where(one == other, 1, 0.5 * (self.words.overlap(one, other)[1] > 0.999))
        return similarity, {"equal": one == other, "conflict": 1 - similarity}


class PagesField(VariantField):
    """Pages are compared by the first, since the last is often shortened or left out."""

    headers = "pages, page, pp, seiten, seite, páginas, pagine, pagina, страницы, 页码, ページ, 頁, 페이지"

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        found = (
            sample.mostly(re.compile(r"[^/]{0,12}\d").match) if hinted else sample.mostly(_is_page_range, 0.6)
        )
        return Guess("pages") if found else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        # The start of a range, or else the first number. Sources differ in the letter before it, as in S12.
        numbers = [
            pc.extract_regex(cells, rf"(?P<page>[1-9]\d*){after}") for after in (r" ?\p{Pd}+ ?\pL?\d", "")
        ]
        return pc.coalesce(*(pc.struct_field(number, "page") for number in numbers)).fill_null("")


def _is_page_range(cell: str) -> bool:
    found = _PAGES.fullmatch(cell)
    if not found or len(cell) > 30:
        return False
    first, last = found.groups()
    return 0 <= int(first[: -len(last)] + last) - int(first) < 100
