"""Resolving and selecting under constraints, with worlds that are partitions."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from airflow_crowder.job import Job
from airflow_crowder.matching.comparisons import Comparisons
from airflow_crowder.matching.competition import Competition
from airflow_crowder.matching.constrained import resolve, settled
from airflow_crowder.matching.constraints import Constraints
from airflow_crowder.matching.learning import Learned, believe
from airflow_crowder.model.arrays import Flags, Labels
from airflow_crowder.model.executor import Executor
from airflow_crowder.model.history import History
from airflow_crowder.model.pairs import Pairs
from airflow_crowder.model.questions import Purpose
from airflow_crowder.presets.base import Selection
from airflow_crowder.questions import audit, baselines, link_gcer
from airflow_crowder.questions.batch import Batch
from airflow_crowder.questions.calibration import calibrate
from airflow_crowder.questions.estimate import Estimate
from airflow_crowder.questions.partitions import WORLDS, PartitionWorlds

_MOST_QUESTIONS_PER_PAIR, _MOST_FOR_A_CONTRADICTION = 5, 3
_FIRST_PROBES = 4


class PartitionedRound:
    def __init__(
        self, job: Job, compared: Comparisons, constraints: Constraints, learned: Learned, history: History
    ) -> None:
        self._job, self._compared, self._constraints, self._history = job, compared, constraints, history
        self.beliefs = beliefs = believe(compared, learned, history.unclear)
        self.resolved = resolve(beliefs, constraints, Competition(beliefs.pairs, constraints.source))
        tested = np.isfinite(learned.held_out)
        calibration = calibrate(learned.held_out[tested], learned.evidence[tested])
        seed = job.seed, len(history.ballots)
        self._worlds = PartitionWorlds(
            self.resolved.links, constraints, calibration, job.gcer.worlds or WORLDS, seed
        )

    def resolve(self, executor: Executor) -> tuple[Labels, Estimate]:
        audits = self._history.asked[self._history.purpose == Purpose.AUDIT]
        at = self.beliefs.pairs.find(audits[self._compared.pairs.find(audits) < 0])
        found = (
            self.resolved.labels[self.beliefs.pairs.left[at]]
            == self.resolved.labels[self.beliefs.pairs.right[at]]
        )
        missed = audit.missed_shares(int((at >= 0).sum()), int(found[at >= 0].sum()), self._worlds.count)
        return self.resolved.labels, link_gcer.estimate(self._worlds, missed, executor)

    def select(self, count: int, executor: Executor) -> list[Selection]:
        """Call it once, and last: the batch uses up the resolver's groups."""
        history, links = self._history, self.resolved.links
        rng = np.random.default_rng([self._job.seed, len(history.asked)])
        if self._job.selector != "gcer":
            return [Selection(self._by_baseline(count, rng), Purpose.SELECTION)]
        batch = Batch(self.resolved)
        for pair in _listed(history.asked[history.open]):
            batch.admit(*pair, again=True)

        overruled = self.resolved.overruled
        disputed = _listed(overruled[self._askable(overruled, _MOST_FOR_A_CONTRADICTION)])
        chosen = [
            (*pair, Purpose.SECOND_OPINION)
            for pair in islice((p for p in disputed if batch.admit(*p, again=True)), count)
        ]
        askable = self._askable(links.pairs, _MOST_QUESTIONS_PER_PAIR)
        ranked = link_gcer.ranked(self._worlds, askable, executor)
        best = (
            (*pair, Purpose.SECOND_OPINION if voted else Purpose.SELECTION)
            for pair, voted in zip(_listed(links.pairs[ranked]), links.voted[ranked].tolist(), strict=True)
            if batch.admit(*pair, again=voted)
        )
        if len(ranked):
            drawn = _listed(
                links.pairs[rng.permutation(np.flatnonzero(askable & links.inner & ~links.voted))]
            )
            wanted = min(self._probes_due(count), count - len(chosen))
            chosen += [
                (*pair, Purpose.TRAINING) for pair in islice((p for p in drawn if batch.admit(*p)), wanted)
            ]
        chosen += islice(best, max(count - len(chosen) - self._audits_due(count), 0))
        # Audits ride along with other questions, so that they alone never keep a job asking.
        if chosen or len(ranked):
            done = int((history.purpose == Purpose.AUDIT).sum())
            for turn in range(done, done + min(self._audits_due(count), count - len(chosen))):
                drawn = audit.audit_pairs(turn, self._worlds, askable, self.beliefs, self.resolved, rng)
                fresh = (
                    pair for pair in drawn if self._askable(self._pairs([pair]), 1)[0] and batch.admit(*pair)
                )
                chosen += [(*pair, Purpose.AUDIT) for pair in islice(fresh, 1)]
        chosen += islice(best, count - len(chosen))
        purposes = dict.fromkeys(purpose for *_, purpose in chosen)
        return [
            Selection(self._pairs([(a, b) for a, b, why in chosen if why == purpose]), purpose)
            for purpose in purposes
        ]

    def _probes_due(self, count: int) -> int:
        """Random merges are asked about at first, and for as long as most prove wrong.

        Questions at the edge of the model's doubt would take many rounds to show that it is wrong throughout.
        """
        history = self._history
        if (history.purpose == Purpose.TRAINING).sum() < _FIRST_PROBES:
            return min(_FIRST_PROBES, (count + 3) // 4)
        latest = history.ballots.same[history.purpose[history.ballots.question] == Purpose.TRAINING][
            -2 * _FIRST_PROBES :
        ]
        return (3 * count + 3) // 4 if (~latest).sum() > len(latest) / 2 else 0

    def _audits_due(self, count: int) -> int:
        purposes = self._history.purpose
        paid = int((purposes != Purpose.IMPORTED).sum()) + count
        owed = paid // audit.QUESTIONS_PER_AUDIT - int((purposes == Purpose.AUDIT).sum())
        return int(np.clip(owed, 0, count // audit.QUESTIONS_PER_AUDIT + 1))

    def _askable(self, pairs: Pairs, most: int) -> Flags:
        """Not open, not found unclear, not against a rule, and asked fewer than ``most`` times."""
        history = self._history
        codes, times = np.unique(history.asked.codes[history.purpose != Purpose.IMPORTED], return_counts=True)
        spent = np.concatenate(
            [codes[times >= most], history.asked.codes[history.open], history.unclear.codes]
        )
        return ~np.isin(pairs.codes, spent) & self._constraints.allow(pairs)

    def _by_baseline(self, count: int, rng: np.random.Generator) -> Pairs:
        """Half or random, among the candidates that no answer has settled."""
        pairs = self.beliefs.pairs
        askable = np.flatnonzero(self._askable(pairs, 1) & ~self.beliefs.voted & ~settled(self.beliefs))
        if self._job.selector == "half":
            return pairs[baselines.half(self.resolved.probability, askable, count, rng)]
        return pairs[baselines.among(askable, count, rng)]

    def _pairs(self, listed: Iterable[tuple[int, int]]) -> Pairs:
        return Pairs.between(self.beliefs.pairs.size, *np.array(listed).reshape(-1, 2).T)


def _listed(pairs: Pairs) -> Iterator[tuple[int, int]]:
    return zip(map(int, pairs.left), map(int, pairs.right), strict=True)
