"""Why a job's budget allows no further answer, and what to do about it."""

from airflow_crowder.config.crowds import Budget, CrowdSettings
from airflow_crowder.ledger.spending import Accounts


def budget_advice(accounts: Accounts, tier: CrowdSettings) -> str | None:
    """Name the cap that stops a tier and how to raise it, or return ``None`` while there is room."""
    for budget, spent, whose, where in (
        (accounts.job.budget, accounts.total, "", "in the job's settings"),
        (tier.budget, accounts.tiers[tier.name], f" of the tier “{tier.name}”", "for that tier"),
    ):
        caps = budget.model_dump(exclude_none=True) if budget else {}
        for cap, limit in caps.items():  # those for the job's life matter most
            if spent.room(Budget(**{cap: limit}), tier.cost) <= 0 and not (
                limit and cap.endswith("_per_day")
            ):
                what = "is spent" if spent.answers and limit else "allows no answer, so nothing is asked"
                return f"The budget{whose} ({cap}: {limit}) {what}. To go on, raise budget.{cap} {where}."
    if accounts.room(tier) <= 0:
        return (
            "Today's budget is spent. It renews at midnight UTC, or you can raise it in the job's settings."
        )
    return None
