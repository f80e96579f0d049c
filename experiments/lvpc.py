"""LVPC's accuracy-rejection curves over 10 random half splits, and its two illustrations.

python experiments/lvpc.py              # scikit-learn's bundled classes
python experiments/lvpc.py --data DIR   # every file in DIR/libsvm
"""

from pathlib import Path

import numpy as np
import pandas as pd
from _common import grid_options, grid_parser, save
from matplotlib import pyplot as plt
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler

import rankabstain as ra

REJECTION = np.arange(46) / 50
MEASURES = ["conflict", "ignorance"]


def one_split(X, y, rescale: bool, seed: int) -> list[np.ndarray]:
    X, new, y, truth = train_test_split(X, y, test_size=0.5, random_state=seed)
    if rescale:
        scaler = MinMaxScaler((-1, 1)).fit(X)
        X, new = scaler.transform(X), scaler.transform(new)
    clf = ra.LVPCClassifier(random_state=seed).fit(X, y)
    doubts = (getattr(clf, measure)(new) for measure in MEASURES)
    curves = (ra.metrics.accuracy_rejection_curve(truth, clf.predict(new), d) for d in doubts)
    return [np.interp(REJECTION, curve.rejection, curve.accuracy) for curve in curves]


def load_sets(data: str | None) -> dict[str, tuple]:
    if data is None:
        names = ["breast_cancer", "iris", "wine"]
        return {name: (*getattr(datasets, f"load_{name}")(return_X_y=True), True) for name in names}
    files = {path.name: ra.io.read_classes(path) for path in sorted(Path(data, "libsvm").iterdir())}
    return {name: (file.X, file.y, False) for name, file in files.items()}


def illustrate(args) -> None:
    X, y = datasets.make_blobs(40, centers=[[-0.4, 0], [0.4, 0]], cluster_std=0.25, random_state=0)
    clf = ra.LVPCClassifier(random_state=0).fit(X, y)
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    for ax, measure in zip(axes, MEASURES, strict=True):
        ra.plotting.plot_uncertainty_map(clf, X, y, measure, ax)
    save(args, "lvpc-map", figure=figure)
    X, y = datasets.load_digits(return_X_y=True)
    clf = ra.LVPCClassifier(random_state=0).fit(X[:300] / 16, y[:300])
    hardest = X[300:][[clf.ignorance(X[300:] / 16).argmax()]] / 16
    save(
        args,
        "lvpc-structure",
        figure=ra.plotting.plot_structure(clf.predict_structure(hardest)[0])[0].figure,
    )


def main() -> None:
    args = grid_parser(__doc__).parse_args()
    sets = load_sets(args.data)
    cells = [(*data, seed) for data in sets.values() for seed in range(10)]
    results = ra.evaluation.run_grid(one_split, cells, **grid_options(args))
    means = np.reshape(results, (len(sets), 10, 2, -1)).mean(axis=1)
    rows = -(-len(sets) // 4)
    figure, curves = plt.figure(figsize=(12, 2.6 * rows), layout="constrained"), []
    for k, name in enumerate(sets):
        ax = figure.add_subplot(rows, min(4, len(sets)), k + 1, title=name)
        for measure, accuracy in zip(MEASURES, means[k], strict=True):
            curves.append(
                pd.DataFrame(
                    {"set": name, "by": measure, "rejection": REJECTION, "accuracy": accuracy}
                )
            )
            ra.plotting.plot_accuracy_rejection(curves[-1], ax, measure if k == 0 else None)
    table = pd.DataFrame(
        np.c_[means[:, 0, 0], means[:, :, 25]],
        list(sets),
        ["none rejected", *(f"half by {m}" for m in MEASURES)],
    )
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())
    save(args, "lvpc", pd.concat(curves), figure)
    illustrate(args)


if __name__ == "__main__":
    main()
