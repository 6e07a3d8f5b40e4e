"""Resolving and selecting on a graph of independent edges: for ``closure``, and for a user's own resolver."""

from dataclasses import replace

import numpy as np

from airflow_crowder.clustering.resolvers import Closure, FunctionResolver, Resolver
from airflow_crowder.config.functions import import_function
from airflow_crowder.config.job import Job, OwnResolver
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.history import History, Turn
from airflow_crowder.core.pairs import MatchGraph
from airflow_crowder.core.questions import Purpose
from airflow_crowder.presets.base import Resolution, Selection, links_table
from airflow_crowder.selection import baselines, exhaustive, gcer
from airflow_crowder.selection.estimate import estimate
from airflow_crowder.selection.worlds import IndependentWorlds
from airflow_crowder.votes.majority import majority

_WORLDS = 20


def resolver_of(job: Job, threshold: float) -> Resolver:
    """The job's own resolver, or else transitive closure at the job's threshold or at ``threshold``."""
    if isinstance(job.resolver, OwnResolver):
        return FunctionResolver(
            import_function(job.resolver.function, "resolver.function"), job.resolver.incremental
        )
    return Closure(job.threshold or threshold)


class IndependentRound:
    """One round on a match graph: its entities, their estimate, and the next questions."""

    def __init__(self, job: Job, resolver: Resolver, graph: MatchGraph, history: History) -> None:
        self._job, self._resolver, self._history = job, resolver, history
        self._graph = graph.given(majority(history.votes)).without_asking(history.asked)
        self._worlds = IndependentWorlds(
            self._graph.probability, job.gcer.worlds or _WORLDS, (job.seed, len(history.votes))
        )

    def resolve(self, executor: Executor) -> Resolution:
        graph, worlds = self._graph, self._worlds
        result = self._resolver(graph.pairs, graph.similarity)
        truths = (self._resolver(graph.pairs, worlds.edges(n).astype(float)) for n in range(worlds.count))
        together = result[graph.pairs.left] == result[graph.pairs.right]
        inner = together & (graph.similarity >= getattr(self._resolver, "threshold", 1e-9))
        at_risk = np.where(together, inner * (1 - graph.probability), graph.probability)
        return Resolution(
            result, estimate(result, truths), links_table(graph.pairs, graph.probability, inner, at_risk)
        )

    def select(self, turn: Turn, executor: Executor) -> list[Selection]:
        job, graph, count = self._job, self._graph, turn.count
        history = self._history
        if (unsure := history.unsure & (history.tier < turn.tier)).any():
            passed_on = np.setdiff1d(history.asked.codes[unsure], history.asked.codes[~unsure])
            graph = replace(graph, asked=graph.asked & ~np.isin(graph.pairs.codes, passed_on))
        rng = np.random.default_rng([job.seed, len(self._history.asked)])
        if job.selector == "random":
            return [Selection(baselines.rand(self._history.asked, count, rng), Purpose.SELECTION)]
        if job.selector == "half":
            chosen = baselines.half(graph.probability, np.flatnonzero(~graph.asked), count, rng)
        elif job.selector == "exhaustive":
            chosen = exhaustive.choose(graph, self._resolver, count)
        else:
            low, high = job.gcer.low, job.gcer.high
            chosen = gcer.choose(
                graph, self._resolver, self._worlds, count, low=low, high=high, executor=executor
            )
        return [Selection(graph.pairs[chosen], Purpose.SELECTION)]
