"""GCER: the questions with the highest expected F1, by Monte Carlo (Whang et al., section 4.2).

Every question is scored on the same worlds, with only its own edge set to the answer. The noise from the
rest of the graph is then common to the results with and without the answer, and cancels.
"""

import numpy as np

from airflow_crowder.clustering.resolvers import Closure, IncrementalResult, Resolver
from airflow_crowder.core.arrays import Floats, Ints
from airflow_crowder.core.executor import IN_PROCESS, Executor, spans
from airflow_crowder.core.metrics import pairwise
from airflow_crowder.core.pairs import MatchGraph, Pairs
from airflow_crowder.selection.bridges import Forest, depth_first_forest
from airflow_crowder.selection.closure_gains import closure_gains
from airflow_crowder.selection.ranking import best
from airflow_crowder.selection.worlds import IndependentWorlds

_SECONDS_PER_PAIR_AND_WORLD = 1e-7
_SECONDS_PER_RERUN = 1e-3
_QUESTIONS_PER_PART = 64
_CONTENDERS = 500  # per place in the batch


def choose(
    graph: MatchGraph,
    resolver: Resolver,
    worlds: IndependentWorlds,
    count: int,
    *,
    low: float,
    high: float,
    executor: Executor = IN_PROCESS,
) -> Ints:
    """Return the indices of the ``count`` best unasked pairs with a probability from ``low`` to ``high``.

    Of the questions between two entities only the best is taken, since its yes would settle the others.
    """
    worthwhile = ~graph.asked & (graph.probability >= low) & (graph.probability <= high)
    if isinstance(resolver, Closure):
        # Records that a chain of yeses connects stay together whatever else is answered.
        confirmed = graph.pairs[graph.asked & (graph.similarity == 1) & (graph.probability == 1)].components()
        worthwhile &= confirmed[graph.pairs.left] != confirmed[graph.pairs.right]
    questions = np.flatnonzero(worthwhile)
    gains = expected_gains(graph, resolver, worlds, questions, executor)
    result = resolver(graph.pairs, graph.similarity)
    entities = Pairs.between(
        len(result), result[graph.pairs.left[questions]], result[graph.pairs.right[questions]]
    )
    together = entities.left == entities.right
    # Splitting an entity takes several noes, none of which gains alone. So ties go to the pairs that hold one.
    holds = graph.similarity[questions] >= resolver.threshold if isinstance(resolver, Closure) else together
    order = best(count * _CONTENDERS, gains, holds - abs(graph.probability[questions] - 0.5))
    first = np.unique(np.where(together[order], -1 - order, entities.codes[order]), return_index=True)[1]
    return questions[order[np.sort(first)[:count]]]


def expected_gains(
    graph: MatchGraph,
    resolver: Resolver,
    worlds: IndependentWorlds,
    questions: Ints,
    executor: Executor = IN_PROCESS,
) -> Floats:
    """For the pairs at the indices ``questions``: how much the answer is expected to add to the result's F1."""
    if not len(questions):
        return np.empty(0)
    if isinstance(resolver, Closure):
        return _gains_by_counting(graph, resolver, worlds, questions, executor)
    return _gains_by_rerunning(graph, resolver, worlds, questions, executor)


def _gains_by_counting(
    graph: MatchGraph, closure: Closure, worlds: IndependentWorlds, questions: Ints, executor: Executor
) -> Floats:
    pairs = graph.pairs
    result = depth_first_forest(
        np.ones(pairs.size, np.int32), pairs.left, pairs.right, graph.similarity >= closure.threshold
    )
    per_world = executor.map(
        _count_in_world,
        (pairs, result, worlds, questions),
        range(worlds.count),
        activity="scoring questions in worlds",
        seconds=worlds.count * (pairs.size + len(pairs)) * _SECONDS_PER_PAIR_AND_WORLD,
    )
    # Adding in the order of the worlds gives the same bits on any number of workers.
    return sum(per_world, np.zeros(len(questions))) / worlds.count


def _count_in_world(task: tuple[Pairs, Forest, IndependentWorlds, Ints], number: int) -> Floats:
    pairs, result, worlds, questions = task
    world = depth_first_forest(result.weight, pairs.left, pairs.right, worlds.edges(number))
    return closure_gains(result, world, pairs.left, pairs.right, worlds.probability, questions)


def _gains_by_rerunning(
    graph: MatchGraph, resolver: Resolver, worlds: IndependentWorlds, questions: Ints, executor: Executor
) -> Floats:
    edges = (worlds.edges(number).astype(np.float32) for number in range(worlds.count))
    truths = [IncrementalResult(resolver, graph.pairs, similarity) for similarity in edges]
    parts = executor.map(
        _rerun,
        (IncrementalResult(resolver, graph.pairs, graph.similarity), truths, graph.probability),
        [questions[span] for span in spans(len(questions), _QUESTIONS_PER_PART)],
        activity="scoring groups of questions",
        seconds=len(questions) * worlds.count * _SECONDS_PER_RERUN,
        interpreted=True,
    )
    return np.concatenate(list(parts))


def _rerun(task: tuple[IncrementalResult, list[IncrementalResult], Floats], questions: Ints) -> Floats:
    result, worlds, probability = task
    gains = np.zeros(len(questions))
    for i, pair in enumerate(questions):
        for answer, chance in ((1, probability[pair]), (0, 1 - probability[pair])):
            changed = result.given(pair, answer)
            if chance == 0 or pairwise(changed, result.labels).f1 == 1:
                continue
            for world in worlds:
                truth = world.given(pair, answer)
                gains[i] += chance * (pairwise(changed, truth).f1 - pairwise(result.labels, truth).f1)
    return gains / len(worlds)
