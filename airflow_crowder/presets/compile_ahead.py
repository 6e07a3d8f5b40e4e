"""Shortens the wait for Numba on a first run, which compiles one kernel at a time in each process.

While the task compiles the kernels that compare, a second process puts those of the later steps into the cache.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, Popen

import numpy as np
from numba.core import event

from airflow_crowder.clustering.constrained import resolve
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.garbage import collect_rarely
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.threads import usable_cores
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.graph_features import shared_partners, top_per_record
from airflow_crowder.scoring.scored_pairs import ScoredPairs
from airflow_crowder.selection import link_gcer
from airflow_crowder.selection.calibration import calibrate
from airflow_crowder.selection.partitions import PartitionWorlds


class _Helper(event.Listener):
    """Starts the second process when this one first has to compile."""

    process: Popen[bytes] | None = None

    def on_start(self, event: event.Event) -> None:
        if not self.process and usable_cores() > 1:
            with suppress(OSError):  # this process then compiles everything, as it does if the other fails
                command = [sys.executable, "-P", "-m", __name__]
                self.process = Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """If any kernel is compiled within this context, those of ``rehearse`` are in the cache at its end."""
    helper = _Helper()
    try:
        with event.install_listener("numba:compile", helper):
            yield
        if helper.process:
            helper.process.wait()
    finally:
        if helper.process:
            helper.process.kill()
            helper.process.wait()


def rehearse() -> None:
    """Rank the pairs of four records, resolve them and estimate their F1, with the types that a job has."""
    pairs = Pairs.between(4, *np.triu_indices(4, 1))
    odds, none = np.linspace(-1, 1, len(pairs)), np.zeros(len(pairs), bool)
    top_per_record(pairs, odds.astype(np.float32))
    shared_partners(pairs, odds)
    constraints = Constraints(np.full(4, -1, np.int32), np.empty((4, 0), np.int32))
    scored = ScoredPairs(pairs, odds, 0 * odds, none.astype(np.int8), none.astype(np.int32), none, none)
    links = resolve(scored, constraints, Competition(pairs, constraints.source)).links
    worlds = PartitionWorlds(
        links, constraints, np.ones(4, np.int32), 10, calibrate(odds[:0], odds[:0]), (0,)
    )
    link_gcer.estimate(worlds, np.zeros(worlds.count))


if __name__ == "__main__":
    collect_rarely()
    rehearse()
