"""Following records whose ids cannot be relied on: row numbers, lost leading zeros, or no ids at all."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.records import RecordId, Records, id_table, with_ids
from airflow_crowder.ingest.renaming import Renaming
from airflow_crowder.ingest.row_identity import (
    RowMatcher,
    are_row_numbers,
    content_columns,
    gist_hashes,
    is_among,
)
from airflow_crowder.ledger.erasure import RowFingerprint, forgotten_ids
from airflow_crowder.ledger.known_rows import ROWS, Kind, packed_rows, read_known_rows
from airflow_crowder.ledger.ledger import Ledger
from airflow_crowder.store.snapshots import Snapshot
from airflow_crowder.tables.sources import InputRecords, numbered_apart


class Identification:
    """Which of the job's records each row of an input is. Building it changes nothing.

    :param previous: The records of the snapshot ``base``, or ``None`` if it has none.
    :param published: The published records, whose ids stand in for those of lost ``previous`` ones.
    :ivar records: The input without the forgotten records. Rows without ids have those that they had before.
    :ivar renaming: The ids that the input has changed.
    :ivar forgotten: The forgotten ids, as this input has them.
    :ivar left_out: The ids of the rows that are forgotten, and ``fingerprints`` those rows' fingerprints.
    :ivar doubts: Reasons to hold the input back.
    """

    def __init__(
        self,
        ledger: Ledger,
        base: Snapshot,
        found: InputRecords,
        previous: Records | None,
        published: Records | None,
    ) -> None:
        self._forgotten = forgotten_ids(ledger)
        self.renaming, self.doubts = Renaming(str(base.version)), list[str]()
        self._followed, self._departed = list[str](), [ROWS.empty_table()]
        last = previous or Records(ROWS.empty_table(), pa.table({}))
        textless = pa.concat_tables(
            [read_known_rows(ledger, "departed"), *([] if previous else [read_known_rows(ledger, "present")])]
        )
        ids, is_forgotten = found.index["id"].combine_chunks(), np.zeros(len(found), bool)
        for source in found.index["source"].unique().to_pylist():
            ours, is_generated = _of_source(found.index, source), source in found.generated
            had_no_ids = is_generated or source in base.state.generated_ids
            new_index = found.index if ours.all() else found.index.filter(ours)
            if had_no_ids or is_numbered(new_index):
                old = last.filter(_of_source(last.index, source) & ~last.among(self._forgotten))
                others = textless.filter(
                    _of_source(textless, source) & ~Records(textless, pa.table({})).among(self._forgotten)
                )
                if len(others):  # otherwise the stored text may never have to be read
                    old = Records(pa.concat_tables([old.index.select(ROWS.names), others]), old.text)
                new_ids, is_forgotten[ours] = self._follow_rows(
                    source, old, found.filter(ours), had_no_ids, is_generated
                )
                ids = pc.replace_with_mask(ids, ours, new_ids)
            else:
                known = pa.concat_tables(
                    [
                        (previous or published or last).index.select(["source", "id"]),
                        id_table(self._forgotten),
                    ]
                )
                _follow_zeros(known.filter(_of_source(known, source)), new_index, self.renaming)
        records = Records(with_ids(found.index, ids), found.text)
        self.forgotten = self.renaming(list(self._forgotten))
        is_forgotten |= records.among(self.forgotten)
        self.fingerprints = row_fingerprints(records, self.forgotten, found.generated)
        self.records, self.left_out = (
            records.filter(~is_forgotten),
            records.ids_at(np.flatnonzero(is_forgotten)),
        )

    def known_rows(self, index: pa.Table) -> dict[Kind, bytes | None]:
        """Pack the hashes of the rows that were followed by content. ``index`` is that of ``records``."""
        followed = pc.field("source").isin(pa.array(self._followed, pa.string()))
        departed = self.renaming.of_index(pa.concat_tables(self._departed))
        # A record whose id another row has taken was edited in place.
        departed = departed.filter(Records(index, pa.table({})).locate_rows(departed) < 0)
        return {"present": packed_rows(index.filter(followed)), "departed": packed_rows(departed)}

    def _follow_rows(
        self, source: str, old: Records, new: Records, had_no_ids: bool, is_generated: bool
    ) -> tuple[pa.Array, Flags]:
        """Match one source's rows by content. Return their ids, and which of them read as forgotten ones did."""
        ids = new.index["id"].combine_chunks()
        if had_no_ids:
            in_place = (
                pc.index_in(new.index["row"], old.index["row"].combine_chunks()).fill_null(-1).to_numpy()
            )
        else:
            in_place = old.locate_in_place(new.index)
        matcher, is_forgotten = RowMatcher(old, new, in_place), np.zeros(len(new), bool)
        matcher.match_unchanged()
        forgotten_at = dict(self._find_forgotten(source, old, new, np.flatnonzero(matcher.found < 0)))
        is_forgotten[list(forgotten_at)] = True
        found = matcher.found
        if had_no_ids or ((found >= 0) & (found != in_place)).any():
            matcher.match_edited(~is_forgotten)
        is_lost = ~is_among(np.arange(len(old)), found)
        self._followed.append(source)
        self._departed.append(old.index.select(ROWS.names).filter(is_lost))
        if not old.with_text and 2 * is_lost[in_place[in_place >= 0]].sum() > len(new):
            self.doubts.append(
                "the workspace has lost the last input, and without it most rows cannot be recognised"
            )
        if is_generated:
            own = pc.replace_substring_regex(new.index["id"].filter(found < 0), "-.*", "")
            kept = old.index["id"].take(pa.array(found, mask=found < 0)).combine_chunks()
            return pc.replace_with_mask(kept, found < 0, numbered_apart(own, old.index["id"])), is_forgotten
        # Ids that a database has counted up look like row numbers too, so edits must not pass for moves.
        moved = ((found >= 0) & (found != in_place)).sum()
        if had_no_ids or moved >= max(is_lost[in_place[in_place >= 0]].sum(), 1):
            numbers = {record: row for row, record in forgotten_at.items()}
            self.renaming.add(old.index.take(found[found >= 0]), new.index["id"].filter(found >= 0))
            self.renaming.add(id_table(numbers), new.index["id"].take(pa.array(numbers.values(), pa.int64())))
            self.renaming.renumbered.append(source)
            if any(
                r.source == source and not rows and "@" not in r.id for r, rows in self._forgotten.items()
            ):
                self.doubts.append(
                    "the rows have new numbers, and a record that was forgotten by its number may be among them"
                )
        elif old.with_text and not matcher.was_saved_again:
            # A new row may have the number of one that left earlier.
            reused = old.index.take(in_place[(in_place >= old.with_text) & (found < 0)])
            self.renaming.add(reused, self.renaming.retired(reused["id"]))
        return ids, is_forgotten

    def _find_forgotten(
        self, source: str, old: Records, new: Records, unknown: Ints
    ) -> Iterator[tuple[int, RecordId]]:
        """Yield each of the ``unknown`` rows that reads as a forgotten record did, with that record."""
        by_columns: dict[tuple[str, ...], dict[int, RecordId]] = {}
        for record, fingerprints in self._forgotten.items():
            for columns, digest in fingerprints if record.source == source else ():
                by_columns.setdefault(tuple(columns), {})[digest] = record
        for names, records in by_columns.items():
            if missing := [name for name in names if name not in new.columns]:
                if missing[0] in old.columns:
                    self.doubts.append(
                        f"without the column {missing[0]!r}, a forgotten record cannot be recognised"
                    )
                continue
            for row, digest in zip(
                unknown.tolist(), gist_hashes(new.table_at(unknown, names)).tolist(), strict=True
            ):
                if digest in records:
                    yield row, records[digest]


