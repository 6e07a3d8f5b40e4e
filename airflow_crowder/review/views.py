"""A job's progress and its questions, as the review page shows them."""

import re
from collections import Counter
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from airflow_crowder.core.questions import Question, State
from airflow_crowder.ledger.decisions import count_decisions, decided_since
from airflow_crowder.ledger.ledger import OPEN
from airflow_crowder.ledger.review_queue import lease
from airflow_crowder.report.budget import budget_advice
from airflow_crowder.results.status import status
from airflow_crowder.runtime.history import place
from airflow_crowder.runtime.resources import Resources, Summary, restartable

_STATUS = (
    "answers",
    "records",
    "entities",
    "estimated_f1",
    "estimated_precision",
    "estimated_recall",
    "stop_reason",
    "stop_detail",
)
_MARKED_WORDS = 400
_WORD = re.compile(r"\w+|\W")


@restartable
def queue(resources: Resources, worker: str | None, tab: str = "") -> Summary:
    """The job's progress, and the questions leased to ``worker`` in ``tab``. Without a worker there are none."""
    job, snapshot = resources.job, resources.snapshots.current()
    held = lease(resources.ledger, worker, tab) if worker and job.review_tier else []
    state, points = status(resources), snapshot.state.progress
    tier = job.review_tier or job.tiers[-1]
    budget, own = tier.budget or job.budget, state["tiers"][job.tiers.index(tier)]
    waiting = Counter(q.state for q in resources.ledger.questions(*OPEN) if q.crowd == tier.kind)
    return {
        **{name: state[name] for name in _STATUS},
        "answers": own["answers"] if tier.budget else state["answers"],
        "open_questions": waiting[State.POSTED],
        "reserved_questions": waiting[State.RESERVED],
        "budget": budget and budget.answers,
        "budget_advice": budget_advice(resources.ledger.accounts(job), tier),
        "published": snapshot.parts.get("published_entities"),  # it changes with each new result
        "decisions_waiting": count_decisions(resources.ledger) > snapshot.state.applied.decisions,
        "first_estimate": points[0][1] if points else None,
        "crowd": tier.kind,
        "instructions": job.instructions,
        "questions": _shown(resources, held),
    }


def _shown(resources: Resources, questions: list[Question]) -> list[Summary]:
    """The questions with their text. One whose records have changed is left out, and later withdrawn."""
    if not questions:
        return []
    records, found = resources.records(resources.loaded()), []
    for question, left, right, binds in zip(questions, *place(questions, records), strict=True):
        if binds:
            fields = [name for name in question.left_shown if name in records.text.column_names]
            one, other = records.text_at(np.array([left, right]), fields)
            rows = compare(one, other, resources.job.images or [])
            found.append(
                {"key": question.key, "left": str(question.left), "right": str(question.right), "rows": rows}
            )
    return found


def compare(left: dict[str, str], right: dict[str, str], images: list[str]) -> list[dict[str, Any]]:
    """A row per field, with each side as runs of text that are flagged where the other side lacks them."""
    rows = []
    for name in (name for name in left if left[name] or right[name]):
        image = name in images
        ours, theirs = (
            ([(side[name], False)] for side in (left, right)) if image else _marked(left[name], right[name])
        )
        rows.append({"field": name, "image": image, "left": ours, "right": theirs})
    return rows


def _marked(left: str, right: str) -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    if not left or not right:
        return [(left, False)], [(right, False)]
    sides = [_WORD.findall(text) for text in (left, right)]
    heads = [[word.casefold() for word in words[:_MARKED_WORDS]] for words in sides]
    runs: tuple[list[tuple[str, bool]], ...] = ([], [])
    for change, *bounds in SequenceMatcher(None, heads[0], heads[1], autojunk=False).get_opcodes():
        for side, (start, stop) in enumerate((bounds[:2], bounds[2:])):
            text = "".join(sides[side][start:stop])
            runs[side].append((text, change != "equal" and any(map(str.isalnum, text))))
    for side in (0, 1):
        runs[side].append(("".join(sides[side][_MARKED_WORDS:]), False))
    return runs[0], runs[1]


@restartable
def unpublished_decisions(resources: Resources) -> set[int]:
    """The numbers of the decisions that were made or undone since the published result."""
    return decided_since(resources.ledger, resources.snapshots.current().state.applied.decisions)
