"""What holds of the match weight whatever the table."""

import numpy as np
import pytest

from airflow_crowder.comparison.vectors import BLANK_LEVEL, FULL_LEVEL
from airflow_crowder.scoring.activation import activated
from airflow_crowder.scoring.network import FIELD_MEASURES, WHOLE_MEASURES, FirstNetwork, Inputs, shipped

WEIGHTS, PAIRS = shipped().first[0], 200


def match_weight(inputs, fields, table):
    return FirstNetwork(WEIGHTS, fields, table).match_weight(inputs)


@pytest.fixture(params=range(3))
def table(request):
    rng, fields = np.random.default_rng(request.param), 1 + 3 * request.param
    inputs = Inputs(
        rng.integers(FULL_LEVEL, size=(fields, len(FIELD_MEASURES), PAIRS), dtype=np.uint8),
        rng.integers(FULL_LEVEL, size=(len(WHOLE_MEASURES), PAIRS), dtype=np.uint8),
    )
    return inputs, rng.random((fields, len(WEIGHTS["field"]))), rng.random(len(WEIGHTS["table"]))


def test_agreement_never_lowers_the_weight_and_conflict_never_raises_it(table):
    inputs, *statistics = table
    before = match_weight(inputs, *statistics)
    for levels, signs in ((inputs.fields[0], FIELD_MEASURES), (inputs.whole, WHOLE_MEASURES)):
        for measure, sign in zip(levels, signs.values(), strict=True):
            was, measure[:] = measure.copy(), FULL_LEVEL
            assert (sign * (match_weight(inputs, *statistics) - before) > -1e-4).all()
            measure[:] = was


def test_the_order_of_the_fields_does_not_matter(table):
    inputs, fields, whole = table
    turned = match_weight(inputs._replace(fields=inputs.fields[::-1]), fields[::-1], whole)
    assert turned == pytest.approx(match_weight(inputs, fields, whole), abs=1e-3)


def test_the_measures_of_a_blank_field_are_not_read(table):
    inputs, *statistics = table
    inputs.fields[0, 0] = BLANK_LEVEL
    before = match_weight(inputs, *statistics)
    inputs.fields[0, 1:] = 0
    assert (match_weight(inputs, *statistics) == before).all()


def test_the_activation_is_tanh_and_never_passes_one():
    sums = np.append(np.linspace(-12, 12, 9998), [-1e30, 1e30]).astype(np.float32).reshape(2, 5, -1)
    bias = np.linspace(-1, 1, 10, dtype=np.float32).reshape(2, 5, 1)
    found = activated(sums.copy(), bias)
    assert found == pytest.approx(np.tanh(sums + bias, dtype=float), abs=1e-6)
    assert abs(found).max() <= 1
