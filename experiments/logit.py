"""The logit's time and memory beside xlogit's, and how often its intervals cover the truth.

python experiments/logit.py speed coverage
"""

import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
from _common import parser, race, run_parts
from scipy import stats

import rankabstain as ra


def choices(attributes: np.ndarray, scores: np.ndarray, rng: np.random.Generator) -> tuple:
    """X with a column for each attribute and label, and Y with 1 for the choice and else 2."""
    n, m, width = attributes.shape
    names = [f"z{k}[{j}]" for j in range(m) for k in range(width)]
    chosen = (scores + rng.gumbel(size=(n, m))).argmax(axis=1)
    return pd.DataFrame(attributes.reshape(n, -1), columns=names), 2.0 - np.eye(m)[chosen]


def speed(args) -> pd.DataFrame:
    """100,000 choices among 10 labels with 10 attributes. xlogit skips its standard errors."""
    from xlogit import MultinomialLogit

    n, m, width = 100_000, 10, 10
    rng = np.random.default_rng(0)
    attributes = rng.normal(size=(n, m, width))
    X, Y = choices(attributes, attributes @ rng.normal(0, 0.5, width), rng)
    long = {
        "X": attributes.reshape(n * m, width),
        "y": (Y == 1).ravel(),
        "varnames": [f"z{k}" for k in range(width)],
        "alts": np.tile(np.arange(m), n),
        "ids": np.repeat(np.arange(n), m),
    }
    rows = {}
    for intercepts, n_jobs in product((False, True), (1, -1)):
        logit = ra.LogitRanker(intercepts=intercepts, n_jobs=n_jobs)
        peer = MultinomialLogit()
        options = {"fit_intercept": intercepts, "skip_std_errs": True, "verbose": 0}
        own, other = race(
            lambda logit=logit: logit.fit(X, Y),
            lambda peer=peer, options=options: peer.fit(**long, **options),
        )
        tracemalloc.start()
        logit.fit(X, Y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows[f"{intercepts=}, {n_jobs=}"] = {
            "seconds": own,
            "times as fast": other / own,
            "memory, in tables": peak / attributes.nbytes,
            "log-likelihood above xlogit's": logit.log_likelihood_ - peer.loglikelihood,
        }
    return pd.DataFrame(rows).T


def coverage(args) -> pd.DataFrame:
    """The share of runs in which the 95% interval holds the true coefficient of 1."""
    settings = {
        "500 rows": (500, 500, False),
        "60 rows": (60, 60, False),
        "500 rows, a rare attribute": (500, 500, True),
        "100 groups of 5 equal answers": (500, 100, False),
        "30 such groups, of uneven size": (500, 30, False),
    }
    rng = np.random.default_rng(0)
    rows = {}
    for name, (n, units, is_rare) in settings.items():
        covered = []
        for _ in range(args.runs):
            attributes = rng.normal(size=(units, 4, 2))
            if is_rare:
                attributes[:, :, 0] = rng.random((units, 4)) < 0.02
            X, Y = choices(attributes, attributes @ [1, -0.5], rng)
            groups = None
            critical = stats.norm.ppf(0.975)
            if units < n:
                sizes = rng.lognormal(size=units) if "uneven" in name else np.ones(units)
                groups = np.repeat(np.arange(units), np.ceil(n * sizes / sizes.sum()).astype(int))
                X = X.iloc[groups]
                Y = Y[groups]
                critical = stats.t.ppf(0.975, units - 1)
            logit = ra.LogitRanker().fit(X, Y, groups=groups)
            estimate, error = logit.coefficients_.loc["z0"]
            covered.append(abs(estimate - 1) < critical * error)
        rows[name] = {"coverage": np.mean(covered)}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--runs", type=int, default=1000)
    run_parts(options, "logit", speed, coverage)
