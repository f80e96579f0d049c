"""Ranking by pairwise comparison."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from rankabstain._core.jit import serial_blas, thread_map
from rankabstain._core.relations import from_pairs
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array, Features, Seed
from rankabstain._core.validation import check_count, draw_seed, generator
from rankabstain._estimators.bootstrap import bootstrap
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain.rankers._base import Ranker


class PairwiseRanker(Ranker):
    """One classifier for each pair of labels.

    The relation may have cycles, which `predict_order` repairs. A pair that is never observed, or
    only one way, gets its smoothed frequency instead of a classifier.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        By default logistic regression, which needs scaled features.
    n_estimators : int, optional
        Use the share of votes among this many bootstrapped copies, instead of probabilities.
    n_jobs : int, optional
        Threads; -1 uses every core.
    random_state : int or generator, optional
        The seed of every random choice.

    References
    ----------
    Hüllermeier, Fürnkranz, Cheng and Brinker, "Label ranking by learning pairwise preferences",
    2008.

    Examples
    --------
    >>> ranker = PairwiseRanker().fit([[0], [1], [4], [5]], [[1, 2], [1, 2], [2, 1], [2, 1]])
    >>> ranker.predict([[0], [5]]).tolist()
    [[1, 2], [2, 1]]
    """

    # Each call to a classifier has a fixed cost, and there are many classifiers.
    _queries_per_chunk = 8192

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int | None = None,
        *,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        estimator = LogisticRegression(max_iter=1000) if self.estimator is None else self.estimator
        size = 0 if self.n_estimators is None else check_count(self.n_estimators, "n_estimators")
        if not size and not hasattr(estimator, "predict_proba"):
            raise ValueError("estimator has no predict_proba; set n_estimators to use its votes.")
        i, j = np.triu_indices(targets.m, 1)
        streams = generator(self.random_state).spawn(len(i))

        def fit_pair(pair: int) -> Any:
            signs = targets.signs(i[[pair]], j[[pair]])[:, 0]
            rows, rng = np.flatnonzero(signs), streams[pair]
            first, part, mass = signs[rows] > 0, X[rows], weights[rows]
            if first.all() or not first.any():
                return float((mass[first].sum() + 0.5) / (mass.sum() + 1))
            if size:
                return [bootstrap(estimator, part, first, mass, rng) for _ in range(size)]
            return fit_clone(seeded(estimator, draw_seed(rng)), part, first.astype(int), mass)

        with serial_blas():
            self._models = thread_map(fit_pair, range(len(i)), self.n_jobs)

    def _predict_block(self, X: Features) -> Array:
        upper = np.empty((X.shape[0], len(self._models)))
        with serial_blas():
            for pair, model in enumerate(self._models):
                if isinstance(model, float):
                    upper[:, pair] = model
                elif isinstance(model, list):
                    upper[:, pair] = np.mean([member.predict(X) for member in model], axis=0)
                else:
                    upper[:, pair] = model.predict_proba(X)[:, 1]
        return from_pairs(upper, len(self._labels))
