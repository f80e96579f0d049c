"""Speed as ratios to other implementations, measured side by side with warm kernels.

    python experiments/speed.py [neighbors search fit threshold marginals lvpc]

It needs the `bench` extra, Python 3.13 for scikit-lr, and the benchmark sets.
"""

import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _common import load, parser, race, save
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import expit
from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import rankabstain as ra

LARGE, OTHERS = ["elevators", "pendigits", "fried"], ["vowel", "wisconsin", "spo", "calhousing"]
Row = tuple[str, float, float]


def first_fold(name: str, args) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X, Y = (np.ascontiguousarray(table) for table in load(name, args))
    train, test = next(KFold(5, shuffle=True, random_state=0).split(X))
    scaler = StandardScaler().fit(X[train])
    return scaler.transform(X[train]), Y[train], scaler.transform(X[test])


def neighbors(args) -> Iterator[Row]:
    """Ours on 2 threads, against scikit-lr on whichever of 1 and 2 suits it."""
    from sklr.neighbors import KNeighborsLabelRanker

    warnings.filterwarnings("ignore", module="sklr")

    def ours(model, X, Y, new):
        ra.KNeighborsRanker(20, model, weights="uniform", n_jobs=2).fit(X, Y).predict_order(new)

    def theirs(model, threads, X, Y, new):
        KNeighborsLabelRanker(20, model=model, n_jobs=threads).fit(X, Y).predict(new)

    for model in ("plackett_luce", "mallows"):
        each = []
        for name in LARGE + OTHERS:
            data, results = first_fold(name, args), []
            for threads in (1, 2):
                with threadpool_limits(threads):
                    results.append(
                        race(partial(ours, model, *data), partial(theirs, model, threads, *data))
                    )
            times = np.min(results, axis=0)
            each.append(times)
            yield f"{model}, {name}", *times
        yield f"{model}, geometric mean of the first three", *gmean(each[: len(LARGE)])
        yield f"{model}, geometric mean of all seven", *gmean(each)


def search(args) -> Iterator[Row]:
    """The built-in search against the best library search, on one thread.

    The search is private, so this one comparison reaches inside the package.
    """
    from rankabstain.rankers._neighbors._search import Index

    searches = [
        lambda X, _, new: Index(X, "euclidean", None).neighborhoods(new, 20),
        lambda X, _, new: KDTree(X).query(new, 21),
        *(
            lambda X, _, new, a=a: NearestNeighbors(algorithm=a).fit(X).kneighbors(new, 21)
            for a in ("brute", "kd_tree")
        ),
    ]
    for name in LARGE + OTHERS:
        data = first_fold(name, args)
        with threadpool_limits(1):
            ours, *others = race(*(partial(each, *data) for each in searches))
        yield name, ours, min(others)


def fit(args) -> Iterator[Row]:
    import choix

    Y = load("spo", args)[1].to_numpy()
    theirs = partial(choix.ilsr_rankings, Y.shape[1], np.argsort(Y).tolist())
    yield (
        "Plackett-Luce on spo, against choix",
        *race(partial(ra.PlackettLuce.fit, Y, prior=0), theirs),
    )


def numpy_closure(P: np.ndarray, q: float) -> np.ndarray:
    W = P.copy()
    for via in range(P.shape[1]):
        np.maximum(W, np.minimum(W[:, :, via, None], W[:, None, via, :]), out=W)
    floor = np.minimum(W, W.swapaxes(1, 2)).max(axis=(1, 2), keepdims=True)
    return np.maximum(q, floor) < W


def threshold(args) -> Iterator[Row]:
    """One thread each."""
    rng = np.random.default_rng(0)
    u = rng.normal(size=(1_000_000, 10))
    model = ra.PlackettLuce.from_log_worths(u)
    times = race(
        lambda: np.asarray(ra.threshold(model, 0.8)),
        lambda: expit(u[:, :, None] - u[:, None, :]) > 0.8,
    )
    yield "1,000,000 models", *times
    upper = np.triu(rng.random((100_000, 10, 10)), 1)
    P = upper + np.tril(1 - upper.swapaxes(1, 2), -1)
    assert np.array_equal(ra.threshold(P, 0.5), numpy_closure(P, 0.5))
    for keep in (True, False):
        times = race(
            partial(ra.threshold, P, 0.5, keep_values=keep), partial(numpy_closure, P, 0.5)
        )
        yield f"100,000 cyclic relations, keep_values={keep}", *times


def marginals(args) -> Iterator[Row]:
    """10,000 rows with their own θ, building the table included, against one exact row."""
    theta = np.geomspace(1e-3, 10, 10_000)
    for name in ("kendall", "hamming", "footrule", "spearman", "spearman_rho"):
        ra.Mallows(range(5), theta[:2], name).pairwise()
        started = time.perf_counter()
        ra.Mallows(range(16), theta, name).pairwise()
        batch = time.perf_counter() - started
        yield name, batch, *race(ra.Mallows(range(16), 0.1, name).pairwise)


def lvpc(args) -> Iterator[Row]:
    """One thread each. scikit-learn's perceptron gets the diagonal as extra, sparse columns.

    It cannot stop when no mistake is left, so it makes the number of passes that one of ours needs
    on average. The "plain" line is a different ensemble: no diagonal, and stopping by default.
    """

    def theirs(X, y, augmented, **options):
        for seed in range(100):
            order = np.random.default_rng(seed).permutation(len(y))
            member = Perceptron(shuffle=False, **options).fit(augmented[order], y[order])
            LogisticRegression().fit(X @ member.coef_[:, : X.shape[1]].T + member.intercept_, y)

    for name in ("heart_scale", "breast-cancer_scale", "diabetes_scale", "sonar_scale"):
        data = ra.io.read_classes(Path(args.data, "libsvm", name))
        X, y = data.X[::2].toarray(), data.y[::2]
        passes = int(
            np.mean(
                [ra.LVPCClassifier(None, 1, random_state=s).fit(X, y).n_iter_ for s in range(20)]
            )
        )
        augmented = sparse.hstack([X, np.ones((len(y), 1)), sparse.eye(len(y))], format="csr")
        with threadpool_limits(1):
            ours, same, plain = race(
                partial(ra.LVPCClassifier(random_state=0).fit, X, y),
                partial(theirs, X, y, augmented, tol=None, max_iter=passes, fit_intercept=False),
                partial(theirs, X, y, X),
            )
        yield f"{name}, {passes} passes", ours, same
        yield f"{name}, plain", ours, plain


PARTS = {part.__name__: part for part in (neighbors, search, fit, threshold, marginals, lvpc)}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", help=f"among {', '.join(PARTS)}; default: all")
    args, rows = options.parse_args(), []
    for part in args.parts or PARTS:
        for work, ours, other in PARTS[part](args):
            rows.append([part, work, ours, other, other / ours])
            print(f"{part:10}{work:52}{ours:9.4f} s{other:9.4f} s{other / ours:9.2f}x", flush=True)
    save(args, "speed", pd.DataFrame(rows, columns=["part", "work", "ours", "other", "ratio"]))


if __name__ == "__main__":
    main()
