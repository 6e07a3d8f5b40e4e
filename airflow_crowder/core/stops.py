"""The reasons for which a job's rounds stop."""

from enum import StrEnum


class Stop(StrEnum):
    """Why no further round follows. The values are stored in the ledger and shown to users."""

    BUDGET_SPENT = "budget spent"
    TARGET_REACHED = "target reached"
    NOTHING_WORTH_ASKING = "nothing worth asking"
    WAITING = "waiting for people"
    NO_USABLE_ANSWERS = "no usable answers"
    GUESSING = "no better than guesses"
    CANCELLED = "cancelled"
    NOT_APPROVED = "not approved"


PAUSES = (Stop.NO_USABLE_ANSWERS, Stop.CANCELLED, Stop.NOT_APPROVED)
"""After these, rounds still publish what arrives, but only a run from a person or the schedule asks again."""
