"""``rankabstain demo``: both families on images of digits, with no files and no network."""

from argparse import Namespace
from importlib.util import find_spec

import pandas as pd
from sklearn.model_selection import train_test_split

from rankabstain._runtime.files import write_files
from rankabstain.cli._output.pictures import curves_bytes, graph_bytes
from rankabstain.cli._output.results import check_destinations
from rankabstain.datasets import load_digits_ranking
from rankabstain.metrics import tradeoff_curve
from rankabstain.rankers import KNeighborsRanker
from rankabstain.rankings import to_orders

# The families that are compared, by their titles.
_FAMILIES = {"Plackett-Luce": "plackett_luce", "Mallows": "mallows"}
# The printed table has a line for each of these.
_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def run(args: Namespace) -> None:
    """Print how correctness rises with the threshold, and draw that and one order."""
    curve_path = args.out / "tradeoff.png"
    order_path = args.out / "order.png"
    check_destinations([curve_path, order_path], args)
    X, X_test, Y, Y_test = train_test_split(*load_digits_ranking(), random_state=args.seed)
    print(f"Ranking the ten digits for {len(X_test)} images, after learning from {len(X)}.")
    print("The rankings are model-labelled, by a naive Bayes classifier.\n", flush=True)

    rankers = {}
    curves = {}
    tables = {}
    for title, family in _FAMILIES.items():
        rankers[title] = KNeighborsRanker(model=family, n_jobs=args.jobs).fit(X, Y)
        distributions = rankers[title].predict_distribution(X_test)
        curves[title] = tradeoff_curve(Y_test, distributions)
        tables[title] = tradeoff_curve(Y_test, distributions, _THRESHOLDS)
    _print_side_by_side(tables)

    order = rankers["Plackett-Luce"].predict_order(X_test[:1], 0.9)[0]
    print(f"\nThe first image's true ranking:\n  {' > '.join(to_orders(Y_test[:1])[0])}")
    print(f"What Plackett-Luce asserts at threshold 0.9:\n  {order}")
    if find_spec("matplotlib") is None:
        print("\nFor the pictures too, run `pip install matplotlib`.")
        return
    write_files(
        {curve_path: curves_bytes(curves, "plot_tradeoff"), order_path: graph_bytes(order, "png")}
    )
    print(f"\nWrote {curve_path} and {order_path}")


def _print_side_by_side(tables: dict[str, pd.DataFrame]) -> None:
    """Print each family's gamma and completeness, with a line for each threshold."""
    titles = " " * len("threshold")
    headings = "threshold"
    for title in tables:
        titles += f"{title:>23}"
        headings += f"{'gamma':>9}{'completeness':>14}"
    print(titles)
    print(headings)
    for k, threshold in enumerate(_THRESHOLDS):
        line = f"{threshold:9.2f}"
        for table in tables.values():
            line += f"{table.gamma[k]:9.3f}{table.completeness[k]:14.3f}"
        print(line)
