"""GCER over the links of a clustering, and the estimate of its F1 (after Whang et al., section 4.2).

An answer that agrees with the result changes nothing. One that does not merges two entities, or splits one at
its link. So a question's gain is the mean, over the shared worlds, of what that change earns where it would
happen.
"""

import numpy as np

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.executor import IN_PROCESS, Executor
from airflow_crowder.core.kernel import compiled
from airflow_crowder.selection.bridges import Forest
from airflow_crowder.selection.estimate import Estimate, summarize
from airflow_crowder.selection.sides import (
    Cells,
    across,
    cell_size,
    cells_of,
    component_weight,
    decides,
    f1,
    pair_count,
    shared_pairs,
    side_weight,
    sides,
)
from airflow_crowder.selection.worlds import LinkWorlds

# A question is worth a person's time if it is expected to correct this many pairs of records.
WORTHWHILE = 0.02
_SECONDS_PER_LINK_AND_WORLD = 3e-8


def ranked(
    worlds: LinkWorlds,
    askable: Flags,
    lenient: bool,
    executor: Executor = IN_PROCESS,
    *,
    worth: Floats | float = 1,
    error: float = 0,
) -> Ints:
    """Return the indices of the links that are worth a question, best first.

    :param askable: per link, whether it may be asked about.
    :param lenient: whether any link without votes is worth a question.
    :param worth: per link, what a gain counts for, given the price of the answer.
    :param error: the share of the answers that will be wrong.
    """
    doubt, share = worlds.error_probability, worth * np.ones(len(askable))
    at_risk = share * doubt * worlds.decided_pairs
    worthwhile_links = (at_risk >= WORTHWHILE) | (lenient & ~worlds.links.voted)
    questions = np.flatnonzero(askable & ~worlds.links.forbidden & worthwhile_links)
    if error:  # the share of a link's variance that such an answer removes
        objects = doubt * (1 - error) + (1 - doubt) * error
        share *= (1 - 2 * error) ** 2 * doubt * (1 - doubt) / (objects * (1 - objects))
    gains = share[questions] * expected_gains(worlds, questions, executor)
    return questions[np.lexsort((-at_risk[questions], -gains))]


def expected_gains(worlds: LinkWorlds, questions: Ints, executor: Executor = IN_PROCESS) -> Floats:
    """For the links at the indices ``questions``: how much the answer is expected to add to the result's F1."""
    if not len(questions):
        return np.empty(0)
    asked, gains = np.zeros(len(worlds.links.pairs), bool), np.zeros(len(worlds.links.pairs))
    asked[questions] = True
    per_world = executor.map(
        _gains_in_world,
        (worlds, asked),
        range(worlds.count),
        activity="scoring questions in worlds",
        seconds=_seconds(worlds),
    )
    # Adding in the order of the worlds gives the same bits on any number of workers.
    for links, gained in per_world:
        gains[links] += gained
    return worlds.adjusted_gains(questions, gains[questions] / worlds.count)


def estimate(
    worlds: LinkWorlds,
    missed: Floats,
    executor: Executor = IN_PROCESS,
    unsampled: float = 0,
    clean: float = 0.5,
) -> Estimate:
    """Estimate the result's accuracy by scoring it in each world.

    :param missed: per world, the true pairs that no link leads to, as a share of the others.
    :param unsampled: the expected number of true pairs behind links that are too unlikely for any world.
    :param clean: as in ``summarize``.
    """
    counts, shortfall = np.empty((2, worlds.count), np.int64), np.zeros(worlds.links.pairs.size)
    per_world = executor.map(
        _score_in_world,
        worlds,
        range(worlds.count),
        activity="estimating F1 in worlds",
        seconds=_seconds(worlds),
    )
    for number, (shared, true, records, agreement) in enumerate(per_world):
        counts[:, number] = shared, true + int(true * missed[number] + unsampled)
        shortfall[records] += 1 - agreement
    return summarize(counts[0], worlds.claimed, counts[1], 1 - shortfall / worlds.count, clean)


def _seconds(worlds: LinkWorlds) -> float:
    return worlds.count * (worlds.links.pairs.size + len(worlds.links.pairs)) * _SECONDS_PER_LINK_AND_WORLD


def _gains_in_world(task: tuple[LinkWorlds, Flags], number: int) -> tuple[Ints, Floats]:
    worlds, asked = task
    _, links, left, right, result, world = worlds.world(number)
    questions = np.flatnonzero(asked[links])
    elsewhere, gains = worlds.claimed - pair_count(result), np.zeros(len(questions))
    cells, tally = cells_of(result, world), np.zeros(len(result.root), np.int32)
    _gains(gains, result, world, cells, left, right, questions, elsewhere, tally)
    return links[questions], gains


def _score_in_world(worlds: LinkWorlds, number: int) -> tuple[int, int, Ints, Floats]:
    difference = worlds.world(number)
    result, world = difference.result, difference.world
    elsewhere = worlds.claimed - pair_count(result)
    shared, agreement = _score(result, world, cells_of(result, world))
    return shared + elsewhere, pair_count(world) + elsewhere, difference.records, agreement


@compiled
def _gains(
    gains: Floats,
    result: Forest,
    world: Forest,
    cells: Cells,
    left: Ints,
    right: Ints,
    questions: Ints,
    elsewhere: int,
    tally: Ints,
) -> None:
    """Write each question's gain in one world. ``elsewhere`` counts the shared pairs beyond these records."""
    shared = shared_pairs(result, cells) + elsewhere
    total = pair_count(result) + pair_count(world) + 2 * elsewhere
    for i, link in enumerate(questions):
        one, other = left[link], right[link]
        change = int(world.root[one] == world.root[other]) - int(result.root[one] == result.root[other])
        if change and decides(result, link, one, other):
            small, large = sides(result, link, one, other)
            true = across(small, large, result, world.root, cells, tally)
            decided = side_weight(result, small) * side_weight(result, large)
            gains[i] = f1(shared + change * true, total + change * decided) - f1(shared, total)


@compiled
def _score(result: Forest, world: Forest, cells: Cells) -> tuple[int, Floats]:
    """The pairs that both share, and per record the Jaccard overlap of its two entities."""
    agreement = np.empty(len(result.root), np.float32)
    for record in range(len(agreement)):
        ours, theirs = result.root[record], world.root[record]
        both = cell_size(cells, result.subtree, ours, theirs)
        agreement[record] = both / (component_weight(result, ours) + component_weight(world, theirs) - both)
    return shared_pairs(result, cells), agreement
