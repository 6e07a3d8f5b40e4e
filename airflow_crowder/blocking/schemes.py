"""Chooses a large table's blocking scheme: the few rules that find nearly all of its sample's matches."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from airflow_crowder.blocking.candidates import ALL_RULES, SCREEN_COSINE, SORT_KEYS, Candidates, Scheme
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.pairs import Pairs

# The share of the expected matches that may lie below a floor, and that of the likely pairs lost in all.
_BELOW_FLOOR, _MOST_LOST = 0.003, 0.015
# Per rule, roughly the microseconds that it takes for a record, with the screening of what it finds.
_COSTS = np.array([8, 5.5] + [1] * SORT_KEYS + [2.5] * SORT_KEYS)


def choose_scheme(
    sample: Candidates, searched: Sequence[Ints], pairs: Pairs, weight: Floats, letters: Floats
) -> Scheme:
    """Return a cheap scheme that loses few of the likely pairs, or all rules if there are too few to tell.

    :param searched: What each rule has found for the sample's rows.
    :param pairs: The sample's candidates by all rules. The next two are their match weights and cosines.
    """
    likely = pairs[weight > 0]
    if (may_lose := _MOST_LOST * len(likely) - 1) < 0:  # one less, since few matches show little
        return ALL_RULES

    def missed_by(scheme: Scheme) -> Ints:
        return likely.codes[sample.of(sample.rows, scheme).find(likely) < 0]

    least = np.quantile(letters, _BELOW_FLOOR, weights=expit(weight), method="inverted_cdf")
    if len(missed_by(with_floor := Scheme((), float(least.clip(1e-6, SCREEN_COSINE))))) <= may_lose:
        return with_floor
    missed, rows = missed_by(Scheme(())), sample.rows[:, None]
    finds = [np.isin(missed, Pairs.between(pairs.size, rows, found).codes) for found in searched]
    return Scheme(cheapest_rules(finds, may_lose))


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
