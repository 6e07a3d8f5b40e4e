"""``resolver: mcmc``: the chain takes each batch in turn, and its samples are the worlds for GCER."""

import json
import logging
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.config.job import Job
from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.history import History, Turn
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.records import Records
from airflow_crowder.presets.base import (
    Earlier,
    Json,
    Parts,
    Resolution,
    Scored,
    Selection,
    constraints_of,
    links_of,
)
from airflow_crowder.presets.checkpoint import Checkpoint, from_parts, to_parts
from airflow_crowder.presets.stream_columns import SAMPLE, Roles, roles_of
from airflow_crowder.selection.batch import Selector
from airflow_crowder.streaming.answers import StreamModel, apply_model, train
from airflow_crowder.streaming.arrivals import add_batch
from airflow_crowder.streaming.forms import PRIOR, forms_of
from airflow_crowder.streaming.state import Answered, Stream
from airflow_crowder.streaming.worlds import audits_find_errors, result_of, runs_to_audit
from airflow_crowder.text.cleaning import MAX_CHARACTERS
from airflow_crowder.text.mentions import styles_of

log = logging.getLogger(__name__)

WORLDS = 32
# A larger batch goes through the chain in pieces, so that memory does not grow with it.
_MENTIONS_AT_ONCE = 500_000


class StreamPreset:
    """The preset of a stream. Its comparison is the chain's checkpoint, which resolving moves on too."""

    def __init__(self, job: Job, records: Records) -> None:
        self._job, self._records = job, records

    @property
    def fields(self) -> list[str]:
        return [*self._roles.names, *self._roles.contexts]

    @cached_property
    def _roles(self) -> Roles:
        """The columns' roles, as told from the start of the stream, which never changes."""
        job, records = self._job, self._records
        unused = [*(job.images or ()), job.source and job.source.column]
        columns = job.fields or [name for name in records.columns if name not in unused]
        sample = records.table_at(np.arange(min(len(records), SAMPLE)), columns)
        roles = roles_of(sample, job.kinds, chosen=bool(job.fields))
        if not roles.names:
            raise InputError("`records` has no column to compare. Add one, or name one under `fields`.")
        return roles

    @cached_property
    def _constraints(self) -> Constraints:
        return constraints_of(self._job, self._records)

    def compare(
        self, scored: Scored | None, earlier: Earlier[Checkpoint] | None, executor: Executor
    ) -> Checkpoint:
        if earlier and earlier.compared.roles == self._roles:
            stream, _, applied = earlier.compared
        else:
            log.info(
                "Columns of the name: %s. Of its context: %s. To change that, set `fields` and `kinds`",
                *(", ".join(columns) or "none" for columns in self._roles),
            )
            stream, applied = Stream.empty(self._job.gcer.worlds or WORLDS, self._constraints), None
        while (start := len(stream.item_of)) < len(self._records):
            mentions = np.arange(start, min(start + _MENTIONS_AT_ONCE, len(self._records)))
            text = self._records.table_at(mentions, self.fields)
            styles = styles_of(_joined(text, self._roles.names))
            stream = add_batch(stream, *self._forms_and_contexts(text), styles, self._job.seed, executor)
        self._note_absent_sources()
        return Checkpoint(stream, self._roles, applied)

    def _note_absent_sources(self) -> None:
        if (source := self._job.source) and isinstance(source.duplicate_free, list):
            for name in sorted(
                {*source.duplicate_free} - {*self._records.index["origin"].unique().to_pylist()}
            ):
                log.warning(
                    "No row so far has %r in %r, which `source.duplicate_free` names", name, source.column
                )

    def train(self, compared: Checkpoint, history: History) -> StreamModel:
        return train(compared.stream, history)

    def resolve(
        self, compared: Checkpoint, history: History, model: StreamModel, executor: Executor
    ) -> Resolution:
        stream, kept, digest = compared.stream, {}, None
        if len(model.answered.left):
            digest = blake2b(json.dumps(self.to_json(model)).encode(), digest_size=8).hexdigest()
        if digest != compared.model:
            seed = [self._job.seed, len(stream.item_of), len(history.votes)]
            stream = apply_model(stream, model, self._read, seed, executor)
            kept = dict(to_parts(Checkpoint(stream, self._roles, digest)))
            del kept["forms"], kept["context_words"]
        item, first = stream.item_of, stream.items.first
        _, clustering, worlds = result_of(stream, history.grouped(item, len(first)))
        estimate, pairs = worlds.estimate(len(model.answered.left), executor), worlds.links.pairs
        links = links_of(worlds, Pairs.between(len(item), first[pairs.left], first[pairs.right]))
        estimate = estimate._replace(confidence=estimate.confidence[item])
        return Resolution(clustering.labels[item], estimate, links, kept, first[item])

    def select(
        self, compared: Checkpoint, history: History, model: StreamModel, turn: Turn, executor: Executor
    ) -> list[Selection]:
        stream, job = compared.stream, self._job
        history = history.grouped(stream.item_of, len(stream.items.first))
        selector = Selector(
            *result_of(stream, history),
            history,
            lambda number, askable, rng: [runs_to_audit(stream, history, rng)],
            audits_find_errors(history),
        )
        chosen = selector.choose(job.selector, turn, job.seed, executor)
        rng = np.random.default_rng([job.seed, len(history.asked)])
        return [Selection(_mentions(stream, pairs, rng), purpose) for purpose, pairs in chosen.items()]

    to_parts = staticmethod(to_parts)

    def from_parts(self, parts: Parts) -> Checkpoint:
        return from_parts(parts, self._constraints)

    def to_json(self, model: StreamModel) -> Json:
        arrays = {name: getattr(model, name).tolist() for name in ("weights", "held_out", "evidence")}
        return arrays | {"answered": [values.tolist() for values in model.answered]}

    def from_json(self, model: Json) -> StreamModel:
        weights, answered, held_out, evidence = (np.array(model[name], float) for name in StreamModel._fields)
        weights = np.append(weights, list(PRIOR.values())[len(weights) :])  # an earlier release had fewer
        left, right, verdict = answered[:3].astype(np.int32)
        return StreamModel(weights, Answered(left, right, verdict, answered[3]), held_out, evidence)

    def _read(self, mentions: Ints) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        """Return the forms and the contexts of these mentions."""
        return self._forms_and_contexts(self._records.table_at(mentions, self.fields))

    def _forms_and_contexts(self, text: pa.Table) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        names, contexts = self._roles
        joined = pc.binary_join_element_wise(*(forms_of(text[name]) for name in names), " ")
        name = pc.utf8_trim(pc.replace_substring_regex(joined, "  +", " "), " ") if len(names) > 1 else joined
        return pa.chunked_array(name), _joined(text, contexts)


def _joined(text: pa.Table, columns: list[str]) -> pa.ChunkedArray:
    joined = pc.binary_join_element_wise(pa.repeat("", len(text)), *(text[name] for name in columns), " ")
    return pc.utf8_slice_codeunits(pa.chunked_array(joined), 0, MAX_CHARACTERS)


def _mentions(stream: Stream, pairs: Pairs, rng: np.random.Generator) -> Pairs:
    """The mentions that stand for pairs of items. A run that is paired with itself gives two of its own."""
    left, right = stream.items.first[pairs.left], stream.items.first[pairs.right]
    for at in np.flatnonzero(left == right):
        right[at] = rng.choice(np.setdiff1d(np.flatnonzero(stream.item_of == pairs.left[at]), left[at]))
    return Pairs.between(len(stream.item_of), left, right)
