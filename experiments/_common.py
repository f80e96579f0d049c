"""Options and output that the experiments share."""

import argparse
import os
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

import rankabstain as ra

matplotlib.use("Agg")

BUNDLED = {
    "digits": ra.datasets.load_digits_ranking,
    "bundled-iris": ra.datasets.load_iris_ranking,
    "bundled-wine": ra.datasets.load_wine_ranking,
}
YEAST = ["cold", "diau", "dtt", "heat", "spo"]


def parser(description: str) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = result.add_argument
    add("--data", default=os.environ.get("RANKABSTAIN_DATA"), help="default: $RANKABSTAIN_DATA")
    add("--out", type=Path, default=Path("results"))
    return result


def grid_parser(description: str) -> argparse.ArgumentParser:
    result = parser(description)
    add = result.add_argument
    add("--jobs", type=int, default=-1)
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster")
    add("--no-cache", action="store_true", help="neither read nor keep finished cells")
    return result


def grid_options(args: argparse.Namespace) -> dict:
    cache = None if args.no_cache else args.out / ".cache"
    return {"n_jobs": args.jobs, "scheduler": args.scheduler, "cache": cache, "progress": True}


def load(name: str, args: argparse.Namespace) -> tuple[pd.DataFrame, pd.DataFrame]:
    try:
        return BUNDLED[name]() if name in BUNDLED else ra.datasets.fetch_benchmark(name, args.data)
    except (OSError, ValueError) as error:
        raise SystemExit(str(error)) from None


def save(
    args: argparse.Namespace, name: str, table: pd.DataFrame | None = None, figure=None
) -> None:
    args.out.mkdir(parents=True, exist_ok=True)
    if table is not None:
        table.to_csv(args.out / f"{name}.csv", index=False)
    if figure is not None:
        figure.savefig(args.out / f"{name}.png", dpi=110)
    print(f"Wrote {args.out / name}.*")


def race(*calls: Callable[[], object]) -> list[float]:
    """Each call's best time after a warm-up. They take turns, so that noise reaches all alike."""
    best, started, rounds = [np.inf] * len(calls), time.perf_counter(), 0
    while rounds < 5 or time.perf_counter() - started < 3:
        for k, call in enumerate(calls):
            for _ in range(2 if best[k] < 0.1 else 1):
                before = time.perf_counter()
                call()
                best[k] = min(best[k], time.perf_counter() - before if rounds else np.inf)
        rounds += 1
    return best


def run_parts(options: argparse.ArgumentParser, name: str, *parts: Callable) -> None:
    """Run the parts that the command line names, or else the first, and keep their tables."""
    known = {part.__name__: part for part in parts}
    options.add_argument("parts", nargs="*", default=list(known)[:1], help=", ".join(known))
    args = options.parse_args()
    if unknown := set(args.parts) - set(known):
        options.error(f"there is no part {unknown.pop()!r}")
    for part in args.parts:
        table = known[part](args)
        print(table.round(3).to_string(), flush=True)
        save(args, f"{name}-{part}", table.reset_index())


def across_sets(table: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean rank, from a row of scores for each set, where higher is better.

    Wilcoxon's signed-rank test compares each with the method of the best mean rank. That one is
    chosen by the same scores, so Holm's correction is over all pairs of methods.
    """
    ranks = table.rank(axis=1, ascending=False).mean().sort_values()
    pairs = list(combinations(ranks.index, 2))
    gaps = [(table[a] - table[b]).dropna() for a, b in pairs]
    raw = pd.Series([wilcoxon(gap).pvalue if gap.any() else 1.0 for gap in gaps]).sort_values()
    holm = (raw * np.arange(len(raw), 0, -1)).cummax().clip(upper=1)
    against_best = {b: holm[k] for k, (a, b) in enumerate(pairs) if a == ranks.index[0]}
    return ranks.to_frame("mean rank").assign(**{"p against the first": pd.Series(against_best)})
