"""Ranking tasks made from the classification sets that scikit-learn ships."""

from typing import Any

import pandas as pd
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.naive_bayes import GaussianNB

from rankabstain._data.targets import positions_of


def _rank_classes(data: Any, smoothing: float = 1e-9) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features of one of scikit-learn's sets, and its classes as naive Bayes ranks them.

    `smoothing` is the share of the largest variance that is added to every feature's.
    """
    X = data.data
    model = GaussianNB(var_smoothing=smoothing).fit(X, data.target)
    # Probabilities would underflow to 0 and tie the unlikely classes. Their logarithms do not.
    log_chances = model.predict_joint_log_proba(X)
    ranks = positions_of(-log_chances) + 1
    return X, pd.DataFrame(ranks, columns=[str(name) for name in data.target_names])


def load_digits_ranking() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Images of digits, X (1797, 64), with the ten digits ranked for each, Y (1797, 10).

    The rankings are model-labelled: a naive Bayes classifier orders the classes, as in the standard
    benchmarks. The images are Alpaydin and Kaynak's, from the UCI repository.

    Examples
    --------
    >>> X, Y = load_digits_ranking()
    >>> X.shape, Y.shape
    ((1797, 64), (1797, 10))
    """
    # Without smoothing, the pixels that are blank throughout a class would decide every ranking.
    return _rank_classes(load_digits(as_frame=True), smoothing=0.05)


def load_iris_ranking() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fisher's irises, X (150, 4), with the species model-labelled by naive Bayes, Y (150, 3).

    Examples
    --------
    >>> list(load_iris_ranking()[1])
    ['setosa', 'versicolor', 'virginica']
    """
    return _rank_classes(load_iris(as_frame=True))


def load_wine_ranking() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Forina's wines, X (178, 13), with the cultivars model-labelled by naive Bayes, Y (178, 3).

    Examples
    --------
    >>> load_wine_ranking()[1].shape
    (178, 3)
    """
    return _rank_classes(load_wine(as_frame=True))
