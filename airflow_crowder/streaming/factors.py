"""The factor graph, and the ways to score a move in it.

The variables are *items*: a mention, or a run of mentions of one form. A clustering's log-probability sums

- for each two items of different forms in a cluster, their forms' affinity times their shares of those forms, so
  that a name counts once however often it is repeated;
- for each form in a cluster, with n mentions whose contexts add up to s: log Γ(n) - APART + focus * |s|² / n. This
  entity-wide factor keeps a form's mentions together, unless their contexts fall into groups.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import int64, njit
from numba.typed import Dict

from airflow_crowder.model.arrays import Flags, Floats, Ints
from airflow_crowder.streaming.forms import HIGHEST, LOWEST, Forms, affinity
from airflow_crowder.streaming.members import Members, items_of
from airflow_crowder.streaming.optimizer import EARLY, EXACT, SKIPPED, Rule, worth_sampling

APART = 8.0
_Z_OF_95_PERCENT, _DRAWS_PER_LOOK = 1.96, 16


class Factors(NamedTuple):
    forms: Forms
    weights: Floats
    focus: Floats  # per form
    form: Ints  # this and the rest, per item
    mentions: Ints
    share: Floats
    context: Floats  # summed over its mentions
    shared: Flags  # whether another item has its form


class Sums(NamedTuple):
    """Running sums per cluster and form, from which the entity-wide factor follows whatever the cluster's size."""

    slot: Any
    mentions: Ints
    context: Floats
    unused: Ints  # a stack of slots; its last entry is its height


class Group(NamedTuple):
    """The items that would move, and their totals per form. The arrays are scratch space."""

    items: Ints
    inside: Flags  # per item
    form: Ints
    mentions: Ints
    share: Floats
    context: Floats
    entry: Ints  # per form: its place in the four above, or -1


@njit(cache=True, nogil=True)
def scratch(factors: Factors) -> Group:
    items, forms = len(factors.form), len(factors.focus)
    context = np.empty((forms + 2, factors.context.shape[1]), np.float64)
    totals = np.empty(forms, np.int64), np.empty(forms, np.int64), np.empty(forms), context
    return Group(np.empty(items, np.int64), np.zeros(items, np.bool_), *totals, np.full(forms, -1))


@njit(cache=True, nogil=True)
def running_sums(factors: Factors, members: Members) -> Sums:
    slots = factors.shared.sum() + 1
    context = np.empty((slots, factors.context.shape[1]), np.float64)
    sums = Sums(Dict.empty(int64, int64), np.zeros(slots, np.int64), context, np.arange(slots + 1))
    for item in np.flatnonzero(factors.shared):
        add_to_sums(sums, factors, members.cluster[item], item, 1)
    return sums


@njit(cache=True, nogil=True)
def add_to_sums(sums: Sums, factors: Factors, cluster: int, item: int, sign: int) -> None:
    key = cluster << 32 | factors.form[item]
    if key not in sums.slot:
        sums.unused[-1] -= 1
        sums.slot[key] = sums.unused[sums.unused[-1]]
        sums.context[sums.slot[key]] = 0
    slot = sums.slot[key]
    sums.mentions[slot] += sign * factors.mentions[item]
    _add(sums.context[slot], factors.context[item], sign)
    if not sums.mentions[slot]:
        sums.unused[sums.unused[-1]] = sums.slot.pop(key)
        sums.unused[-1] += 1


