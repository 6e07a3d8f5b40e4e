"""The mapping from a pair's features to the log-odds of a match.

Answers fit a correction to the prior: logistic regression with a Gaussian prior at zero. Questions are chosen
where the model is in doubt, so they are no fair sample. What keeps the fit sound is that each is explained as the
resolver saw it, with its rivals and its clusters, and that the slope can only move slowly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.kernel import compiled
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.scoring.comparisons import Comparisons
from airflow_crowder.scoring.competition import Competition
from airflow_crowder.scoring.learning import Regression, Rivals, TrainedModel
from airflow_crowder.scoring.scored_pairs import NOT_A_CANDIDATE
from airflow_crowder.votes.evidence import Evidence

# The prior's standard deviation, in log-odds: of the intercept, and per word.
_INTERCEPT, _SHARED_WORD, _UNSHARED_WORD = 1.0, 3.0, 2.25


@dataclass(frozen=True)
class Mapping:
    """A trained correction to the prior log-odds.

    ``weights[i]`` belongs to ``columns[i]``. The columns are the intercept, the features, and two per word.
    """

    columns: Ints
    weights: Floats

    def logit(self, compared: Comparisons) -> Floats:
        """Return the log-odds of a match for each candidate pair."""
        if not len(self.columns):
            return compared.prior
        dense = np.zeros(compared.features.width + 1)
        is_dense = self.columns < len(dense)
        dense[self.columns[is_dense]] = self.weights[is_dense]
        words, codes = compared.corpus.brief_words.vectors(only=(self.columns[~is_dense] - len(dense)) // 2)
        wanted = _word_columns(codes, len(dense))
        at = np.searchsorted(self.columns, wanted).clip(max=len(self.columns) - 1)
        shared, unshared = np.where(self.columns[at] == wanted, self.weights[at], 0).reshape(2, -1)
        vectors, pairs = (words.indptr, words.indices, words.data), compared.pairs
        found = compared.prior + _INTERCEPT * dense[0] + compared.features.weighted(dense[1:])
        return found + _word_effects(vectors, pairs.left, pairs.right, shared, unshared)

    def weights_of(self, columns: Ints) -> Floats:
        """Return the weights of some columns. One that no answer bears on has 0."""
        return (columns[:, None] == self.columns) @ self.weights

    def word_effects(self, compared: Comparisons, pair: Pairs) -> tuple[Ints, Floats]:
        """Return the codes of the words in one pair of records, and what each adds to its log-odds."""
        words, codes = compared.corpus.brief_words.vectors(np.append(pair.left, pair.right))
        ours, theirs = words.toarray()
        shared, unshared = self.weights_of(_word_columns(codes, compared.features.width + 1)).reshape(2, -1)
        both = np.sqrt(ours * theirs)
        return codes, np.where(
            both, _SHARED_WORD * both * shared, _UNSHARED_WORD * (ours + theirs) * unshared
        )


@dataclass(frozen=True)
class MappingLearner:
    """The mapping's side of learning.

    ``linkage_offset`` takes the log-odds of all candidates, and gives for some what the clusters around them add.
    """

    compared: Comparisons
    competition: Competition
    linkage_offset: Callable[[Floats, Ints], Floats]

    def fixed_logit(self, pairs: Pairs) -> Floats:
        return np.where(self.compared.pairs.find(pairs) >= 0, np.nan, NOT_A_CANDIDATE)

    def regression(self, pairs: Pairs, refused: Flags, evidence: Evidence) -> Regression:
        """A first fit, among the prior's rivals and clusters, shows among which the pairs now stand."""
        asked = self.compared.pairs.find(pairs)
        first = self._under(self.compared.prior, asked, refused)
        return self._under(
            Mapping(first.columns, first.fit(evidence).weights).logit(self.compared), asked, refused
        )

    def anchored(self, model: TrainedModel, tested: int) -> TrainedModel:
        """Move the intercept towards where the model finds as many matches as the prior does.

        Handpicked labels cannot tell how common matches are, yet the weights that they teach would change that.

        :param tested: the number of answered pairs that can tell. The more there are, the less it moves.
        """
        if not model.weights.any():
            return model

        def matches(logit: Floats) -> int:
            return int((logit + self.competition.penalty(logit) > 0).sum())

        logit, wanted = (
            Mapping(model.columns, model.weights).logit(self.compared),
            matches(self.compared.prior),
        )
        shift = 0.0
        for step in 4 / 2 ** np.arange(8):
            shift += step * np.sign(wanted - matches(logit + shift))
        shift /= 1 + tested * _INTERCEPT**2 / 4  # an answer about a doubtful pair has a precision of 1/4
        return model._replace(weights=model.weights + (model.columns == 0) * shift / _INTERCEPT)

    def _under(self, logit: Floats, asked: Ints, refused: Flags) -> Regression:
        """The regression among the rivals and clusters that ``logit``, the log-odds of all candidates, gives."""
        prior, linkage = self.compared.prior, self.linkage_offset(logit, asked)
        penalty, shares = self.competition.linearized(logit, asked, refused)
        rivals = np.unique(shares.indices)
        rows, columns = _design(self.compared, np.append(asked, rivals))
        used = np.unique(rows.indices)
        used = used[np.argsort(columns[used])]
        rows, shares = rows[:, used], shares[:, rivals]
        # The rivals split the odds that make up the penalty. A tangent would overshoot where they fall far.
        odds = shares * (np.expm1(-penalty) / shares.sum(axis=1).clip(1e-9))[:, None]
        among = Rivals(
            csr_array(odds * np.exp(prior[rivals] - logit[rivals], dtype=float)), rows[len(asked) :]
        )
        words = int((columns[used] > self.compared.features.width).sum())
        return Regression(
            prior[asked] + linkage, rows[: len(asked)], columns[used], among if len(rivals) else None, words
        )


