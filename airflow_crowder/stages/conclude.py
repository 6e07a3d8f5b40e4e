"""Decide whether another round follows."""

from enum import StrEnum

from airflow_crowder.model.questions import Answer
from airflow_crowder.stages.export import published
from airflow_crowder.stages.resources import Resources, restartable
from airflow_crowder.stages.watch import input_changed
from airflow_crowder.store.ledger import OPEN

# A small batch can be all "unsure" by chance, so a crowd is given up on only after this many in a row.
_UNSURE_IN_A_ROW = 10


class Stop(StrEnum):
    BUDGET_SPENT = "budget spent"
    NOTHING_WORTH_ASKING = "nothing worth asking"
    NO_USABLE_ANSWERS = "no usable answers"
    WAITING = "waiting for people"


@restartable
def conclude(resources: Resources) -> Stop | None:
    """Why the rounds stop here, or ``None`` if there are answers or records that are not yet published."""
    stop = _stop(resources)
    resources.ledger.note_stop(stop)
    return stop


def _stop(resources: Resources) -> Stop | None:
    job, ledger, facts = resources.job, resources.ledger, published(resources).facts
    if input_changed(job.input_locations, facts["stamp"]):
        return None
    votes = ledger.votes()
    if unseen := len(votes) - facts["published"]["answers"]:
        latest = [vote.answer for vote in votes[-max(unseen, _UNSURE_IN_A_ROW) :]]
        useless = len(latest) >= _UNSURE_IN_A_ROW and set(latest) == {Answer.UNSURE}
        return Stop.NO_USABLE_ANSWERS if useless else None
    if ledger.questions(*OPEN):
        return Stop.WAITING
    if job.crowd is None or ledger.spending().room(job.budget, job.crowd.price) <= 0:
        return Stop.BUDGET_SPENT
    return Stop.NOTHING_WORTH_ASKING
