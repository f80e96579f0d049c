"""The default classifiers of all pairs at once: logistic regressions with scikit-learn's penalty.

With few features, a call to scikit-learn for each pair would cost a hundred times its arithmetic.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax

from rankabstain._record import Fields
from rankabstain._runtime.kernels import chunks, kernel, unsigned
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features
from rankabstain.rankers._pairwise._outcomes import PairOutcomes, count_scores

# Newton's cost grows with the square of the features. Beyond this many, L-BFGS is the quicker way.
MOST_FEATURES = 40
# Newton's method needs about ten steps. This limit only keeps a hopeless case from running on.
_MOST_STEPS = 200
# A fit ends after a step that was expected to lower the loss by less than half this share of it.
_LEAST_GAIN = 1e-7


class Regressions(NamedTuple):
    """The fitted regressions of all pairs.

    Attributes
    ----------
    frequencies, seen : ndarrays of shape (pairs, outcomes)
        Each outcome's smoothed frequency, and whether it occurred in training.
    scores : ndarray of shape (scores, d + 1)
        The slopes and then the offset of each linear score, pair after pair. A pair that saw two
        outcomes has one score, the log-odds of the later outcome. One that saw three has three.
    """

    frequencies: Array
    seen: Array
    scores: Array

    @classmethod
    def fit(cls, X: Array, training: PairOutcomes, n_jobs: int | None) -> Self:
        """Fit every pair to the (n, d) features of the rows that compare it."""
        # Standardised features keep Newton's equations well conditioned. A small feature keeps its
        # scale, since the penalty on its slope is then the larger term.
        mean = X.mean(axis=0)
        scale = np.maximum(X.std(axis=0), 1)
        design = np.column_stack([(X - mean) / scale, np.ones(len(X))])
        # This is a penalty of 1 on each slope in the feature's own unit, and none on the offset.
        penalty = np.r_[scale**-2, 0]

        def fit_chunk(pairs: slice) -> tuple[Array, Array, Array]:
            outcomes, frequencies, seen = training.read(pairs)
            n_scores = count_scores(seen)
            scores = np.zeros((n_scores.sum(), design.shape[1]))
            _solve_all(design, training.weights, penalty, outcomes, seen, n_scores, scores)
            # Return to the features' own units.
            scores[:, :-1] /= scale
            scores[:, -1] -= scores[:, :-1] @ mean
            return frequencies, seen, scores

        results = thread_map(fit_chunk, chunks(training.n_pairs, X.size), n_jobs, "sets of pairs")
        frequencies, seen, scores = zip(*results, strict=True)
        return cls(np.concatenate(frequencies), np.concatenate(seen), np.concatenate(scores))

    def chances(self, X: Features) -> Array:
        """(rows, pairs, outcomes). An outcome that training never saw keeps its frequency."""
        scores = X @ self.scores[:, :-1].T + self.scores[:, -1]
        n_scores = count_scores(self.seen)
        first_score = n_scores.cumsum() - n_scores
        chances = np.tile(self.frequencies, (len(scores), 1, 1))

        saw_two = np.flatnonzero(n_scores == 1)
        _, seen_outcomes = np.nonzero(self.seen[saw_two])
        earlier, later = seen_outcomes.reshape(-1, 2).T
        chance_of_unseen = np.where(self.seen, 0, self.frequencies)[saw_two].sum(axis=1)
        chance_of_seen = 1 - chance_of_unseen
        share_of_later = expit(scores[:, first_score[saw_two]])
        chances[:, saw_two, earlier] = (1 - share_of_later) * chance_of_seen
        chances[:, saw_two, later] = share_of_later * chance_of_seen

        saw_three = np.flatnonzero(n_scores == 3)
        if len(saw_three):
            columns = first_score[saw_three, None] + np.arange(3)
            chances[:, saw_three] = softmax(scores[:, columns], axis=2)
        return chances

    def export(self) -> Fields:
        """The saved fields, which are those of `Classifiers` and a mark to tell them apart."""
        return self._asdict() | {"voters": 0, "at_once": True}


@kernel
def _derivatives(
    design: Array,
    weights: Array,
    outcomes: Array,
    later: int,
    coefficients: Array,
    gradient: Array,
    hessian: Array,
) -> float:
    """One pair's log loss. Add its derivatives to `gradient` and the lower triangle of `hessian`.

    The flat `coefficients` are those of one score, which is that of the outcome `later`, or of
    three, one for each outcome. `design` is (n, width), and `outcomes` (n,).
    """
    width = design.shape[1]
    n_scores = len(coefficients) // width
    # The outcome that the first score stands for. Any further scores stand for the next ones.
    first_outcome = 0
    if n_scores == 1:
        first_outcome = later
    odds = np.empty(3)
    loss = 0.0
    for row in range(len(design)):
        if outcomes[row] < 0:
            continue
        # The largest score is taken out of the exponentials, so that none overflows. Beside a
        # single score, the other outcome has the score 0.
        largest = -math.inf
        if n_scores == 1:
            largest = 0.0
        score_of_outcome = 0.0
        for s in range(n_scores):
            score = 0.0
            for f in range(width):
                score += coefficients[unsigned(s * width + f)] * design[row, f]
            odds[s] = score
            largest = max(largest, score)
            score_of_outcome += score * (outcomes[row] == first_outcome + s)
        total = 0.0
        if n_scores == 1:
            total = math.exp(-largest)
        for s in range(n_scores):
            odds[s] = math.exp(odds[s] - largest)
            total += odds[s]
        loss += weights[row] * (largest + math.log(total) - score_of_outcome)

        for s in range(n_scores):
            chance = odds[s] / total
            error = weights[row] * (chance - (outcomes[row] == first_outcome + s))
            for f in range(width):
                place = unsigned(s * width + f)
                gradient[place] += error * design[row, f]
                for other in range(s + 1):
                    # The covariance of two outcomes is p (1 - p) if they are one, and else -p q.
                    factor = (other == s) - odds[other] / total
                    curvature = weights[row] * chance * factor * design[row, f]
                    n_columns = width
                    if other == s:
                        n_columns = f + 1
                    for g in range(unsigned(n_columns)):
                        hessian[place, unsigned(other * width) + g] += curvature * design[row, g]
    return loss


@kernel
def _solve_all(
    design: Array,
    weights: Array,
    penalty: Array,
    outcomes: Array,
    seen: Array,
    n_scores: Array,
    scores: Array,
) -> None:
    """Fill `scores` for the pairs whose `outcomes` are (pairs, n), by Newton's method.

    `penalty` is (width,), `seen` (pairs, outcomes), and `n_scores` (pairs,).
    """
    width = design.shape[1]
    first_score = 0
    for pair in range(len(seen)):
        size = n_scores[pair] * width
        if size == 0:
            continue
        later = 0
        for outcome in range(seen.shape[1]):
            if seen[pair, outcome]:
                later = outcome
        coefficients = np.zeros(size)
        step = np.zeros(size)
        least_loss = math.inf
        for _ in range(_MOST_STEPS):
            gradient = np.zeros(size)
            hessian = np.zeros((size, size))
            loss = _derivatives(
                design, weights, outcomes[pair], later, coefficients, gradient, hessian
            )
            for a in range(size):
                loss += penalty[a % width] * coefficients[a] ** 2 / 2
                gradient[a] += penalty[a % width] * coefficients[a]
                # Three offsets can shift together at no cost, which would leave the Hessian
                # singular. So its diagonal gets a little more than the penalty.
                hessian[a, a] += penalty[a % width] + 1e-9 * hessian[a, a] + 1e-200

            # If the last step raised the loss, or made it NaN, take half of it back.
            if not loss <= least_loss * (1 + 1e-12):
                for a in range(size):
                    step[a] /= 2
                    coefficients[a] += step[a]
                continue
            least_loss = loss

            # Solve hessian @ step = gradient. First eliminate downward, within the lower triangle.
            gain = 0.0
            for a in range(size):
                for b in range(size - 1, a, -1):
                    ratio = hessian[b, a] / hessian[a, a]
                    gradient[b] -= ratio * gradient[a]
                    for c in range(a + 1, b + 1):
                        hessian[b, c] -= ratio * hessian[c, a]
                gain += gradient[a] ** 2 / hessian[a, a]
            # Then substitute upward, and take the step.
            for a in range(size - 1, -1, -1):
                for b in range(a + 1, size):
                    gradient[a] -= hessian[b, a] * step[b]
                step[a] = gradient[a] / hessian[a, a]
                coefficients[a] -= step[a]
            if gain < _LEAST_GAIN * loss:
                break
        for a in range(size):
            scores[first_score + a // width, a % width] = coefficients[a]
        first_score += n_scores[pair]
