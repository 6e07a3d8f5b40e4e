"""Score the published result against a truth file."""

import numpy as np

from airflow_crowder.core.errors import InputError
from airflow_crowder.core.metrics import b_cubed, pairwise
from airflow_crowder.results.result import Result
from airflow_crowder.runtime.resources import Resources, Summary, restartable
from airflow_crowder.tables.truth import read_truth


@restartable
def evaluate(resources: Resources, truth: str | None = None) -> Summary:
    """Return pairwise and B-cubed scores over the records in ``truth``, by default the simulated crowd's."""
    location = truth or next(reversed(resources.job.truth_locations), None)
    if location is None:
        raise InputError("There is no truth to compare with. Give a file with the columns `id` and `entity`.")
    published = Result.of(resources)
    true = read_truth(location, published.records)
    listed = true >= 0
    if not listed.any():
        raise InputError(
            f"{location}, column 'id': none of the job's ids is here. Use the truth for these records."
        )
    result = np.unique(published.entity[listed], return_inverse=True)[1]
    per_record = {f"b_cubed_{name}": value for name, value in b_cubed(result, true[listed])._asdict().items()}
    return {"records": int(listed.sum()), **pairwise(result, true[listed])._asdict(), **per_record}
