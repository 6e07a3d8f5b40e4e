"""People's names: given names, surnames, whole names, and lists of people."""

import re
from functools import cache, cached_property
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii
from rapidfuzz.distance import OSA, Prefix
from rapidfuzz.process import cpdist

from airflow_crowder.comparison.field import Measures
from airflow_crowder.comparison.kinds.text import TextField
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Guess, Sample
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.text.cleaning import clean_all, unless_blank
from airflow_crowder.text.given_names import given_names, nicknames
from airflow_crowder.text.lexicon import Lexicon, lexicon_of, taken
from airflow_crowder.text.rewrites import replacing, squeezed
from airflow_crowder.text.strings import as_bytes

_TITLES = "mr|mrs|ms|miss|mx|dr|prof|professor|rev|sir|herr|frau|mme|mlle|sra|srta|dott|dhr|mevr"
_DEGREES = "phd|ph d|md|dds|dvm|esq|cpa|mba|様|样|氏|さ ん|先 生|女 士|님"
_GENERATIONS = {"sr|snr|senior": "1", "jr|jnr|junior|filho|ii|2nd": "2", "iii|3rd": "3", "iv|4th": "4"}
_SUFFIX = rf"(?i),\s*({'|'.join([*_GENERATIONS, _DEGREES])}|ph\.d|m\.d)\b\.?"
_SHORT_GENERATION = replacing(r" (?:([Ss])en|([Jj])un)\.", r" \1\2r")  # without the point, these are names
_LETTERS = r"[^\W\d_]+"
_NAME = re.compile(rf"{_LETTERS}(?:[ ,.'\u2019-]+{_LETTERS}){{0,5}}\.?(?: \([IVX]+\))?")
_SEPARATOR = re.compile(r";|\||\*\*| and | & |\", ?\"")
_INITIALLED = re.compile(r"([A-Z]\. ?){1,3} ?[^\W\d_]{2}\S+|\S{2,},? ([A-Z]\.? ?){1,2}", re.IGNORECASE)
_FIRM = re.compile(
    r"\b(inc|llc|ltd|corp|co|company|plc|gmbh|group|and|of|the|school|center)\b", re.IGNORECASE
)
# A common Chinese, Korean or Japanese surname, and then a given name.
_EAST_ASIAN = re.compile(
    "[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈"
    "김이박최정강조윤장임한오서신권황안송류전홍] ?[\u3400-\u9fff\uac00-\ud7af]{1,2}"
    "|(.[藤田木本村山川野井橋口島崎原林辺水谷]|佐々木|長谷川|田中|森|林)\\s?[\u3040-\u30ff\u3400-\u9fff]{1,3}"
)
_BARE = "name?, nom?, nombre?, nome?, naam?, имя?, 名前?, 이름?"
_KNOWN_FROM = 10  # rows; a name that so many have is no slip
_SHORTENED = np.array([0, 0.5, 0.55, 0.7, 0.8])  # the similarity of a name and its first letters


