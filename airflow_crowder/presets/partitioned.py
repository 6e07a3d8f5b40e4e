"""Training, resolving and selecting for the ``constrained`` resolver, whose worlds are partitions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from airflow_crowder.clustering.constrained import resolve
from airflow_crowder.clustering.equal_values import ruled_pairs
from airflow_crowder.clustering.linkage import linkage_offset
from airflow_crowder.config.job import Job
from airflow_crowder.core.arrays import Floats, Ints, Labels
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.history import History, Turn, Votes
from airflow_crowder.core.questions import Purpose
from airflow_crowder.core.threads import blas, meanwhile
from airflow_crowder.presets.base import Resolution, Selection, links_of
from airflow_crowder.scoring.comparisons import Comparisons
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.learning import TrainedModel, learn
from airflow_crowder.scoring.mapping import Mapping, MappingLearner
from airflow_crowder.scoring.scored_pairs import score_pairs
from airflow_crowder.selection import link_gcer
from airflow_crowder.selection.audit import audit_pairs, missed_shares
from airflow_crowder.selection.batch import Selector
from airflow_crowder.selection.calibration import Calibration, calibrate, chance_of_no_matches
from airflow_crowder.selection.partitions import PartitionWorlds, world_count

# The share of true pairs that no link leads to has a gamma prior, which audits of near misses update. Its mean
# grows with the model's doubt: where many matches look only half alike, some look not alike at all.
_MISSED_SHAPE, _LEAST_MISSED, _MISSED_PER_DOUBT = 0.5, 0.002, 0.3


def train(compared: Comparisons, constraints: Constraints, votes: Votes) -> TrainedModel:
    """Fit the mapping, with each answered pair seen as the resolver saw it: among its rivals and its clusters."""
    competition = Competition(compared.pairs, constraints.source)

    def offset(logit: Floats, asked: Ints) -> Floats:
        net = logit + competition.penalty(logit)
        found = linkage_offset(compared.pairs, net, compared.identical, constraints, asked)
        return np.where(competition.contested[asked], 0, found)

    model = learn(votes, learner := MappingLearner(compared, competition, offset))
    return learner.anchored(model, int((~votes.handpicked).sum())) if votes.handpicked.any() else model


def calibration_of(model: TrainedModel, history: History) -> Calibration:
    """Fit the calibration that turns the model's log-odds into the probabilities that users see."""
    return calibrate(*_tested(model, history))


def _tested(model: TrainedModel, history: History) -> tuple[Floats, Floats]:
    """The held-out log-odds and the evidence of the pairs that test the model."""
    tested = np.isfinite(model.held_out) & np.isin(model.codes, history.tested.codes)
    return model.held_out[tested], model.evidence[tested]


class PartitionedRound:
    """One round of the ``constrained`` resolver: its entities, their estimate, and the next questions.

    :param identifiers: per rule ``always_if_equal``, each record's value, or -1.
    """

    def __init__(
        self,
        job: Job,
        compared: Comparisons,
        constraints: Constraints,
        model: TrainedModel,
        history: History,
        identifiers: Sequence[Ints] = (),
    ) -> None:
        self._job, self._candidates, self._history = job, compared.pairs, history
        logit, size = Mapping(model.columns, model.weights).logit(compared), compared.pairs.size
        ruled = (
            ruled_pairs(identifiers, compared.pairs, logit, constraints, history.decisions)
            if identifiers
            else None
        )
        self._scored = scored = score_pairs(compared.pairs, logit, compared.identical, model, history, ruled)
        del logit
        self._held_out, self._evidence = _tested(model, history)
        calibration, competition = (
            calibration_of(model, history),
            Competition(scored.pairs, constraints.source),
        )
        self._clustering = resolve(scored, constraints, competition, calibration.logit_for(job.precision))
        self._worlds = PartitionWorlds(
            self._clustering.links,
            constraints,
            np.ones(size, np.int32),
            job.gcer.worlds or world_count(size),
            calibration,
            (job.seed, len(history.votes)),
        )

    @property
    def labels(self) -> Labels:
        return self._clustering.labels

    def resolve(self, executor: Executor) -> Resolution:
        audits, labels = self._history.asked[self._history.purpose == Purpose.AUDIT], self._clustering.labels
        audits = audits[~np.isin(audits.codes, self._history.unclear.codes)]
        beyond = audits[(self._candidates.find(audits) < 0) & (self._scored.pairs.find(audits) >= 0)]
        found = int((labels[beyond.left] == labels[beyond.right]).sum())
        unasked = self._clustering.links.logit[~self._clustering.links.voted]
        chance = expit(np.append(unasked, self._held_out))
        expected = _LEAST_MISSED + _MISSED_PER_DOUBT * (chance * (1 - chance)).sum() / max(chance.sum(), 1)
        missed = missed_shares(
            _MISSED_SHAPE + found, _MISSED_SHAPE / expected + len(beyond), self._worlds.count
        )
        clean = chance_of_no_matches(self._held_out, self._evidence)
        with blas().limit(limits=1):  # its threads would wait busily beside ours
            links = meanwhile(partial(links_of, self._worlds, self._worlds.links.pairs))
            estimate = link_gcer.estimate(self._worlds, missed, executor, clean=clean)
            return Resolution(labels, estimate, links(), waiting_merges=int(self._clustering.waiting.sum()))

    def select(self, turn: Turn, executor: Executor) -> list[Selection]:
        audits = partial(audit_pairs, self._worlds, self._scored, self._clustering.labels)
        selector = Selector(self._scored, self._clustering, self._worlds, self._history, audits)
        chosen = selector.choose(self._job.selector, turn, self._job.seed, executor)
        return [Selection(pairs, purpose) for purpose, pairs in chosen.items()]
