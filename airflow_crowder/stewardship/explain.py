"""Why two records are together or apart in the published result."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from airflow_crowder.config.job import Job
from airflow_crowder.core.arrays import Ints
from airflow_crowder.core.questions import Answer, Question, State
from airflow_crowder.ledger.decisions import Action, decided_since, read_decisions
from airflow_crowder.ledger.ledger import OPEN
from airflow_crowder.ledger.reasons import read_reasons
from airflow_crowder.presets.base import ruled_values
from airflow_crowder.presets.rules import IdentifyingColumn
from airflow_crowder.results.result import Result
from airflow_crowder.runtime.history import place
from airflow_crowder.runtime.resources import Resources, Summary, restartable

_MOST_REASONS = 12


class Remark(NamedTuple):
    """Whether someone called two records the same, and who and when. ``None`` is a model's "unsure"."""

    same: bool | None
    who: str
    about_all: bool = False  # a removal, which says the same of many pairs


Said = dict[frozenset[int], list[Remark]]
"""The remarks on each pair of positions."""


@restartable
def explain(resources: Resources, left: str, right: str, *, to_voter: bool = False) -> Summary:
    """Say why the records with the ids ``left`` and ``right`` are together or apart.

    :param to_voter: Whether the reader may answer open questions. A model's reasons on those are then left out.
    """
    result = Result.of(resources)
    one, other = result.find(left), result.find(right)
    together, said = bool(result.entity[one] == result.entity[other]), _said(resources, result, to_voter)
    reasons = list(
        _chain(resources.job, result, said, one, other)
        if together
        else _obstacles(resources, result, said, one, other)
    )
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"And {len(reasons) - _MOST_REASONS} more."]
    ours, theirs = set(result.members(one).tolist()), set(result.members(other).tolist())
    against = [
        heading + _sentence(result, pair, remark)
        for heading, same in (("Overruled: ", not together), ("", None))
        for pair, remarks in said.items()
        if pair & ours and pair & theirs and pair <= ours | theirs
        for remark in remarks
        if remark.same is same
    ]
    pending = resources.ledger.heard() != result.snapshot.state.applied.heard
    return {
        "together": together,
        "entities": [int(result.entity[one]), int(result.entity[other])],
        "records": result.describe(np.array([one, other])),
        "reasons": reasons
        + list(dict.fromkeys(against))[:_MOST_REASONS]
        + pending * ["Newer answers or decisions await the next round."],
    }


def _chain(job: Job, result: Result, said: Said, one: int, other: int) -> Iterator[str]:
    """Describe the links that lead from one record to the other."""
    if "stands_for" in result.entities.column_names:
        first, last = (result.entities["stands_for"][end].as_py() for end in (one, other))
        for record, stand_in in ((one, first), (other, last)):
            if record != stand_in:
                yield f"{_pair(result, record, stand_in)}: they read the same."
        one, other = first, last
    links = result.links.filter(result.links["inner"])
    ends, size = (links["left"].to_numpy(), links["right"].to_numpy()), len(result.records)
    graph = coo_array((np.arange(1, len(links) + 1), ends), shape=(size, size)).tocsr()
    toward = breadth_first_order(graph, other, directed=False)[1]
    ruled = {name: IdentifyingColumn(job, result.records, name).value for name in job.rules.always_if_equal}
    while (step := int(toward[one])) >= 0:
        link = graph[min(one, step), max(one, step)] - 1
        grounds = [who for same, who, _ in said.get(frozenset((one, step)), ()) if same]
        grounds += [
            f"the same {name!r}, by a rule" for name, value in ruled.items() if value[one] == value[step] >= 0
        ]
        reason = (
            "; ".join(grounds) or f"a match with probability {_percent(links['probability'][link].as_py())}"
        )
        yield f"{_pair(result, one, step)}: {reason}."
        one = step


