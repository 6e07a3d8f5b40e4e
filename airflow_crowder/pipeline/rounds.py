"""The round's steps in this process, for the command line, the Python API and the review server."""

import logging
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from airflow_crowder.core.errors import CrowderError
from airflow_crowder.core.questions import State
from airflow_crowder.core.stops import Stop
from airflow_crowder.pipeline.steps import ROUND, Step
from airflow_crowder.runtime.resources import Resources, Summary
from airflow_crowder.stages.conclude import input_changed
from airflow_crowder.stages.publish import clear_input

log = logging.getLogger(__name__)

_ESTIMATE = (
    ", estimated F1 {estimated_f1:.3f} (precision {estimated_precision:.3f}, recall {estimated_recall:.3f})"
)


def run_steps(resources: Resources, first: Step, last: Step, **options: Any) -> Summary:
    """Run the steps from ``first`` to ``last``, and return the last one's summary. ``options`` go to ``first``."""
    steps = list(ROUND)
    summary = first.run(resources, **options)
    for step in steps[steps.index(first) + 1 : steps.index(last) + 1]:
        summary = step.run(resources)
    return summary


def update_table(resources: Resources, accept: str | None = None) -> Summary:
    """Run a round as far as publishing, so that it asks nothing. ``accept`` is as in ``run_rounds``."""
    return run_steps(resources, Step.LOAD, Step.PUBLISH, accept=accept)


def refresh(resources: Resources) -> Summary:
    """Publish what the loaded records and the ledger now give, without reading the input or the crowd."""
    return run_steps(resources, Step.TRAIN, Step.PUBLISH)


def run_rounds(
    resources: Resources,
    on_round: Callable[[Summary], object] = lambda _: None,
    *,
    loaded: bool = False,
    accept: str | None = None,
) -> Stop:
    """Run rounds until the budget is spent, nothing is worth asking, or people must answer.

    :param on_round: Called with the figures of each round's result, whether or not that is published.
    :param loaded: Whether these resources have loaded the records already.
    :param accept: The code of an input that was held back as suspect.
    """
    note = logging_rounds(on_round)
    for turn in count():
        if not loaded or _input_changed(resources):
            summary, loaded = Step.LOAD.run(resources, accept=accept), True
            log.info("Loaded {records:,} records, with {pairs:,} candidate pairs".format(**summary))
        if not turn:
            _finish_posting(resources)
        Step.COLLECT.run(resources)
        try:
            asked = ask_at_once(resources, note, follow_up=turn > 0)
        except Exception:
            refresh(resources)  # a crowd that fails must not hold back what the others have said
            raise
        note(refresh(resources))
        select_after(resources, asked, follow_up=turn > 0)
        if stop := run_steps(resources, Step.POST, Step.CONCLUDE)["stop_reason"]:
            break
    return Stop(stop)


class Asked(NamedTuple):
    """What ``ask_at_once`` has done."""

    rounds: int = 0
    selected: bool = False  # whether it has also chosen the next round's questions, which are all for people


def ask_at_once(resources: Resources, on_round: Callable[[Summary], object], *, follow_up: bool) -> Asked:
    """Run rounds without publishing, for as long as a tier that answers at once gets questions.

    :param follow_up: Whether the loop itself started the first of them, which then does not end a pause.
    """
    job, ledger, rounds = resources.job, resources.ledger, 0

    def reserved() -> bool:
        return any(
            own and tier.answers_at_once for tier, own in job.by_tier(ledger.questions(State.RESERVED))
        )

    while (
        any(tier.answers_at_once and ledger.accounts(job).room(tier) > 0 for tier in job.tiers) or reserved()
    ):
        result = run_steps(resources, Step.TRAIN, Step.RESOLVE)
        clear_input(resources)
        select_after(resources, Asked(rounds), follow_up=follow_up)
        if not reserved():
            return Asked(rounds, selected=True)
        on_round(result)
        heard, rounds = ledger.heard(), rounds + 1
        Step.POST.run(resources)
        Step.COLLECT.run(resources)
        if ledger.heard() == heard or _input_changed(resources):
            break
    return Asked(rounds)


def select_after(resources: Resources, asked: Asked, *, follow_up: bool) -> Summary:
    """Choose a round's questions, unless ``ask_at_once`` has just done so."""
    if asked.selected:
        return {"selected": len(resources.ledger.questions(State.RESERVED))}
    return Step.SELECT.run(resources, follow_up=follow_up or asked.rounds > 0)


def logging_rounds(on_round: Callable[[Summary], object] = lambda _: None) -> Callable[[Summary], None]:
    """Return a function that logs each round's result under the next number, and passes it on."""
    numbers = count(1)

    def note(result: Summary) -> None:
        estimate = "" if result["estimated_precision"] is None else _ESTIMATE.format(**result)
        line = "Round {}: {answers:,} answers, {entities:,} entities{}"
        log.info(line.format(next(numbers), estimate, **result))
        on_round(result)

    return note


def _input_changed(resources: Resources) -> bool:
    return input_changed(resources.job.input_locations, resources.loaded().state.stamp)


def _finish_posting(resources: Resources) -> None:
    """Let a round that was killed go on where it was, unless there are new records, which go first."""
    state = resources.loaded().state
    if state.content in (state.cleared, state.published_from and state.published_from.content):
        with suppress(CrowderError):  # the table comes first; the round's own posting reports it
            Step.POST.run(resources)
