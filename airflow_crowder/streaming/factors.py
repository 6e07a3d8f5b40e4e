"""The factor graph, and the ways to score a move in it (Grant and Wang, sections 2 to 4).

The variables are *items*: a mention, or a run of mentions of one form. A clustering's log-probability sums

- for each two items of different forms in a cluster, their forms' affinity times their shares of those forms,
  so that a name counts once however often it is repeated;
- for each form in a cluster, with n mentions whose contexts add up to s: log Γ(n) - SPLIT_COST + context_weight
  * (|s|² / n - 1). This entity-wide factor keeps a form's mentions together, unless their contexts fall into
  groups. The 1 is what unrelated contexts would score, so a mention gains nothing by being like itself.
"""

import math
from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.kernel import inlined, kernel, spliced
from airflow_crowder.streaming.forms import HIGHEST, LOWEST, Forms, affinity
from airflow_crowder.streaming.members import Members, items_of
from airflow_crowder.streaming.optimizer import EARLY, EXACT, SKIPPED, Strategy, worth_sampling

SPLIT_COST = 2.0
_RECENT_BITS = 18
_Z_OF_95_PERCENT, _DRAWS_PER_LOOK = 1.96, 16


class Factors(NamedTuple):
    """What the factors of one part read."""

    forms: Forms
    weights: Floats
    context_weight: Floats  # per form
    form: Ints  # this and the rest, per item
    mentions: Ints
    share: Floats
    context: Floats  # summed over its mentions
    shared: Flags  # whether another item has its form


class Sums(NamedTuple):
    """Running sums per cluster and form, from which the entity-wide factor follows whatever the cluster's size."""

    first: Ints  # a hash table: where each linked list of slots starts. The last list holds the unused ones
    following: Ints
    key: Ints  # per slot, its cluster and form
    mentions: Ints
    context: Floats


class Group(NamedTuple):
    """The items that would move, and their totals per form. The arrays are scratch space."""

    items: Ints
    inside: Flags  # per item
    form: Ints
    mentions: Ints
    share: Floats
    context: Floats
    entry: Ints  # per form: its place in the four above, or -1
    recent: Ints  # the pairs of forms that were scored last, by their hashes
    affinities: Floats


def scratch(factors: Factors) -> Group:
    """Return an empty group, with room for any move in this part."""
    items, forms = len(factors.form), len(factors.context_weight)
    context = np.empty((forms + 1, factors.context.shape[1]))
    totals = np.empty(forms, np.int64), np.empty(forms, np.int64), np.empty(forms), context
    recent = np.full(1 << _RECENT_BITS, -1), np.empty(1 << _RECENT_BITS, np.float32)
    return Group(np.empty(items, np.int64), np.zeros(items, bool), *totals, np.full(forms, -1), *recent)


def sums_of(factors: Factors, members: Members) -> Sums:
    """Return the sums of the clustering in ``members``."""
    slots = int(factors.shared.sum()) + 1
    first = np.append(np.full(slots, -1), 0)
    context = np.empty((slots, factors.context.shape[1]))
    sums = Sums(first, np.arange(1, slots + 1), np.empty(slots, np.int64), np.zeros(slots, np.int64), context)
    _fill(sums, factors, members.cluster)
    return sums


@kernel
def _fill(sums: Sums, factors: Factors, cluster: Ints) -> None:
    for item in range(len(cluster)):
        if factors.shared[item]:
            add_to_sums(sums, factors, cluster[item], item, 1.0)


@kernel
def add_to_sums(sums: Sums, factors: Factors, cluster: int, item: int, sign: float) -> None:
    """Add an item to a cluster's sums, or take it away if ``sign`` is -1."""
    key, bucket, before, slot = _find(sums, cluster, factors.form[item])
    if slot < 0:
        before, slot = -1, sums.first[-1]
        sums.first[-1] = sums.following[slot]
        sums.following[slot], sums.first[bucket] = sums.first[bucket], slot
        sums.key[slot], sums.context[slot] = key, 0
    sums.mentions[slot] += int(sign) * factors.mentions[item]
    _add(sums.context[slot], factors.context[item], sign)
    if not sums.mentions[slot]:
        if before < 0:
            sums.first[bucket] = sums.following[slot]
        else:
            sums.following[before] = sums.following[slot]
        sums.following[slot], sums.first[-1] = sums.first[-1], slot