def _obstacles(resources: Resources, result: Result, said: Said, one: int, other: int) -> Iterator[str]:
    job, records = resources.job, result.records
    ours, theirs = result.members(one), result.members(other)
    entities, found = {result.entity[one], result.entity[other]}, []
    for pair, remarks in said.items():
        if {result.entity[position] for position in pair} == entities:
            found += [_sentence(result, pair, remark) for remark in remarks if remark.same is False]

    def values(column: pa.ChunkedArray, members: Ints) -> set[str]:
        return set(column.take(members).to_pylist())

    for source in sorted(values(records.index["origin"], ours) & values(records.index["origin"], theirs)):
        if job.is_duplicate_free(source):
            found.append(f"Both entities have a record from {source!r}, a source without duplicates.")
    for name in job.rules.never_if_different:
        ruled = ruled_values(job, records, name)
        codes = [set(ruled[members]) - {-1} for members in (ours, theirs)]
        if all(codes) and codes[0] != codes[1]:
            found.append(f"The entities differ in {name!r}, which a rule forbids.")
    yield from dict.fromkeys(found)

    left, right = (result.entity[result.links[side].to_numpy()] for side in ("left", "right"))
    between = result.links.filter(
        np.isin(left, list(entities)) & np.isin(right, list(entities)) & (left != right)
    )
    if len(between) and not found:
        best = between.sort_by([("probability", "descending")]).slice(0, 1).to_pylist()[0]
        closest, chance = _pair(result, best["left"], best["right"]), _percent(best["probability"])
        yield f"Their entities are closest at {closest}: a match with probability {chance}."
        if 0.5 < best["probability"] < (job.precision or 0):
            yield "That is short of the job's `precision`, so the merge waits for a person."
    elif not found:
        yield "No record of the one entity is much like any of the other."


def _said(resources: Resources, result: Result, to_voter: bool) -> Said:
    said: Said = {}

    def note(left: int, right: int, same: bool | None, who: str, about_all: bool = False) -> None:
        if min(left, right) >= 0:
            said.setdefault(frozenset((int(left), int(right))), []).append(Remark(same, who, about_all))

    # What came after the result is no reason for it, and is not overruled by it.
    applied = result.snapshot.state.applied
    later = decided_since(resources.ledger, applied.decisions)
    standing = [d for d in read_decisions(resources.ledger) if not d.undone_by and d.number not in later]
    ends = (result.records.locate([getattr(d, side) for d in standing]) for side in ("left", "right"))
    for d, left, right in zip(standing, *ends, strict=True):
        action = f"{d.left} was removed from its entity" if d.action == Action.REMOVE else d.action
        who = f"{action} by {d.steward} on {d.at:%Y-%m-%d %H:%M} UTC (decision {d.number})"
        note(left, right, d.action == Action.MERGE, who, d.action == Action.REMOVE)

    votes, questions = resources.ledger.votes()[: applied.answers], resources.ledger.questions(State.ANSWERED)
    placed = {q.key: at for q, *at in zip(questions, *place(questions, result.records), strict=True)}
    reasons = _model_reasons(resources, result, questions, to_voter)
    for vote in votes:
        left, right, binds = placed.get(vote.question, (-1, -1, False))
        if binds and (vote.answer != Answer.UNSURE or vote.question in reasons):
            who = f"{vote.worker} answered {vote.answer} on {vote.at:%Y-%m-%d %H:%M} UTC"
            who += f" (“{reasons[vote.question]}”)" if vote.question in reasons else ""
            note(left, right, None if vote.answer == Answer.UNSURE else vote.answer == Answer.YES, who)

    if (
        result.snapshot.state.labels
        and result.snapshot.parts["index"] == result.snapshot.parts["published_index"]
    ):
        for label in resources.snapshots.read(result.snapshot, "labels").to_pylist():
            if label["answer"] != Answer.UNSURE:
                note(
                    label["left"],
                    label["right"],
                    label["answer"] == Answer.YES,
                    f"labelled {label['answer']} in the labels file",
                )
    return said


def _model_reasons(
    resources: Resources, result: Result, answered: list[Question], to_voter: bool
) -> dict[str, str]:
    """Return the reasons by question, but none that could quote a field that is no longer shown."""
    reasons = read_reasons(resources.ledger)
    withheld = {frozenset((q.left, q.right)) for q in resources.ledger.questions(*OPEN) if to_voter}
    return {
        q.key: reasons[q.key].text
        for q in answered
        if q.key in reasons
        and set(q.left_shown) <= set(result.shown)
        and frozenset((q.left, q.right)) not in withheld
    }


def _sentence(result: Result, pair: frozenset[int], remark: Remark) -> str:
    return f"{remark.who}." if remark.about_all else f"{_pair(result, *sorted(pair))}: {remark.who}."


def _pair(result: Result, one: int, other: int) -> str:
    return f"{result.name(one)} and {result.name(other)}"


def _percent(probability: float) -> str:
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"
