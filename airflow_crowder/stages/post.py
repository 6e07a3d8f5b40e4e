"""Post the reserved questions to their tiers."""

from airflow_crowder.config.crowds import CrowdSettings
from airflow_crowder.core.errors import CrowderError
from airflow_crowder.core.progress import track
from airflow_crowder.core.questions import Question, Reason, State
from airflow_crowder.runtime.examples import with_examples
from airflow_crowder.runtime.open_questions import still_wanted, tasks_for
from airflow_crowder.runtime.resources import Resources, Summary, restartable


@restartable
def post_questions(resources: Resources, up_to: str | None = None) -> Summary:
    """Post the reserved questions, under a lock that keeps a second run from paying for the same ones.

    :param up_to: The key of the last question that was approved. Those reserved after it are not posted.
    """
    job, ledger, posted, failures = resources.job, resources.ledger, 0, []
    with ledger.lock("crowd"):
        reserved = ledger.questions(State.RESERVED)
        if up_to:
            keys = [question.key for question in ledger.questions()]
            approved = set(keys[: keys.index(up_to) + 1])
            reserved = [question for question in reserved if question.key in approved]
        for tier, own in job.by_tier(reserved):
            try:
                posted += _post(resources, tier, own) if own else 0
            except CrowderError as error:  # a model that is down must not keep people from their questions
                failures.append(error)
    if failures:
        raise failures[0]
    return {"posted": posted}


def _post(resources: Resources, tier: CrowdSettings, questions: list[Question]) -> int:
    resources.ledger.raise_price(questions, tier.cost)  # the price may have risen since they were reserved
    tasks, posted = tasks_for(resources, still_wanted(resources, questions)), 0
    if not tasks:
        return 0
    if tier.example_count:
        tasks = with_examples(resources, tasks, tier.example_count)
    seen = {task.question.key: task.records for task in tasks}
    for receipt in track(resources.crowd(tier).post(tasks), len(tasks), "posting questions"):
        reason = Reason(receipt.reason, seen[receipt.key]) if receipt.reason else None
        resources.ledger.mark_posted(receipt.key, receipt.reference, receipt.votes, receipt.cost, reason)
        posted += 1
    return posted
