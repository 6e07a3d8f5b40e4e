"""The pairs that a resolver works on, with what the model, the votes and the stewards say about each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.history import History
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring.learning import TrainedModel

# A steward's decision counts as evidence beyond this, which no votes reach, and overrules even a rule.
DECIDED = 1000.0
_RULED = 900.0  # a rule's yes, which outweighs any votes
NOT_A_CANDIDATE = -5.0  # the log-odds of a pair that blocking passed over


@dataclass(frozen=True)
class ScoredPairs:
    """Pairs sorted by code. Every other field has one entry per pair."""

    pairs: Pairs
    logit: Floats  # by the model, before competition
    evidence: Floats  # the log-likelihood ratio of its votes
    binding: Ints  # 1 for a yes and -1 for a no that the model may not overrule
    votes: Ints  # how many
    unclear: Flags  # asking the same tier again would tell nothing
    identical: Flags

    @cached_property
    def voted(self) -> Flags:
        return self.votes > 0

    @cached_property
    def settled(self) -> Flags:
        """Per pair, whether the binding answers imply its answer by transitivity."""
        confirmed = self.pairs[self.binding > 0].components()
        between = Pairs.between(self.pairs.size, confirmed[self.pairs.left], confirmed[self.pairs.right])
        return (between.left == between.right) | np.isin(between.codes, between.codes[self.binding < 0])


def score_pairs(
    candidates: Pairs,
    logit: Floats,
    identical: Flags,
    model: TrainedModel,
    history: History,
    ruled: Pairs | None = None,
) -> ScoredPairs:
    """Add the votes and decisions to the candidates, with any other pairs that have one.

    :param candidates: sorted by code.
    :param logit: per candidate, its log-odds by the trained model.
    :param identical: per candidate, whether its records read the same.
    :param ruled: the pairs that a rule joins.
    """
    size, ruled = candidates.size, ruled or candidates[:0]
    new = np.union1d(model.codes, np.append(history.decisions.pairs.codes, ruled.codes))
    new = new[candidates.find(Pairs.from_codes(size, new)) < 0]
    places = np.searchsorted(candidates.codes, new)
    pairs = Pairs.from_codes(size, np.insert(candidates.codes, places, new))
    logit, identical = np.insert(logit, places, NOT_A_CANDIDATE), np.insert(identical, places, False)
    evidence, binding, votes, unclear = (np.zeros(len(pairs), t) for t in (float, np.int8, np.int32, bool))

    at = pairs.find(Pairs.from_codes(size, model.codes))
    logit[at] -= model.overfit  # or the votes would count twice
    evidence[at], binding[at], votes[at] = model.evidence, model.binding, model.votes
    at = pairs.find(ruled)
    evidence[at], binding[at], votes[at] = _RULED, 1, 1
    at, sign = pairs.find(history.decisions.pairs), np.where(history.decisions.same, 1, -1)
    evidence[at] = sign * DECIDED * (2 + np.arange(len(at)))  # the later is stronger
    binding[at], votes[at] = sign, 1
    at = pairs.find(history.unclear)
    unclear[at[at >= 0]] = True
    return ScoredPairs(pairs, logit, evidence, binding, votes, unclear, identical)
