"""Clusters a large graph in parts of whole components, which fit the processor's cache and share the cores."""

import numpy as np

from airflow_crowder.clustering.constraints import Groups, alone, connected
from airflow_crowder.clustering.linkage import Bundles, agglomerate
from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.threads import threaded

_PAIRS_PER_PART, _SECONDS_PER_PAIR = 25_000, 1e-6


def agglomerate_in_parts(
    groups: Groups, pairs: Pairs, logit: Floats, evidence: Floats, quality: Floats, identical: Flags
) -> Bundles:
    """Do as ``agglomerate`` does, with the same result."""
    if (count := len(pairs) // _PAIRS_PER_PART) < 4:
        return agglomerate(groups, pairs, logit, evidence, quality, identical)
    # Part 0 has the components that verdicts touch, since those may reach from one to another.
    component, _ = connected(pairs.size, pairs.left, pairs.right, np.ones(len(pairs), bool))
    everyone = np.arange(pairs.size)
    part_of = np.resize(np.arange(1, count + 1, dtype=np.uint16), pairs.size)
    part_of[component[(groups.parent != everyone) | (groups.size > 1) | (groups.first >= 0)]] = 0
    part, place = part_of.take(component), np.empty(pairs.size, np.int32)
    records_in, pairs_in = _by_part(part, count), _by_part(part.take(pairs.left), count)
    found = Bundles(*(np.empty(len(pairs), kind) for kind in (float, float, bool, bool)))

    def cluster(number: int) -> None:
        records, at = records_in[number], pairs_in[number]
        own, some = groups, pairs[at]
        if number:
            own, place[records] = (
                alone(groups.sources[records], groups.identifiers[records]),
                np.arange(len(records)),
            )
            some = Pairs(len(records), place.take(some.left), place.take(some.right))
        bundles = agglomerate(own, some, logit[at], evidence[at], quality[at], identical[at])
        for name in Bundles._fields:
            getattr(found, name)[at] = getattr(bundles, name)
        if number:
            groups.parent[records], groups.size[records] = records[own.parent], own.size
            groups.sources[records], groups.identifiers[records] = own.sources, own.identifiers

    list(threaded(cluster, range(count + 1), len(pairs) * _SECONDS_PER_PAIR))
    return found


def _by_part(part: Ints, count: int) -> list[Ints]:
    """The positions in each part, in order."""
    return np.split(np.argsort(part, kind="stable"), np.bincount(part, minlength=count + 1).cumsum()[:-1])
