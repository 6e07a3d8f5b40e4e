import re
from decimal import Decimal

import pytest

from airflow_crowder import Job, run
from airflow_crowder.api import open_job
from airflow_crowder.ledger.spending import Accounts, Spending
from airflow_crowder.report.budget import budget_advice
from airflow_crowder.report.page import render_report


@pytest.mark.parametrize(("error_rate", "low", "high"), [(0, 80, 100), (0.5, 0, 74)])
def test_a_worker_who_guesses_does_not_look_good_although_the_result_follows_them(
    write_job, error_rate, low, high
):
    crowd = {
        "kind": "simulated",
        "truth": "truth.csv",
        "workers": 1,
        "trusted": True,
        "error_rate": error_rate,
    }
    run(job := write_job(crowd=crowd | {"price": 0.5}, budget={"answers": 80}, batch_size=80))
    with open_job(job) as resources:
        report, answers = render_report(resources), len(resources.ledger.votes())
    agreement = re.search(r"simulated-0.*?([\d.]+)% of \d+</td></tr>", report, re.DOTALL)
    assert low <= float(agreement[1]) <= high
    assert f"Money spent or set aside: {answers / 2:.2f}" in report
    assert "<a " not in report  # a file has no page to link to


@pytest.mark.parametrize(
    ("budget", "answers", "advice"),
    [
        ({"answers": 0}, 0, "(answers: 0) allows no answer"),
        ({"answers": 4, "answers_per_day": 4}, 4, "is spent. To go on, raise budget.answers in"),
        ({"answers": 9, "answers_per_day": 4, "money": 2}, 4, "raise budget.money in"),
        ({"answers": 9, "answers_per_day": 4}, 4, "renews at midnight"),
        ({"answers_per_day": 0}, 0, "raise budget.answers_per_day"),
        ({"answers": 5}, 4, "None"),
    ],
)
def test_the_advice_names_the_cap_that_is_in_the_way(budget, answers, advice):
    job = Job(name="job", records="records.csv", crowd={"kind": "review", "price": 0.5}, budget=budget)
    money = Decimal(answers) / 2
    spent = Spending(answers, answers, money, money)
    assert advice in str(budget_advice(Accounts(job, spent, {"review": spent}), job.tiers[0]))
