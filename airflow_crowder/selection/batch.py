"""The questions of one round: checks of the tiers, contradictions, probes, GCER's choices and audits."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from airflow_crowder.clustering.constrained import Clustering
from airflow_crowder.clustering.constraints import join_if_allowed, root
from airflow_crowder.core.arrays import Flags
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.history import History, Turn
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.questions import CONTROLS, Purpose
from airflow_crowder.scoring.scored_pairs import ScoredPairs
from airflow_crowder.selection import baselines, checks, link_gcer
from airflow_crowder.selection.audit import audits_due
from airflow_crowder.selection.worlds import LinkWorlds

_MOST_QUESTIONS_PER_PAIR, _MOST_FOR_A_CONTRADICTION = 5, 3
_FIRST_PROBES = 4
# Overturning a vote often takes two more.
_SECOND_OPINION = 0.5
# What an earlier tier could not settle has no cheaper way to an answer.
_LEFT_OPEN = 2
# Until so many have been asked, the model's confidence is untested.
_ASKED_IN_ANY_CASE = 20


@dataclass(frozen=True)
class Selector:
    """Chooses one batch of questions about a clustering. It uses up the groups of ``clustering``."""

    scored: ScoredPairs
    clustering: Clustering
    worlds: LinkWorlds
    history: History
    audit_pairs: Callable[[int, Flags, np.random.Generator], Iterable[Pairs]]
    """Gives the choices for an audit, given its number and which links may be asked about."""
    audit_more: bool = False
    """Whether audits keep finding errors, and so get a third of the batch."""

    def choose(self, method: str, turn: Turn, seed: int, executor: Executor) -> dict[Purpose, Pairs]:
        """Return the pairs for a tier's turn, by the ``method`` "gcer", "half" or "random"."""
        scored, rng = self.scored, np.random.default_rng([seed, len(self.history.asked)])
        if method == "gcer":
            chosen = self._by_gcer(turn, rng, executor).chosen
            return {why: Pairs.between(scored.pairs.size, *np.transpose(chosen[why])) for why in chosen}
        fresh = np.flatnonzero(self._askable(scored.pairs, turn, 1) & ~scored.voted & ~scored.settled)
        if method == "half":
            return {
                Purpose.SELECTION: scored.pairs[
                    baselines.half(self.clustering.probability, fresh, turn.count, rng)
                ]
            }
        return {Purpose.SELECTION: scored.pairs[baselines.among(fresh, turn.count, rng)]}

    def _by_gcer(self, turn: Turn, rng: np.random.Generator, executor: Executor) -> "Batch":
        history, links, overruled = self.history, self.clustering.links, self.clustering.overruled
        batch, count, standing = Batch(self.clustering, turn.count), turn.count, history.standings[turn.tier]
        for pair in history.asked[history.open]:
            batch.admit(*pair, again=True)
        self._check_tiers(batch, turn, rng)
        disputed = overruled[self._askable(overruled, turn, _MOST_FOR_A_CONTRADICTION)]
        batch.fill(_for(Purpose.SECOND_OPINION, disputed), count)

        questions = self._questions(turn)
        open_links = self._askable(questions, turn, _MOST_QUESTIONS_PER_PAIR)
        passed_on = np.isin(questions.codes, history.asked.codes[history.tier < turn.tier])
        if turn.early:
            open_links &= passed_on
        merges = rng.permutation(np.flatnonzero(open_links & links.inner & ~links.voted))
        batch.fill(_for(Purpose.TRAINING, links.pairs[merges]), _probes_due(history, count))

        # A vote of an earlier tier that is not trusted takes no second one to overturn.
        votes = history.votes
        again = links.voted & ~np.isin(
            links.pairs.codes,
            np.setdiff1d(votes.pairs.codes, votes.pairs.codes[votes.trusted | (votes.tier >= turn.tier)]),
        )
        ranked = link_gcer.ranked(
            self.worlds,
            open_links,
            len(history.asked) - votes.handpicked.sum() < _ASKED_IN_ANY_CASE,
            executor,
            worth=np.where(again, _SECOND_OPINION, np.where(passed_on, _LEFT_OPEN, 1)) / turn.price,
            error=standing.error,
        )
        ranked = ranked[np.argsort(~self.clustering.waiting[ranked], kind="stable")]
        best = (
            (*pair, Purpose.SECOND_OPINION if voted else Purpose.SELECTION)
            for pair, voted in zip(questions[ranked], links.voted[ranked], strict=True)
        )
        # Alone, routine audits would keep a job asking for ever.
        audits = count // 3 if self.audit_more else audits_due(history, turn) if len(ranked) else 0
        batch.fill(best, batch.room - audits)
        done = int((history.purpose == Purpose.AUDIT).sum())
        for number in range(done, done + audits):
            for drawn in self.audit_pairs(number, open_links, rng):
                room = batch.room
                batch.fill(_for(Purpose.AUDIT, drawn[self._askable(drawn, turn, 1)]), 1)
                if batch.room < max(room, 1):
                    break
        batch.fill(best, batch.room)
        return batch

    def _questions(self, turn: Turn) -> Pairs:
        """Per link, its own pair, or else one between the same two entities that an earlier tier was unsure of."""
        history, links, labels = self.history, self.clustering.links, self.clustering.labels
        unsure = history.asked[history.unsure & (history.tier < turn.tier)]
        unsure = unsure[self._askable(unsure, turn, 1) & (labels[unsure.left] != labels[unsure.right])]
        if not len(unsure):
            return links.pairs
        theirs, ours = (
            Pairs.between(len(labels), labels[pairs.left], labels[pairs.right])
            for pairs in (unsure, links.pairs)
        )
        codes, first = np.unique(theirs.codes, return_index=True)
        at = Pairs.from_codes(len(labels), codes).find(ours)
        chosen = np.where((at >= 0) & ~links.voted, unsure.codes[first[at]], links.pairs.codes)
        return Pairs.from_codes(links.pairs.size, chosen)

    def _check_tiers(self, batch: "Batch", turn: Turn, rng: np.random.Generator) -> None:
        """Add the controls, repeats and sample that are due."""
        history = self.history
        if due := checks.controls_due(history, turn):
            drawn = checks.control_pairs(self.scored, self.clustering, due, rng)
            for (purpose, pairs), until in zip(drawn.items(), (due // 2, due), strict=True):
                batch.fill(
                    _for(purpose, pairs[self._askable(pairs, turn, 1)]), until - turn.count + batch.room
                )
        again = checks.repeats(self.scored, history, turn)
        batch.fill(
            _for(Purpose.SECOND_OPINION, again[self._askable(again, turn, 2, repeat=True)]), turn.count
        )
        if turn.tier and (due := checks.sample_due(history, turn)):
            sample = checks.sample_pairs(history, turn, rng)
            batch.fill(_for(Purpose.SAMPLE, sample[self._askable(sample, turn, 1)]), due)

    def _askable(self, pairs: Pairs, turn: Turn, most: int, *, repeat: bool = False) -> Flags:
        """Per pair, whether the tier may be asked about it, having been asked fewer than ``most`` times.

        It must not be open or against a rule, nor have left this tier or a better one unsure. An untrusted tier
        gets no pair that a trusted one has had, and one that repeats itself gets a pair only once.
        """
        history, standing = self.history, self.history.standings[turn.tier]
        if standing.only_repeats or (standing.may_repeat and not standing.trusted and not repeat):
            most = 1
        own, trusted = (
            history.tier == turn.tier,
            np.array([tier.trusted for tier in history.standings])[history.tier],
        )
        better = (history.tier > turn.tier) & (trusted >= standing.trusted)
        closed = history.open | (history.unsure & (own | better)) | (trusted > standing.trusted)
        codes, times = np.unique(history.asked.codes[own], return_counts=True)
        spent = np.append(codes[times >= most], history.asked.codes[closed])
        return ~np.isin(pairs.codes, spent) & self.worlds.constraints.allow(pairs)


class Batch:
    """A batch in which no question would be settled by the answers to the others.

    It supposes a yes to every merge that it admits, in the groups of ``clustering``.
    """

    def __init__(self, clustering: Clustering, size: int) -> None:
        self.chosen: dict[Purpose, list[tuple[int, int]]] = {}
        self.room = size
        self._labels, self._groups = clustering.labels, clustering.groups
        self._sizes = clustering.groups.size.copy()
        self._pairs: set[tuple[int, int]] = set()
        self._placing: set[int] = set()  # the entities that an admitted question may merge into a larger one

    def fill(self, questions: Iterable[tuple[int, int, Purpose]], most: int) -> None:
        """Take up to ``most`` of the questions, in order, and read no further."""
        remaining, until = iter(questions), max(self.room - most, 0)
        while self.room > until and (question := next(remaining, None)):
            left, right, purpose = question
            if (
                self._is_new(left, right)
                if purpose in (*CONTROLS, Purpose.SAMPLE)
                else self.admit(left, right, again=purpose == Purpose.SECOND_OPINION)
            ):
                self.chosen.setdefault(purpose, []).append((left, right))
                self.room -= 1

    def admit(self, left: int, right: int, *, again: bool = False) -> bool:
        """Whether to ask about this pair too. Asked ``again``, it may undo a no."""
        if (left, right) in self._pairs:
            return False
        entities = sorted({int(self._labels[left]), int(self._labels[right])})
        if len(entities) == 2:
            smaller = {entity for entity in entities if self._sizes[entity] == self._sizes[entities].min()}
            one, other = (root(self._groups.parent, entity) for entity in entities)
            if one == other or smaller & self._placing:
                return False
            if not join_if_allowed(self._groups, one, other) and not again:
                return False
            self._placing |= smaller
        return self._is_new(left, right)

    def _is_new(self, left: int, right: int) -> bool:
        """Note a pair, and return whether it is new to the batch. That admits a check, which supposes nothing."""
        new = (left, right) not in self._pairs
        self._pairs.add((left, right))
        return new


def _for(purpose: Purpose, pairs: Pairs) -> Iterator[tuple[int, int, Purpose]]:
    return ((*pair, purpose) for pair in pairs)


def _probes_due(history: History, count: int) -> int:
    """How many *probes* to ask: random merges, at first and for as long as most prove wrong.

    Questions at the edge of the model's doubt would take many rounds to show that it is wrong throughout.
    """
    if (history.purpose == Purpose.TRAINING).sum() < _FIRST_PROBES:
        return min(_FIRST_PROBES, (count + 3) // 4)
    latest = history.answers_for(Purpose.TRAINING)[-2 * _FIRST_PROBES :]
    return (3 * count + 3) // 4 if (~latest).sum() > len(latest) / 2 else 0
