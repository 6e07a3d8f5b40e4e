"""Looking for answers, decisions and input that the published table does not reflect. Looking writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from airflow_crowder.core.questions import State, Vote
from airflow_crowder.ledger.decisions import count_decisions
from airflow_crowder.ledger.ledger import OPEN
from airflow_crowder.runtime.resources import Resources, digest
from airflow_crowder.stages.conclude import input_changed

# After so many looks without a further answer, whoever was answering has paused.
_QUIET_LOOKS = 4


@dataclass
class Wait:
    """How a job stood when a wait for people began. It is plain data, so that a trigger can carry it.

    :param stamp: The stamp of the loaded input.
    :param decisions: The number of decisions that are published.
    :param heard: The number of votes, revisions and decisions that are published.
    :param enough_left: The wait ends once no more than this many posted questions lack an answer.
    """

    stamp: str | None
    decisions: int
    heard: int
    enough_left: int

    def __post_init__(self) -> None:
        self._answers, self._quiet_looks = digest(self.heard, []), 0

    @classmethod
    def beginning(cls, resources: Resources) -> Self:
        """Return a wait that begins now. The review page's queue is refilled before it runs dry."""
        posted, state = resources.ledger.questions(State.POSTED), resources.loaded().state
        enough_left = sum(question.crowd == "review" for question in posted) * 2 // 3
        return cls(state.stamp, state.applied.decisions, state.applied.heard, enough_left if posted else -1)

    def reason_to_end(self, resources: Resources, *, glance: bool = False) -> str | None:
        """Look once, and return ``"new input"``, ``"decisions"``, ``"answers"``, or ``None`` to go on waiting.

        :param glance: Whether to read only the ledger, and to leave the input and the platforms alone.
        """
        ledger = resources.ledger
        if (
            not glance
            and (entry := ledger.entry())
            and input_changed(entry.registration["inputs"], self.stamp)
        ):
            return "new input"
        if count_decisions(ledger) != self.decisions:
            return "decisions"
        heard, votes = ledger.heard(), [] if glance else _uncollected_votes(resources)
        if glance and heard == self.heard:
            return None
        unanswered = {question.key for question in ledger.questions(State.POSTED)} - {
            key for key, *_ in votes
        }
        if len(unanswered) <= self.enough_left or not ledger.questions(*OPEN):
            return "answers"
        if a_tier_is_done(resources, [key for key, *_ in votes]):
            return "answers"
        if glance:
            return None
        before, self._answers = self._answers, digest(heard, votes)
        self._quiet_looks = self._quiet_looks + 1 if before == self._answers else 0
        return "answers" if (votes or heard != self.heard) and self._quiet_looks >= _QUIET_LOOKS else None


def a_tier_is_done(resources: Resources, uncollected: Sequence[str] = ()) -> bool:
    """Return whether a tier has answered its whole batch since the last table. It must not wait for the others.

    :param uncollected: The keys of the questions whose votes are still on their platform.
    """
    ledger, applied = resources.ledger, resources.loaded().state.applied.answers
    new = {*uncollected, *(vote.question for vote in ledger.votes()[applied:])}
    return any(
        any(q.key in new for q in own) and all(q.key in new or q.state not in OPEN for q in own)
        for _, own in resources.job.by_tier(ledger.questions())
    )


def unpublished_feedback(resources: Resources) -> str | None:
    """Return a digest of the votes and decisions that are not yet published, or ``None`` if there are none."""
    job, heard = resources.job, resources.ledger.heard()
    if heard != resources.snapshots.current().state.applied.heard:
        return digest(heard)
    # A vote that nobody asked for stays on its platform until the budget has room for it.
    has_room = resources.ledger.accounts(job).has_room
    return digest(heard, votes, has_room) if (votes := _uncollected_votes(resources)) else None


def _uncollected_votes(resources: Resources) -> list[tuple[str, str, str]]:
    """Return the question, reference and answer of each vote that is on the platform and not in the ledger."""
    job, ledger = resources.job, resources.ledger
    collected: list[Vote] = []
    for tier, own in job.by_tier(ledger.questions(State.POSTED, State.ANSWERED, State.CANCELLED)):
        crowd = tier.connect(job, resources.access)
        if asked := [question for question in own if crowd.revisable or question.state == State.POSTED]:
            collected += crowd.collect(asked)
    found, known = (
        {(vote.question, vote.reference, vote.answer.value) for vote in votes}
        for votes in (collected, ledger.votes())
    )
    return sorted(found - known)
