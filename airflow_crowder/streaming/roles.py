"""Which columns name a mention, and which are the text around it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from airflow_crowder.matching.columns import profile
from airflow_crowder.matching.text import clean
from airflow_crowder.model.kinds import Kind

SAMPLE = 500
_SENTENCE_WORDS = 14


class Roles(NamedTuple):
    names: list[str]
    contexts: list[str]


def roles_of(sample: pa.Table, kinds: Mapping[str, Kind], *, chosen: bool) -> Roles:
    """``chosen`` says that the user has listed these columns, so that none may be left out."""
    profiles = {name: profile(sample[name]) for name in sample.column_names}
    kind = {
        name: kinds.get(name, found.kind)
        for name, found in profiles.items()
        if found.useful or chosen or name in kinds
    }
    texts = {name: list(map(clean, sample[name].to_pylist())) for name in kind}
    prose = [name for name in kind if kind[name] in (Kind.TEXT, Kind.LONG_TEXT)]
    quoted = [
        (inner, outer)
        for inner in kind
        for outer in prose
        if outer not in kinds and _within(texts[inner], texts[outer])
    ]
    contexts = [
        name
        for name in prose
        if kind[name] == Kind.LONG_TEXT
        or any(name == outer for _, outer in quoted)
        or (name not in kinds and np.median([text.count(" ") + 1 for text in texts[name]]) >= _SENTENCE_WORDS)
    ]
    names = [name for name in kind if name not in contexts]
    if mentions := [name for name in names if any(name == inner for inner, _ in quoted) and not chosen]:
        # Beside a mention and its sentence, the other columns say where it was found.
        names = mentions
    elif (
        contexts
        and not chosen
        and len(prose) == len(contexts) + 1
        and _repeats(texts[_other(prose, contexts)])
    ):
        names = [_other(prose, contexts)]
    return Roles(names, contexts) if names else Roles(contexts, [])


def _within(inner: list[str], outer: list[str]) -> bool:
    """Whether most values stand in the midst of the other column's, as a mention does in its sentence."""
    found = [
        bool(part) and part in whole[1:] and len(whole) > 2 * len(part)
        for part, whole in zip(inner, outer, strict=True)
    ]
    return sum(found) > len(found) / 2


def _other(prose: list[str], contexts: list[str]) -> str:
    return next(name for name in prose if name not in contexts)


def _repeats(texts: list[str]) -> bool:
    return len(set(texts)) < 0.7 * len(texts)
