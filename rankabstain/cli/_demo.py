"""``rankabstain demo``."""

from argparse import Namespace
from importlib.util import find_spec

from sklearn.model_selection import train_test_split

from rankabstain._runtime.files import write_files
from rankabstain.cli._inputs import steps
from rankabstain.cli._outputs import check_destinations, curves_bytes, graph_bytes
from rankabstain.datasets import load_digits_ranking
from rankabstain.metrics import tradeoff_curve
from rankabstain.rankers import KNeighborsRanker
from rankabstain.rankings import to_orders

_MODELS = {"Plackett-Luce": "plackett_luce", "Mallows": "mallows"}
_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def run(args: Namespace) -> None:
    curve_path, order_path = args.out / "tradeoff.png", args.out / "order.png"
    check_destinations([curve_path, order_path], args)
    X, new, Y, truth = train_test_split(*load_digits_ranking(), random_state=args.seed)
    print(f"Ranking the ten digits for {len(new)} images, after learning from {len(X)}.")
    print("The rankings are model-labelled, by a naive Bayes classifier.\n", flush=True)
    rankers, tables, curves = [], [], {}
    with steps(len(_MODELS)) as bar:
        for name, model in _MODELS.items():
            rankers.append(KNeighborsRanker(model=model, n_jobs=args.jobs).fit(X, Y))
            models = rankers[-1].predict_distribution(new)
            curves[name] = tradeoff_curve(truth, models)
            tables.append(tradeoff_curve(truth, models, _THRESHOLDS))
            bar.update()
    print(" " * 9 + "".join(f"{name:>23}" for name in _MODELS))
    print("threshold" + f"{'gamma':>9}{'completeness':>14}" * len(_MODELS))
    for k, q in enumerate(_THRESHOLDS):
        print(f"{q:9.2f}" + "".join(f"{t.gamma[k]:9.3f}{t.completeness[k]:14.3f}" for t in tables))
    order = rankers[0].predict_order(new[:1], 0.9)[0]
    print(f"\nThe first image's true ranking:\n  {' > '.join(to_orders(truth[:1])[0])}")
    print(f"What Plackett-Luce asserts at threshold 0.9:\n  {order}")
    if find_spec("matplotlib") is None:
        print("\nFor the pictures too, run `pip install matplotlib`.")
        return
    write_files(
        {curve_path: curves_bytes(curves, "plot_tradeoff"), order_path: graph_bytes(order, "png")}
    )
    print(f"\nWrote {curve_path} and {order_path}")
