"""A job's input tables, checked and joined into records."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.config.golden import columns_read, sources_named
from airflow_crowder.config.job import Job, Source
from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.errors import InputError, suggest
from airflow_crowder.core.records import Records, qualified_ids, stacked, with_ids
from airflow_crowder.tables.read import read_tables
from airflow_crowder.tables.row_hashes import row_hashes
from airflow_crowder.tables.text_table import TextTable, column_key

log = logging.getLogger(__name__)


class InputRecords(Records):
    """Records as they were read: in the order of the input, and without keys.

    ``generated`` names the sources that have no id column, whose ids are hashes of their rows. ``types`` has
    the columns that are of one type in all the files that have them.
    """

    def __init__(self, index: pa.Table, text: pa.Table, generated: list[str], types: pa.Schema) -> None:
        super().__init__(index, text)
        self.generated, self.types = generated, types


def read_records(job: Job, had_ids: Collection[str] = ()) -> InputRecords:
    """Read all of the job's tables. ``had_ids`` names the sources that must not lack an id column."""
    tables = [
        (source, table)
        for source in job.sources
        for table in read_tables(
            source.location,
            id_column=source.id or job.id,
            encoding=source.encoding or job.encoding,
            setting="`records`",
        )
    ]
    return records_of(job, tables, had_ids)


def records_of(
    job: Job, tables: Sequence[tuple[Source, TextTable]], had_ids: Collection[str], known: Sequence[str] = ()
) -> InputRecords:
    """Check and join tables. ``known`` are the columns of a stream's earlier batches."""
    with_id = {
        s.name for s, table in tables if s.id or "id" in job.model_fields_set or table.spelling(job.id)
    }
    generated = sorted({source.name for source, _ in tables} - with_id - set(had_ids))
    id_columns = [None if s.name in generated else table.find(s.id or job.id, "`id`") for s, table in tables]
    # Columns take the job's spelling, or else that of the first table to have them.
    spelling = {column_key(name): name for name in [*known, *(name for name, _ in _named_columns(job))]}
    names = [_names(*table, column, job, spelling) for table, column in zip(tables, id_columns, strict=True)]
    texts = [
        pa.table({ours: joined(t.table.select(theirs).columns) for ours, theirs in n.items()})
        for (_, t), n in zip(tables, names, strict=True)
    ]
    text = stacked(texts)
    lone = [name for name in text.column_names if sum(name in part.column_names for part in texts) == 1]
    if len({source.name for source, _ in tables}) > 1 and (
        lone := [name for name in lone if name in (job.fields or lone)]
    ):
        log.warning(
            "Only one source has %s. If another spells it differently, map it under `columns`.",
            ", ".join(map(repr, lone)),
        )
    require_named_columns(job, [*known, *text.column_names], tables[0][1].name)
    index = pa.concat_tables(
        _index(*table, column, job) for table, column in zip(tables, id_columns, strict=True)
    )
    hashes = row_hashes(text)
    if generated:
        index = with_ids(index, _generated_ids(index["id"], hashes, is_batch=job.streams))
    _require_unique(index, [table for _, table in tables])
    _require_known_sources(job, index, tables[0][1].name)
    index = index.append_column("row", pa.array(np.arange(len(index)))).append_column(
        "hash", pa.array(hashes)
    )
    own = [{**ours, job.id: [column or ""]} for ours, column in zip(names, id_columns, strict=True)]
    return InputRecords(index, text, generated, _common_types([table for _, table in tables], own))


