"""Writes the numbers and sizes in cleaned texts in one form, as words with a digit or as single letters."""

import re

from airflow_crowder.text.rewrites import in_turn, replacing, replacing_words, substituting, synonyms

LABELS = (
    "part|pt|vol|volume|book|chapter|episode|season|series|phase|stage|type|class|grade|level|group|fund|mark|mk"
    "|no|war|unit|block|teil|band|partie|tome|parte|tomo|deel|chast|tom"
)
"""Words after which a letter is a serial number, as a regular expression."""

_CARDINALS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ROMAN = {
    "x" * tens + ones: str(10 * tens + count)
    for tens in range(4)
    for count, ones in enumerate(["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"])
    if tens or ones
}
NUMBER_WORDS = {word: str(n) for words in (_CARDINALS, _ORDINALS) for n, word in enumerate(words.split(), 1)}
_WORDS = {
    **NUMBER_WORDS,
    **{word: number for word, number in _ROMAN.items() if len(word) > 1},
    **synonyms("1xs: xs xsmall, 2xs: xxs, 1xl: xl xlarge, 2xl: xxl xxlarge, 3xl: xxxl xxxlarge, 4xl: xxxxl"),
}
# Elsewhere I, V and X are words or initials.
_ROMAN_LETTER = re.compile(rf"\b(?:{LABELS}) [ivx]\b|[a-z]{{2}} [ivx](?: \d{{4}})?$")
_SIZE = re.compile(r"\b(?:(?:extra|x{1,3}|\dx) |size )(?:small|medium|large)\b|\b(?:small|medium|large)$")
_ORDINAL_ENDING = r"\b(\d+)(?:st|nd|rd|th|er|ere|eme)\b"
_UNIT = r"(\d) ([kmgt]b|[kmg]?hz|[mk]?g|[mcd]l|[mck]m|oz|lbs?|ft|mah|mp|kw|[wvl])\b"

_KANJI_DIGITS = {kanji: n % 10 for n, kanji in enumerate("〇一二三四五六七八九零壹贰")}
_KANJI_POWERS = {"十": 10, "廿": 20, "卅": 30, "丗": 30, "百": 100, "千": 1000}
_KANJI = f"[{''.join([*_KANJI_DIGITS, *_KANJI_POWERS])}]"
_KANJI_NUMBER = re.compile(f"{_KANJI}(?: {_KANJI})*")
# Most numerals in names, as in 三菱 and 九州, are no numbers.
_KANJI_SERIAL = re.compile(f"第 {_KANJI_NUMBER.pattern}|{_KANJI_NUMBER.pattern} [号期卷丁]")


def _roman_letters(words: list[str]) -> list[str]:
    return [words[0], _ROMAN[words[1]], *words[2:]]


def _size(found: re.Match[str]) -> str:
    *before, size = found[0].replace("extra", "x").removeprefix("size ").split()
    return "".join(before) + size[0]


def _kanji_number(found: re.Match[str]) -> str:
    total = digits = 0
    for kanji in found[0].split():
        if kanji in _KANJI_POWERS:
            total, digits = total + (digits or 1) * _KANJI_POWERS[kanji], 0
        else:
            digits = 10 * digits + _KANJI_DIGITS[kanji]
    return str(total + digits)


with_digits = in_turn(
    substituting(_SIZE, _size),
    substituting(_ROMAN_LETTER, lambda found: " ".join(_roman_letters(found[0].split()))),
    substituting(_KANJI_SERIAL, lambda found: _KANJI_NUMBER.sub(_kanji_number, found[0])),
    replacing(_ORDINAL_ENDING, r"\1"),
    replacing(_UNIT, r"\1\2"),
    replacing_words(_WORDS),
)
"""Turns ``ii``, ``two`` and ``2nd`` into ``2``, ``32 gb`` into ``32gb``, and ``xx large`` into ``2xl``."""

with_kanji_as_digits = substituting(_KANJI_NUMBER, _kanji_number)
"""Reads every run of Chinese numerals as a number: ``二 十 三`` and ``二 三`` are both ``23``."""
