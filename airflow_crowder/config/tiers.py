"""The names of a job's tiers, and which tier an earlier question belongs to now that the list may have changed."""

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from airflow_crowder.config.crowds import CrowdSettings


class Asked(Protocol):
    """What the ledger keeps of whom a question was put to. Before there were tiers, ``tier`` was empty."""

    @property
    def crowd(self) -> str: ...
    @property
    def tier(self) -> str: ...
    @property
    def trusted(self) -> bool | None: ...


def named(crowds: Sequence[CrowdSettings]) -> list[CrowdSettings]:
    """Give each crowd a name of its own. Places in the list count only between crowds that nothing else parts."""
    names = [crowd.name or crowd.default_name for crowd in crowds]
    tiers, seen = [], Counter[str]()
    for crowd, name in reversed(list(zip(crowds, names, strict=True))):  # a new tier mostly goes in front
        if not crowd.name and names.count(name) > 1:
            name += " (trusted)" if crowd.trusted else " (untrusted)"
        seen[name] += 1
        tiers.append(crowd.model_copy(update={"name": f"{name} {seen[name]}" if seen[name] > 1 else name}))
    return tiers[::-1]


def tier_of(asked: Asked, tiers: Sequence[CrowdSettings]) -> CrowdSettings | None:
    """Return the tier that holds a question and pays for it, or ``None`` if that has left the job.

    It is the one of that name, or else the last of the same kind and trust, so a new name is no new budget.
    """
    alike = [tier for tier in reversed(tiers) if tier.kind == asked.crowd]
    found = [tier for tier in alike if tier.name == asked.tier]
    found += [tier for tier in alike if asked.trusted in (tier.trusted, None)]
    return next(iter(found or (alike if len(tiers) == 1 and not asked.tier else ())), None)