def joined(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Join the cells of each row by single spaces, leaving out the blank ones. One column stays as it is."""
    text, *others = columns
    for column in others:
        text = pc.binary_join_element_wise(
            pc.utf8_trim_whitespace(text), pc.utf8_trim_whitespace(column), " "
        )
    return pc.utf8_trim_whitespace(text) if others else text


def numbered_apart(ids: pa.ChunkedArray, taken: pa.ChunkedArray) -> pa.Array:
    """Append -2, -3 and so on to the ids that are taken, or that repeat."""
    ids = ids.combine_chunks()
    clashes = (pc.index_in(ids, ids).to_numpy() != np.arange(len(ids))) | np.asarray(
        pc.is_in(ids, taken.combine_chunks())
    )
    used, last, free = set(taken.filter(pc.match_substring(taken, "-")).to_pylist()), Counter[str](), []
    for name in ids.filter(clashes).to_pylist():
        last[name] = next(n for n in count(max(last[name], 1) + 1) if f"{name}-{n}" not in used)
        free.append(f"{name}-{last[name]}")
    return pc.replace_with_mask(ids, clashes, pa.array(free, pa.string()))


def _generated_ids(ids: pa.ChunkedArray, hashes: Ints, *, is_batch: bool) -> pa.Array:
    """Fill in the missing ids. Mentions repeat, so in a batch they depend on the other rows too."""
    missing = np.asarray(ids.is_null())
    numbers = (hashes[missing] + (hashes.sum() if is_batch else np.uint64(0))) >> np.uint64(24)
    named = pc.binary_join_element_wise("r", pa.chunked_array([numbers]).cast(pa.string()), "")
    return pc.replace_with_mask(ids.combine_chunks(), missing, numbered_apart(named, named[:0]))


def _common_types(tables: list[TextTable], names: list[dict[str, list[str]]]) -> pa.Schema:
    found: dict[str, set[pa.Field | None]] = {}
    for table, columns in zip(tables, names, strict=True):
        for ours, theirs in columns.items():
            field = next(
                (field.with_name(ours) for field in table.types or () if [field.name] == theirs), None
            )
            found.setdefault(ours, set()).add(field)
    return pa.schema(field for field, *others in found.values() if field and not others)


def require_named_columns(job: Job, columns: Sequence[str], where: str) -> None:
    """Raise ``InputError`` if a setting names a column that is not among ``columns``."""
    # Golden rules leave the columns' spelling alone, so that a new rule causes no new comparison.
    spelled = {column_key(name): name for name in columns}
    golden = [(spelled.get(column_key(name), name), "`golden`") for name in columns_read(job.golden)]
    for name, setting in [*_named_columns(job), *golden]:
        if name not in columns:
            is_id = column_key(name) == column_key(job.id)
            problem = "the id. Remove it there." if is_id else f"not a column. {suggest(name, columns)}"
            raise InputError(f"{where}, header: {setting} names {name!r}, which is {problem}")


def _named_columns(job: Job) -> Iterator[tuple[str, str]]:
    named = {
        "`source.column`": job.source and [job.source.column],
        "`show`": job.show,
        "`images`": job.images,
        "`candidates.keys`": job.candidates.keys,
        "`rules.never_if_different`": job.rules.never_if_different,
        "`rules.always_if_equal`": job.rules.always_if_equal,
        "`kinds`": list(job.kinds),
        "`fields`": job.fields,
    }
    return ((name, setting) for setting, names in named.items() for name in names or ())


def _names(
    source: Source, table: TextTable, id_column: str | None, job: Job, spelling: dict[str, str]
) -> dict[str, list[str]]:
    """Map the job's name for each field to the table's columns for it, in the table's order."""
    mapped = [
        (ours, [table.find(name, "`columns`") for name in theirs]) for ours, theirs in source.columns.items()
    ]
    used, header = {id_column, *(name for _, theirs in mapped for name in theirs)}, table.table.column_names
    mapped += [(name, [name]) for name in header if name not in used]
    columns = {}
    for ours, theirs in sorted(mapped, key=lambda field: header.index(field[1][0])):
        ours = spelling.setdefault(column_key(ours), ours)
        if ours in columns:
            raise InputError(
                f"{table.name}, header: two columns would be {ours!r}. Rename one under `columns`."
            )
        columns[ours] = theirs
    if not columns:
        raise InputError(f"{table.name}, header: there is only the id column. Add the columns to compare.")
    # Named sources may differ in their columns, but the files of one table may not.
    for field in job.fields or () if not source.name else ():
        table.find(field, "`fields`")
    return columns


def _index(source: Source, table: TextTable, id_column: str | None, job: Job) -> pa.Table:
    name = pa.repeat(source.name, table.table.num_rows)
    origin = table.required(job.source.column, "`source.column`") if job.source else name
    ids = table.required(id_column, "`id`") if id_column else pa.nulls(len(name), pa.string())
    return pa.table({"source": name, "id": ids, "origin": origin})


def _require_unique(index: pa.Table, tables: list[TextTable]) -> None:
    if np.diff(np.sort(row_hashes(index.select(["source", "id"])))).all():  # much faster than comparing text
        return
    ids = qualified_ids(index)
    first = pc.index_in(ids, value_set=ids).to_numpy()
    repeats = np.flatnonzero(first != np.arange(len(ids)))
    if not len(repeats):
        return
    starts = np.cumsum([0, *(table.table.num_rows for table in tables)])

    def place(row: int) -> str:
        table = np.searchsorted(starts, row, side="right") - 1
        return tables[table].place(row - starts[table])

    raise InputError(
        f"{place(repeats[0])}: the id {index['id'][repeats[0]].as_py()!r} is already used at "
        f"{place(first[repeats[0]])}. Give every record its own id."
    )


def _require_known_sources(job: Job, index: pa.Table, name: str) -> None:
    if not job.source or job.streams:  # a stream's rows may come later
        return
    free, present = job.source.duplicate_free, index["origin"].unique().to_pylist()
    named = {
        "source.duplicate_free": free if isinstance(free, list) else [],
        "golden": sources_named(job.golden),
    }
    for setting, sources in named.items():
        for source in sources:
            if source not in present:
                raise InputError(
                    f"{name}, column {job.source.column!r}: no row has {source!r}, which "
                    f"`{setting}` names. {suggest(source, present)}"
                )
