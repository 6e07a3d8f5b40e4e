"""Entity ids that outlive a change of the clustering."""

import numpy as np

from airflow_crowder.model.arrays import Ints, Labels

NO_ENTITY = 0


def carry_over(labels: Labels, previous: Ints, next_id: int) -> tuple[Ints, int]:
    """Name each cluster, given each record's ``previous`` entity id (or ``NO_ENTITY``).

    An id follows the largest part of its entity. Where several ids arrive in one cluster, the one that
    brings most records stays. Ties go to the older record or id. Other clusters take ids from ``next_id``
    on, so a retired id never returns. Returns an id per record, and the next unused id.
    """
    size = len(labels)
    known = np.flatnonzero(previous != NO_ENTITY)
    cells, first, count = np.unique(
        previous[known].astype(np.int64) * size + labels[known], return_index=True, return_counts=True
    )
    entity, cluster = np.divmod(cells, size)
    heirs = _first_of_each(entity, np.lexsort((first, -count)))
    winners = _first_of_each(cluster, heirs[np.lexsort((entity[heirs], -count[heirs]))])
    id_of = np.full(size, NO_ENTITY, np.int64)
    id_of[cluster[winners]] = entity[winners]

    founders = np.sort(_first_of_each(labels, np.flatnonzero(id_of[labels] == NO_ENTITY)))
    id_of[labels[founders]] = next_id + np.arange(len(founders))
    return id_of[labels], next_id + len(founders)


def _first_of_each(group: Ints, order: Ints) -> Ints:
    return order[np.unique(group[order], return_index=True)[1]]
