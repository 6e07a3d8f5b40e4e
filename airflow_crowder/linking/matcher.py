"""Looking up the entities of rows that are not in a job's table."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from airflow_crowder.comparison.cells import cleaned_like, columns_of, joined_cells
from airflow_crowder.comparison.field import field_class
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.values import Values
from airflow_crowder.core.executor import spans
from airflow_crowder.linking.choice import among_entities, names_of, per_row
from airflow_crowder.linking.learned import learned
from airflow_crowder.linking.rules import EntityRules
from airflow_crowder.presets.base import constraints_of
from airflow_crowder.presets.partitioned import calibration_of
from airflow_crowder.runtime.resources import Resources
from airflow_crowder.scoring.lookup import Found, Lookup
from airflow_crowder.scoring.mapping import Mapping
from airflow_crowder.scoring.scored_pairs import NOT_A_CANDIDATE
from airflow_crowder.store.snapshots import Snapshot

_ROWS_AT_ONCE = 2500
_NEW_SOURCE = pa.array(["", "Look-up"], pa.large_string())  # no cleaned text has a capital


class Matcher:
    """A job's published entities, ready for look-ups. Once built, it reads nothing more from the job."""

    def __init__(self, resources: Resources, snapshot: Snapshot) -> None:
        job, (compared, model) = resources.job, learned(resources, snapshot, "Look-up")
        self._records = records = resources.records(snapshot)
        self._lookup = Lookup(compared, constraints_of(job, records), Mapping(model.columns, model.weights))
        self._entity = resources.snapshots.read(snapshot, "published_entities")["entity_id"].to_numpy()
        self._rules = EntityRules(job, records, self._entity)
        self._calibration = calibration_of(model, resources.feedback(snapshot).history)
        self._least = self._calibration.logit_for(job.precision)
        # A row is of no source that the job has.
        self._columns = {
            column: ()
            if field_class(column.kind).role == Role.SOURCE
            else columns_of(column.name, records.columns)
            for column in compared.corpus.columns
        }
        used = self._rules.columns.union(*self._columns.values())
        self.fields = [name for name in records.columns if name in used]
        """The columns that a look-up reads."""
        # The first look-up counts each field's words, for which no later one should wait.
        self.match(records.table_at(np.arange(min(len(records), 100)), self.fields))

    def match(self, rows: pa.Table) -> dict[str, pa.Array]:
        """Return the columns that give each row's entity and its runner-up. ``rows`` has all ``fields``."""
        scored, ruled = list(self._scored(rows)), list(self._ruled(rows))
        nothing = Found(np.empty(0, int), np.empty(0, int), np.empty(0))
        row, record, logit = map(np.concatenate, zip(nothing, *scored, *ruled, strict=True))
        by_rule = np.arange(len(row)) >= sum(len(some.row) for some in scored)
        best, odds = among_entities(row, self._entity[record], logit, by_rule)
        row, record, probability = row[best], record[best], self._calibration.probability(odds).round(4)
        columns = {}
        # At most one entity of a row is likelier than not. Where none fits, the best is the runner-up.
        for prefix, chosen in (("", odds > self._least), ("runner_up_", odds <= self._least)):
            at = per_row(len(rows), row, chosen)
            columns[f"{prefix}entity_id"] = pa.array(self._entity[record]).take(at)
            columns[f"{prefix}probability"] = pa.array(probability).take(at)
            columns[f"{prefix}record"] = names_of(self._records, pa.array(record).take(at))
        return columns

    def _scored(self, rows: pa.Table) -> Iterator[Found]:
        new = [
            cleaned_like(field_class(column.kind), joined_cells(rows.select(of).columns), column.cell_format)
            if of
            else Values(_NEW_SOURCE, np.ones(len(rows), np.int32))
            for column, of in self._columns.items()
        ]
        for span in spans(len(rows), _ROWS_AT_ONCE):
            found = self._lookup.score([values.at(span) for values in new], self._rules.allowing(rows[span]))
            yield found._replace(row=found.row + span.start)

    def _ruled(self, rows: pa.Table) -> Iterator[Found]:
        for row, record in self._rules.equal(rows):
            kept = self._rules.allowing(rows)(row, record)
            yield Found(row[kept], record[kept], np.full(kept.sum(), NOT_A_CANDIDATE))
