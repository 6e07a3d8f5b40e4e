"""A batch in which no question would be settled by the answers to the others."""

from airflow_crowder.matching.constrained import Resolved
from airflow_crowder.matching.constraints import join, may_join, root


class Batch:
    """Supposes a yes to every merge that it holds, in the groups of ``resolved``."""

    def __init__(self, resolved: Resolved) -> None:
        self._labels, self._groups = resolved.labels, resolved.groups
        self._sizes = resolved.groups.size.copy()
        self._pairs: set[tuple[int, int]] = set()
        self._placing: set[int] = set()  # the entities for which a question is finding a home

    def admit(self, left: int, right: int, *, again: bool = False) -> bool:
        """Whether to ask about this pair too. ``again`` marks a second opinion, which may undo a no."""
        if (left, right) in self._pairs:
            return False
        entities = {int(self._labels[left]), int(self._labels[right])}
        if len(entities) == 2:
            smaller = {e for e in entities if self._sizes[e] == min(self._sizes[list(entities)])}
            one, other = (root(self._groups.parent, entity) for entity in sorted(entities))
            if one == other or smaller & self._placing:
                return False
            if may_join(self._groups, one, other):
                join(self._groups, one, other)
            elif not again:
                return False
            self._placing |= smaller
        self._pairs.add((left, right))
        return True
