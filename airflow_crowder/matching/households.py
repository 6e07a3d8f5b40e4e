"""People who share a home.

They agree in street, town, postcode and often surname, so they look more alike than one person before and after a
move. Where a table has many, all that they share is one piece of evidence.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from airflow_crowder.matching.fields import Field, TextField
from airflow_crowder.matching.weighting import UNLIKE, identifies
from airflow_crowder.model.arrays import Flags, Floats

_STREET_ADDRESS = r"^\d+[a-z]? \S*[a-z]\S* |[a-z] \d+[a-z]?$"
_ALIKE, _MOSTLY, _OFTEN = 0.75, 0.6, 0.4
# The shares of the pairs at one address between which housemates come to count: if they differ in several fields,
# and if in one, as slips of the pen also do.
_IF_SEVERAL, _IF_ONE = (0.05, 0.12), (0.2, 0.3)
_WORTH_OF_A_HOME = 1.2  # in fields


class Households(NamedTuple):
    housemates: Flags  # per pair
    discount: Floats  # per field, a factor for its weight


def households(fields: Sequence[Field], similarities: Floats) -> Households | None:
    """``similarities`` is (pairs, fields), with NaN for blanks."""
    addresses = [i for i, field in enumerate(fields) if _mostly(field, _STREET_ADDRESS)]
    names = [i for i, field in enumerate(fields) if isinstance(field, TextField) and identifies(field)]
    if not addresses or not names:
        return None
    alike, unlike, filled = similarities > _ALIKE, similarities < UNLIKE, np.isfinite(similarities)
    at_home = alike[:, addresses[0]] & (alike.sum(axis=1) > 1)
    name = max(names, key=lambda i: unlike[at_home, i].sum())
    mates, namesakes = at_home & unlike[:, name], at_home & alike[:, name]

    def share(these: Flags, among: Flags, pairs: Flags) -> Floats:
        return these[pairs].sum(axis=0) / (among[pairs].sum(axis=0) + 5)

    # A field that differs between any two rows, such as an order's number, does not tell people apart.
    own = (share(unlike, filled, mates) > _MOSTLY) & (share(alike, alike | unlike, namesakes) > _OFTEN)
    own &= list(map(identifies, fields))
    if not own[name] or (own.sum() == 1 and _mostly(fields[name], " ")):  # a given name is one word
        return None
    strength = np.interp(
        mates.sum() / (at_home.sum() + 20), _IF_SEVERAL if own.sum() > 1 else _IF_ONE, (0, 1)
    )
    shared = share(alike, filled, mates) > _MOSTLY
    discount = (_WORTH_OF_A_HOME / max(shared.sum(), _WORTH_OF_A_HOME)) ** (strength * shared)
    return Households(mates, discount) if strength else None


def _mostly(field: Field, pattern: str) -> bool:
    texts = field.texts[1:]
    return isinstance(field, TextField) and pc.match_substring_regex(
        texts, pattern
    ).true_count > _MOSTLY * len(texts)
