"""Street addresses, and streets or house numbers by themselves."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.field import Measures
from airflow_crowder.comparison.kinds.text import TextField
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Guess, Sample
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.text.cleaning import clean_all, unless_blank
from airflow_crowder.text.numerals import NUMBER_WORDS, with_kanji_as_digits
from airflow_crowder.text.rewrites import in_turn, replacing, replacing_words, squeezed, synonyms

_STREETS = synonyms(
    "st: street str strasse straat saint, rd: road, ave: avenue av avenida avda avd, dr: drive, ln: lane,"
    "blvd: boulevard bd boul bulevar bulvar, pl: place plaza platz plein ploshchad, sq: square, cir: circle,"
    "ter: terrace terr, cres: crescent, hwy: highway, pkwy: parkway, trl: trail, cl: close, gdns: gardens,"
    "cct: circuit, pde: parade, way: wy, rte: route, expy: expressway, fwy: freeway, aly: alley, rue: rua,"
    "chemin: chem, impasse: imp, allee: alle, calle: cll, carretera: ctra, paseo: pso, via: viale, piazza: pza,"
    "ct: court crt, corso: cso, ul: ulitsa ulica ulitsya, prospekt: prosp, pereulok: per"
)
_WORDS = {
    **NUMBER_WORDS,
    **_STREETS,
    **synonyms(
        "unit: apt apartment flat suite ste room rm app appt appartement apto apartamento wohnung whg kv kvartira,"
        "fl: floor flr etage piso, bldg: building, mt: mount, ft: fort, po: pobox, : no nr number dom de del,"
        "n: north, s: south, e: east, w: west, n e: ne northeast, n w: nw northwest, s e: se southeast,"
        "s w: sw southwest"
    ),
}
_BEFORE_CLEANING = in_turn(
    replacing(r"(\w.*)#", r"\1 unit "),
    replacing(r"(?i)^c/", "calle "),
    replacing(r"[-ー一](\d)", r" \1"),  # cleaning would take US-23 for a model number
)
_WORDS_PARTED = in_turn(
    replacing(r"([a-z]{3})(strasse|straat|str|weg|platz|gasse|allee|laan|plein)\b", r"\1 \2"),
    replacing(r"\b0+(\d)", r"\1"),
    replacing(r"(\d)(?:st|nd|rd|th|\.0)\b", r"\1"),
    replacing(r"\b(\d+)([a-z]|bis|ter)\b", r"\1 \2"),
    replacing(r"\b(apt|flat|unit|ste|suite)(\d)", r"\1 \2"),
    replacing(r"(\d) (?:丁 目|番 地|[番号の])", r"\1"),
    replacing(r"\bp o box\b", "po box"),
)
_STANDARD_WORDS = replacing_words(_WORDS)
_UNIT_LAST = replacing(r"\b(?:unit )+((?:\d+(?: [a-z]\b)?|[a-z] \d+$|[a-z]\d*)\b)(.*)", r"\2 unit \1")
_STREET_WORD = re.compile(
    rf"(?i)\b(?:{'|'.join({*_STREETS, *_STREETS.values()} - {'saint', 'per', 'alle'})})\b"
    r"|(?:stra(?:ss|ß)e|straat|str|weg|platz|gasse|allee|laan|gatan|vej)\b|\bул\b|улица|проспект"
    r"|\b(?:apt|flat|suite|unit|box)\.? #?\d|^(?!19|20)\d{2,5} [a-z]+ [a-z]+$"
    r"|丁目|番地|[路街].*\d[号號]|[市区區郡].*町.*[\d一二三四五六七八九]|[로길] ?\d"
)
_HOUSE_NUMBER = re.compile(r"\d{1,5}(\.0| ?[a-zA-Z]| ?bis| ?[-/] ?\w{1,4})?")


class AddressField(TextField):
    """An address is compared as text with standard street words. Another number, flat or direction conflicts."""

    role = Role.ADDRESS
    headers = (
        "address, addr, street, road, house number, house no, street number, street no, building number, "
        "apartment, apt, flat, adresse, anschrift, straße, strasse, hausnummer, hausnr, rue, voie, "
        "dirección, domicilio, calle, indirizzo, via, civico, endereço, morada, rua, logradouro, adres, "
        "straat, huisnummer, адрес, улица, дом, квартира, 地址, 街道, 住所, 所在地, 番地, 주소, 도로명"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if sample.mostly(_HOUSE_NUMBER.fullmatch):
            lettered = sample.mostly(re.compile(r"\d+ ?[a-dA-D]").fullmatch, 0.03)
            plain = sample.mostly(re.compile(r"\d+").fullmatch, 0.5)
            return Guess("house or flat numbers") if hinted or (lettered and plain) else None
        if hinted:
            other = re.compile(r"\S*(@|://)\S*|[\da-fA-F.:]+")  # email, web and IP addresses
            return None if sample.mostly(other.fullmatch, 0.5) else Guess("street addresses")
        streets = sample.mostly(lambda cell: len(cell) < 150 and _STREET_WORD.search(cell), 0.4)
        return Guess("street addresses") if streets else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        plain = with_kanji_as_digits(clean_all(_BEFORE_CLEANING(cells)))
        texts = _STANDARD_WORDS.apply(_WORDS_PARTED(plain))  # nearly every address has one
        return unless_blank(squeezed(_UNIT_LAST(texts)), plain)

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        similarity, found = super().measure(one, other)
        # Flat 1 of number 2 has the same words as flat 2 of number 1.
        ours, theirs = self._flats[one], self._flats[other]
        other_flat = (ours != theirs) & (ours >= 0) & (theirs >= 0)
        return similarity, found | {"conflict": np.maximum(found["conflict"], other_flat)}

    @cached_property
    def _flats(self) -> Ints:
        """Per value, a number for its house number and flat together, or -1 if it lacks either."""
        parts = pc.extract_regex(self.texts, r"(?P<house>\d+).* unit (?P<flat>\w+(?: \w+)?)$")
        house, flat = (
            pc.struct_field(parts, "house"),
            pc.replace_substring(pc.struct_field(parts, "flat"), " ", ""),
        )
        both = pc.binary_join_element_wise(house, flat, pa.scalar(" ", house.type))
        return both.dictionary_encode().indices.fill_null(-1).to_numpy()
