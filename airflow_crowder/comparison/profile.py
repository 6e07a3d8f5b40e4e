"""Finds out what each column of a table holds, from its header, its values and the columns beside it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from airflow_crowder.comparison.cells import Columns, joined_cells
from airflow_crowder.comparison.field import field_class
from airflow_crowder.comparison.headers import Hint, hints_in
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.sample import Part, Sample
from airflow_crowder.config.kinds import KINDS

_EPOCH = re.compile(r"1\d{9}(\d{3}|\.\d+)?")
_KEY_HEADERS = (
    "id, key, pk, uid, uuid, guid, rowid, recid, row, index, idx, no, nr, num, number, nummer, unnamed"
)
_COUNTED = re.compile(r"([^\d\s]{0,12})(\d{1,17})")
_UUID = re.compile(r"\{?[\da-f]{8}(-?[\da-f]{4}){4}[\da-f]{8}\}?", re.IGNORECASE)
_MOST_TRIED = 20  # columns for each part of a split value
_NEAR = 2  # fields


class Profile(NamedTuple):
    """A field's kind, what it holds, and whether to compare it if the job does not name it."""

    kind: str
    reason: str
    useful: bool = False


def profile_table(text: Mapping[str, pa.ChunkedArray], kinds: Mapping[str, str]) -> dict[Columns, Profile]:
    """Find the fields of a table, in its order. Each column is in one field.

    :param kinds: Those that the job sets for some columns.
    """
    samples = {name: Sample(name, column) for name, column in text.items()}
    fields: dict[Columns, Profile] = {(name,): _profile(sample) for name, sample in samples.items()}
    for kind in KINDS:
        open_columns = {name: sample for name, sample in samples.items() if kinds.get(name, kind) == kind}
        for columns in _split_values(kind, open_columns, kinds, list(text)):
            if all((name,) in fields for name in columns):
                whole = Sample("", joined_cells([text[name] for name in columns]))
                if guess := field_class(kind).recognise(whole, True):
                    fields = {of: field for of, field in fields.items() if of[0] not in columns}
                    fields[columns] = Profile(kind, *guess)
    for name, kind in kinds.items():
        if (name,) in fields:
            fields[name,] = Profile(kind, "what the job says", useful=True)
    fields = dict(sorted(fields.items(), key=lambda field: list(text).index(field[0][0])))
    for kind in KINDS:
        fields |= _companion(kind, fields, {name: samples[name] for name in samples if name not in kinds})
    return fields


def profile(header: str, column: pa.ChunkedArray) -> Profile:
    """Profile a column by itself."""
    return _profile(Sample(header, column))


def _profile(sample: Sample) -> Profile:
    """Set aside a column that says nothing about entities. Give any other the first kind that recognises it."""
    if not sample.cells:
        return Profile("text", "only blanks and placeholders")
    if sample.mostly(_EPOCH.fullmatch, 1) and np.ptp([int(cell[:10]) for cell in sample.cells]) < 1e8:
        return Profile("code", "Unix timestamps, which say when a row was written")
    tries = [(kind, not hint.weak) for _, hint, kind in _hints(sample.header)]
    found = next(
        Profile(kind, *guess)
        for kind, hinted in dict.fromkeys([*tries, *((kind, False) for kind in KINDS)])
        if (guess := field_class(kind).recognise(sample, hinted))
    )
    if field_class(found.kind).role in (Role.UNKNOWN, Role.AMOUNT) and _is_row_key(sample):
        return Profile("code", "row numbers or keys, which no two rows share")
    if found.useful and sample.distinct == 1 and sample.rows >= 20:
        return Profile("text", "the same in every row")
    return found


def _is_row_key(sample: Sample) -> bool:
    """Whether a column only tells rows apart: it never repeats, and is counted up, random or called a key."""
    if not sample.is_unique:
        return False
    if sample.mostly(_UUID.fullmatch) or (
        sample.is_called(_KEY_HEADERS) and sample.mostly(re.compile(r"\S*\d\S*").fullmatch)
    ):
        return True
    counted = [found for cell in sample.cells if (found := _COUNTED.fullmatch(cell))]
    return (
        len(counted) == len(sample.cells)
        and np.ptp([int(found[2]) for found in counted]) < 2 * sample.table_rows
    )


def _hints(header: str) -> list[tuple[bool, Hint, str]]:
    """List a header's hints, the most specific first: whether only one kind has it, the hint, and its kind."""
    found = [(hint, kind) for kind in KINDS for hint in hints_in(header, field_class(kind).headers)]
    texts = [text for text, _ in {(hint.text, kind) for hint, kind in found}]
    ranked = [(texts.count(hint.text) == 1 and not hint.weak, hint, kind) for hint, kind in found]
    return sorted(ranked, key=lambda some: (some[0], *some[1][:3]), reverse=True)


def _is_named(header: str) -> bool:
    """Whether a header says plainly what its column holds."""
    return any(specific and hint.whole_words for specific, hint, _ in _hints(header))


def _split_values(
    kind: str, samples: Mapping[str, Sample], kinds: Mapping[str, str], order: Sequence[str]
) -> Iterator[Columns]:
    """Yield the sets of columns that may be a kind's ``parts``, the likeliest first.

    Either their headers or the job say so, or they stand side by side and their values leave little doubt.
    """
    parts: Sequence[Part] = field_class(kind).parts
    options, ranked = [], []
    for part in parts:
        called = {name: sample.is_called(part.headers) for name, sample in samples.items() if sample.cells}
        options.append(
            [
                (name, hinted)
                for name, hinted in called.items()
                if part.fits(samples[name], hinted or name in kinds)
                and (hinted or name in kinds or not _is_named(name))
            ]
        )
    for count in range(2, len(parts) + 1):
        for chosen in product(*(some[:_MOST_TRIED] for some in options[:count])):
            columns, hinted = zip(*chosen, strict=True)
            places = [order.index(name) for name in columns]
            spread, said = max(places) - min(places), all(hint or name in kinds for name, hint in chosen)
            if len(set(columns)) == count and (said or spread + 1 == count == len(parts)):
                ranked.append((-count, -sum(hinted), spread, places, columns))
    return (found[-1] for found in sorted(ranked))


def _companion(
    kind: str, fields: Mapping[Columns, Profile], samples: Mapping[str, Sample]
) -> dict[Columns, Profile]:
    """Look for a kind that the table lacks, though it has a field of its ``companion`` role.

    A column counts as hinted at if it is near that field, or has a header that hints weakly.
    """
    made, roles = field_class(kind), [field_class(found.kind).role for found in fields.values()]
    companion = made.companion
    if companion not in roles or made.role in roles:
        return {}
    at = roles.index(companion)
    away = {
        of: 0 if hints_in(of[0], made.headers) else abs(n - at - 0.1)
        for n, of in enumerate(fields)
        if n != at
    }
    for name, *more in sorted((of for of in away if round(away[of]) <= _NEAR), key=away.__getitem__):
        is_open = name in samples and not more and fields[name,].useful and not _is_named(name)
        is_open = is_open and 2 * samples[name].filled > samples[name].rows
        if is_open and (guess := made.recognise(samples[name], True)):
            return {(name,): Profile(kind, *guess)}
    return {}
