"""The questions of one round: contradictions, probes, GCER's choices and audits."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from airflow_crowder.clustering.constrained import Clustering
from airflow_crowder.clustering.constraints import join_if_allowed, root
from airflow_crowder.core.arrays import Flags
from airflow_crowder.core.executor import Executor
from airflow_crowder.core.history import History
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.questions import Purpose
from airflow_crowder.scoring.scored_pairs import ScoredPairs
from airflow_crowder.selection import baselines, link_gcer
from airflow_crowder.selection.audit import audits_due
from airflow_crowder.selection.worlds import LinkWorlds

_MOST_QUESTIONS_PER_PAIR, _MOST_FOR_A_CONTRADICTION = 5, 3
_FIRST_PROBES = 4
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

    def choose(self, method: str, count: int, seed: int, executor: Executor) -> dict[Purpose, Pairs]:
        """Return at most ``count`` pairs in all, by the ``method`` "gcer", "half" or "random"."""
        scored, rng = self.scored, np.random.default_rng([seed, len(self.history.asked)])
        if method == "gcer":
            chosen = self._by_gcer(count, rng, executor).chosen
            return {why: Pairs.between(scored.pairs.size, *np.transpose(chosen[why])) for why in chosen}
        fresh = np.flatnonzero(self._askable(scored.pairs, 1) & ~scored.voted & ~scored.settled)
        if method == "half":
            return {
                Purpose.SELECTION: scored.pairs[
                    baselines.half(self.clustering.probability, fresh, count, rng)
                ]
            }
        return {Purpose.SELECTION: scored.pairs[baselines.among(fresh, count, rng)]}

    def _by_gcer(self, count: int, rng: np.random.Generator, executor: Executor) -> "Batch":
        history, links, overruled = self.history, self.clustering.links, self.clustering.overruled
        batch = Batch(self.clustering, count)
        for pair in history.asked[history.open]:
            batch.admit(*pair, again=True)
        disputed = overruled[self._askable(overruled, _MOST_FOR_A_CONTRADICTION)]
        batch.fill(_for(Purpose.SECOND_OPINION, disputed), count)

        open_links = self._askable(links.pairs, _MOST_QUESTIONS_PER_PAIR)
        merges = rng.permutation(np.flatnonzero(open_links & links.inner & ~links.voted))
        batch.fill(_for(Purpose.TRAINING, links.pairs[merges]), _probes_due(history, count))

        ranked = link_gcer.ranked(
            self.worlds,
            open_links,
            len(history.asked) - history.votes.handpicked.sum() < _ASKED_IN_ANY_CASE,
            executor,
        )
        ranked = ranked[np.argsort(~self.clustering.waiting[ranked], kind="stable")]
        best = (
            (*pair, Purpose.SECOND_OPINION if voted else Purpose.SELECTION)
            for pair, voted in zip(links.pairs[ranked], links.voted[ranked], strict=True)
        )
        # Alone, routine audits would keep a job asking for ever.
        audits = count // 3 if self.audit_more else audits_due(history, count) if len(ranked) else 0
        batch.fill(best, batch.room - audits)
        done = int((history.purpose == Purpose.AUDIT).sum())
        for turn in range(done, done + audits):
            for drawn in self.audit_pairs(turn, open_links, rng):
                room = batch.room
                batch.fill(_for(Purpose.AUDIT, drawn[self._askable(drawn, 1)]), 1)
                if batch.room < max(room, 1):
                    break
        batch.fill(best, batch.room)
        return batch

    def _askable(self, pairs: Pairs, most: int) -> Flags:
        """Per pair: it is not open, unclear or against a rule, and has been asked fewer than ``most`` times."""
        history = self.history
        codes, times = np.unique(history.asked.codes[history.purpose != Purpose.IMPORTED], return_counts=True)
        spent = np.concatenate(
            [codes[times >= most], history.asked.codes[history.open], history.unclear.codes]
        )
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
            if self.admit(left, right, again=purpose == Purpose.SECOND_OPINION):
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
        self._pairs.add((left, right))
        return True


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
