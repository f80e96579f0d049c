"""A small fitted model of every kind, and all that each predicts.

    python -m tests.storage.models FOLDER [NAME ...]

writes them to FOLDER with their predictions. Those of tests/storage/format_1 stand for the files
that users keep, so they are never written again; a new kind adds a file.
"""

import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import rankabstain as ra
from rankabstain._estimators.unwrap import unwrap
from rankabstain.preprocessing import Preparer
from rankabstain.rankers._stacking._smooth import SmoothRanker

# The inputs are formulas, since a stream of random numbers may change with numpy's version.
ROWS = np.arange(46)
NUMBERS = np.sin(np.outer(ROWS**1.5, [1.0, 2.3, 3.7]))
COSTS = NUMBERS @ [[2, -1, 0, 1], [0, 1, -2, 0], [0, 0, 1, -1]] + np.sin(
    np.outer(ROWS**2, [1, 2, 3, 4])
)
NAMED = pd.DataFrame(NUMBERS, columns=["mass", "heat", "âge"])
GAPS = NAMED.mask(np.c_[ROWS % 7] == [1, 9, 2])
INPUTS = {
    "array": NUMBERS,
    "named": NAMED,
    "gaps": GAPS,
    "sparse": sparse.csr_matrix(NUMBERS * (NUMBERS > 0)),
    "wide": np.sin(np.outer(ROWS**1.5, np.arange(151) ** 0.5)),
    "distances": abs(NUMBERS[:, None] - NUMBERS[:40]).sum(axis=2),
    "raw": GAPS.assign(
        kind=np.array(["oak", "elm", None, "=1"], object)[ROWS % 4],
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS * 17 % 40, "D"),
        took=pd.to_timedelta(ROWS % 9, "min"),
    ),
}
WORDS = [a + b + c for a in "bdfgkl" for b in "aeiou" for c in "prstvwxyzh"] + ["żółw", "x", "42"]
INPUTS["words"] = INPUTS["raw"].assign(
    note=[" ".join(WORDS[(37 * row + 13 * k) % 303] for k in range(30)) for row in ROWS]
)
INPUTS["attributes"] = INPUTS["raw"].assign(
    **{
        f"price[{label}]": np.cos(ROWS * (j + 2)) for j, label in enumerate(["a", "b", "Łódź", "d"])
    },
    **{"seat[a]": np.array(["hard", "soft", None])[ROWS % 3], "seat[b]": "soft"},
)
INPUTS["attributes"].loc[[41, 44], "price[d]"] = np.nan
INPUTS["none"] = np.empty((46, 0))
DESCRIPTORS = pd.DataFrame(
    {"size": [1, 4, 2, np.nan, 3], "metal": ["Pd", "Ni", "Pd", "Cu", "Ni"]},
    ["a", "b", "Łódź", "d", "new"],
)
RANKS = pd.DataFrame(COSTS[:40], columns=["a", "b", "Łódź", "d"])
TARGETS = {
    "named": RANKS,
    "numbered": COSTS[:40],
    "tuples": RANKS.set_axis([("x", 1), ("x", 2.5), 7, True], axis=1),
    "tied": (RANKS / 2).round(),
    "mixed": RANKS.rank(axis=1)
    .clip(upper=np.c_[3 + ROWS[:40] % 2])
    .mask(np.c_[ROWS[:40] % 9] == range(4)),
    # These follow the category and the date of the raw table.
    "camps": RANKS.add(np.c_[ROWS[:40] % 4 == 2] * [9, 0, 0, 0]).add(
        np.c_[ROWS[:40] * 17 % 40 > 19] * [0, 9, 0, 0]
    ),
    "unconnected": RANKS.assign(d=np.nan),
    "wild": RANKS.assign(d=1e9 + ROWS[:40]),
    "one way": RANKS.assign(d=99),
    "pairs": (COSTS[:40, :, None] < COSTS[:40, None]) & (np.add.outer(range(4), range(4)) != 3),
    "matches": ra.rankings.from_matches(ROWS[:40] % 3, 3 + ROWS[:40] % 2, ROWS[:40] % 5 // 2 / 2),
    "classes": np.array(["cat", "dog", "eel"])[COSTS[:40, :3].argmin(axis=1)],
    "codes": 10 * COSTS[:40, :3].argmin(axis=1),
}
FEW = {"n_estimators": 3, "random_state": 0}
LINEAR, KNN = ra.LinearRanker(alpha=1), ra.KNeighborsRanker(5)
LVPC = ra.LVPCClassifier(**FEW)


def frozen():
    return FrozenEstimator(ra.LinearRanker(alpha=1).fit(NUMBERS[:40], RANKS.iloc[:, ::-1]))


# For each name: the estimator, its input and its target.
ESTIMATORS = {
    "consensus": (ra.ConsensusRanker(), "raw", "unconnected"),
    "consensus-mallows": (ra.ConsensusRanker("mallows", "hamming"), "array", "named"),
    "consensus-ties": (ra.ConsensusRanker("plackett_luce", ties="equal"), "array", "tied"),
    "neighbors": (ra.KNeighborsRanker(), "named", "mixed"),
    "neighbors-mallows": (ra.KNeighborsRanker(6, "mallows", "footrule"), "array", "mixed"),
    "neighbors-ties": (ra.KNeighborsRanker(9, ties="equal"), "sparse", "matches"),
    "neighbors-metric": (
        ra.KNeighborsRanker(4, "vote", metric="seuclidean", metric_params={"V": np.r_[1.0, 2, 3]}),
        "array",
        "pairs",
    ),
    "neighbors-precomputed": (ra.KNeighborsRanker(4, metric="precomputed"), "distances", "tuples"),
    "forest": (ra.ForestRanker(oob_score=True, **FEW), "named", "numbered"),
    "forest-mallows": (ra.ForestRanker(model="mallows", **FEW), "sparse", "mixed"),
    "forest-ties": (ra.ForestRanker(ties="equal", **FEW), "array", "tied"),
    "forest-raw": (ra.ForestRanker(**FEW), "raw", "named"),
    "cost-wild": (ra.CostRanker(**FEW), "named", "wild"),
    "cost": (ra.CostRanker(**FEW), "raw", "unconnected"),
    "cost-numbered": (ra.CostRanker(**FEW), "sparse", "numbered"),
    "linear": (ra.LinearRanker(), "named", "named"),
    "linear-mallows": (ra.LinearRanker("mallows", alpha=1), "sparse", "numbered"),
    "linear-words": (LINEAR, "words", "named"),
    "linear-ties": (ra.LinearRanker(alpha=1, ties="equal"), "array", "tied"),
    "logit": (ra.LogitRanker(reference="b"), "attributes", "mixed"),
    "logit-unseen": (ra.LogitRanker(DESCRIPTORS[["size"]]), "none", "unconnected"),
    "logit-calibrated": (ra.CalibratedRanker(ra.LogitRanker(alpha=1), cv=2), "attributes", "named"),
    "logit-guarded": (ra.GuardedRanker(ra.LogitRanker(alpha=1)), "attributes", "named"),
    "dyad": (ra.DyadRanker(DESCRIPTORS, random_state=0), "attributes", "unconnected"),
    "pairwise": (ra.PairwiseRanker(), "named", "one way"),
    "pairwise-ties": (ra.PairwiseRanker(LogisticRegression(C=3), ties="equal"), "array", "tied"),
    "pairwise-votes": (ra.PairwiseRanker(RidgeClassifier(), **FEW, ties="equal"), "array", "tied"),
    "lvpc": (ra.LVPCRanker(**FEW), "named", "one way"),
    "lvpc-bagged": (ra.LVPCRanker(LinearSVC(), decomposition="product", **FEW), "array", "named"),
    "classifier": (LVPC, "sparse", "codes"),
    "rejecting": (
        ra.RejectingClassifier(make_pipeline(Preparer(), preprocessing.MaxAbsScaler(), LVPC), 0.8),
        "raw",
        "classes",
    ),
    "stack": (ra.StackingRanker(random_state=0), "raw", "named"),
    "stack-ties": (ra.StackingRanker([KNN, LINEAR], cv=2, ties="equal"), "raw", "tied"),
    "stack-frozen": (lambda: ra.StackingRanker([frozen(), KNN], cv=2), "array", "named"),
    "smooth": (SmoothRanker(curved=True, ties="equal"), "wide", "tied"),
    "abstaining": (
        ra.AbstainingRanker(GridSearchCV(KNN, {"n_neighbors": [3, 7]}), 0.7),
        "named",
        "named",
    ),
    "risk": (ra.RiskControlledRanker(ra.CostRanker(**FEW), 0.3, "order"), "raw", "named"),
    "guarded": (ra.RiskControlledRanker(ra.GuardedRanker(LINEAR), 0.3, "best"), "raw", "named"),
    "guarded-sparse": (ra.GuardedRanker(KNN), "sparse", "numbered"),
    "bagging": (ra.BaggingRanker(LINEAR, 3), "named", "named"),
    "calibrated": (ra.CalibratedRanker(KNN, cv=2), "named", "named"),
    "calibrated-mallows": (
        ra.CalibratedRanker(ra.KNeighborsRanker(5, "mallows"), cv=2),
        "array",
        "named",
    ),
    "calibrated-vote": (
        ra.CalibratedRanker(ra.KNeighborsRanker(5, "vote"), cv=2),
        "array",
        "numbered",
    ),
    "calibrated-ties": (
        ra.CalibratedRanker(ra.KNeighborsRanker(5, ties="equal"), cv=2),
        "array",
        "tied",
    ),
    "pipeline": (
        make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True),
            preprocessing.RobustScaler(with_centering=False),
            preprocessing.MinMaxScaler((-1, 1), clip=True),
            "passthrough",
            PCA(4, whiten=True),
            preprocessing.StandardScaler(),
            TruncatedSVD(3),
            preprocessing.Normalizer("l1"),
            LINEAR,
        ),
        "gaps",
        "named",
    ),
    "tree": (ra.TreeRanker(0.999, 4), "raw", "camps"),
    "tree-ties": (ra.TreeRanker(0.9, 4, ties="equal"), "array", "matches"),
}
DISPUTE = ra.rankings.from_orders(["a > b > c", "d > e"])
DISTRIBUTIONS = {
    "plackett-luce": lambda: ra.PlackettLuce.fit(RANKS),
    "plackett-luce-batch": lambda: ra.PlackettLuce.from_log_worths(COSTS[:3]),
    "mallows": lambda: ra.Mallows.fit(DISPUTE),
    "mallows-batch": lambda: ra.Mallows([2, 1, 2], [0, 0.7, np.inf], "ulam"),
    "mixture": lambda: ra.Mixture.fit(RANKS, n_components=2, random_state=0),
    "mixture-mallows": lambda: ra.Mixture([[1, 2], [3, 0]], ra.Mallows(COSTS[:2], [0.5, 1])),
}
NAMES = [*ESTIMATORS, *DISTRIBUTIONS]
METHODS = ["predict", "predict_pairwise", "predict_order", "predict_costs", "predict_best"]
METHODS += ["conflict", "ignorance", "familiarity", "apply"]
ATTRIBUTES = ["labels_", "classes_", "threshold_", "certified_", "level_", "coef_", "prior_"]
ATTRIBUTES += ["feature_importances_", "oob_pairwise_", "feature_names_in_", "labels", "bic"]
ATTRIBUTES += ["coefficients_", "log_likelihood_"]


