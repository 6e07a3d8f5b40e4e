"""Model numbers: words with a digit, of at least five characters, or of four if one is a letter."""

import numpy as np

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.kernel import compiled
from airflow_crowder.text.strings import SPACE, Bytes

_PER_TEXT = 6


def have_model_number(texts: Bytes) -> Flags:
    """Per cleaned text, whether it has one."""
    return _spans(texts, 1)[:, 0, 1] > 0


def share_found(ours: Bytes, one: Ints, theirs: Bytes, other: Ints) -> Floats:
    """Per pair of positions, the share of our text's first model numbers that theirs holds, spaces aside."""
    return _share_found(_spans(ours, _PER_TEXT), ours[1], theirs, one, other.astype(np.intp))


def _spans(texts: Bytes, most: int) -> Ints:
    """Find each text's first model numbers, as a (texts, most, 2) array of offsets and lengths, or zeros."""
    _find_spans(spans := np.zeros((len(texts[0]) - 1, most, 2), np.int64), texts)
    return spans


@compiled
def _find_spans(spans: Ints, texts: Bytes) -> None:
    (start, text), most = texts, spans.shape[1]
    for row in range(len(spans)):
        first, count, digit, letter = start[row], 0, False, False
        for at in range(start[row], start[row + 1] + 1):
            if at < start[row + 1] and text[at] != SPACE:
                digit, letter = digit or 48 <= text[at] <= 57, letter or 97 <= text[at] <= 122  # 0-9, a-z
                continue
            if digit and at - first + letter >= 5 and count < most:
                spans[row, count, 0], spans[row, count, 1], count = first, at - first, count + 1
            first, digit, letter = at + 1, False, False


@compiled
def _share_found(spans: Ints, code: Ints, texts: Bytes, owners: Ints, others: Ints) -> Floats:
    (start, text), shares = texts, np.empty(len(owners), np.float32)
    for pair, owner in enumerate(owners):
        count = hits = 0
        while count < _PER_TEXT and spans[owner, count, 1]:
            first, length = spans[owner, count, 0], spans[owner, count, 1]
            stop = start[others[pair] + 1]
            for begin in range(start[others[pair]], stop - length + 1):
                at, equal = begin, 0
                while equal < length and at < stop and (text[at] == code[first + equal] or text[at] == SPACE):
                    at, equal = at + 1, equal + (text[at] != SPACE)
                if equal == length:
                    hits += 1
                    break
            count += 1
        shares[pair] = hits / count
    return shares
