"""Whether a wait for people is over, told from the ledger alone."""

from airflow_crowder.crowds.connect import peek
from airflow_crowder.model.questions import State
from airflow_crowder.store.ledger import Ledger
from airflow_crowder.tables.locations import stamp


def reason_to_wake(ledger: Ledger, loaded_stamp: str | None) -> str | None:
    """``"answers"`` once no posted question lacks a vote, ``"new input"``, or ``None``. Writes nothing."""
    entry = ledger.entry()
    if entry is None:
        return None  # this machine cannot see the job's SQLite file, so only the deadline ends the wait
    posted = ledger.questions(State.POSTED)
    if not posted or {q.key for q in posted} <= {vote.question for vote in peek(posted[0].crowd, posted)}:
        return "answers"
    return "new input" if input_changed(entry.registration["inputs"], loaded_stamp) else None


def input_changed(locations: list[str], loaded_stamp: str | None) -> bool:
    return stamp(locations) not in (None, loaded_stamp)
