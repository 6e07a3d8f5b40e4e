"""What a preset is, and how the stages call one with what a snapshot stores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from pydantic import JsonValue

from airflow_crowder.config.job import Job
from airflow_crowder.core.array_store import ArrayHandle
from airflow_crowder.core.arrays import Flags, Floats, Ints, Labels
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.history import History, Turn
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.questions import Purpose
from airflow_crowder.core.records import Records
from airflow_crowder.presets.rules import RuledColumn
from airflow_crowder.selection.estimate import Estimate

if TYPE_CHECKING:
    from airflow_crowder.selection.worlds import LinkWorlds

Compared = TypeVar("Compared")
Model = TypeVar("Model")

Parts: TypeAlias = Mapping[str, pa.Table | Sequence[ArrayHandle]]
"""A comparison as the parts of a snapshot. One of them is the table ``candidates``, with a row per pair."""
Json: TypeAlias = dict[str, JsonValue]
"""A trained model as a snapshot's manifest holds it."""
Scored = tuple[Pairs, Floats]
"""A user's own pairs, sorted by code, and their scores."""


class Selection(NamedTuple):
    """Pairs to ask about, all for one purpose."""

    pairs: Pairs
    purpose: Purpose


class Resolution(NamedTuple):
    """The entities that a preset found, with the estimate of their F1 and the links behind them."""

    labels: Labels
    estimate: Estimate | None
    links: pa.Table
    """As ``links_table`` makes it."""
    kept: Parts = MappingProxyType({})
    """The parts of the comparison that resolving has changed. They replace the stored ones."""
    stands_for: Ints | None = None
    """Where records that read the same are resolved as one: per record, the one in its place in ``links``."""
    waiting_merges: int = 0
    """How many merges are likelier than not, but short of the job's ``precision``."""


class Earlier(NamedTuple, Generic[Compared]):
    """The last comparison, made under the same settings."""

    records: Records
    compared: Compared
    position: Ints
    """Per current record, its position then, or -1 if it was added or has changed. The order is kept."""


class Preset(Protocol[Compared, Model]):
    """One way to compare, learn, resolve and select, with its own types of comparison and of model."""

    @property
    def fields(self) -> list[str]:
        """The columns that are compared."""

    def compare(
        self, scored: Scored | None, earlier: Earlier[Compared] | None, executor: Executor
    ) -> Compared:
        """Find the candidate pairs and compare them, reusing what still holds of an ``earlier`` comparison."""

    def train(self, compared: Compared, history: History) -> Model:
        """Fit the model to the answers so far."""

    def resolve(self, compared: Compared, history: History, model: Model, executor: Executor) -> Resolution:
        """Cluster the records into entities."""

    def select(
        self, compared: Compared, history: History, model: Model, turn: Turn, executor: Executor
    ) -> list[Selection]:
        """Choose the pairs to ask a tier about next."""

    def to_parts(self, compared: Compared) -> Parts: ...

    def from_parts(self, parts: Parts) -> Compared: ...

    def to_json(self, model: Model) -> Json: ...

    def from_json(self, model: Json) -> Model: ...


@dataclass(frozen=True)
class StoredPreset(Generic[Compared, Model]):
    """A preset as the stages call it. It takes and returns the stored forms, and converts them here only."""

    preset: Preset[Compared, Model]

    @property
    def fields(self) -> list[str]:
        return self.preset.fields

    def compare(self, scored: Scored | None, earlier: Earlier[Parts] | None, executor: Executor) -> Parts:
        preset, before = self.preset, None
        if earlier:
            before = Earlier(earlier.records, preset.from_parts(earlier.compared), earlier.position)
        return preset.to_parts(preset.compare(scored, before, executor))

    def train(self, parts: Parts, history: History) -> Json:
        return self.preset.to_json(self.preset.train(self.preset.from_parts(parts), history))

    def resolve(self, parts: Parts, history: History, model: Json, executor: Executor) -> Resolution:
        preset = self.preset
        return preset.resolve(preset.from_parts(parts), history, preset.from_json(model), executor)

    def select(
        self, parts: Parts, history: History, model: Json, turn: Turn, executor: Executor
    ) -> list[Selection]:
        preset = self.preset
        return preset.select(preset.from_parts(parts), history, preset.from_json(model), turn, executor)


def table_in(parts: Parts, name: str) -> pa.Table:
    """A part that is a table, rather than a list of arrays."""
    return parts[name]


def links_table(pairs: Pairs, probability: Floats, inner: Flags, at_risk: Floats) -> pa.Table:
    """The links behind a clustering, as they are stored.

    :param probability: per pair, the chance of a match.
    :param inner: per pair, whether it holds an entity together.
    :param at_risk: per pair, the expected number of pairs of records that it gets wrong.
    """
    chances = {
        "probability": probability.astype(np.float32),
        "inner": inner,
        "at_risk": at_risk.astype(np.float32),
    }
    return pa.table({"left": pairs.left, "right": pairs.right} | chances)


def links_of(worlds: "LinkWorlds", pairs: Pairs) -> pa.Table:
    """The table of the links that ``worlds`` are about. ``pairs`` gives each link's two records."""
    links, wrong = worlds.links, worlds.error_probability
    at_risk = wrong * np.where(links.forbidden, 1, worlds.decided_pairs)
    return links_table(pairs, np.where(links.inner, 1 - wrong, wrong), links.inner, at_risk)


def duplicate_free_sources(job: Job, records: Records) -> Ints:
    """Per record, a number for its source if that is free of duplicates, else -1."""
    origin = records.index["origin"].combine_chunks().dictionary_encode()
    names = origin.dictionary.to_pylist()
    numbers = [number if job.is_duplicate_free(name) else -1 for number, name in enumerate(names)]
    return np.array(numbers, np.int32)[origin.indices.to_numpy()]


def constraints_of(job: Job, records: Records) -> Constraints:
    """The job's duplicate-free sources and rules, per record."""
    identifiers = np.empty((len(records), len(job.rules.never_if_different)), np.int32)
    for rule, name in enumerate(job.rules.never_if_different):
        identifiers[:, rule] = ruled_values(job, records, name)
    return Constraints(duplicate_free_sources(job, records), identifiers)


def ruled_values(job: Job, records: Records, name: str) -> Ints:
    """Per record, a number for its value in a column, read as the column's kind. A blank has -1."""
    return RuledColumn(job, records, name).value
