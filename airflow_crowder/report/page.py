"""The report as HTML. As a file it has nothing to fetch and no script."""

from collections import Counter

from airflow_crowder.ledger.spot_checks import latest_sample
from airflow_crowder.report import figures
from airflow_crowder.report.budget import budget_advice
from airflow_crowder.report.spot_check import measured_precision
from airflow_crowder.report.templates import render
from airflow_crowder.results.result import Result
from airflow_crowder.results.status import status
from airflow_crowder.runtime.resources import Resources, restartable


def _choices(resources: Resources, result: Result) -> dict[str, int] | None:
    """How often the streaming optimizer took each of its choices, if the job is a stream."""
    if "choices" not in result.snapshot.parts:
        return None
    return resources.snapshots.read(result.snapshot, "choices").to_pylist()[0]


@restartable
def render_report(resources: Resources, served_as: str | None = None) -> str:
    """Return the report on the published result, as one HTML page.

    :param served_as: The job's name on the review page that serves the report, which then links there.
    """
    from airflow_crowder.report.workers import workers  # it needs the model's code, which is slow to import

    job, ledger, result = resources.job, resources.ledger, Result.of(resources)
    votes, questions = ledger.votes(), ledger.questions()
    purpose = {question.key: question.purpose.value for question in questions}
    return render(
        "report.html",
        served_as=served_as,
        state=status(resources),
        budget=job.budget,
        price=job.tiers[-1].cost,
        advice=budget_advice(ledger.accounts(job), job.tiers[-1]),
        measured=measured_precision(latest_sample(ledger)),
        progress=result.snapshot.state.progress,
        close_calls=figures.close_calls(result),
        calibration=figures.calibration(result.snapshot.state.model),
        sizes=figures.sizes(result),
        doubtful=figures.doubtful(result),
        workers=workers(resources, result, questions, votes),
        choices=_choices(resources, result),
        purposes=Counter(purpose[vote.question] for vote in votes).most_common(),
    )
