"""Phone numbers and email addresses. A cell may list several."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.comparison.field import Measures
from airflow_crowder.comparison.kinds.code import CodeField
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Guess, Sample
from airflow_crowder.comparison.values import values_of
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.text.cleaning import as_codes
from airflow_crowder.text.rewrites import in_turn, replacing
from airflow_crowder.text.strings import as_bytes, without_bytes

_MOST_MEMBERS = 8
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w")
_PHONE = re.compile(
    r"(?<![\w.-])(\+\d[\d ()./-]{7,}|\(\d{2,5}\) ?\d[\d -]{5,}|(1-|001-)?\d{3}[-. ]\d{3}[-. ]\d{4}|\d{3}-\d{4}$"
    r"|0\d{1,4}[ /-]\d{3,4}[ -]?\d{3,5}|0\d([ .]\d\d){4}|0[1-9]\d{8,9}$|1[3-9]\d{9}$)(?![\d-])"
)
_COUNTRY = r"(?:\+|\b00)(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|[2-9]\d\d)"
_PHONES_PARTED = in_turn(
    replacing(r"(?i)(?:ext\w*|x|#|poste|ramal|доб|内線|转)[.: ]*\d{1,6}\b|\.0$", "", sign=r"[^\d ()+-]"),
    replacing(r"((?:\d[ ().-]*){7})/((?:[ ().+-]*\d){7})", r"\1;\2", sign="/"),
    replacing(r"[,|\n、]|\bor\b", ";", sign=r"[^\d ()+-]"),
)
_WITHOUT_PREFIXES = in_turn(
    replacing(_COUNTRY + r"(\d{7})", r"\1", sign=r"\+|\b00[1-9]\d{8}"),
    replacing(r"\+", ""),
    # What stands before ten digits is a trunk or country code.
    replacing(r"\d+(\d{10})", r"\1", sign=r"\d{11}"),
    replacing(r"\b0+", ""),
    replacing(r"\b(\d{1,4}|9+|1+|1234567(89?0?)?)\b", ""),
)
_EMAILS_PARTED = in_turn(
    replacing(r"[^<>,;@]*<|mailto:", " ", sign="[<:]"),
    replacing(r"\+[^@\s]*@", "@"),
    replacing(r"(^|[\s,;\"])(no[-_.]?(e?mail|reply)|none|na|unknown|test)@[^\s,;]*", " "),
    replacing(r"[\s,|/]+", ";"),
    replacing(r"[^\pL\d@;]+", "", sign="."),
    replacing(r"(^|;)([^@;]*(;|$))+", ";", sign=";"),
)


class ContactField(CodeField):
    """A cleaned cell is a set of codes, parted by spaces. Two cells are as alike as their best members."""

    role = Role.CONTACT

    def measure(self, one: Ints, other: Ints) -> tuple[Floats, Measures]:
        if self._lists is None:
            return super().measure(one, other)
        start, members = self._lists
        ours, theirs = (np.minimum(start[side + 1] - start[side], _MOST_MEMBERS) for side in (one, other))
        first, pair = np.cumsum(ours * theirs) - ours * theirs, np.repeat(np.arange(len(one)), ours * theirs)
        row, column = np.divmod(np.arange(len(pair)) - first[pair], theirs[pair])
        left, right = members.value[start[one][pair] + row], members.value[start[other][pair] + column]
        similarity, found = members.measure(left, right)

        def best(values: Floats) -> Floats:
            return np.maximum(np.maximum.reduceat(values * ((left > 0) & (right > 0)), first), one == other)

        return best(similarity), {name: best(values) for name, values in found.items()}

    @cached_property
    def _lists(self) -> tuple[Ints, "ContactField"] | None:
        """Where each value's members start in a column of all members, and that column. None without lists."""
        listed = self.table._lists if self.table else None
        if not listed and not pc.match_substring(self.texts, " ").true_count:
            return None
        lists = pc.split_pattern(self.texts, " ")
        members = values_of(pa.chunked_array([lists.flatten()]), lambda same: same)
        return lists.offsets.to_numpy(), type(self)(members, listed[1] if listed else self.table)


class PhoneField(ContactField):
    """A number is compared without its country code, trunk code and extension."""

    headers = (
        "phone, telephone, tel, ph, mobile, mob, cell, cellphone, fax, msisdn, contact number, contact no, "
        "telefon, handy, mobil, rufnummer, portable, teléfono, móvil, celular, cellulare, telefone, "
        "telemóvel, telefoon, mobiel, телефон, тел, 电话, 手机, 電話, 携帯, 전화, 휴대폰, 연락처"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        def is_phone(cell: str) -> bool:
            digits = sum(map(str.isdigit, cell))
            return digits > max(5, sum(map(str.isalpha, cell))) and bool(hinted or _PHONE.search(cell))

        return Guess("phone numbers") if sample.mostly(is_phone, 0.5) else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        if not pc.all(pc.string_is_ascii(cells)).as_py():
            cells = pc.utf8_normalize(cells, "NFKC")
        start, content = as_bytes(_PHONES_PARTED(cells))
        other = (content - ord("0") > 9) & (content != ord(";")) & (content != ord("+"))
        digits = without_bytes((start, content), other)
        return _as_sets(_WITHOUT_PREFIXES(digits))


class EmailField(ContactField):
    """An address is compared without its case, its punctuation and a tag after a plus sign."""

    may_be_cut = False
    headers = (
        "email, mail, mail address, email address, mailadresse, courriel, correo, почта, 邮箱, 邮件, メール, "
        "이메일"
    )

    @staticmethod
    def recognise(sample: Sample, hinted: bool) -> Guess | None:
        found = sample.mostly(lambda cell: len(cell) < 400 and _EMAIL.search(cell), 0.4 if hinted else 0.8)
        return Guess("email addresses") if found else None

    @staticmethod
    def clean(cells: pa.Array, cell_format: str) -> pa.Array:
        texts = pc.utf8_lower(cells).cast(pa.large_string())
        addresses = pc.replace_substring(_as_sets(_EMAILS_PARTED(texts)), "@", "")
        broken = pc.invert(pc.match_substring(texts, "@"))
        return pc.replace_with_mask(addresses, broken, as_codes(texts.filter(broken)))


def _as_sets(texts: pa.Array) -> pa.Array:
    """Sort the members that semicolons part, and part them by spaces."""
    listed = pc.match_substring(texts, ";")
    sets = [" ".join(sorted({*text.split(";")} - {""})) for text in texts.filter(listed).to_pylist()]
    return pc.replace_with_mask(texts, listed, pa.array(sets, texts.type))
