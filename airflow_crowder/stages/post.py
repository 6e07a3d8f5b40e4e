"""Post the reserved questions to their tiers."""

from airflow_crowder.core.progress import track
from airflow_crowder.core.questions import State
from airflow_crowder.runtime.open_questions import still_wanted, tasks_for
from airflow_crowder.runtime.resources import Resources, Summary, restartable


@restartable
def post_questions(resources: Resources, up_to: str | None = None) -> Summary:
    """Post the reserved questions, under a lock that keeps a second run from paying for the same ones.

    :param up_to: The key of the last question that was approved. Those reserved after it are not posted.
    """
    ledger, posted = resources.ledger, 0
    with ledger.lock("crowd"):
        reserved = ledger.questions(State.RESERVED)
        if up_to:
            keys = [question.key for question in ledger.questions()]
            approved = set(keys[: keys.index(up_to) + 1])
            reserved = [question for question in reserved if question.key in approved]
        for tier, own in resources.job.by_tier(reserved and still_wanted(resources, reserved)):
            if tasks := tasks_for(resources, own):
                for receipt in track(resources.crowd(tier).post(tasks), len(tasks), "posting questions"):
                    ledger.mark_posted(receipt.key, receipt.reference, receipt.votes)
                    posted += 1
    return {"posted": posted}
