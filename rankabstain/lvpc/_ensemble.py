"""An ensemble for every pair of labels, and the preference structure that they predict."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rankabstain._data.validation import check_choice, check_count, check_number, generator
from rankabstain._features.ranges import tamed
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import from_pairs
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.memory import require_memory
from rankabstain._runtime.progress import steps
from rankabstain._runtime.threads import serial_blas
from rankabstain._structure import DECOMPOSITIONS, PreferenceStructure
from rankabstain._types import Array, Features, Labels
from rankabstain.lvpc._pair import Bagged, OneWay, PairRows, Perceptrons, SparseRows

Ensemble = Perceptrons | Bagged | OneWay


@dataclass
class PairEnsembles:
    """All that LVPC has learnt.

    Attributes
    ----------
    ensembles : list
        One for each pair i < j, in the order of `itertools.combinations`.
    alpha, decomposition
        The estimator's arguments at the time of the fit.
    passes : int
        The most passes that any perceptron made over its rows.
    """

    ensembles: list[Ensemble]
    alpha: float
    decomposition: str
    passes: int

    @classmethod
    def fit(
        cls, X: Features, signs: Callable[[int, int], Array], weights: Array, m: int, settings: Any
    ) -> Self:
        """Fit an ensemble for each pair of m labels.

        `signs(i, j)` is 1 in the rows where i wins, -1 where j does, and 0 elsewhere. `settings` is
        the estimator, whose arguments are checked and read here.
        """
        alpha = check_number(settings.alpha, "alpha", 0, 0.5)
        decomposition = check_choice(settings.decomposition, "decomposition", DECOMPOSITIONS)
        n_members = check_count(settings.n_estimators, "n_estimators")
        check_count(settings.max_iter, "max_iter")
        check_number(settings.diagonal, "diagonal", strict=True)
        pairs = list(combinations(range(m), 2))
        sparse_rows = None
        if settings.estimator is None:
            n_bytes = 8.0 * len(pairs) * n_members * X.shape[1]
            require_memory(n_bytes, "The perceptrons", "Use fewer.")
            sparse_rows = SparseRows.of(tamed(X))

        ensembles: list[Ensemble] = []
        passes = 0
        source = generator(settings.random_state)
        with serial_blas():
            for i, j in steps(pairs, "pairs"):
                # To spawn all the streams first would take seconds with hundreds of labels.
                (rng,) = source.spawn(1)
                pair = PairRows.of(signs(i, j), weights)
                if pair.first_wins.all() or not pair.first_wins.any():
                    ensembles.append(OneWay.fit(pair))
                elif sparse_rows is None:
                    ensembles.append(Bagged.fit(X, pair, settings, rng))
                else:
                    perceptrons = Perceptrons.fit(sparse_rows, pair, settings, rng)
                    ensembles.append(perceptrons)
                    passes = max(passes, perceptrons.passes)
        if passes > settings.max_iter:
            warnings.warn(
                f"Some perceptrons stopped at max_iter={settings.max_iter}. Training is "
                "fastest with features scaled to about [-1, 1].",
                ConvergenceWarning,
                stacklevel=3,
            )
        return cls(ensembles, alpha, decomposition, passes)

    def structure(self, X: Features, labels: Labels) -> PreferenceStructure:
        """The structure of a chunk of checked rows."""
        with serial_blas():
            low, high = self._intervals(X)
        # A label is weakly preferred as far as even the doubting members agree.
        m = len(labels)
        weak = from_pairs(low, m, 1 - high) + np.eye(m)
        return PreferenceStructure(weak, labels, self.decomposition)

    def _intervals(self, X: Features) -> Array:
        """(2, n, pairs): the lower and the upper quantile of the chance that i precedes j."""
        intervals = np.empty((2, X.shape[0], len(self.ensembles)))
        # Perceptrons are set aside, since many pairs of them can predict at once.
        perceptrons = []
        their_pairs = []
        for pair, ensemble in enumerate(self.ensembles):
            if isinstance(ensemble, Perceptrons):
                perceptrons.append(ensemble)
                their_pairs.append(pair)
            else:
                intervals[..., pair] = ensemble.interval(X, self.alpha)
        if not perceptrons:
            return intervals

        # Each member has an output for each row and a slope for each feature, in a few copies.
        cells_per_pair = 4 * len(perceptrons[0].offsets) * sum(X.shape)
        for chunk in chunks(len(perceptrons), cells_per_pair):
            pairs = their_pairs[chunk]
            intervals[..., pairs] = Perceptrons.intervals(perceptrons[chunk], X, self.alpha)
        return intervals

    def export(self, n_features: int) -> Fields:
        """The fields in a saved model."""
        wins_and_losses = []
        members = []
        for ensemble in self.ensembles:
            if isinstance(ensemble, OneWay):
                wins_and_losses.append((ensemble.wins, ensemble.losses))
            else:
                members.append(ensemble.export())
        # Even without any such pair, the array must have its three axes.
        all_members = np.empty((0, n_features + 1, 1))
        if members:
            all_members = np.array(members)
        return {
            "alpha": self.alpha,
            "decomposition": self.decomposition,
            "passes": int(self.passes),
            "one_way": np.array([isinstance(ensemble, OneWay) for ensemble in self.ensembles]),
            "wins_and_losses": np.reshape(wins_and_losses, (-1, 2)),
            "members": all_members,
        }

    @classmethod
    def restore(cls, record: Record, m: int, n_features: int) -> Self:
        """The inverse of `export`, for m labels."""
        alpha = record.number("alpha", 0, 0.5)
        decomposition = record.choice("decomposition", DECOMPOSITIONS)
        passes = record.count("passes", 0)
        one_way = record.flags("one_way", (math.comb(m, 2),))
        n_one_way = int(one_way.sum())
        wins_and_losses = record.array("wins_and_losses", (n_one_way, 2), 0)
        members = record.array("members", (len(one_way) - n_one_way, n_features + 1, None))
        record.require(members.shape[2] > 0, "members", "not be empty")

        remaining_counts = iter(wins_and_losses)
        remaining_members = iter(members)
        ensembles: list[Ensemble] = []
        for is_one_way in one_way:
            if is_one_way:
                ensembles.append(OneWay(*next(remaining_counts)))
            else:
                ensembles.append(Perceptrons.restore(next(remaining_members)))
        return cls(ensembles, alpha, decomposition, passes)
