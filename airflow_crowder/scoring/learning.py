"""Learning from votes: the model's weights and the evidence on each pair, each of which helps to judge the other.

Every resolver that learns uses this, with its own features behind a ``Learner``.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.special import expit

from airflow_crowder.core.arrays import Flags, Floats, Ints
from airflow_crowder.core.history import Votes
from airflow_crowder.core.pairs import Pairs
from airflow_crowder.core.threads import blas
from airflow_crowder.votes.evidence import Evidence, vote_evidence
from airflow_crowder.votes.workers import log_likelihood

_FOLDS = 4
_MOST_GROWTH = 100.0  # in log-odds, against overflow
# The prior's standard deviations for the handpicked pairs' own intercept and slope: wide enough for any draw.
_OWN_INTERCEPT, _OWN_SLOPE = 20.0, 4.0
# They may have been drawn by their other features too, so each counts as only part of an answer.
_HANDPICKED_WEIGHT = 0.15


class Fit(NamedTuple):
    """A fitted regression."""

    weights: Floats  # per column
    selection: Floats  # per pair: what having been handpicked adds to its log-odds


class Rivals(NamedTuple):
    """The pairs that the answered ones must beat. Their odds move with the weights too."""

    odds: csr_array  # (pairs, rivals), when all weights are 0
    design: csr_array  # (rivals, columns)

    def penalty(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Return what the rivals take from each pair's log-odds, and the gradient of any weighted sum of that."""
        growth = np.exp((self.design @ weights).clip(max=_MOST_GROWTH))
        total = self.odds @ growth
        return np.log1p(total), lambda slope: (slope / (1 + total)) @ self.odds * growth @ self.design


