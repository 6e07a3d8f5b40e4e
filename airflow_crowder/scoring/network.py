"""The two small networks behind the prior. ``benchmarks.prior`` fits their weights, through these same functions.

The first gives a pair its *match weight* from its own measures. Each field has a function of its own, whose
coefficients follow from the field's statistics in this table (a hypernetwork; Ha et al., 2017). The results are
summed, and their worst and best are taken, so the fields' order does not matter (Zaheer et al., 2017). All
coefficients are positive, so more agreement never lowers the weight and more conflict never raises it.

The second turns match weights into log-odds, given the pair's rivals and how the whole table scores.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

from airflow_crowder.comparison.vectors import BLANK_LEVEL, FULL_LEVEL, WHOLE, ComparisonVectors
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.scoring.activation import activated

# The measures that the first network reads, each with whether it speaks for a match or against one.
FIELD_MEASURES = {
    **dict.fromkeys(("similarity", "equal", "rare", "letters", "letters within", "words", "contained"), 1),
    **dict.fromkeys(("covered", "information", "rare word", "first word", "marks"), 1),
    **dict.fromkeys(("replaced", "replaced rare", "replaced known", "added", "both known"), -1),
    **dict.fromkeys(("conflict", "added mark"), -1),
}
WHOLE_MEASURES = {
    **dict.fromkeys(
        ("letters", "letters within", "words", "words within", "all words", "all words within"), 1
    ),
    **dict.fromkeys(("model numbers", "model numbers of both", "identical"), 1),
    **dict.fromkeys(("other model numbers", "swapped names"), -1),
}
WEIGHTS_FILE = files("airflow_crowder.scoring") / "network.npz"
_FAR_OFF = -9.0  # a match weight so low that other fits would hardly change the outcome

Weights = Mapping[str, Any]
"""Named arrays, of NumPy or of JAX."""


class Inputs(NamedTuple):
    """The levels of some pairs, as the first network reads them."""

    fields: Ints  # (fields, FIELD_MEASURES, pairs)
    whole: Ints  # (WHOLE_MEASURES, pairs)

    def of(self, pairs: slice) -> "Inputs":
        return Inputs(self.fields[..., pairs], self.whole[..., pairs])


class Networks(NamedTuple):
    """The weights of the prior. In their file, each array is named by its network's number and its own name."""

    first: Sequence[Weights]  # several fits of the first network, which err on different tables
    second: Weights
    one_to_one: Weights  # the second network, for a table whose sources are all free of duplicates
    digest: str


@cache
def shipped() -> Networks:
    """Return the weights that come with the package."""
    content, networks = WEIGHTS_FILE.read_bytes(), dict[str, dict[str, Floats]]()
    for key, values in np.load(BytesIO(content)).items():
        number, name = key.split(" ", 1)
        networks.setdefault(number, {})[name] = values
    *first, second, one_to_one = networks.values()
    return Networks(first, second, one_to_one, blake2b(content, digest_size=8).hexdigest())


def inputs_of(vectors: ComparisonVectors, chosen: Ints) -> Inputs:
    """Pick the levels of the ``chosen`` fields.

    A measure that a kind lacks is 0, or its similarity if it is another name for that.
    """
    levels = vectors.levels.T

    def rows(field: int, names: Mapping[str, int]) -> Ints:
        stand_ins = dict.fromkeys(("letters", "contained"), vectors.columns.get((field, "similarity"), -1))
        at = np.array([vectors.columns.get((field, name), stand_ins.get(name, -1)) for name in names])
        picked = levels[at]
        picked[at < 0] = 0
        return picked

    return Inputs(np.stack([rows(field, FIELD_MEASURES) for field in chosen]), rows(WHOLE, WHOLE_MEASURES))


class FirstNetwork:
    """One fit of the first network, with its coefficients for one table.

    :param fields: (fields, statistics), as in ``Statistics``, and so is ``table``. A row of zeros is no field.
    """

    def __init__(self, w: Weights, fields: Floats, table: Floats) -> None:
        xp: Any = w["table"].__array_namespace__()
        setting = xp.tanh(table @ w["table"] + w["table bias"])
        code = xp.tanh(fields @ w["field"] + setting @ w["field by table"] + w["field bias"])
        code, is_field = code[:, None, None, :], xp.any(fields, axis=1)[:, None, None]

        def coefficients(name: str, by: Floats) -> Floats:
            """A column of numbers per field, or one for the table."""
            return w[name] + (by * w[f"{name} slope"]).sum(axis=-1)

        def positive(name: str) -> Floats:
            return xp.logaddexp(w[name], 0)

        self._xp = xp
        self._first = positive("first") * xp.exp(coefficients("measure gain", code)) * _signs(FIELD_MEASURES)
        self._first_bias = coefficients("first bias", code)
        self._second = positive("second") * xp.exp(coefficients("channel gain", code)) * is_field
        self._second_bias = coefficients("second bias", code) * is_field
        self._blank = coefficients("blank", code) * is_field
        signs = np.append(np.ones(len(w["second"]), np.float32), _signs(WHOLE_MEASURES))
        gains = xp.exp(coefficients("pooled gain", setting))[:, 0] * signs
        self._third, self._third_bias = positive("third") * gains, coefficients("third bias", setting)
        self._last, self._direct = positive("last"), positive("direct") * gains
        self._last_bias = coefficients("last bias", setting)

    def match_weight(self, inputs: Inputs) -> Floats:
        """Return per pair about the log-odds of a match."""
        xp, (levels, whole) = self._xp, (some.astype(np.float32, copy=False) for some in inputs)
        channels = self._second @ activated(self._first @ levels, self._first_bias)
        is_blank = (levels[:, :1] == BLANK_LEVEL).astype(np.float32)
        channels += self._second_bias  # in place, and by products, since `where` is slower
        channels *= 1 - is_blank
        channels += self._blank * is_blank
        summed, worst, best = channels[:, :-4], channels[:, -4:-2], channels[:, -2:]
        pooled = xp.concat(
            [summed.sum(axis=0), worst.min(axis=0, initial=0), best.max(axis=0, initial=0), whole]
        )
        hidden = activated(self._third @ pooled, self._third_bias)
        return self._last @ hidden + self._direct @ pooled + self._last_bias


def mean_match_weight(fits: Sequence[FirstNetwork], inputs: Inputs) -> Floats:
    """Average the match weight over several fits. Most pairs are far off, and for those one fit is enough."""
    weight = fits[0].match_weight(inputs)
    near = np.flatnonzero(weight > _FAR_OFF)
    some = Inputs(*(levels.take(near, axis=-1) for levels in inputs))
    weight[near] = sum((fit.match_weight(some) for fit in fits[1:]), weight[near]) / len(fits)
    return weight


def log_odds(w: Weights, weight: Floats, context: Floats, table: Floats) -> Floats:
    """Apply the second network.

    :param weight: Per pair, its match weight.
    :param context: (features, pairs).
    :param table: The features that are the same for all pairs.
    """
    xp: Any = w["context"].__array_namespace__()
    hidden = activated(w["context"] @ context, (w["context by table"] @ table + w["context bias"])[:, None])
    slope, shift = w["odds"] @ hidden + w["odds bias"][:, None]
    return weight * xp.exp(xp.tanh(slope)) + 2 * shift


def _signs(measures: Mapping[str, int]) -> Floats:
    """Per measure, the factor that turns its level into a signed share."""
    return np.array(list(measures.values()), np.float32) / FULL_LEVEL
