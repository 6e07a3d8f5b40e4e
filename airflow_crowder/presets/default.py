"""The default: fields and measures chosen from the data, a calibrated mapping, and the constrained resolver."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.special import expit

from airflow_crowder.comparison.cells import ORIGIN, Columns, field_name, field_table
from airflow_crowder.comparison.profile import Profile, profile_table
from airflow_crowder.config.job import Job
from airflow_crowder.core.arrays import Ints, Labels
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.history import History, Turn
from airflow_crowder.core.pairs import MatchGraph
from airflow_crowder.core.records import Records
from airflow_crowder.presets.base import Earlier, Json, Resolution, Scored, Selection, constraints_of
from airflow_crowder.presets.compile_ahead import compiling_ahead
from airflow_crowder.presets.independent import IndependentRound, resolver_of
from airflow_crowder.presets.partitioned import PartitionedRound, train
from airflow_crowder.presets.rules import IdentifyingColumn
from airflow_crowder.presets.stored import from_parts, to_parts
from airflow_crowder.presets.weights import combined, mapping_of, read_weights
from airflow_crowder.scoring.comparisons import Comparisons, compare, update
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.learning import TrainedModel
from airflow_crowder.scoring.mapping import Mapping

Round = PartitionedRound | IndependentRound

# A smaller table is compared afresh in a second or two.
UPDATED_FROM = 10_000
# The share of the records that may change before the parameters are fitted again.
_MOST_CHANGED = 0.2


class DefaultPreset:
    """The ``Preset`` of a job that names none."""

    def __init__(self, job: Job, records: Records) -> None:
        self._job, self._records = job, records
        self._resolver = None if job.constrained else resolver_of(job, 0.5)
        self._resolved: tuple[History, list[np.ndarray], Round] | None = None

    @property
    def fields(self) -> list[str]:
        compared = {name for columns in self._profiles for name in columns}
        return [name for name in self._job.fields or self._records.columns if name in compared]

    @cached_property
    def _profiles(self) -> dict[Columns, Profile]:
        """The fields to compare, by their columns."""
        job, text = self._job, self._records.text
        ignored = {job.source and job.source.column, *(job.images or ())}
        names = job.fields or [name for name in text.column_names if name not in ignored]
        profiles = profile_table({name: text[name] for name in names}, job.kinds)
        used = {columns: found for columns, found in profiles.items() if found.useful or job.fields}
        if all(found.kind == "source" for found in used.values()):
            reasons = "; ".join(f"{field_name(of)!r} holds {found.reason}" for of, found in profiles.items())
            raise InputError(
                f"`records` has no column to compare ({reasons}). Add one, or name one under `fields`."
            )
        return used

    @property
    def _kinds(self) -> dict[str, str]:
        kinds = {field_name(columns): found.kind for columns, found in self._profiles.items()}
        # Where sources may have duplicates of their own, it still matters whether a pair comes from one.
        if (self._constraints.source < 0).any() and len(self._records.index["origin"].unique()) > 1:
            kinds[ORIGIN] = "source"
        return kinds

    @property
    def _cells(self) -> pa.Table:
        return field_table(self._records, self._profiles)

    @cached_property
    def _constraints(self) -> Constraints:
        return constraints_of(self._job, self._records)

    @cached_property
    def _identifiers(self) -> list[Ints]:
        """The values of the rules ``always_if_equal``."""
        job = self._job
        return [IdentifyingColumn(job, self._records, name).value for name in job.rules.always_if_equal]

    def compare(
        self, scored: Scored | None, earlier: Earlier[Comparisons] | None, executor: Executor
    ) -> Comparisons:
        self._resolved = None
        if earlier and not scored and (found := self._updated(earlier, executor)):
            return found
        if scored:
            allowed = self._constraints.allow(scored[0])
            scored = scored[0][allowed], scored[1][allowed]
        with compiling_ahead():
            return compare(self._cells, self._kinds, self._constraints, scored, executor)

    def _updated(self, earlier: Earlier[Comparisons], executor: Executor) -> Comparisons | None:
        """Update the last comparison. Returns None if the table is to be compared afresh."""
        before, size, unchanged = earlier.compared, len(earlier.position), int((earlier.position >= 0).sum())
        changes = before.changes + size + len(earlier.records) - 2 * unchanged
        kinds = {column.name: column.kind for column in before.corpus.columns}
        if size < UPDATED_FROM or changes > _MOST_CHANGED * size or kinds != self._kinds:
            return None
        found = update(before, earlier.position, self._cells, self._constraints, executor)
        return found and replace(found, changes=changes)

    def train(self, compared: Comparisons, history: History) -> TrainedModel:
        if not self._job.weights:
            return train(compared, self._constraints, history.votes)
        start = mapping_of(compared, read_weights(self._job.weights))
        model = train(replace(compared, prior=start.logit(compared)), self._constraints, history.votes)
        both = combined(start, Mapping(model.columns, model.weights))
        return model._replace(columns=both.columns, weights=both.weights)

    def resolve(
        self, compared: Comparisons, history: History, model: TrainedModel, executor: Executor
    ) -> Resolution:
        self._resolved = None  # frees the last round first
        self._resolved = history, _inputs(compared, model), self._round(compared, history, model)
        return self._resolved[-1].resolve(executor)

    def cluster(self, compared: Comparisons, history: History, model: TrainedModel) -> Labels:
        """Return the ``constrained`` resolver's entities, without the work of estimating their quality."""
        return PartitionedRound(
            self._job, compared, self._constraints, model, history, self._identifiers
        ).labels

    def select(
        self, compared: Comparisons, history: History, model: TrainedModel, turn: Turn, executor: Executor
    ) -> list[Selection]:
        # Selecting mostly follows resolving, on the same inputs. It uses the round up.
        last, self._resolved = self._resolved, None
        if last and last[0] is history and all(map(np.array_equal, last[1], _inputs(compared, model))):
            return last[-1].select(turn, executor)
        return self._round(compared, history, model).select(turn, executor)

    to_parts = staticmethod(to_parts)
    from_parts = staticmethod(from_parts)

    def to_json(self, model: TrainedModel) -> Json:
        return {name: values.tolist() for name, values in model._asdict().items()}

    def from_json(self, model: Json) -> TrainedModel:
        whole = ("columns", "codes", "binding", "votes")
        return TrainedModel._make(
            np.array(model[name], int if name in whole else float) for name in TrainedModel._fields
        )

    def _round(self, comparisons: Comparisons, history: History, learned: TrainedModel) -> Round:
        if self._resolver is None:
            return PartitionedRound(
                self._job, comparisons, self._constraints, learned, history, self._identifiers
            )
        pairs, logit = comparisons.pairs, Mapping(learned.columns, learned.weights).logit(comparisons)
        probability = expit(logit + Competition(pairs, self._constraints.source).penalty(logit))
        graph = MatchGraph(pairs, probability, probability, np.zeros(len(pairs), bool))
        return IndependentRound(self._job, self._resolver, graph, history)


def _inputs(compared: Comparisons, model: TrainedModel) -> list[np.ndarray]:
    """The arrays by which two rounds on the same answers can differ."""
    return [compared.pairs.left, compared.pairs.right, compared.prior, model.weights, model.evidence]