class GivenNameField(TextField):
    """Given names agree with their initials and nicknames. Two that are plainly different conflict."""

    role = Role.GIVEN_NAME
    companion: ClassVar[Role | None] = Role.SURNAME
    headers = (
        "first name, given name, forename, fore name, christian name, middle name, nickname, first, given, "
        "middle, fname, mname, vorname, prénom, primer nombre, nombre de pila, primeiro nome, voornaam, "
        f"roepnaam, отчество, 名, 名字, {_BARE}"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if hinted:
            found = _are_single_names(sample)
        else:
            known = sample.share(lambda cell: len(cell) > 2 and _is_given(cell))
            found = known > 0.5 and sample.distinct > min(10, sample.filled / 3)
        return Guess("given names") if found else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        return _without_titles(cells)

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        # Given names repeat, so each pair of them is measured once.
        codes, at = np.unique(one.astype(np.int64) * len(self.texts) + other, return_inverse=True)
        one, other = np.divmod(codes, len(self.texts))
        similarity, found = _amended(*super().measure(one, other), *self._given.relate(one, other))
        return similarity[at], {name: values[at] for name, values in found.items()}

    @cached_property
    def _given(self) -> "_FirstWords":
        return _FirstWords(self.texts, self.counts, self.table._given if self.table else None)


class SurnameField(TextField):
    """Surnames are compared as text, with a particle such as "Mc" or "van" joined to what follows."""

    role, companion = Role.SURNAME, Role.GIVEN_NAME
    headers = (
        "last name, surname, family name, maiden name, birth name, last, lname, sname, nachname, "
        "familienname, geburtsname, nom de famille, apellido, cognome, sobrenome, apelido, achternaam, "
        "фамилия, 姓, 姓氏, 苗字, 성"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        return Guess("surnames") if hinted and _are_single_names(sample) else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        return pc.replace_substring_regex(_without_titles(cells), r"\b(mc|mac|o) (\w\w)", r"\1\2")


class PersonField(GivenNameField):
    """A whole name is put given name first, without titles, and with its generation as a digit."""

    role, companion = Role.PERSON, None
    headers = (
        "full name, person, patient, contact name, contact person, employee, student, member, applicant, "
        "voter, author, actor, director, writer, editor, inventor, owner?, customer?, client?, contact?, "
        "ansprechpartner, nom complet, nombre completo, nome completo, volledige naam, фио, 姓名, 氏名, "
        f"성명, {_BARE}"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if sample.share(_FIRM.search) > 0.15 or sample.share(_is_list) > 0.2:
            return None
        if hinted:
            found = sample.share(_NAME.fullmatch) > 0.7
        else:
            least = 0.3 if sample.is_called(_BARE) else 0.45
            found = sample.share(_is_person) > least or sample.share(_ends_with_given) > 0.6
        return Guess("people's names") if found else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        if pc.match_substring(cells, ",").true_count:
            cells = pc.replace_substring_regex(cells, rf"(?i)^\s*(({_TITLES})\.? )+", "")
            cells = pc.replace_substring_regex(cells, _SUFFIX, r" \1")
            cells = pc.replace_substring_regex(cells, r"^([^,]+),([^,(]+)(\([^,]*)?$", r"\2 \1 \3")
        return _without_titles(cells)

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        similarity, found = TextField.measure(self, one, other)
        shortened, conflict = self._given.relate(one, other)
        family = self._last[one] == self._last[other]
        return _amended(similarity, found, family * np.sqrt(shortened), conflict)

    @cached_property
    def _last(self) -> Ints:
        """Per value, a number for its last word but a generation."""
        last = pc.struct_field(pc.extract_regex(self.texts, r"(?P<word>\S*)(?: \d)?$"), "word")
        return last.dictionary_encode().indices.to_numpy()


class PeopleField(TextField):
    """A list of people is compared by its words, so neither their order nor the form of their names matters."""

    headers = (
        "authors, author, coauthor, actors, actor, cast, editor, director, writer, inventor, creator, "
        "artist, autor, autoren, auteur, autores, autori, авторы, 作者, 著者, 저자"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        if sample.share(_is_list) <= 0.2:
            return None
        return Guess("lists of people") if hinted or sample.share(_lists_people) > 0.5 else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        """Initials are dropped, since sources write them in too many ways, and most lists share some."""
        names = clean_all(pc.replace_substring_regex(cells, r"(\p{Ll},? )\p{Lu}{2,3}\b", r"\1"))
        words = squeezed(pc.replace_substring_regex(names, r"\b(?:[a-z]|and|et al|others|jr|eds?)\b", ""))
        return unless_blank(words, names)


class _FirstWords:
    """The first word of each value of a field, taken as a given name."""

    def __init__(self, texts: pa.Array, counts: Ints, table: "_FirstWords | None") -> None:
        lists = pc.split_pattern(texts, " ")
        words = lists.flatten().dictionary_encode()
        self._start, self._words = lists.offsets.to_numpy(), words.indices.to_numpy()
        self._first = self._words[self._start[:-1]].astype(np.int64)
        self._spelling, self._size = words.dictionary, len(words.dictionary)
        names, pairs = _listed_names()
        place = pc.index_in(names, self._spelling).fill_null(0).to_numpy().astype(np.int64)
        self._known: Flags = (
            taken(table._known, table._lexicon.find(as_bytes(self._spelling)))
            if table
            else np.bincount(self._first, counts, self._size) >= _KNOWN_FROM
        )
        self._known[place[place > 0]] = True
        one, other = place[pairs]
        self._nicknames = self._code(one, other)[(one > 0) & (other > 0)]

    @cached_property
    def _lexicon(self) -> Lexicon:
        return lexicon_of(as_bytes(self._spelling))

    def relate(self, one: Ints, other: Ints) -> tuple[Floats, Floats]:
        """Per pair of values, how well one first word stands for the other, and how plainly they differ."""
        codes, at = np.unique(self._code(self._first[one], self._first[other]), return_inverse=True)
        left, right = np.divmod(codes, self._size)
        ours, theirs = (self._spelling.take(side) for side in (left, right))
        lengths = np.array([pc.utf8_length(side).to_numpy() for side in (ours, theirs)])
        strings = [side.to_numpy(zero_copy_only=False) for side in (ours, theirs)]
        shorter, known = lengths.min(axis=0), self._known[left] & self._known[right]
        begins = (cpdist(*strings, scorer=Prefix.similarity) == shorter) & (left != right)
        # Daniela is no longer form of Daniel.
        begins &= ~(known & (shorter > 3) & (np.ptp(lengths, axis=0) == 1))
        shortened = np.where(
            np.isin(codes, self._nicknames), 0.85, begins * _SHORTENED.take(shorter, mode="clip")
        )
        edits = cpdist(*strings, scorer=OSA.distance)
        unlike = np.select([edits > np.maximum(1, lengths.max(axis=0) / 3), edits > 0], [1, 0.4 * known], 0)
        latin = np.asarray(pc.and_(pc.string_is_ascii(ours), pc.string_is_ascii(theirs)))
        conflict = unlike * np.where(known, 1, 0.5) * (shortened == 0) * latin
        return shortened[at], conflict[at] * ~self._recurs(one, other)

    def _recurs(self, one: Ints, other: Ints) -> Flags:
        """Per pair of values, whether either's first word comes later in the other, as in a reordered name."""
        found = np.zeros(len(one), bool)
        for ours, theirs in ((one, other), (other, one)):
            for place in (1, 2):
                at = np.minimum(self._start[theirs] + place, self._start[theirs + 1] - 1)
                found |= self._words[at] == self._first[ours]
        return found

    def _code(self, one: Ints, other: Ints) -> Ints:
        return np.minimum(one, other) * self._size + np.maximum(one, other)


@cache
def _listed_names() -> tuple[pa.Array, Ints]:
    """The known given names, and the (2, pairs) positions of those that one person may go by."""
    names = pa.array(sorted(given_names()), pa.large_string())
    sides = (pa.array(side, names.type) for side in zip(*nicknames(), strict=True))
    return names, np.array([pc.index_in(side, names) for side in sides])


def _amended(
    similarity: Floats, found: Measures, shortened: Floats, conflict: Floats
) -> tuple[Floats, Measures]:
    """Add what given names say to the measures of text. A shortened name is no other word."""
    found |= {
        name: values * (shortened == 0) for name, values in found.items() if name.startswith("replaced")
    }
    found["contained"] = np.maximum(found["contained"], shortened > 0)
    found["conflict"] = np.maximum(found["conflict"], conflict)
    return np.maximum(similarity, shortened), found


def _without_titles(cells: pa.Array) -> pa.Array:
    """Clean names, drop their titles and degrees, and write a generation as a last word of one digit."""
    names = clean_all(_SHORT_GENERATION(cells))
    marked = pc.match_substring_regex(names, rf"(^| )({'|'.join([_TITLES, _DEGREES, *_GENERATIONS])})( |$)")
    some = pc.replace_substring_regex(names.filter(marked), rf"^(({_TITLES}) )+|( ({_DEGREES}))+$", "")
    for words, digit in _GENERATIONS.items():
        some = pc.replace_substring_regex(some, rf"^(.+) (?:{words})( .*|$)", rf"\1\2 {digit}")
    return pc.replace_with_mask(names, marked, some)


def _is_given(word: str) -> bool:
    return anyascii(word).lower() in given_names()


def _are_single_names(sample: Sample) -> bool:
    single = sample.share(lambda cell: _NAME.fullmatch(cell) and len(cell) < 30 and cell.count(" ") < 2)
    return single > 0.7 and sample.distinct > min(5, sample.filled / 10)


def _is_person(cell: str) -> bool:
    """Whether a cell is a whole name that starts with a title or a known given name, or has one after a comma."""
    if not _NAME.fullmatch(cell):
        return False
    first = re.findall(_LETTERS, cell.partition(",")[2] or cell) or [""]
    named = _is_given(first[0]) or re.fullmatch(_TITLES, first[0].lower()) or _INITIALLED.fullmatch(cell)
    return bool((named and re.search("[ ,]", cell)) or _EAST_ASIAN.fullmatch(cell))


def _ends_with_given(cell: str) -> bool:
    return bool(_NAME.fullmatch(cell)) and " " in cell and _is_given(cell.rpartition(" ")[2])


def _is_list(cell: str) -> bool:
    return bool(_SEPARATOR.search(cell) or cell.count(",") > 1 or re.search(r"\w\w \w.*, ?\S+ \w\w", cell))


def _lists_people(cell: str) -> bool:
    members = [member.strip(' []"') for member in _SEPARATOR.split(cell[:200])]
    if not _is_person(members[0]):
        members = [member.strip() for member in members[0].split(",")]
    return 2 * sum(map(_is_person, members)) >= len(members)
