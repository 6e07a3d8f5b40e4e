"""The ``constrained`` resolver: decisions first, then rules and sources, then binding answers, then the model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from airflow_crowder.clustering.constraints import OVERRULED, Groups, bind, roots, singletons
from airflow_crowder.clustering.linkage_in_parts import agglomerate_in_parts
from airflow_crowder.clustering.links import Links, find_links
from airflow_crowder.core.arrays import Flags, Floats, Ints, Labels
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring.competition import CERTAIN, Competition
from airflow_crowder.scoring.scored_pairs import DECIDED, ScoredPairs


@dataclass(frozen=True)
class Clustering:
    """The entities that a resolver found, with what selection needs to question them."""

    labels: Labels
    links: Links
    probability: Floats  # per scored pair
    groups: Groups
    overruled: Pairs  # binding answers that stronger ones contradict
    margin: float = 0  # the log-odds that a merge needed

    @property
    def waiting(self) -> Flags:
        """Per link, whether it is a likely merge that only the margin held back."""
        return (self.links.logit > 0) & ~self.links.inner & ~self.links.forbidden & (self.margin > 0)


def resolve(
    scored: ScoredPairs, constraints: Constraints, competition: Competition, margin: float = 0
) -> Clustering:
    """Cluster the records: apply the verdicts, then agglomerate by the model within the limits that they set.

    :param competition: among ``scored.pairs``.
    :param margin: the log-odds that a merge needs without a verdict. One that lacks them stays an outer link.
    """
    pairs, binding = scored.pairs, scored.binding
    net = scored.logit + competition.penalty(scored.logit + scored.evidence + 2 * CERTAIN * binding)
    probability = expit(net + scored.evidence)

    groups, held, overruled = apply_verdicts(scored, constraints)
    bundles = agglomerate_in_parts(
        groups, pairs, net - margin, scored.evidence, _quality(scored, net, probability), scored.identical
    )
    bundles, inner = bundles._replace(linkage=bundles.linkage + margin), bundles.joined.copy()
    inner[held[binding[held] > 0]] = True
    links = find_links(scored, bundles, net, inner, groups, competition)
    return Clustering(roots(groups.parent), links, probability, groups, pairs[overruled], margin)


def apply_verdicts(scored: ScoredPairs, constraints: Constraints) -> tuple[Groups, Ints, Ints]:
    """Group the records by the decisions and binding answers alone, the surest first.

    :returns: the groups, the indices of the pairs whose verdicts hold, and those of the overruled answers.
    """
    order = np.flatnonzero(scored.binding)
    order = order[np.argsort(-(scored.binding * (scored.logit + scored.evidence))[order], kind="stable")]
    groups, decided = singletons(constraints, len(order)), abs(scored.evidence[order]) > DECIDED
    held = bind(groups, scored.pairs[order], scored.binding[order] * (1 + decided)) != OVERRULED
    return groups, order[held], order[~held & ~decided]


def _quality(scored: ScoredPairs, net: Floats, probability: Floats) -> Floats:
    """Per pair, how well it represents its bundle: best if both its records are typical of their clusters.

    A pair with a verdict to overturn or a lone vote to check comes first. After that, a fresh pair says more.
    """
    pairs = scored.pairs
    ends = np.concatenate([pairs.left, pairs.right])
    typical = np.log(np.bincount(ends, np.tile(probability, 2), pairs.size) + 0.3)
    typical[ends[np.tile(scored.evidence > 0, 2)]] += 1
    history = np.where(
        (scored.binding != 0) | ((scored.votes == 1) & ~scored.unclear),
        100,
        -10 * scored.votes - 50 * scored.unclear,
    )
    return typical[pairs.left] + typical[pairs.right] + net / 10 + history
