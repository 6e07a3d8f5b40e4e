"""Rules that rewrite texts. Each looks for its pattern first, which is far faster than replacing it."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc


class Rewrite(NamedTuple):
    """A change to texts, which leaves alone any text without the ``sign``, a regular expression of RE2."""

    sign: str
    apply: Callable[[pa.Array], pa.Array]

    def __call__(self, texts: pa.Array) -> pa.Array:
        found = pc.match_substring_regex(texts, self.sign)
        if not found.false_count:
            return self.apply(texts)
        return (
            pc.replace_with_mask(texts, found, self.apply(texts.filter(found))) if found.true_count else texts
        )


def in_turn(*rewrites: Rewrite) -> Rewrite:
    """Chain rewrites. One search then sets aside the texts that need none of them."""

    def apply(texts: pa.Array) -> pa.Array:
        for rewrite in rewrites:
            texts = rewrite(texts)
        return texts

    return Rewrite("|".join(f"(?:{rewrite.sign})" for rewrite in rewrites), apply)


def replacing(pattern: str, replacement: str, *, sign: str = "") -> Rewrite:
    """Replace a pattern. A ``sign`` limits that to the texts that have it."""
    return Rewrite(
        sign or pattern, partial(pc.replace_substring_regex, pattern=pattern, replacement=replacement)
    )


def substituting(pattern: re.Pattern[str], rewrite: Callable[[re.Match[str]], str]) -> Rewrite:
    """Apply ``pattern.sub``. The pattern must suit RE2 too."""
    return calling(partial(pattern.sub, rewrite), sign=pattern.pattern)


def calling(function: Callable[[str], str], *, sign: str) -> Rewrite:
    """Pass each text that has the ``sign`` through a function of Python's."""
    return Rewrite(sign, lambda texts: pa.array(map(function, texts.to_pylist()), texts.type))


def replacing_words(replacements: Mapping[str, str]) -> Rewrite:
    """Replace whole words of cleaned texts. A blank replacement drops the word."""

    def apply(texts: pa.Array) -> pa.Array:
        lists = pc.split_pattern(texts, " ")
        words = lists.flatten()
        position = pc.index_in(words, pa.array(list(replacements), words.type))
        words = pc.coalesce(pa.array(list(replacements.values()), words.type).take(position), words)
        return squeezed(
            pc.binary_join(type(lists).from_arrays(lists.offsets, words), pa.scalar(" ", words.type))
        )

    return Rewrite(f"(?:^| )(?:{'|'.join(map(re.escape, replacements))})(?: |$)", apply)


def squeezed(texts: pa.Array) -> pa.Array:
    """Leave single spaces between words, and none around them."""
    return pc.ascii_trim(replacing("  +", " ")(texts), " ")


def synonyms(groups: str) -> dict[str, str]:
    """Read groups such as ``rd: road, st: street str`` as a map from each later word to its group's head."""
    parted = (group.split(":") for group in groups.split(","))
    return {word: head.strip() for head, words in parted for word in words.split()}
