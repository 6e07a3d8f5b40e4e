"""What must hold of match weights in any table, however unlike those that the networks were fitted to."""

from collections.abc import Sequence

import numpy as np

from airflow_crowder.comparison.field import Field
from airflow_crowder.comparison.roles import Role
from airflow_crowder.comparison.vectors import ComparisonVectors
from airflow_crowder.core.arrays import Flags, Floats
from airflow_crowder.scoring.prior import HOPELESS
from airflow_crowder.scoring.statistics import UNLIKE

# The networks forgive one other name, as noisy tables demand. This is taken off where both names differ.
_STRANGERS = np.float32(4)
_ENOUGH_FIELDS = 3
_SHARED_BY_MANY = Role.AREA, Role.VARIANT, Role.SOURCE


def safeguarded(weight: Floats, fields: Sequence[Field], vectors: ComparisonVectors) -> Floats:
    """Raise the weight of full copies. Lower that of colleagues, of namesakes, and of rows that say too little."""
    filled = np.array([vectors.measure(number, "filled") > 0 for number in range(len(fields))])
    telling = filled[[field.role not in _SHARED_BY_MANY for field in fields]]
    usual = filled[[field.filled_share > 0.5 for field in fields]]
    # Very many copies make their own date or code pass for a form's default, and so for a blank.
    is_copy = vectors.identical & (usual.all(axis=0) | (telling.sum(axis=0) >= _ENOUGH_FIELDS))
    weight = np.where(is_copy & filled.any(axis=0), weight.clip(-HOPELESS), weight)
    if len(telling):
        weight = np.where(telling.any(axis=0), weight, weight.clip(max=HOPELESS))
    if {Role.GIVEN_NAME, Role.SURNAME} <= {field.role for field in fields}:
        weight = np.where(is_copy, weight, np.minimum(weight, _frequency_weight(fields, vectors)))
    return weight - _STRANGERS * (
        _unlike(Role.GIVEN_NAME, fields, vectors) & _unlike(Role.SURNAME, fields, vectors)
    )


def _frequency_weight(fields: Sequence[Field], vectors: ComparisonVectors) -> Floats:
    """The log-odds against anyone else in the table agreeing as well by chance (Fellegi and Sunter, 1969).

    It takes the fields to be independent, which overstates it, so it serves only as a ceiling.
    """
    rarity = np.nansum([vectors.measure(number, "rare") for number in range(len(fields))], axis=0)
    return (rarity - 1) * np.float32(np.log(fields[0].records))


def _unlike(role: Role, fields: Sequence[Field], vectors: ComparisonVectors) -> Flags:
    """Per pair, whether a field of this role is filled in both records, and none is alike."""
    likeness = [vectors.measure(n, "similarity") for n, field in enumerate(fields) if field.role == role]
    return np.fmax.reduce(likeness, initial=np.nan) < UNLIKE
