"""Mixtures on the ballots of Dublin North: held-out likelihood, and speed beside plain EM.

    python experiments/mixture.py --data DIR   # reads PrefLib's DIR/real/00001-00000001.soi

A fifth of the voters is held out. Plain EM runs 60 rounds from one start, through the public
`PlackettLuce.fit` and `log_prob`.
"""

import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _common import parser, save
from scipy.special import softmax

import rankabstain as ra


def plain_em(Y: np.ndarray, counts: np.ndarray, k: int, rounds: int = 60) -> ra.Mixture:
    memberships = np.random.default_rng(0).dirichlet(np.ones(k), len(Y))
    for _ in range(rounds):
        shares = counts @ memberships
        models = [ra.PlackettLuce.fit(Y, counts * own) for own in memberships.T]
        logs = np.transpose([model.log_prob(Y) for model in models])
        memberships = softmax(logs + np.log(shares), axis=1)
    return ra.Mixture(shares, models)


def main() -> None:
    args = parser(__doc__).parse_args()
    data = ra.io.read_rankings(Path(args.data or ".", "real/00001-00000001.soi"), unranked="last")
    Y, counts = data.Y.to_numpy(), np.asarray(data.sample_weight, int)
    test = np.random.default_rng(0).binomial(counts, 0.2)
    train = Y[counts > test], (counts - test)[counts > test]
    fit = partial(ra.Mixture.fit, *train, random_state=0)
    methods = {f"{k} Plackett-Luce": partial(fit, k) for k in (1, 5, 10, "auto")}
    methods |= {f"{k} Mallows": partial(fit, k, "mallows") for k in (1, "auto")}
    methods["10 by plain EM"] = partial(plain_em, *train, 10)
    for warm_up in (partial(fit, 1), partial(fit, 1, "mallows"), partial(plain_em, *train, 1, 1)):
        warm_up()
    rows = {}
    for name, method in methods.items():
        started = time.perf_counter()
        mixture = method()
        rows[name] = {
            "seconds": time.perf_counter() - started,
            "components": len(mixture.weights),
            "held-out log-likelihood": np.average(mixture.log_prob(Y[test > 0]), 0, test[test > 0]),
        }
    table = pd.DataFrame(rows).T
    table["times as fast as plain EM"] = table.seconds.iloc[-1] / table.seconds
    print(table.round(3).to_string())
    save(args, "mixture", table.reset_index(names="method"))


if __name__ == "__main__":
    main()
