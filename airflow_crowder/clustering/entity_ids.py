"""Entity ids that outlive a change of the clustering."""

from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Ints, Labels

NO_ENTITY = 0


class Successors(NamedTuple):
    """Per earlier entity that still has records: the cluster with most of them, and how many that is."""

    entity: Ints
    cluster: Ints
    records: Ints


class FormerIds(NamedTuple):
    """Parallel arrays: the record at position ``record[i]`` once had the entity id ``entity[i]``."""

    record: Ints = np.empty(0, int)
    entity: Ints = np.empty(0, int)


def carry_over(labels: Labels, previous: Ints, next_id: int, former: FormerIds) -> tuple[Ints, int]:
    """Name each cluster, given each record's ``previous`` entity id (or ``NO_ENTITY``).

    An id follows the largest part of its entity. Where several ids arrive in one cluster, the one that
    brings most records stays. Ties go to the older record or id. A cluster that is left without an id gets
    a retired one back if it has most of that id's records, and else takes one from ``next_id`` on.
    Returns an id per record, and the next unused id.
    """
    revived, id_of = _revivals(labels, previous, former), np.full(len(labels), NO_ENTITY, np.int64)
    id_of[revived.cluster] = revived.entity
    # Where a merge is undone, the part that lost its id takes that back, even if it is the larger one.
    undone = np.isin(
        labels, revived.cluster[revived.records == np.bincount(labels)[revived.cluster]], kind="table"
    )
    undone &= np.isin(previous, previous[~undone], kind="table")
    entity, cluster, count = find_successors(labels, np.where(undone, NO_ENTITY, previous))
    # Records that come back count for the id that they left with, where that has lived on.
    home, back = (
        np.full(max(entity.max(initial=0), former.entity.max(initial=0)) + 1, -1),
        previous[former.record] == NO_ENTITY,
    )
    home[entity] = cluster
    count = (
        count
        + np.bincount(
            former.entity[back & (home[former.entity] == labels[former.record])], minlength=len(home)
        )[entity]
    )
    winners = _first_of_each(cluster, np.lexsort((entity, -count)))
    id_of[cluster[winners]] = entity[winners]

    founders = np.sort(_first_of_each(labels, np.flatnonzero(id_of[labels] == NO_ENTITY)))
    id_of[labels[founders]] = next_id + np.arange(len(founders))
    return id_of[labels], next_id + len(founders)


def _revivals(labels: Labels, previous: Ints, former: FormerIds) -> Successors:
    """Find the retired id, if any, that each cluster has the best claim to."""
    retired = ~np.isin(former.entity, previous, kind="table")
    entity, cluster, count = find_successors(labels[former.record[retired]], former.entity[retired])
    best = _first_of_each(cluster, np.lexsort((entity, np.bincount(former.entity)[entity], -count)))
    return Successors(entity[best], cluster[best], count[best])


def find_successors(labels: Ints, previous: Ints) -> Successors:
    """Find where each earlier entity has gone, given each record's cluster and its ``previous`` entity id."""
    # Most entities stay whole, and only the others need sorting.
    home, sizes = np.zeros(previous.max(initial=0) + 1, np.int64), np.bincount(previous, minlength=1)
    home[previous] = labels
    split = np.zeros(len(home), bool)
    split[previous[home[previous] != labels]] = True
    split[NO_ENTITY], sizes[NO_ENTITY] = False, 0

    parted, span = np.flatnonzero(split[previous]), int(labels.max(initial=0)) + 1
    cells, first, count = np.unique(
        previous[parted].astype(np.int64) * span + labels[parted], return_index=True, return_counts=True
    )
    entity, cluster = np.divmod(cells, span)
    largest = _first_of_each(entity, np.lexsort((first, -count)))
    home[entity[largest]], sizes[entity[largest]] = cluster[largest], count[largest]
    living = np.flatnonzero(sizes)
    return Successors(living, home[living], sizes[living])


def _first_of_each(group: Ints, order: Ints) -> Ints:
    """Per group, pick the first of its positions in ``order``. Groups are small numbers, so none is sorted."""
    first = np.full(group.max(initial=0) + 1, len(order))
    np.minimum.at(first, group[order], np.arange(len(order)))
    return order[first[first < len(order)]]
