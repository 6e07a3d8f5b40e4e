"""The small values in a snapshot's manifest: what each stage last did, and from which inputs.

Field names are stored, so they are part of the snapshot format. A *digest* is a hash of a stage's inputs, by
which the stage tells that it has nothing to do.
"""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class FeedbackCount:
    """How much a model has seen. ``heard`` counts every vote, revision and decision."""

    answers: int = 0
    heard: int = 0
    decisions: int = 0


@dataclass(frozen=True)
class ResultSummary(FeedbackCount):
    """The figures of one result. ``assignment`` is a digest of which record has which entity id."""

    records: int = 0
    entities: int = 0
    estimated_f1: float | None = None
    estimated_f1_interval: list[float] | None = None
    estimated_precision: float | None = None
    estimated_recall: float | None = None
    waiting_merges: int = 0  # that are likelier than not, but short of the job's `precision`
    assignment: str = ""


@dataclass(frozen=True)
class Provenance:
    """Digests of the records and the settings that a result came from."""

    content: str
    settings: str
    stream: bool


@dataclass(frozen=True)
class TakenBatch:
    """A stream's file as it was when it was taken: its size and time, and its number of rows."""

    stamp: list[int]
    rows: int


@dataclass(frozen=True)
class JobState:
    """The state of a job, stage by stage. The defaults are those of a job that has never run."""

    # Loading
    stamp: str | None = None  # of the input files' sizes and times
    content: str | None = None  # digest of the records, in any order
    records: str | None = None  # digest of the records and their order
    accepted: str | None = None  # the code of the last suspect input that a person accepted
    next_key: int = 0
    labels: str | None = None  # digest of the labels file
    fields: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)
    batches: dict[str, TakenBatch] | None = None  # by file name; None unless the records are a stream
    generated_ids: list[str] = field(default_factory=list)  # the sources that have no id column
    types: str | None = None  # of the input's columns, as an Arrow schema in Base64
    left_out: int = 0  # rows of the input that are forgotten records, or have their ids
    absorbed: int = 0  # how many of a stream's stored files the chain has seen

    # Comparing
    settings: str | None = None  # digest of the job's settings for comparing
    compared_under: str | None = None  # the same, with the columns and the job's own pairs
    compared: str | None = None  # digest of all inputs; None while a load is unfinished
    compared_parts: list[str] = field(default_factory=list)
    pairs: int = 0

    # Training
    trained: str | None = None  # digest of all inputs
    trained_under: str | None = None  # digest of the settings
    trained_on: FeedbackCount = FeedbackCount()
    model: dict[str, Any] | None = None  # the preset's own model, as JSON

    # Resolving
    resolved: str | None = None  # digest of all inputs
    resolved_from: Provenance | None = None
    result: ResultSummary | None = None
    next_id: int = 1
    progress: list[list[int | float]] = field(default_factory=list)  # answers, estimated F1 and its interval

    # Publishing
    published: ResultSummary | None = None
    published_from: Provenance | None = None
    published_next_id: int = 1
    cleared: str | None = None  # the ``content`` that has passed the guard, until it is published
    version: int = 0  # of the published table and its change log
    renumbered: bool = False  # whether records have changed their ids since that version
    renamings: int = 0  # how often they have done so
    written: str | None = None  # digest of the published file

    @property
    def applied(self) -> FeedbackCount:
        """The votes and decisions that the published table reflects."""
        return self.published or FeedbackCount()
