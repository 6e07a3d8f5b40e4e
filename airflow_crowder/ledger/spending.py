"""What a job has spent or reserved, and how much room its budget leaves."""

import sys
from datetime import UTC, datetime, time
from decimal import Decimal
from operator import add
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, func, select

from airflow_crowder.config.crowds import Budget, CrowdSettings
from airflow_crowder.config.job import Job
from airflow_crowder.ledger.schema import questions

MILLIONTHS = 10**6
# A cheap tier's batch grows to a sixth of what its budget has beyond the first answers.
_FIRST_ANSWERS, _LARGE_BATCHES, _LARGEST_BATCH = 200, 6, 1000


class Spending(NamedTuple):
    """What is spent or reserved. An answer counts toward the UTC day on which its question was chosen."""

    answers: int
    answers_today: int
    money: Decimal
    money_today: Decimal

    def room(self, budget: Budget | None, price: Decimal) -> int:
        """Return how many more answers every cap allows. It is negative if a cap was lowered too far."""
        if budget is None:
            return sys.maxsize
        rooms = []
        if budget.answers is not None:
            rooms.append(budget.answers - self.answers)
        if budget.answers_per_day is not None:
            rooms.append(budget.answers_per_day - self.answers_today)
        for cap, used in ((budget.money, self.money), (budget.money_per_day, self.money_today)):
            if cap is not None and (price or not cap):  # a cap of 0 stops even a free tier
                rooms.append(int((cap - used) * MILLIONTHS) // int(price * MILLIONTHS) if price else 0)
        return min(rooms, default=sys.maxsize)


class Accounts(NamedTuple):
    """A job's spending, in all and by the name of each of its tiers."""

    job: Job
    total: Spending
    tiers: dict[str, Spending]

    def room(self, tier: CrowdSettings) -> int:
        """Return how many more answers of a tier both its own budget and the job's allow."""
        return min(
            self.total.room(self.job.budget, tier.cost), self.tiers[tier.name].room(tier.budget, tier.cost)
        )

    def allowance(self, tier: CrowdSettings) -> int:
        """Return how many answers a tier has given or reserved, and may still give."""
        return self.tiers[tier.name].answers + self.room(tier)

    def batch_size(self, tier: CrowdSettings) -> int:
        """Return how many questions a tier may have open. Untrusted answers teach less, so a round takes more."""
        if size := tier.batch_size or self.job.batch_size:
            return size
        if tier.trusted or not tier.answers_at_once:
            return tier.usual_batch_size
        largest = min((self.allowance(tier) - _FIRST_ANSWERS) // _LARGE_BATCHES, _LARGEST_BATCH)
        return max(tier.usual_batch_size, min(self.tiers[tier.name].answers // 2, largest))

    @property
    def has_room(self) -> bool:
        return any(self.room(tier) > 0 for tier in self.job.tiers)

    def most_to_spend(self) -> Decimal:
        """Return the most that the budgets still allow today. The dearest tier comes first to a shared cap."""
        after = self
        for tier in sorted(self.job.tiers, key=lambda tier: -tier.cost):
            after = after.reserving(tier, max(after.room(tier), 0))
        return after.total.money - self.total.money

    def reserving(self, tier: CrowdSettings, count: int) -> "Accounts":
        """Return the accounts as they would be with ``count`` more questions for a tier."""

        def more(spent: Spending) -> Spending:
            return Spending._make(map(add, spent, (count, count, count * tier.cost, count * tier.cost)))

        return Accounts(self.job, more(self.total), self.tiers | {tier.name: more(self.tiers[tier.name])})


def spending(connection: Connection, job: str) -> Spending:
    """Add up a job's spending, in all and today."""
    return _sum(_totals(connection, job))


def accounts(connection: Connection, job: Job) -> Accounts:
    """Add up the spending of a job and of each tier. That of a tier that has left counts for the job alone."""
    rows = _totals(connection, job.name)
    return Accounts(job, _sum(rows), {tier.name: _sum(own) for tier, own in job.by_tier(rows)})


def _totals(connection: Connection, job: str) -> list[Row[Any]]:
    midnight = datetime.combine(datetime.now(UTC), time(), UTC)
    today, money = questions.c.created_at >= midnight, func.sum(questions.c.charged * questions.c.price)
    answers, asked = func.sum(questions.c.charged), questions.c["crowd", "tier", "trusted"]
    totals = select(answers, answers.filter(today), money, money.filter(today), *asked)
    return list(connection.execute(totals.where(questions.c.job == job).group_by(*asked)))


def _sum(rows: list[Row[Any]]) -> Spending:
    found = [sum(int(row[column] or 0) for row in rows) for column in range(4)]
    return Spending(found[0], found[1], Decimal(found[2]) / MILLIONTHS, Decimal(found[3]) / MILLIONTHS)