@inlined
def _find(sums: Sums, cluster: int, form: int) -> tuple[int, int, int, int]:
    """Return the key of a cluster and form, its bucket, the slot before its own, and its own. -1 is none."""
    key, bucket = cluster << 32 | form, (cluster * 40503 + form) % (len(sums.first) - 1)
    before, slot = -1, sums.first[bucket]
    while slot >= 0 and sums.key[slot] != key:
        before, slot = slot, sums.following[slot]
    return key, bucket, before, slot


@spliced
def exceeds(
    factors: Factors,
    members: Members,
    sums: Sums,
    group: Group,
    size: int,
    to: int,
    bar: float,
    strategy: Strategy,
    rng: np.random.Generator,
) -> tuple[bool, int]:
    """Decide whether moving the group's first ``size`` items to the cluster ``to`` gains more than ``bar``.

    :returns: the decision, and how it was reached: ``EXACT``, ``EARLY`` or ``SKIPPED``.
    """
    origin, forms, moving = members.cluster[group.items[0]], np.int64(0), 0.0
    for item in group.items[:size]:
        form = factors.form[item]
        if group.entry[form] < 0:
            group.entry[form], group.form[forms] = forms, form
            group.mentions[forms], group.share[forms] = 0, 0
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
            bar -= _entity_wide(factors, members, sums, group, entry, origin, -1.0, strategy)
            bar -= _entity_wide(factors, members, sums, group, entry, to, 1.0, strategy)

    staying, joined = members.mass[origin] - moving, members.mass[to]
    if strategy.skips:
        if moving * (joined * HIGHEST - staying * LOWEST) < bar - 1e-9:
            return False, SKIPPED
        if moving * (joined * LOWEST - staying * HIGHEST) > bar + 1e-9:
            return True, SKIPPED
    sampled = (
        worth_sampling(strategy, members.size[origin] - size, staying),
        worth_sampling(strategy, members.size[to], joined),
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


@kernel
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


@inlined
def _pairwise(factors: Factors, group: Group, forms: int, others: Ints) -> float:
    """The sum of the pairwise factors between the group and those of the ``others`` that are outside it."""
    total = 0.0
    for other in others:
        if not group.inside[other]:
            for entry in range(forms):
                one = min(group.form[entry], factors.form[other])
                another = max(group.form[entry], factors.form[other])
                if one != another:
                    pair = one << 32 | another
                    at = (one * 40503 + another) & (1 << _RECENT_BITS) - 1
                    if group.recent[at] != pair:
                        group.recent[at] = pair
                        group.affinities[at] = affinity(factors.forms, factors.weights, one, another)
                    total += group.share[entry] * factors.share[other] * group.affinities[at]
    return total


@kernel
def _entity_wide(
    factors: Factors,
    members: Members,
    sums: Sums,
    group: Group,
    entry: int,
    cluster: int,
    sign: float,
    strategy: Strategy,
) -> float:
    """The change in one cluster's factor for one form, when the group's mentions of it come or go."""
    form, count, context = group.form[entry], 0, group.context[-1]
    slot = _find(sums, cluster, form)[3] if strategy.uses_sums else -1
    if slot >= 0:
        count, context = sums.mentions[slot], sums.context[slot]
    else:
        context[:] = 0
    if not strategy.uses_sums:
        for item in items_of(members, cluster):
            if factors.form[item] == form:
                count += factors.mentions[item]
                _add(context, factors.context[item], 1)
    before, after = 0.0, 0.0
    for dimension in range(len(context)):
        before += context[dimension] ** 2
        after += (context[dimension] + sign * group.context[entry, dimension]) ** 2
    context_weight = factors.context_weight[form]
    return cohesion(count + int(sign) * group.mentions[entry], after, context_weight) - cohesion(
        count, before, context_weight
    )


@kernel
def cohesion(count: int, squared_context: float, context_weight: float) -> float:
    """The entity-wide factor of ``count`` mentions of one form, whose summed context has this squared length."""
    return math.lgamma(count) - SPLIT_COST + context_weight * (squared_context / count - 1) if count else 0.0


@kernel
def _add(total: Floats, vector: Floats, sign: float) -> None:
    for dimension in range(len(vector)):
        total[dimension] += sign * vector[dimension]