def is_numbered(index: pa.Table) -> bool:
    """Tell whether the ids of one source's records are their row numbers."""
    return are_row_numbers(index["id"], index["row"].to_numpy())


def row_fingerprints(
    records: Records, ids: Sequence[RecordId], generated: Collection[str]
) -> dict[RecordId, RowFingerprint]:
    """Fingerprint the rows with these ids, where an id is not enough to know a record again."""
    found = {}
    for source in {record.source for record in ids}:
        ours = _of_source(records.index, source)
        if source in generated or is_numbered(records.index.filter(ours)):
            rows = records.filter(ours)
            columns, at = content_columns(rows), np.flatnonzero(rows.among(ids))
            for record, digest in zip(rows.ids_at(at), gist_hashes(rows.table_at(at, columns)), strict=True):
                found[record] = RowFingerprint(columns, int(digest))
    return found


def _of_source(index: pa.Table, source: str) -> Flags:
    return np.asarray(pc.equal(index["source"], source), bool)


def _follow_zeros(old: pa.Table, new: pa.Table, renaming: Renaming) -> None:
    """Pair the numbers that have gone with the new ones that differ from them only in leading zeros."""
    if not any(pc.any(pc.starts_with(side["id"], "0")).as_py() for side in (old, new)):
        return
    sides = []
    for side, other in ((old, new), (new, old)):
        alone = side.select(["source", "id"]).filter(
            ~pc.field("id").isin(other["id"].combine_chunks()) & pc.ascii_is_decimal(pc.field("id"))
        )
        alone = alone.append_column("number", pc.ascii_ltrim(alone["id"], "0"))
        grouped = alone.group_by(["source", "number"]).aggregate([("id", "one"), ("id", "count_distinct")])
        sides.append(grouped.filter(pc.field("id_count_distinct") == 1).drop_columns("id_count_distinct"))
    pairs = sides[0].rename_columns({"id_one": "id"}).join(sides[1], ["source", "number"], join_type="inner")
    renaming.add(pairs, pairs["id_one"])
