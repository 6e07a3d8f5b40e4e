"""The steps that loading a table and loading batches share."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from airflow_crowder import __version__
from airflow_crowder.config.job import Job
from airflow_crowder.core.records import RecordId, Records, qualified_ids
from airflow_crowder.presets.base import Parts
from airflow_crowder.runtime.resources import Resources, digest
from airflow_crowder.store.snapshots import FORMAT, Part
from airflow_crowder.store.state import JobState
from airflow_crowder.tables.pair_files import read_labels
from airflow_crowder.text.strings import sort_order

log = logging.getLogger(__name__)

_COMPARE_SETTINGS = {
    "preset",
    "fields",
    "kinds",
    "images",
    "rules",
    "source",
    "candidates",
    "similarity",
    "mapping",
    "threshold",
    "selector",
}


def compare_settings(job: Job, *more: Any) -> str:
    """Return a digest of all that a comparison depends on, besides the records."""
    duplicate_free = [source.duplicate_free for source in job.sources]
    chain = job.streams and (job.seed, job.gcer.worlds)
    settings = job.model_dump(include=_COMPARE_SETTINGS, exclude={"rules": {"always_if_equal"}})
    return digest(__version__, FORMAT, settings, duplicate_free, chain, *more)


def content_of(records: Records) -> str:
    """Return a digest of the records' keys, text and sources, whatever their rows in the input."""
    index = records.index
    origins = index["origin"].combine_chunks().dictionary_encode()
    return digest(
        records.columns,
        records.keys.tobytes(),
        index["hash"].to_numpy().tobytes(),
        origins.dictionary.to_pylist(),
        origins.indices.to_numpy().tobytes(),
    )


def warn_of_forgotten(left_out: Sequence[RecordId]) -> None:
    if left_out:
        log.warning(
            "Rows left out as forgotten: %d (%s). If such an id now names another record, change that record's "
            "id, or see `crowder readmit`.",
            len(left_out),
            ", ".join(repr(str(record)) for record in left_out[:5]),
        )


def sources_with_ids(records: Records | None, state: JobState) -> set[str]:
    """Name the sources of the stored records that have an id column, which a later input must not drop."""
    return set(records.index["source"].unique().to_pylist() if records else ()) - set(state.generated_ids)


def with_keys(records: Records, known: Sequence[Records], next_key: int) -> tuple[Records, int]:
    """Give records their ``known`` keys, and return the next free one. New keys go by id, not by row."""
    keys = np.full(len(records), -1, np.int64)
    for earlier in known:
        lacking = np.flatnonzero(keys < 0)
        at = earlier.locate_in_place(records.index.select(["source", "id", "row"]).take(lacking))
        keys[lacking] = np.append(earlier.keys, -1)[at]
    new = np.flatnonzero(keys < 0)
    by_id = sort_order(qualified_ids(records.index.select(["source", "id"]).take(new)))
    keys[new[by_id]] = next_key + np.arange(len(new))
    return Records(records.index.append_column("key", pa.array(keys)), records.text), next_key + len(new)


def watched_columns(job: Job, state: JobState) -> list[str]:
    """List the columns that were compared, unless the job has stopped comparing them."""
    return [name for name in state.fields if name in (job.fields or [name])]


def with_labels_and_fields(
    resources: Resources, state: JobState, records: Records
) -> tuple[dict[str, Part], JobState]:
    """Read the labels and choose the fields. This checks that the crowd and the preset can use the records."""
    job = resources.job
    labels = read_labels(job.labels.location, job.encoding, records) if job.labels else None
    for tier in job.tiers:
        if not tier.outside:  # a platform that is down must not hold up the table
            resources.crowd(tier, records)
    fields = resources.preset(records).fields
    shown = job.show or list(dict.fromkeys([*fields, *(job.images or ())]))
    new = replace(state, labels=digest(labels.to_pydict()) if labels else None, fields=fields, shown=shown)
    return {"labels": labels} if new.labels != state.labels else {}, new


def with_comparison(state: JobState, compared: Parts) -> tuple[dict[str, Part], JobState]:
    """Return the parts and the state that put a new comparison in place of the last."""
    stale: dict[str, Part] = dict.fromkeys(state.compared_parts)
    pairs = len(compared["candidates"]) if compared else 0
    return stale | dict(compared), replace(
        state, compared_parts=list(compared), pairs=pairs, trained=None, model=None
    )
