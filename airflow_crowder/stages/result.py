"""The published result, for looking up records, entities and the links between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from airflow_crowder.errors import InputError
from airflow_crowder.model.arrays import Ints
from airflow_crowder.model.records import RecordId, Records
from airflow_crowder.stages.export import published
from airflow_crowder.stages.resources import Resources
from airflow_crowder.store.snapshots import Snapshot


@dataclass(frozen=True)
class Result:
    snapshot: Snapshot
    records: Records
    entities: pa.Table
    links: pa.Table

    @classmethod
    def of(cls, resources: Resources) -> "Result":
        snapshot = published(resources)
        index, text, entities, links = (
            resources.snapshots.read(snapshot, f"published_{part}")
            for part in ("index", "text", "entities", "links")
        )
        return cls(snapshot, Records(index, text), entities, links)

    @cached_property
    def entity(self) -> Ints:
        return self.entities["entity_id"].to_numpy()

    @property
    def shown(self) -> list[str]:
        return [name for name in self.snapshot.facts["shown"] if name in self.records.text.column_names]

    def find(self, name: str) -> int:
        """The position of a record, given its id, or ``source:id`` where sources are named."""
        source, _, id = (
            name.strip().partition(":") if self.records.index["source"][0].as_py() else ("", "", name.strip())
        )
        position = int(self.records.locate([RecordId(source, id)])[0])
        if position < 0:
            example = str(self.records.ids_at(np.array([0]))[0])
            raise InputError(f"There is no record {name!r}. Name one by its id, such as {example!r}.")
        return position

    def name(self, position: int) -> RecordId:
        return self.records.ids_at(np.array([position]))[0]

    def members(self, position: int) -> Ints:
        return np.flatnonzero(self.entity == self.entity[position])

    def describe(self, positions: Ints) -> list[dict[str, object]]:
        names, texts = self.records.ids_at(positions), self.records.text_at(positions, self.shown)
        return [{"id": str(name), "fields": text} for name, text in zip(names, texts, strict=True)]
