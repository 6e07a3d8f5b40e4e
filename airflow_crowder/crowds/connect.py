"""From a job's crowd settings to the crowd."""

from collections.abc import Callable, Iterable, Sequence

from airflow_crowder.crowds.base import Crowd
from airflow_crowder.crowds.function import FunctionCrowd
from airflow_crowder.crowds.simulated import SimulatedCrowd, SimulatedPlatform
from airflow_crowder.job import CrowdSettings
from airflow_crowder.matching.similarity import Similarity
from airflow_crowder.model.questions import Question, Vote
from airflow_crowder.model.records import Records


def connect(
    settings: CrowdSettings, records: Records, similarity: Callable[[], Similarity], seed: int
) -> Crowd:
    """Raises ``InputError`` if the crowd could not answer about these records."""
    if settings.kind == "function":
        return FunctionCrowd(settings)
    return SimulatedCrowd(settings, records, similarity, seed)


def peek(kind: str, questions: Sequence[Question]) -> Iterable[Vote]:
    """A crowd's ``collect``, for a process that has neither the job's files nor its Python modules."""
    return SimulatedPlatform().collect(questions) if kind == "simulated" else []
