"""Towns, regions, countries and postcodes."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.field import Field, Measures
from airflow_crowder.comparison.kinds.proper_name import is_worded
from airflow_crowder.comparison.kinds.text import TextField
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Guess, Sample
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.text.cleaning import as_codes, clean_all
from airflow_crowder.text.edits import shared_start
from airflow_crowder.text.regions import region_codes
from airflow_crowder.text.rewrites import replacing_words, synonyms

_SPELLED_OUT = synonyms(
    "saint: st sankt, sainte: ste, mount: mt, fort: ft, north: n, south: s, east: e, west: w"
)
_STANDARD_WORDS = replacing_words(_SPELLED_OUT)
_PLACE = re.compile(
    r"(?i)^(north|south|east|west|new|port|lake|fort|mount|san|santa|saint|st\.?|bad) "
    r"|(ville|town|burgh?|borough|bury|mouth|port|haven|shire|side|view|stadt?|dorf|heim|hausen|grad| city| county"
    r"| beach| park| springs?| hills?| heights| creek|град|ск|[市区區县県省府시군구])$"
)
# British, Canadian, Dutch, American with four more digits, Brazilian, Japanese, Portuguese and Polish.
_POSTCODE = re.compile(
    r"(?i)[a-z]{1,2}\d[a-z\d]{0,2} ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d|\d{4} ?[a-z]{2}"
    r"|\d{5}-\d{3,4}|〒\d{3}-\d{4}|\d\d-\d{3}"
)
_DIGITS, _YEAR = re.compile(r"\d{4,6}(\.0)?"), re.compile(r"(1\d|20)\d\d(\.0)?")


class AreaField(TextField):
    """A town or a district is compared as text."""

    role = Role.AREA
    headers = (
        "city, town, village, suburb, locality, municipality, district, borough, neighborhood, "
        "neighbourhood, county, birthplace, birth place, place of birth, stadt, ort, wohnort, geburtsort, "
        "gemeinde, ville, commune, ciudad, localidad, municipio, città, comune, cidade, bairro, plaats, "
        "woonplaats, stad, gemeente, город, район, 城市, 市区町村, 도시, 시군구"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if not is_worded(sample):
            return None
        named = sample.mostly(lambda cell: len(cell) < 30 and _PLACE.search(cell), 0.25)
        return Guess("towns or districts") if hinted or named else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        return _STANDARD_WORDS(clean_all(cells))


class RegionField(AreaField):
    """A country or a state is compared by its code, where that is known."""

    headers = (
        "state, province, region, country, nationality, bundesland, land, région, pays, provincia, país, "
        "regione, paese, nazione, estado, provincie, область, регион, страна, 省份, 国家, 都道府県, 시도, "
        "국가"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if not is_worded(sample):
            return None
        # Any two letters are likely to be some country's code, so a few of them say little.
        if not hinted and sample.distinct < 10 and sample.mostly(lambda cell: len(cell) < 3):
            return None
        names = clean_all(pa.array(sample.typical)).to_pylist()
        known = hinted or (
            sample.distinct < 2000 and sum(map(region_codes().__contains__, names)) > 0.6 * len(names)
        )
        return Guess("countries, states or regions") if known else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        names, codes = clean_all(cells), region_codes()
        position = pc.index_in(names, pa.array(list(codes), names.type))
        return pc.coalesce(pa.array(list(codes.values()), names.type).take(position), names)


class PostcodeField(Field):
    """Postcodes are alike if they are a typo apart, or begin alike as those of neighbours do."""

    role = Role.AREA
    headers = (
        "postcode, post code, postal code, postalcode, postal, zip, zipcode, plz, postleitzahl, "
        "code postal, cp, código postal, cap, cep, индекс, 邮编, 邮政编码, 郵便番号, 우편번호"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if hinted:
            found = sample.mostly(lambda cell: len(cell) < 12 and re.search(r"\d", cell))
        else:
            found = sample.mostly(_POSTCODE.fullmatch, 0.7) or _are_numbered_areas(sample)
        return Guess("postcodes") if found else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        """Drop a country's letters, as in D-80331, and the last four digits of a ZIP+4."""
        pattern = r"^\s*(?:[A-Z]{1,2}-(\d{4,5})|(\d{5})[- ]?\d{4})\s*$"
        return as_codes(pc.replace_substring_regex(cells, pattern, r"\1\2"))

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        edits = self.edits(one, other)[1]
        start = shared_start(self.texts, one, other)
        ours, theirs = self.lengths[one], self.lengths[other]
        similarity = np.where(one == other, 1, 0.4 * (edits + start / np.maximum(ours, theirs).clip(1)))
        return similarity, {
            "equal": one == other,
            "letters": edits,
            "contained": start == np.minimum(ours, theirs),
        }


def _are_numbered_areas(sample: Sample) -> bool:
    """Whether bare digits are postcodes: no years, and shared by many rows or bunched in a few hundreds."""
    digits = sample.mostly(lambda cell: _DIGITS.fullmatch(cell) or _POSTCODE.fullmatch(cell))
    if not digits or sample.mostly(_YEAR.fullmatch):
        return False
    hundreds = {int(float(cell)) // 100 for cell in sample.cells if _DIGITS.fullmatch(cell)} or {0}
    bunched = 3 * len(hundreds) < min(len(sample.cells), max(hundreds) - min(hundreds))
    return sample.distinct < 0.7 * sample.filled or (bunched and not sample.is_unique)
