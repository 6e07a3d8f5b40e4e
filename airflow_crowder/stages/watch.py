"""Whether a wait for people is over. Looking writes nothing."""

from airflow_crowder.crowds.connect import peek
from airflow_crowder.model.questions import State
from airflow_crowder.stages.resources import Resources
from airflow_crowder.store.decisions import count_decisions
from airflow_crowder.tables.locations import stamp


def waiting_state(resources: Resources) -> dict[str, int | str | None]:
    """What ``reason_to_wake`` compares with. The review page's queue is refilled before it runs dry."""
    posted, facts = len(resources.ledger.questions(State.POSTED)), resources.loaded().facts
    return {
        "stamp": facts["stamp"],
        "decisions": facts.get("published", {}).get("decisions", 0),
        "enough_left": posted * 2 // 3 if resources.job.crowd.kind == "review" else 0,
    }


def reason_to_wake(
    resources: Resources, *, stamp: str | None, decisions: int, enough_left: int
) -> str | None:
    """``"answers"``, ``"decisions"``, ``"new input"``, or ``None``."""
    entry, posted = resources.ledger.entry(), resources.ledger.questions(State.POSTED)
    if entry and input_changed(entry.registration["inputs"], stamp):
        return "new input"
    if count_decisions(resources.ledger) != decisions:
        return "decisions"
    answered = {vote.question for vote in peek(resources.job, resources.access, posted)} if posted else set()
    return "answers" if len(posted) - len(answered) <= enough_left else None


def input_changed(locations: list[str], loaded_stamp: str | None) -> bool:
    return stamp(locations) not in (None, loaded_stamp)