def _design(compared: Comparisons, at: Ints) -> tuple[csr_array, Ints]:
    """The design matrix of the candidates ``at``, and the number of each of its columns."""
    pairs = compared.pairs[at]
    words, codes = compared.corpus.brief_words.vectors(np.append(pairs.left, pairs.right))
    ours, theirs = words[: len(at)], words[len(at) :]
    shared, either = ours.multiply(theirs).sqrt(), ours + theirs
    dense = np.column_stack([np.full(len(at), _INTERCEPT), compared.features.of(at)])
    unshared = either - either.multiply(shared > 0)
    design = hstack([csr_array(dense), _SHARED_WORD * shared, _UNSHARED_WORD * unshared], format="csr")
    return design, np.append(np.arange(dense.shape[1]), _word_columns(codes, dense.shape[1]))


def _word_columns(codes: Ints, dense: int) -> Ints:
    """The columns of these words: first for a word that both records have, then for one that only one has."""
    return dense + np.append(2 * codes, 2 * codes + 1)


@compiled
def _word_effects(
    words: tuple[Ints, Ints, Floats], left: Ints, right: Ints, shared: Floats, unshared: Floats
) -> Floats:
    """The words' part of ``_design``, times its weights, without building it."""
    start, word, value = words
    effects = np.zeros(len(left))
    for pair in range(len(left)):
        i, i_stop = start[left[pair]], start[left[pair] + 1]
        j, j_stop = start[right[pair]], start[right[pair] + 1]
        while i < i_stop or j < j_stop:
            if j == j_stop or (i < i_stop and word[i] < word[j]):
                effects[pair] += _UNSHARED_WORD * value[i] * unshared[word[i]]
                i += 1
            elif i == i_stop or word[j] < word[i]:
                effects[pair] += _UNSHARED_WORD * value[j] * unshared[word[j]]
                j += 1
            else:
                effects[pair] += _SHARED_WORD * np.sqrt(value[i] * value[j]) * shared[word[i]]
                i, j = i + 1, j + 1
    return effects
