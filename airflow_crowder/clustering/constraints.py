"""A union-find structure under constraints: groups are joined only where no rule, source or no forbids it."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numba.typed import Dict

from airflow_crowder.core.arrays import Flags, Ints, Labels
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.kernel import borrowing, compiled, inlined
from airflow_crowder.core.pairs import Pairs

# A verdict on a pair. A steward's merge overrules sources and rules.
NO, YES, MERGE = -1, 1, 2
# What became of a verdict: it cannot hold, it holds, or it holds by joining two groups.
OVERRULED, HELD, JOINED = range(3)


class Groups(NamedTuple):
    """Disjoint groups of records. A group's size, sources, identifiers and list are kept at its root."""

    parent: Ints
    size: Ints
    sources: Ints  # (records, words) of bits
    identifiers: Ints
    apart: Any  # the codes of pairs of roots
    # Per group, a linked list of the records that it is apart from.
    first: Ints
    following: Ints
    other: Ints
    entries: Ints  # one number: how many are in use


def singletons(constraints: Constraints, separations: int) -> Groups:
    """Return groups of one record each, with room for ``separations`` calls of ``separate``."""
    size, source = len(constraints.source), constraints.source
    sources = np.zeros((size, (source.max(initial=-1) + 64) // 64), np.int64)
    bound = np.flatnonzero(source >= 0)
    sources[bound, source[bound] // 64] = np.int64(1) << source[bound] % 64
    return alone(sources, constraints.identifiers.copy(), separations)


def alone(sources: Ints, identifiers: Ints, separations: int = 0) -> Groups:
    """Do as ``singletons`` does, given those two fields of ``Groups``."""
    size = len(sources)
    return Groups(
        np.arange(size),
        np.ones(size, np.int64),
        sources,
        identifiers,
        _no_codes(),
        np.full(size, -1),
        np.empty(2 * separations, np.int64),
        np.empty(2 * separations, np.int64),
        np.zeros(1, np.int64),
    )


@compiled
def _no_codes() -> Any:
    """Python's own call of ``Dict.empty`` would be compiled in every process."""
    return Dict.empty(int64, int64)


def bind(groups: Groups, pairs: Pairs, verdict: Ints | int) -> Ints:
    """Apply verdicts to ``groups`` in turn, so that an earlier one wins over a later one.

    :param verdict: ``NO``, ``YES`` or ``MERGE``, per pair or for all.
    :returns: per pair, ``OVERRULED``, ``HELD`` or ``JOINED``.
    """
    left, right = pairs.left.astype(np.int32), pairs.right.astype(np.int32)
    outcome = np.full(len(pairs), HELD, np.int8)
    if len(pairs):  # a first run need not compile this
        _bind(groups, left, right, np.full(len(pairs), verdict, np.int64), outcome)
    return outcome


@compiled
def _bind(groups: Groups, left: Ints, right: Ints, verdict: Ints, outcome: Ints) -> None:
    for i in range(len(verdict)):
        one, other = root(groups.parent, left[i]), root(groups.parent, right[i])
        if one == other:
            outcome[i] = OVERRULED if verdict[i] <= NO else HELD
        elif verdict[i] <= NO:
            separate(groups, one, other)
        elif may_join(groups, one, other, verdict[i] == MERGE):
            join(groups, one, other)
            outcome[i] = JOINED
        else:
            outcome[i] = OVERRULED


@inlined
def separate(groups: Groups, one: int, other: int) -> None:
    """Keep the groups with these two roots apart from now on."""
    groups.apart[pair_code(one, other)] = 1
    for own, theirs in ((one, other), (other, one)):
        entry = groups.entries[0]
        groups.entries[0] += 1
        groups.other[entry], groups.following[entry] = theirs, groups.first[own]
        groups.first[own] = entry


@borrowing
def pair_code(one: int, other: int) -> int:
    return (int64(min(one, other)) << 32) | int64(max(one, other))


@borrowing
def root(parent: Ints, record: int) -> int:
    """The root of a record's group. It shortens the path on its way."""
    at = int64(record)
    while parent[at] != at:
        parent[at] = parent[parent[at]]
        at = parent[at]
    return at


@compiled
def roots(parent: Ints) -> Ints:
    """The root of every record's group."""
    found = np.empty(len(parent), np.int64)
    for record in range(len(parent)):
        found[record] = root(parent, record)
    return found


def connected(size: int, left: Ints, right: Ints, present: Flags) -> tuple[Labels, Flags]:
    """Join the records of the ``present`` pairs in turn, under no constraint.

    :returns: per record its group, and per pair whether it joined two.
    """
    parent, joined = np.arange(size), np.zeros(len(present), bool)
    _connect(parent, left, right, present, joined)
    return roots(parent), joined


@compiled
def _connect(parent: Ints, left: Ints, right: Ints, present: Flags, joined: Flags) -> None:
    for pair in range(len(present)):
        if present[pair]:
            one, other = root(parent, left[pair]), root(parent, right[pair])
            parent[one], joined[pair] = other, one != other


@borrowing
def ruled_out(groups: Groups, one: int, other: int) -> bool:
    """Whether a source or a rule keeps the groups with these two roots apart."""
    for word in range(groups.sources.shape[1]):
        if groups.sources[one, word] & groups.sources[other, word]:
            return True
    for rule in range(groups.identifiers.shape[1]):
        ours, theirs = groups.identifiers[one, rule], groups.identifiers[other, rule]
        if ours != theirs and ours >= 0 and theirs >= 0:
            return True
    return False


@inlined
def may_join(groups: Groups, one: int, other: int, decided: bool) -> bool:
    """Whether the groups with these roots may be joined. If a steward ``decided``, only a no forbids it."""
    return (decided or not ruled_out(groups, one, other)) and pair_code(one, other) not in groups.apart


@compiled
def join_if_allowed(groups: Groups, one: int, other: int) -> bool:
    """Join the groups with these two roots, and return whether nothing forbade it."""
    allowed = may_join(groups, one, other, False)
    if allowed:
        join(groups, one, other)
    return allowed


@inlined
def join(groups: Groups, one: int, other: int) -> None:
    """Join the groups with these two roots, in time that grows with the smaller one."""
    kept, gone = (one, other) if groups.size[one] >= groups.size[other] else (other, one)
    groups.parent[gone] = kept
    groups.size[kept] += groups.size[gone]
    for word in range(groups.sources.shape[1]):
        groups.sources[kept, word] |= groups.sources[gone, word]
    for rule in range(groups.identifiers.shape[1]):
        groups.identifiers[kept, rule] = max(groups.identifiers[kept, rule], groups.identifiers[gone, rule])
    entry = groups.first[gone]
    while entry >= 0:
        groups.apart[pair_code(kept, root(groups.parent, groups.other[entry]))] = 1
        following = groups.following[entry]
        groups.following[entry], groups.first[kept] = groups.first[kept], entry
        entry = following
