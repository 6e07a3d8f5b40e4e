"""The ways to score a proposal, each on its own, and the optimizer."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from airflow_crowder.core.metrics import pairwise
from airflow_crowder.streaming.chain import Part, sample
from airflow_crowder.streaming.compression import compressed, merged, run_leaders
from airflow_crowder.streaming.factors import exceeds, scratch, sums_of
from airflow_crowder.streaming.forms import FormTable
from airflow_crowder.streaming.members import members_of
from airflow_crowder.streaming.neighbors import item_edges
from airflow_crowder.streaming.optimizer import Strategy, optimized_strategy, trained_costs
from airflow_crowder.streaming.parts import part_of
from airflow_crowder.streaming.state import Stream
from benchmarks.streaming.scenes import Scene

FIXED = {
    "baseline": Strategy(),
    "early stopping": Strategy(early_from=1),
    "compression": Strategy(),
    "running sums": Strategy(uses_sums=True),
}


class Timing(NamedTuple):
    seconds: float
    f1: float


def run_method(method: str, scene: Scene, table: FormTable, proposals: int) -> Timing:
    """CPU time for all that the method needs: compressing, building the graph and the proposals."""
    start, stream = time.process_time(), scene
    if method == "optimizer":
        stream = compressed(scene)
    elif method == "compression":
        stream = all_compressed(scene)
    strategy = FIXED.get(method, optimized_strategy(trained_costs()))
    found = sample(whole(stream, table), strategy, 1, proposals, np.random.default_rng(0), settle=False)
    return Timing(time.process_time() - start, pairwise(found.labels[stream.item_of], scene.truth).f1)


def all_compressed(stream: Stream) -> Stream:
    items, place = merged(stream.items, run_leaders(stream.items.form, stream.items.cluster, stream.pinned))
    return replace(stream, items=items, item_of=place[stream.item_of])


def whole(stream: Stream, table: FormTable) -> Part:
    everything = np.arange(len(stream.items.form))
    return part_of(stream, table, everything, item_edges(stream, everything))


def wrong_decisions(part: Part, strategy: Strategy, proposals: int) -> tuple[float, float]:
    """The shares of random moves of one form that ``strategy`` wrongly accepts and wrongly rejects."""
    factors, rng, wrong = part.factors, np.random.default_rng(0), np.zeros(2)
    members, group = members_of(part.labels, factors.share), scratch(factors)
    sums = sums_of(factors, members)
    for _ in range(proposals):
        moving = np.flatnonzero(factors.form == rng.integers(len(factors.context_weight)))
        to = rng.choice(members.cluster[members.cluster != members.cluster[moving[0]]])
        group.items[: len(moving)], group.inside[moving], bar = moving, True, np.log(rng.random())
        exact, ours = (
            exceeds(factors, members, sums, group, len(moving), to, bar, r, rng)[0]
            for r in (Strategy(), strategy)
        )
        group.inside[moving] = False
        wrong += ours > exact, ours < exact
    return wrong[0] / proposals, wrong[1] / proposals
