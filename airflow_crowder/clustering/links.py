"""Links: the merges that a clustering made or nearly made, each with its odds and a pair that would test it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from airflow_crowder.clustering.constraints import Groups, roots, ruled_out
from airflow_crowder.clustering.linkage import Bundles
from airflow_crowder.core.arrays import Flags, Floats, Ints, order_by
from airflow_crowder.core.kernel import compiled
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.scored_pairs import DECIDED, ScoredPairs

# Links with fewer expected matching pairs than this are left out.
_NEGLIGIBLE = 5e-4
_MODEL_DISCOUNT = 0.4


@dataclass(frozen=True)
class Links:
    """The links of a clustering. The ``inner`` ones hold its entities together, and the others would merge two.

    Links on decisions come first, then those on answers, then the inner ones, and each kind by its odds.
    """

    pairs: Pairs
    logit: Floats
    logit_in_turn: Floats  # given that no earlier link has taken its place in a duplicate-free source
    inner: Flags
    voted: Flags
    forbidden: Flags  # a source or a rule forbids the merge while the entities stand as they are


def find_links(
    scored: ScoredPairs, bundles: Bundles, net: Floats, inner: Flags, groups: Groups, competition: Competition
) -> Links:
    """Return the inner links, and one link for each two entities that may be the same.

    :param net: per pair, its log-odds after competition.
    :param inner: per pair, whether it joined two groups.
    :param groups: the entities.
    """
    pairs, labels = scored.pairs, roots(groups.parent)
    one, other = labels[pairs.left], labels[pairs.right]
    has_limits = groups.sources.any() or groups.identifiers.size  # most jobs need not compile the test
    forbidden = _ruled_out(groups, one, other) & (one != other) if has_limits else np.zeros(len(one), bool)
    odds = np.where(forbidden, net + scored.evidence, bundles.linkage + bundles.evidence)

    # Answers may have put several clusters in one entity. One link stands for all bundles between two entities.
    between = np.flatnonzero(bundles.representative & (one != other) & ~forbidden)
    codes = Pairs.between(pairs.size, one[between], other[between]).codes
    order = order_by(codes, ~scored.voted[between], -bundles.linkage[between])
    between, starts = between[order], np.flatnonzero(np.diff(codes[order], prepend=-1))
    merges = between[starts]
    odds[merges] = np.maximum.reduceat(bundles.linkage[between], starts)
    odds[merges] += np.add.reduceat(bundles.evidence[between], starts)

    # A mapping is least reliable where it is sure that people are wrong.
    otherwise = odds - scored.evidence
    odds -= _MODEL_DISCOUNT * otherwise * (otherwise * scored.binding < 0)

    decided_pairs = np.where(forbidden, 1, groups.size[one] * groups.size[other])
    outer = np.concatenate([merges, np.flatnonzero(forbidden & competition.contested)])
    outer = outer[(expit(odds[outer]) * decided_pairs[outer] > _NEGLIGIBLE) | scored.voted[outer]]
    chosen = np.concatenate([np.flatnonzero(inner), outer])
    chosen = chosen[order_by(-odds[chosen])]
    evidence = abs(scored.evidence[chosen])
    chosen = chosen[np.lexsort((~inner[chosen], ~scored.voted[chosen], -evidence * (evidence > DECIDED)))]
    in_turn, at = odds[chosen], np.flatnonzero(competition.contested[chosen])
    if len(at):
        slots = np.ascontiguousarray(competition.slots[:, chosen[at]])
        chance = _in_turn(expit(in_turn[at]), slots, np.ones(slots.max() + 1))
        in_turn[at] = logit(chance.clip(1e-9, 1 - 1e-9))
    return Links(pairs[chosen], odds[chosen], in_turn, inner[chosen], scored.voted[chosen], forbidden[chosen])


@compiled
def _ruled_out(groups: Groups, one: Ints, other: Ints) -> Flags:
    found = np.empty(len(one), np.bool_)
    for i in range(len(one)):
        found[i] = ruled_out(groups, one[i], other[i])
    return found


@compiled
def _in_turn(probability: Floats, slots: Ints, free: Floats) -> Floats:
    """Each link's probability, given that the earlier ones have left its slots ``free``, as all are at first."""
    found = np.empty(len(probability))
    for link in range(len(probability)):
        found[link] = probability[link] / max(free[slots[0, link]] * free[slots[1, link]], 0.01)
        for slot in slots[:, link]:
            if slot:
                free[slot] = max(free[slot] - probability[link], 0)
    return found
