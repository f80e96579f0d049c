"""Rankings drawn from known distributions."""

import numpy as np

from rankabstain._data.validation import check_count, check_number, generator
from rankabstain._types import Array, Seed
from rankabstain.distributions import Distribution, _get_family


def make_rankings(
    n_samples: int = 500,
    n_features: int = 5,
    n_labels: int = 5,
    *,
    model: str = "plackett_luce",
    distance: str = "kendall",
    sharpness: float = 2.0,
    random_state: Seed = None,
) -> tuple[Array, Array, Distribution]:
    """Normal features, and for each row one ranking from a distribution that is returned too.

    Each label has a score that is linear in the features, with variance about 1.

    Parameters
    ----------
    n_samples, n_features, n_labels : int
        The numbers of rows, features and labels.
    model : {"plackett_luce", "mallows"}
        The log-worths are `sharpness` times the scores; or their order is the centre, and θ is
        `sharpness`.
    distance : str
        The Mallows model's distance between rankings.
    sharpness : float
        How closely the rankings follow the scores; 0 gives pure noise.
    random_state : int or generator, optional
        The seed of every random choice.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
    Y : ndarray of shape (n_samples, n_labels)
    truth : a batch of n_samples distributions

    Examples
    --------
    >>> X, Y, truth = make_rankings(100, n_labels=4, random_state=0)
    >>> Y.shape, truth.pairwise().shape
    ((100, 4), (100, 4, 4))
    """
    n_samples = check_count(n_samples, "n_samples")
    n_features = check_count(n_features, "n_features")
    sharpness = check_number(sharpness, "sharpness")
    rng = generator(random_state)
    n_labels = check_count(n_labels, "n_labels", 2)
    # The division keeps the variance of a score at about 1, however many features add to it.
    slopes = rng.normal(size=(n_features, n_labels)) / np.sqrt(n_features)
    X = rng.normal(size=(n_samples, n_features))
    truth = _get_family(model, distance).from_scores(X @ slopes, sharpness)
    Y = truth.sample(1, rng)[0]
    return X, Y, truth