@njit(cache=True, nogil=True)
def exceeds(
    factors: Factors,
    members: Members,
    sums: Sums,
    group: Group,
    size: int,
    to: int,
    bar: float,
    rule: Rule,
    rng: np.random.Generator,
) -> tuple[bool, int]:
    """Whether moving the group's first ``size`` items raises the score by more than ``bar``, and how we know."""
    origin, forms, moving = members.cluster[group.items[0]], 0, 0.0
    for item in group.items[:size]:
        form = factors.form[item]
        if group.entry[form] < 0:
            group.entry[form], group.form[forms], group.mentions[forms], group.share[forms] = (
                forms,
                form,
                0,
                0,
            )
            if factors.shared[item]:
                group.context[forms] = 0
            forms += 1
        entry = group.entry[form]
        group.share[entry], moving = group.share[entry] + factors.share[item], moving + factors.share[item]
        if factors.shared[item]:
            group.mentions[entry] += factors.mentions[item]
            _add(group.context[entry], factors.context[item], 1)
    for entry in range(forms):
        group.entry[group.form[entry]] = -1
        if group.mentions[entry]:
            bar -= _entity_wide(factors, members, sums, group, entry, origin, -1, rule)
            bar -= _entity_wide(factors, members, sums, group, entry, to, 1, rule)

    staying, joined = members.mass[origin] - moving, members.mass[to]
    if rule.skips:
        if moving * (joined * HIGHEST - staying * LOWEST) < bar - 1e-9:
            return False, SKIPPED
        if moving * (joined * LOWEST - staying * HIGHEST) > bar + 1e-9:
            return True, SKIPPED
    sampled = (
        worth_sampling(rule, members.size[origin] - size, staying),
        worth_sampling(rule, members.size[to], joined),
    )
    if not sampled[0]:
        bar += _pairwise(factors, group, forms, items_of(members, origin))
    if not sampled[1]:
        bar -= _pairwise(factors, group, forms, items_of(members, to))
    if not (sampled[0] or sampled[1]):
        return bar < 0, EXACT
    lost, gained = items_of(members, origin), items_of(members, to)
    return _early(
        factors, group, forms, lost[: len(lost) * sampled[0]], gained[: len(gained) * sampled[1]], bar, rng
    )


@njit(cache=True, nogil=True)
def _early(
    factors: Factors, group: Group, forms: int, lost: Ints, gained: Ints, bar: float, rng: np.random.Generator
) -> tuple[bool, int]:
    """Draw items until the estimate is on one side of ``bar`` with 95% confidence (Singh et al., 2012)."""
    draws, mean, squares = 0, 0.0, 0.0
    while 2 * draws < max(len(lost), len(gained)):
        for _ in range(_DRAWS_PER_LOOK):
            estimate = 0.0
            for side, sign in ((lost, -1), (gained, 1)):
                if len(side):
                    at = int(rng.random() * len(side))
                    estimate += sign * len(side) * _pairwise(factors, group, forms, side[at : at + 1])
            draws, deviation = draws + 1, estimate - mean  # Welford's running statistics
            mean += deviation / draws
            squares += deviation * (estimate - mean)
        if abs(mean - bar) > _Z_OF_95_PERCENT * math.sqrt(squares / (draws - 1) / draws):
            return mean > bar, EARLY
    return _pairwise(factors, group, forms, gained) - _pairwise(factors, group, forms, lost) > bar, EXACT


@njit(cache=True, nogil=True)
def _pairwise(factors: Factors, group: Group, forms: int, others: Ints) -> float:
    total = 0.0
    for other in others:
        if not group.inside[other]:
            for entry in range(forms):
                if group.form[entry] != factors.form[other]:
                    alike = affinity(factors.forms, factors.weights, group.form[entry], factors.form[other])
                    total += group.share[entry] * factors.share[other] * alike
    return total


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _entity_wide(
    factors: Factors,
    members: Members,
    sums: Sums,
    group: Group,
    entry: int,
    cluster: int,
    sign: int,
    rule: Rule,
) -> float:
    """The change in one cluster's factor for one form, when the group's mentions of it come or go."""
    form, count, context = group.form[entry], 0, group.context[-1]
    if not rule.uses_sums:
        context[:] = 0
        for item in items_of(members, cluster):
            if factors.form[item] == form:
                count += factors.mentions[item]
                _add(context, factors.context[item], 1)
    elif (key := cluster << 32 | form) in sums.slot:
        count, context = sums.mentions[sums.slot[key]], sums.context[sums.slot[key]]
    else:
        context[:] = 0
    before, after = 0.0, 0.0
    for dimension in range(len(context)):
        before += context[dimension] ** 2
        after += (context[dimension] + sign * group.context[entry, dimension]) ** 2
    focus = factors.focus[form]
    return cohesion(count + sign * group.mentions[entry], after, focus) - cohesion(count, before, focus)


@njit(cache=True, nogil=True)
def cohesion(count: int, squared_context: float, focus: float) -> float:
    """The entity-wide factor."""
    return math.lgamma(count) - APART + focus * squared_context / count if count else 0.0


@njit(cache=True, inline="always")
def _add(total: Floats, vector: Floats, sign: int) -> None:
    for dimension in range(len(vector)):
        total[dimension] += sign * vector[dimension]
