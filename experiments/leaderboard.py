"""How often a leaderboard asserts anything false, how much it asserts, and how fast it is.

    python experiments/leaderboard.py promise speed

"speed" needs the `bench` extra, for evalica.
"""

import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from _common import grid_options, grid_parser, race, run_parts

import rankabstain as ra

M = 20


def play(u: np.ndarray, n: int, rng: np.random.Generator, tie: float = 0) -> list[np.ndarray]:
    """Random pairings under Davidson's model. `u` is (m,), or (n, m) with a row for each match."""
    m, rows = u.shape[-1], np.arange(n)
    first = rng.integers(m, size=n)
    second = (first + rng.integers(1, m, size=n)) % m
    u = np.broadcast_to(u, (n, m))
    root = np.exp((u[rows, first] - u[rows, second]) / 2)
    lot = rng.random(n) * (root + tie + 1 / root)
    return [first, second, np.select([lot < root, lot < root + tie], [1, 0.5], 0)]


def matches(u, rng, n=3000, tie=0.0):
    return {"Y": ra.rankings.from_matches(*play(u, n, rng, tie), range(M))}


def rankings(u, rng, top=M):
    return {"Y": ra.PlackettLuce.from_log_worths(u).sample(100, rng).clip(max=top + 1)}


def one_game(u, rng):
    game = M - 1, 0, rng.random() < 1 / (1 + np.exp(u[0] - u[-1]))
    return {"Y": ra.rankings.from_matches(*map(np.append, play(u[:-1], 3000, rng), game), range(M))}


def grouped(u, rng, count=30, told=True):
    groups = np.arange(3000) % count
    own = u + 0.7 * rng.normal(size=(count, M))
    return matches(own[groups], rng) | {"groups": groups if told else None}


TRIALS = {
    "3,000 matches": matches,
    "200 matches": partial(matches, n=200),
    "3,000 matches with draws": partial(matches, tie=1.5),
    "100 rankings": rankings,
    "100 top-3 lists": partial(rankings, top=3),
    "3,000 matches, and a label with one": one_game,
    "30 groups": grouped,
    "15 groups": partial(grouped, count=15),
    "5 groups": partial(grouped, count=5),
    "30 groups, not declared": partial(grouped, told=False),
}


def simulate(trial: str, spread: float, runs: int) -> dict:
    rng, results = np.random.default_rng(0), []
    warnings.simplefilter("ignore", UserWarning)
    for _ in range(runs):
        u = spread * rng.normal(size=M)
        order = ra.leaderboard(**TRIALS[trial](u, rng)).order.matrix
        results.append([(order & (u[:, None] <= u)).any(), order.sum() / (M * (M - 1) / 2)])
    false, ordered = np.mean(results, axis=0)
    return {"data": trial, "spread": spread, "any false": false, "ordered": ordered}


def promise(args) -> pd.DataFrame:
    cells = [(trial, spread, args.runs) for trial in TRIALS for spread in (0, 2)]
    table = pd.DataFrame(ra.evaluation.run_grid(simulate, cells, **grid_options(args)))
    return table.pivot(index="data", columns="spread").loc[list(TRIALS)]


def speed(args) -> pd.DataFrame:
    import evalica

    def ours(first, second, outcome):
        return ra.leaderboard(ra.rankings.from_matches(first, second, outcome))

    rng, rows = np.random.default_rng(0), {}
    for m, tie in [(200, 0), (200, 1), (1000, 1)]:
        *sides, outcome = play(rng.normal(size=m), 1_000_000, rng, tie)
        names = np.array([f"model {k}" for k in range(m)], object)
        # Plain Python strings are what evalica reads fastest.
        first, second = (pd.Series(names[side], dtype=object) for side in sides)
        winners = {1: evalica.Winner.X, 0: evalica.Winner.Y, 0.5: evalica.Winner.Draw}
        theirs = partial(evalica.bradley_terry, first, second, [winners[o] for o in outcome])
        seconds, other = race(partial(ours, first, second, outcome), theirs)
        tracemalloc.start()
        ours(first, second, outcome)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        row = {"seconds": seconds, "times as fast as evalica": other / seconds, "MB": peak}
        rows[f"{m} labels{', draws' * tie}"] = row
    return pd.DataFrame(rows).T


def main() -> None:
    parser = grid_parser(__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    run_parts(parser, "leaderboard", promise, speed)


if __name__ == "__main__":
    main()