@cache
def fitted(name):
    if name in DISTRIBUTIONS:
        return DISTRIBUTIONS[name]()
    estimator, X, Y = ESTIMATORS[name]
    estimator = clone(estimator) if hasattr(estimator, "fit") else estimator()
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(INPUTS[X][:40], TARGETS[Y])


def predictions(name, model):
    """Arrays of numbers or of text, by the name of what gives them."""
    found = {
        key: getattr(model, key) for key in ATTRIBUTES if getattr(model, key, None) is not None
    }
    if name in DISTRIBUTIONS:
        found |= {key: getattr(model, key)() for key in ("pairwise", "mode")}
        found["log_prob"] = model.log_prob(np.arange(len(model.labels)))
    else:
        new = INPUTS[ESTIMATORS[name][1]][40:]
        model, new = unwrap(model, new)
        found |= {key: getattr(model, key)(new) for key in METHODS if hasattr(model, key)}
        if isinstance(found.get("predict"), np.ma.MaskedArray):
            found |= {"predict": found["predict"].data, "rejected": found["predict"].mask}
        if hasattr(model, "predict_structure"):
            found["conflict"] = model.predict_structure(new).conflict
        if hasattr(model, "predict_distribution"):
            found["distribution"] = model.predict_distribution(new).pairwise()
        if hasattr(model, "shortlist"):
            found["shortlist"] = model.shortlist(new, 2)
    arrays = {key: np.asarray(value) for key, value in found.items()}
    return {k: np.array(repr(a.tolist())) if a.dtype == object else a for k, a in arrays.items()}


def assert_same(found, expected, tolerance=0.0):
    for key, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(found[key], values, atol=tolerance, rtol=0, err_msg=key)
        else:
            np.testing.assert_array_equal(found[key], values, err_msg=key)


if __name__ == "__main__":
    folder, *chosen = sys.argv[1:]
    for name in chosen or NAMES:
        if not (path := Path(folder, f"{name}.model")).exists():
            ra.save(fitted(name), path)
            np.savez_compressed(path.with_suffix(".npz"), **predictions(name, fitted(name)))
