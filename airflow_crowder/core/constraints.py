"""A job's duplicate-free sources and rules, as arrays."""

from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.pairs import Pairs


class Constraints(NamedTuple):
    """What keeps records apart whatever people or the model say. -1 stands for none."""

    source: Ints  # per record, its duplicate-free source: an entity has at most one record of each
    identifiers: Ints  # (records, rules): an entity has at most one value in each column

    @classmethod
    def none(cls, records: int) -> "Constraints":
        return cls(np.full(records, -1, np.int32), np.empty((records, 0), np.int32))

    @property
    def has_sources(self) -> bool:
        return bool(self.source.max(initial=-1) >= 0)

    def at(self, records: Ints) -> "Constraints":
        """Those of some records."""
        return Constraints(self.source[records], self.identifiers[records])

    def allow(self, pairs: Pairs) -> Flags:
        """Per pair, whether its two records may be in one entity."""
        if not self.identifiers.size and not self.has_sources:
            return np.ones(len(pairs), bool)
        ours, theirs = self.identifiers[pairs.left], self.identifiers[pairs.right]
        source = self.source[pairs.left]
        differ = ((ours != theirs) & (ours >= 0) & (theirs >= 0)).any(axis=1)
        return ((source < 0) | (source != self.source[pairs.right])) & ~differ
