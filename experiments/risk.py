"""Whether the error guarantees hold, and how much they leave asserted.

python experiments/risk.py              # the simulation, and the bundled digits
python experiments/risk.py elevators
"""

import warnings

import numpy as np
import pandas as pd
from _common import load, parser, save
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from tqdm import trange

import rankabstain as ra

TARGET = 0.05


class Exaggerator(BaseEstimator):
    """Its features are the true log-worths, which it multiplies."""

    def __init__(self, factor: float = 1.0) -> None:
        self.factor = factor

    def fit(self, X, Y):
        """Learn nothing but the labels."""
        self.labels_ = range(X.shape[1])
        return self

    def predict_pairwise(self, X):
        """Marginals that are right if the factor is 1."""
        return ra.PlackettLuce.from_log_worths(self.factor * X).pairwise()


def errors(Y, orders) -> dict[str, float]:
    Y = np.asarray(Y)
    wrong = np.asarray(orders) & (Y[:, :, None] > Y[:, None, :])
    return {
        "pairs": wrong.sum() / max(1, np.asarray(orders).sum()),
        "order": wrong.any(axis=(1, 2)).mean(),
        "completeness": ra.metrics.completeness_score(orders),
    }


def simulate(factor: float, guarantee: str) -> list[dict]:
    rng = np.random.default_rng(0)
    warnings.filterwarnings("ignore", "max_error")  # Such a calibration counts as abstaining.

    def draw(n: int):
        u = 2 * rng.normal(size=(n, 5))
        return u, ra.PlackettLuce.from_log_worths(u).sample(1, rng)[0]

    u, Y = draw(100_000)
    ranker = FrozenEstimator(Exaggerator(factor).fit(u, Y))
    P, control = ranker.predict_pairwise(u), ra.RiskControlledRanker(ranker, TARGET, guarantee)
    levels = [control.fit(*draw(1000)).threshold_ for _ in trange(200, disable=None, leave=False)]
    return [errors(Y, ra.threshold(P, q, keep_values=False)) for q in levels]


def on_data(X, Y, guarantee: str) -> list[dict]:
    results = []
    for seed in trange(10, disable=None, leave=False):
        train, rest = np.array_split(np.random.default_rng(seed).permutation(len(X)), 2)
        held, test = np.split(rest, [min(2000, len(rest) // 2)])
        forest = ra.ForestRanker(n_jobs=-1, random_state=seed).fit(X[train], Y[train])
        control = ra.RiskControlledRanker(FrozenEstimator(forest), TARGET, guarantee).fit(
            X[held], Y[held]
        )
        results.append(errors(Y[test], control.predict(X[test])))
    return results


def main() -> None:
    options = parser(__doc__)
    options.add_argument("set", nargs="?", default="digits")
    args = options.parse_args()
    X, Y = map(np.asarray, load(args.set, args))
    rows = []
    for guarantee in ("pairs", "order"):
        runs = {
            f"simulated, log-worths x {factor}": simulate(factor, guarantee) for factor in (1, 10)
        }
        for name, results in {**runs, args.set: on_data(X, Y, guarantee)}.items():
            table = pd.DataFrame(results)
            error = table[guarantee]
            rows.append(
                [
                    guarantee,
                    name,
                    error.mean(),
                    error.sem(),
                    (error > TARGET).mean(),
                    table.completeness.mean(),
                ]
            )
    table = pd.DataFrame(
        rows, columns=["guarantee", "problem", "error", "error_se", "over target", "completeness"]
    )
    print(table.round(4).to_string(index=False))
    save(args, "risk", table)


if __name__ == "__main__":
    main()
