"""The state that the chain carries from one batch to the next."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.constraints import Constraints
from airflow_crowder.core.kernel import compiled
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring.scored_pairs import DECIDED
from airflow_crowder.streaming.contexts import BUCKETS, DIMENSIONS
from airflow_crowder.streaming.forms import PRIOR, Forms, FormTable
from airflow_crowder.text.mentions import STYLES

# How much contexts count in parting a form's mentions: at first, and once an answer has shown it to be ambiguous.
CONTEXT_WEIGHT, CONTEXT_WEIGHT_IF_AMBIGUOUS = 6.0, 16.0
# A form's contexts say half of what they could when it has this many mentions.
_HALF_RELIABLE = 3
# Contexts are kept as 16-bit floats, which Numba cannot read and NumPy converts slowly.
_HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
_CHOICES = ("exact", "early", "skipped", "compressed", "left_open", "reopened")


class Items(NamedTuple):
    """The chain's variables. An *item* is one mention, or a *run* of an entity's mentions of one form.

    A mention is numbered by its place in the stream, and a cluster is labelled with one of its mentions.
    """

    form: Ints
    mentions: Ints
    context: Floats  # the mean over its mentions
    first: Ints  # the mention that stands for it: the one with answers, if there is one
    cluster: Ints
    worlds: Ints  # (items, worlds): its cluster in each sample
    activity: Floats  # the proposals per batch that start here, averaged over its life
    velocity: Floats  # how often it has just left the other mentions of its form

    def take(self, which: Ints | Flags) -> "Items":
        return Items._make(values[which] for values in self)

    def sums(self, which: Ints, group: Ints, groups: int) -> Floats:
        """(groups, dimensions): the contexts of the items ``which``, added up by their ``group``."""
        return _sums(self.context.view(np.uint16), _HALVES, self.mentions, which, group, groups)


@compiled
def _sums(bits: Ints, value: Floats, mentions: Ints, which: Ints, group: Ints, groups: int) -> Floats:
    found = np.zeros((groups, bits.shape[1]), np.float32)
    for at, item in enumerate(which):
        for dimension in range(bits.shape[1]):
            found[group[at], dimension] += np.float32(mentions[item]) * value[bits[item, dimension]]
    return found


def single_mentions(form: Ints, context: Floats, mention: Ints, cluster: Ints, worlds: int) -> Items:
    """Return an item for each mention, with the same cluster in all ``worlds``."""
    still = np.zeros(len(form), np.float32)
    labels = np.repeat(cluster.astype(np.int32)[:, None], worlds, axis=1)
    form, mention, cluster = (values.astype(np.int32) for values in (form, mention, cluster))
    count = np.ones(len(form), np.int32)
    return Items(form, count, context.astype(np.float16), mention, cluster, labels, still, still.copy())


def appended(items: Items, more: Items) -> Items:
    return Items._make(map(np.concatenate, zip(items, more, strict=True)))


class Edges(NamedTuple):
    """Pairs of forms that may name one entity. Proposals and questions follow them."""

    left: Ints
    right: Ints
    logit: Floats


class Answered(NamedTuple):
    """Pairs of mentions with votes or decisions."""

    left: Ints
    right: Ints
    verdict: Ints  # 1 for a yes and -1 for a no that binds the chain, and else 0
    logit: Floats  # of a match, given the model and the votes

    @property
    def binding(self) -> "Answered":
        """The pairs whose verdict binds the chain."""
        return Answered(*(values[self.verdict != 0] for values in self))


@dataclass(frozen=True)
class Stream:
    """Everything known about a stream: its forms, its items and their clusters, the weights and the answers."""

    texts: list[str]  # per form
    styles: Ints  # (forms, ``STYLES``): how many of its mentions are written so
    ambiguous: Ints  # the forms whose mentions a no has parted, once for each no
    edges: Edges
    items: Items
    item_of: Ints  # per mention
    word_counts: Ints  # per bucket of words, the contexts with one
    context_sum: Floats
    weights: Floats
    answered: Answered
    constraints: Constraints  # per mention, also of later batches. They are not stored
    choices: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_CHOICES, 0))  # the optimizer's

    @classmethod
    def empty(cls, worlds: int, constraints: Constraints) -> "Stream":
        none, reals = np.empty(0, np.int32), np.empty(0, np.float32)
        items = single_mentions(none, np.empty((0, DIMENSIONS)), none, none, worlds)
        seen, weights = (np.zeros(BUCKETS, np.int64), np.zeros(DIMENSIONS)), np.array(list(PRIOR.values()))
        edges, answered = Edges(none, none, reals), Answered(none, none, none, reals)
        styles = np.empty((0, len(STYLES)), np.int32)
        return cls([], styles, none, edges, items, none, *seen, weights, answered, constraints)

    @cached_property
    def mentions(self) -> Ints:
        """Per form, the number of its mentions."""
        return np.bincount(self.items.form, self.items.mentions, len(self.texts)).astype(np.int64)

    @cached_property
    def pinned(self) -> Flags:
        """Per item, whether an answer binds it."""
        found, binding = np.zeros(len(self.items.form), bool), self.answered.binding
        found[self.item_of[np.append(binding.left, binding.right)]] = True
        return found

    @cached_property
    def item_constraints(self) -> Constraints:
        """Per item, the source and identifiers that the chain must respect.

        Items that stewards have merged count as one record, as in ``clustering.constraints.join``: they hold
        each source once, and one value per rule.
        """
        found, (left, right, verdict, logit) = self.constraints.at(self.items.first), self.answered
        merges = self.item_of[np.stack([left, right])[:, (verdict > 0) & (logit >= DECIDED)]]
        if merges.size:
            items, ends = np.unique(merges, return_inverse=True)
            block = Pairs.between(len(items), *ends).components()
            values = np.full_like(found.identifiers[items], -1)
            np.maximum.at(values, block, found.identifiers[items])
            found.identifiers[items] = values[block]
            holders = np.unique([block, found.source[items]], return_index=True, axis=1)[1]
            found.source[np.delete(items, holders)] = -1
        return found

    @property
    def unused_label(self) -> int:
        """From this number on, labels are free for new clusters, until the chain names them after a mention."""
        return max(len(self.item_of), int(self.items.cluster.max()) + 1)

    def answers_among(self, which: Ints) -> tuple[Pairs, Ints]:
        """The binding answers on the sorted items ``which``: their pairs by places there, and their verdicts."""
        left, right, verdict, _ = self.answered.binding
        ends = self.item_of[np.stack([left, right])]
        ours = np.isin(ends, which).all(axis=0)
        return Pairs.between(len(which), *np.searchsorted(which, ends[:, ours])), verdict[ours]

    def context_weight(self, forms: Ints) -> Floats:
        """For each of these forms, how much contexts count in the entity-wide factor."""
        return np.where(np.isin(forms, self.ambiguous), CONTEXT_WEIGHT_IF_AMBIGUOUS, CONTEXT_WEIGHT)

    def forms(self, table: FormTable, which: Ints) -> Forms:
        """The forms ``which``, as the pairwise factor reads them."""
        return table.take(which, self.directions(which), self.mentions, self.styles)

    def directions(self, forms: Ints) -> Floats:
        """(forms, dimensions): how each form's contexts differ from the mean. More mentions make it longer."""
        place = np.full(len(self.texts), -1)
        place[forms] = np.arange(len(forms))
        theirs, count = np.flatnonzero(place[self.items.form] >= 0), self.mentions[forms].astype(np.float32)
        found = self.items.sums(theirs, place[self.items.form[theirs]], len(forms))
        present = found.any(axis=1)
        found -= count[:, None] * (self.context_sum / len(self.item_of)).astype(np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", found, found))
        found *= (present * count / (count + _HALF_RELIABLE) / (lengths + 1e-6))[:, None]
        return found

    def counting(self, **choices: int) -> "Stream":
        """The stream with these numbers added to the tally of the optimizer's choices."""
        return replace(
            self, choices={name: n + int(choices.get(name, 0)) for name, n in self.choices.items()}
        )
