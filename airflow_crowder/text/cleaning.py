"""Removes from a column's cells the differences that never tell two entities apart."""

import html
import re
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii
from opencc import OpenCC

from airflow_crowder.core.arrays import Flags
from airflow_crowder.text.rewrites import calling, in_turn, replacing, substituting
from airflow_crowder.text.strings import SPACE, as_bytes, without_bytes

MAX_CHARACTERS = 2000
"""Cells are cut to this length, since more adds little but time."""

# Scripts without spaces. Transliterating them would lose most of what a character says.
_IDEOGRAPH = re.compile("([\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff])")
_REFERENCE = re.compile(r"&(?:amp;)*(#\d{1,7};|#x[\da-f]{1,6};|[a-z][a-z\d]{1,8};)")
# Three or more. Two may be a person's, and J.R. is not Jr.
_INITIALS = re.compile(r"\b[a-z](?:[.-][a-z]){2,}\b")
_PLACEHOLDER = (
    r"n ?a|n ?d|nan|nat|null|none|nil|unk|tb[acd]|undefined|missing|blank|empty|x{2,}|[0 .]+|9[9 ]{4,}|1[1 ]{6,}"
    r"|(unknown|not (available|applicable|known|provided|given|specified|listed|set))( [^ .]+)?"
    r"|no (data|name|value|phone|email|address)|(no ?e?mail|none|na|unknown|test) [^ .]+ com"
    r"|0?123 ?45 ?678 ?90?|(1900|0001) 01 01|01 01 1900|9999 12 31"
)


def clean_all(cells: pa.Array) -> pa.Array:
    """Turn each cell into lower-case words with single spaces. A placeholder such as ``N/A`` becomes blank.

    Other alphabets are transliterated, and each Chinese, Japanese or Korean character is a word, in one of its
    forms. The word "and" is dropped, as "&" is.
    """
    texts = cells.cast(pa.large_string())
    if (pc.max(pc.binary_length(texts)).as_py() or 0) > MAX_CHARACTERS:
        texts = pc.utf8_slice_codeunits(texts, 0, MAX_CHARACTERS)
    return _WITHOUT_FILLERS(_without_punctuation(_SPELLING(pc.ascii_lower(texts))))


def as_codes(cells: pa.Array) -> pa.Array:
    """Clean cells as codes: without separators, the leading zeros that spreadsheets drop or the ".0" they add."""
    texts = clean_all(cells)
    if pc.ends_with(texts, ".0").true_count:
        texts = pc.replace_substring_regex(texts, r"^(\d+)\.0$", r"\1")
    return pc.ascii_ltrim(pc.replace_substring(pc.replace_substring(texts, " ", ""), ".", ""), "0")


def unless_blank(texts: pa.Array, otherwise: pa.Array) -> pa.Array:
    """Return ``texts``, with ``otherwise`` in the places where nothing is left of them."""
    return pc.if_else(pc.equal(texts, ""), otherwise, texts)


def _without_punctuation(texts: pa.Array) -> pa.Array:
    """Leave only letters, digits, single spaces between words, and points between two digits."""
    start, content = as_bytes(texts)
    start, content = start - start[0], content[start[0] : start[-1]]
    continues = np.ones(len(content) + 1, bool)  # whether a byte has one of its own text before it
    continues[start] = False

    def after(flags: Flags) -> Flags:
        return np.roll(flags, 1) & continues[:-1]

    digit = content - ord("0") < 10
    decimal = (content == ord(".")) & after(digit) & np.roll(digit, -1) & continues[1:]
    in_word = digit | decimal | (content - ord("a") < 26) | (content > 127)
    spaced = start, np.maximum(content * in_word, SPACE)
    return pc.ascii_rtrim(without_bytes(spaced, ~(in_word | after(in_word))), " ")


def _transliterate(cell: str) -> str:
    runs = _IDEOGRAPH.split(unicodedata.normalize("NFKC", cell.replace("™", " ").replace("®", " ")))
    return " ".join(
        _one_form(run) if i % 2 else anyascii(run) for i, run in enumerate(runs) if not i % 2 or run.isalnum()
    ).lower()


@cache
def _one_form(character: str) -> str:
    """Katakana becomes hiragana. Japanese and traditional Chinese characters become simplified ones."""
    if "ァ" <= character <= "ヶ":
        return chr(ord(character) - ord("ァ") + ord("ぁ"))
    return _converter("t2s").convert(_converter("jp2t").convert(character))


_converter = cache(OpenCC)

_SPELLING = in_turn(
    substituting(_REFERENCE, lambda found: html.unescape(f"&{found[1]}").lower()),
    calling(_transliterate, sign=r"[^\x00-\x7f]"),
    substituting(_INITIALS, lambda found: found[0][::2]),
    replacing("'", ""),
    replacing(r"([a-z])-([a-z]{0,4}\d)", r"\1\2"),  # within a model number, as in KX-T820
)
_WITHOUT_FILLERS = in_turn(replacing(" and ", " "), replacing(f"^(?:{_PLACEHOLDER})$", ""))