class Regression(NamedTuple):
    """A logistic regression on answered pairs, whose weights have a standard normal prior."""

    offset: Floats  # per pair: its log-odds when all weights are 0
    design: csr_array  # (pairs, columns)
    columns: Ints  # the learner's number for each column
    rivals: Rivals | None = None
    words: int = 0  # how many of the columns, at the end, are for words

    def logit(self, weights: Floats) -> Floats:
        return self.offset + self.design @ weights - (self.rivals.penalty(weights)[0] if self.rivals else 0)

    def fit(self, evidence: Evidence) -> Fit:
        """Return the likeliest weights. A doubtful vote pulls only so far.

        Handpicked pairs are a case-control sample, drawn by their answers and perhaps by their scores. Such a draw
        changes only the intercept and the slope (Prentice and Pyke, 1979), so they get both of their own. They
        teach what tells their yes from their no, and nothing if they all have one answer.

        With ``noisy`` votes, words are fitted last. They are so many that they could explain every wrong vote.
        """
        ratio, sample_weight, handpicked, noisy = evidence
        own = (
            np.column_stack(
                [np.full(len(ratio), _OWN_INTERCEPT), _OWN_SLOPE * self.logit(np.zeros(len(self.columns)))]
            )
            * handpicked[:, None]
        )
        sample_weight = sample_weight * np.where(handpicked, _HANDPICKED_WEIGHT, 1)
        answers = set(ratio[handpicked & (sample_weight > 0)] > 0)
        if len(answers) == 1:  # their intercept is infinite, which the search would only approach
            sample_weight = sample_weight * ~handpicked
        design = hstack([self.design, csr_array(own)], format="csr")
        transposed, counted = design.T.tocsr(), np.tanh(abs(ratio) / 2)

        def loss(weights: Floats, hard: Flags, free: Flags) -> tuple[Floats, Floats]:
            odds = self.offset + design @ weights
            if self.rivals:
                penalty, through_rivals = self.rivals.penalty(weights[:-2])
                odds -= penalty
            losses = np.logaddexp(0, odds) - np.where(hard, (ratio > 0) * odds, np.logaddexp(0, odds + ratio))
            share = sample_weight * np.where(hard, counted, 1)
            slope = share * (expit(odds) - np.where(hard, ratio > 0, expit(odds + ratio)))
            gradient = transposed @ slope + weights
            if self.rivals:
                gradient[:-2] -= through_rivals(slope)
            return share @ losses + weights @ weights / 2, gradient * free

        from scipy.optimize import minimize  # slow to import, and many runs need none of it

        weights, every = np.zeros(design.shape[1]), np.ones(len(ratio), bool)
        later = np.zeros(len(weights), bool)
        later[-2 - self.words : -2] = noisy.any()
        # Started from a prior that is far off, the true likelihood would rather blame the people.
        steps = [(every, ~later), (~every, ~later)]
        if later.any():
            steps += [(~noisy, later), (~every, later)]
        # NumPy and SciPy each have a BLAS, and the two's threads would take the cores from each other.
        with blas().limit(limits=1):
            for step in steps:
                weights = minimize(loss, weights, step, "L-BFGS-B", jac=True, options={"gtol": 0.03}).x
        if len(answers) == 1:
            weights[-2] = 1 if answers.pop() else -1
        return Fit(weights[:-2], own @ weights[-2:])

    def held_out(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """Return each pair's log-odds and its ``selection`` by cross-validation: from a fit without its votes."""
        fold = np.arange(len(self.offset)) % _FOLDS
        odds, selection = np.empty((2, len(fold)))
        for number in np.unique(fold):
            out = fold == number
            found = self.fit(evidence._replace(sample_weight=evidence.sample_weight * ~out))
            odds[out], selection[out] = self.logit(found.weights)[out], found.selection[out]
        return odds, selection


class Learner(Protocol):
    """A model's side of learning: how it describes the pairs that have votes."""

    def fixed_logit(self, pairs: Pairs) -> Floats:
        """Per pair, its log-odds if no weight bears on it, and otherwise NaN."""

    def regression(self, pairs: Pairs, refused: Flags, evidence: Evidence) -> Regression:
        """The regression on these pairs, in the order of asking. Most votes on a ``refused`` one say no."""


class TrainedModel(NamedTuple):
    """The fitted weights with their columns, and then one entry per pair with votes, sorted by code."""

    columns: Ints
    weights: Floats
    codes: Ints
    evidence: Floats  # the log-likelihood ratio of its votes
    binding: Ints  # the trusted votes' majority: 1 for yes, -1 for no, and 0 for none
    votes: Ints
    held_out: Floats  # its log-odds by weights that did not see its votes; NaN if no weight bears on it
    overfit: Floats  # what seeing its votes added to that


def learn(votes: Votes, learner: Learner, surest: float = np.inf) -> TrainedModel:
    """Judge the workers against cross-validated predictions, and then fit the weights to their votes.

    :param surest: the most log-odds that a prediction may hold against a vote.
    """
    codes, first, pair = np.unique(votes.pairs.codes, return_index=True, return_inverse=True)
    pairs, signs = Pairs.from_codes(votes.pairs.size, codes), np.where(votes.same, 1, -1)
    odds = learner.fixed_logit(pairs)
    fitted = np.flatnonzero(np.isnan(odds))
    fitted = fitted[np.argsort(first[fitted])]
    held_out, overfit, selection = np.full(len(codes), np.nan), np.zeros(len(codes)), np.zeros(len(codes))
    columns: Ints = np.empty(0, int)
    weights: Floats = np.empty(0)

    def completed(predicted: Floats) -> Floats:
        """The log-odds of all pairs, given those of the fitted ones."""
        every = odds.copy()
        every[fitted] = predicted
        return every.clip(-surest, surest)

    if len(fitted):
        alone = vote_evidence(votes, pair).of(fitted)
        regression = learner.regression(pairs[fitted], np.bincount(pair, signs)[fitted] < 0, alone)
        found = regression.held_out(alone)
        if alone.noisy.any():
            # Where one model keeps contradicting the prior, either may be wrong. The likelier account wins.
            prior = completed(regression.logit(np.zeros(len(regression.columns))))
            judged = np.where(alone.noisy, vote_evidence(votes, pair, prior).ratio[fitted], alone.ratio)
            accounts = found, regression.held_out(alone._replace(ratio=judged))
            found = max(accounts, key=lambda fit: log_likelihood(votes, pair, completed(fit[0] + fit[1])))
        held_out[fitted], selection[fitted] = found
        odds[fitted] = held_out[fitted]
    evidence = vote_evidence(votes, pair, (odds + selection).clip(-surest, surest))
    if len(fitted):
        columns, weights = regression.columns, regression.fit(evidence.of(fitted)).weights
        overfit[fitted] = regression.logit(weights) - odds[fitted]
    binding = np.sign(np.bincount(pair, signs * votes.trusted, len(codes))).astype(int)
    return TrainedModel(
        columns, weights, codes, evidence.ratio, binding, np.bincount(pair), held_out, overfit
    )
