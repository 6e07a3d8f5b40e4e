"""People's earlier answers, as examples for a language model."""

from dataclasses import replace
from itertools import islice

import numpy as np

from airflow_crowder.core.questions import Answer, State
from airflow_crowder.crowds.base import Example, Task
from airflow_crowder.ledger.erasure import forgotten_ids
from airflow_crowder.runtime.resources import Resources


def with_examples(resources: Resources, tasks: list[Task], count: int) -> list[Task]:
    """Give the tasks up to ``count`` examples. None gets its own pair, whose answer the model would copy."""
    examples = _examples(resources, list(tasks[0].question.left_shown), count)
    return [
        replace(t, examples=[e for e in examples if set(e.records) != {t.question.left, t.question.right}])
        for t in tasks
    ]


def _examples(resources: Resources, shown: list[str], count: int) -> list[Example]:
    """Take the newest trusted answers, yes and no in turn, and leave out those that are disputed."""
    snapshot, ledger = resources.loaded(), resources.ledger
    records, history = resources.records(snapshot), resources.feedback(snapshot).history
    votes, said = history.votes[history.votes.trusted], dict[tuple[int, int], bool | None]()
    for pair, same in zip(votes.pairs, votes.same.tolist(), strict=True):
        said[pair] = same if said.get(pair, same) == same else None
    said |= zip(history.decisions.pairs, history.decisions.same.tolist(), strict=True)

    forgotten = forgotten_ids(ledger).keys()
    models = [q for q in ledger.questions(State.ANSWERED) if q.crowd == "llm" and q.trusted]
    by_a_model = {frozenset((question.left, question.right)) for question in models}

    def example(pair: tuple[int, int]) -> Example | None:
        one, other = records.ids_at(np.array(pair))
        if forgotten & {one, other} or frozenset((one, other)) in by_a_model:
            return None
        left, right = records.text_at(np.array(pair), shown)
        return Example(
            (one, other), [(name, left[name], right[name]) for name in shown], Answer.of(said[pair])
        )

    ranked: list[tuple[int, Example]] = []
    for same in (True, False):
        newest = filter(None, (example(pair) for pair in reversed(said) if said[pair] is same))
        ranked += enumerate(islice(newest, count))
    return [found for _, found in sorted(ranked, key=lambda entry: entry[0])[:count]]
