"""Blocking schemes: the few rules that find nearly all of a large table's matches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Flags

SORT_KEYS = 4
BY_LETTERS, BY_WORDS, BY_ORDER, BY_VALUE = 0, 1, 2, 2 + SORT_KEYS
"""The numbers of the rules, which are stored. The last two kinds have one for each sort key."""
# Roughly the microseconds per record that a rule takes, with the screening of what it finds.
_COSTS = np.array([8, 5.5] + [1] * SORT_KEYS + [2.5] * SORT_KEYS)


class Scheme(NamedTuple):
    """The rules that add to a record's partners, and to the records beside it in the order of the texts."""

    rules: tuple[int, ...] = tuple(range(len(_COSTS)))
    floor: float = 0  # the cosine that a pair's letters must have; only a scheme without rules has one


ALL_RULES = Scheme()


def cheapest_rules(finds: Sequence[Flags], may_lose: float) -> tuple[int, ...]:
    """Choose rules, greedily by the pairs that they add for their cost, until few enough are lost.

    :param finds: Per rule and pair, whether it finds that.
    """
    found, chosen = np.array(finds), list[int]()
    found = found[:, found.any(axis=0)]

    def lost(rules: Sequence[int]) -> Flags:
        return found[list(rules)].sum(axis=0) == 0

    while (left := lost(chosen)).sum() > may_lose:
        chosen.append(int(np.argmax(found[:, left].sum(axis=1) / _COSTS)))
    for rule in chosen[::-1]:  # a dear rule may find all that the cheap ones before it did
        if lost(others := [other for other in chosen if other != rule]).sum() <= may_lose:
            chosen = others
    return tuple(sorted(chosen))
