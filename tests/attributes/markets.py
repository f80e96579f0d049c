"""Seeded choices among labels that have a price in each row, and a quality."""

import numpy as np
import pandas as pd


def market(n, m=5, seed=0, on_offer=1.0, top=None):
    """X, Y and the label features. Y ties for last the labels not on offer or beyond the `top`."""
    rng = np.random.default_rng(seed)
    labels = list("abcdefghijkl"[:m])
    features = pd.DataFrame({"quality": np.linspace(-1, 1, m)}, labels)
    prices = rng.normal(size=(n, m))
    offered = rng.random((n, m)) < on_offer
    offered[np.arange(n)[:, None], rng.random((n, m)).argsort(axis=1)[:, :2]] = True
    utility = features.quality.to_numpy() - 1.5 * prices + rng.gumbel(size=(n, m))
    ranks = np.where(offered, -utility, np.inf).argsort(axis=1).argsort(axis=1) + 1.0
    ranks[~offered | (ranks > (top or m))] = m
    X = pd.DataFrame(np.where(offered, prices, np.nan), columns=[f"price[{j}]" for j in labels])
    return X, pd.DataFrame(ranks, columns=labels), features


def offers(X):
    """Boolean (n, m), for an X of prices alone."""
    return X.notna().to_numpy()
