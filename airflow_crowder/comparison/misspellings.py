"""Corrects the misspellings of a value that fills much of its column.

Among thousands of copies every typo recurs, and would pass for a value of its own. Typos are told from look-alikes
by where they fall: all over the value, and not in one slot of it.
"""

from collections import Counter
from collections.abc import Iterator
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA, Postfix, Prefix
from rapidfuzz.process import cdist

from airflow_crowder.core.arrays import Flags, Ints
from airflow_crowder.core.spool import cells_at

SAMPLE_ROWS, _LEAST_SPELLINGS = 500, 8  # rows, and the spellings of one value among them
_SHORTEST, _LONG, _LONGEST = 5, 10, 300  # characters; a long value may have two typos
_SURPLUS = 4  # times the usual number of typos; a place with more is a slot


def respelled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the cells with such misspellings corrected. Most columns have none."""
    sample = cells_at(
        cells, np.linspace(0, len(cells) - 1, min(len(cells), SAMPLE_ROWS), dtype=int)
    ).to_pylist()
    if not (originals := list(_originals([cell.lower() for cell in sample if cell]))):
        return cells
    encoded = cells.combine_chunks().dictionary_encode()
    value, spellings = encoded.indices.to_numpy(), np.array(pc.utf8_lower(encoded.dictionary), object)
    counts, corrected = np.bincount(value), np.arange(len(spellings))
    cutoff = max(map(_allowed, originals)) + 1
    distances = cdist(originals, spellings, scorer=OSA.distance, score_cutoff=cutoff, dtype=np.uint8)
    for original, edits in zip(originals, distances, strict=True):
        near = np.flatnonzero((edits > 0) & (edits <= _allowed(original)))
        # In a dense range of codes, there are more values the further one goes.
        if counts[near].sum() > _SURPLUS * counts[edits == _allowed(original) + 1].sum():
            slips = np.append(
                np.flatnonzero(edits == 0), near[_are_slips(original, spellings[near], counts[near])]
            )
            if len(slips) >= _LEAST_SPELLINGS:
                corrected[slips] = slips[np.lexsort((spellings[slips], -counts[slips], edits[slips]))[0]]
    if (corrected == np.arange(len(spellings))).all():
        return cells
    return pa.chunked_array([encoded.dictionary.take(corrected[value])])


def _originals(sample: list[str]) -> Iterator[str]:
    """Yield the consensus of each group of many close spellings."""
    counts = Counter(cell for cell in sample if _SHORTEST <= len(cell) <= _LONGEST)
    spellings = np.array(sorted(counts), object)
    if len(spellings) < _LEAST_SPELLINGS:
        return
    close = cdist(spellings, spellings, scorer=OSA.distance, score_cutoff=2) <= 2
    while (group := close[close.sum(axis=1).argmax()].copy()).sum() >= _LEAST_SPELLINGS:
        cells = [cell for cell in spellings[group] for _ in range(counts[cell])]
        length = mode(map(len, cells))
        yield "".join(map(mode, zip(*(cell for cell in cells if len(cell) == length), strict=True)))
        close[group] = close[:, group] = False


def _allowed(original: str) -> int:
    return 1 + (len(original) >= _LONG)


def _are_slips(original: str, spellings: np.ndarray, counts: Ints) -> Flags:
    """Per spelling, whether it first and last differs at places where no more than the usual number do."""
    found = np.ones(len(spellings), bool)
    for shared in (Prefix, Postfix):
        place = cdist([original], spellings, scorer=shared.similarity)[0].astype(int)
        rows = np.bincount(place, counts, len(original))
        found &= rows[place] <= _SURPLUS * np.median(rows)
    return found
