"""How often a leaderboard asserts anything false, how much it asserts, and how fast it is.

    python experiments/leaderboard.py promise speed

"speed" needs the `bench` extra, for evalica.
"""

import math
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from _common import grid_options, grid_parser, race, run_parts

import rankabstain as ra

# What a trial gives: the true log-worths, and the arguments of `leaderboard`.
Trial = tuple[np.ndarray, dict]
# The spread of the effect that a group has on each log-worth.
GROUP_EFFECT = 0.7


def pairings(m: int, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    first = rng.integers(m, size=n)
    return first, (first + rng.integers(1, m, size=n)) % m


def outcomes(leads: np.ndarray, rng: np.random.Generator, tie: float = 0) -> np.ndarray:
    """Results under Davidson's model, from the first sides' leads in log-worth."""
    root = np.exp(leads / 2)
    lot = rng.random(len(leads)) * (root + tie + 1 / root)
    return np.select([lot < root, lot < root + tie], [1, 0.5], 0)


def played(u, first, second, rng, tie=0.0, groups=None) -> Trial:
    leads = u[first] - u[second]
    if groups is not None:
        effects = GROUP_EFFECT * rng.normal(size=(groups.max() + 1, len(u)))
        leads = leads + effects[groups, first] - effects[groups, second]
    Y = ra.rankings.from_matches(first, second, outcomes(leads, rng, tie), range(len(u)))
    return u, {"Y": Y, "groups": groups}


def matches(spread, rng, n=3000, tie=0.0):
    return played(spread * rng.normal(size=20), *pairings(20, n, rng), rng, tie)


def rankings(spread, rng, top=20):
    u = spread * rng.normal(size=20)
    return u, {"Y": ra.PlackettLuce.from_log_worths(u).sample(100, rng).clip(max=top + 1)}


def newcomers(spread, rng, count=1, games=1):
    """Each of the new labels has played only the weakest of the others."""
    u = spread * rng.normal(size=20)
    known = 20 - count
    first, second = pairings(known, 3000, rng)
    first = np.r_[first, np.arange(known, 20).repeat(games)]
    second = np.r_[second, np.full(count * games, u[:known].argmin())]
    return played(u, first, second, rng)


def divided(size, within, across, rng):
    """Pairings within each of two divisions, followed by those across."""
    first, second = pairings(size, within, rng)
    division = size * rng.integers(2, size=within)
    lower, upper = rng.integers(size, size=(2, across))
    return np.r_[first + division, lower], np.r_[second + division, upper + size]


def divisions(spread, rng, tie=0.0):
    """Two divisions of 100 labels. Unequal labels have the spread 1, and divisions 3 apart."""
    u = spread / 2 * (rng.normal(size=200) + np.repeat([0, 3], 100))
    return played(u, *divided(100, 20_000, 10, rng), rng, tie)


def ranked_divisions(spread, rng):
    """The same divisions, in rankings of four labels. Three rankings have two from each."""
    u = spread / 2 * (rng.normal(size=200) + np.repeat([0, 3], 100))
    entrants = rng.random((4000, 100)).argsort(axis=1)[:, :4]
    entrants[3:2000] += 100
    entrants[:3, :2] += 100
    Y = np.full((4000, 200), np.nan)
    np.put_along_axis(Y, entrants, 100 - u[entrants] - rng.gumbel(size=entrants.shape), axis=1)
    return u, {"Y": Y}


def ladder(spread, rng):
    """Each of 200 labels meets only the 10 that are nearest in strength."""
    u = np.sort(spread * rng.normal(size=200))
    first = rng.integers(200, size=20_000)
    second = first + rng.integers(1, 6, size=20_000)
    return played(u, first[second < 200], second[second < 200], rng)


def grouped(spread, rng, count=30, m=20, told=True, uneven=False):
    sizes = rng.lognormal(size=count) if uneven else np.ones(count)
    groups = rng.choice(count, 3000, p=sizes / sizes.sum())
    u, given = played(spread * rng.normal(size=m), *pairings(m, 3000, rng), rng, groups=groups)
    return u, given if told else {"Y": given["Y"]}


def newcomer_in_groups(spread, rng, count, games=50):
    """The last label has that many games in each of `count` of the 100 groups."""
    first, second = pairings(19, 3000, rng)
    first = np.r_[first, np.full(count * games, 19)]
    second = np.r_[second, rng.integers(19, size=count * games)]
    groups = np.r_[np.arange(3000) % 100, np.arange(count).repeat(games)]
    return played(spread * rng.normal(size=20), first, second, rng, groups=groups)


def divisions_in_groups(spread, rng):
    """Two divisions of 10 labels, which meet in only 2 of the 50 groups."""
    groups = np.r_[np.arange(3000) % 50, np.arange(600) % 2]
    return played(spread * rng.normal(size=20), *divided(10, 3000, 600, rng), rng, groups=groups)


def weighted(spread, rng, n=3000, draw=np.random.Generator.exponential):
    u, given = matches(spread, rng, n)
    return u, given | {"sample_weight": draw(rng, size=n)}


def very_uneven(rng, size):
    return rng.lognormal(0, 2, size)


TRIALS = {
    "3,000 matches": matches,
    "200 matches": partial(matches, n=200),
    "3,000 matches with draws": partial(matches, tie=1.5),
    "100 rankings": rankings,
    "100 top-3 lists": partial(rankings, top=3),
    "a newcomer with one game": newcomers,
    "5 newcomers with 10 games": partial(newcomers, count=5, games=10),
    "30 groups": grouped,
    "30 groups, 40 labels": partial(grouped, m=40),
    "15 groups": partial(grouped, count=15),
    "15 groups, 40 labels": partial(grouped, count=15, m=40),
    "5 groups": partial(grouped, count=5),
    "30 uneven groups": partial(grouped, uneven=True),
    "a newcomer in 1 of 100 groups": partial(newcomer_in_groups, count=1),
    "a newcomer in 2 of 100 groups": partial(newcomer_in_groups, count=2),
    "a newcomer in 3 of 100 groups": partial(newcomer_in_groups, count=3),
    "divisions that meet in 2 of 50 groups": divisions_in_groups,
    "exponential weights": weighted,
    "log-normal weights": partial(weighted, draw=very_uneven),
}
SLOW_TRIALS = {
    "two divisions": divisions,
    "two divisions with draws": partial(divisions, tie=1.0),
    "two divisions in rankings": ranked_divisions,
    "a ladder": ladder,
}
# This one breaks the promise's condition, to show what that costs.
CONTRAST = {"30 groups, not declared": partial(grouped, told=False)}
ALL_TRIALS = TRIALS | SLOW_TRIALS | CONTRAST


def simulate(trial: str, spread: float, runs: int) -> dict:
    rng = np.random.default_rng(0)
    warnings.simplefilter("ignore", UserWarning)
    results = []
    for _ in range(runs):
        u, given = ALL_TRIALS[trial](spread, rng)
        board = ra.leaderboard(**given)
        order = board.order.matrix
        table = board.table.sort_index()
        misses = abs(table.log_worth - (u - u.mean())) / table.standard_error
        results.append(
            {
                "any false": (order & (u[:, None] <= u)).any(),
                "ordered": order.sum() / math.comb(len(u), 2),
                "intervals cover": (misses < 1.96).mean(),
            }
        )
    return {"data": trial, "spread": spread, **pd.DataFrame(results).mean().to_dict()}


def promise(args) -> pd.DataFrame:
    chosen = [trial for trial in ALL_TRIALS if args.only in trial]
    cells = [
        (trial, spread, args.slow_runs if trial in SLOW_TRIALS else args.runs)
        for trial in chosen
        for spread in (0, 2)
    ]
    table = pd.DataFrame(ra.evaluation.run_grid(simulate, cells, **grid_options(args)))
    return table.pivot(index="data", columns="spread").loc[chosen]


def speed(args) -> pd.DataFrame:
    import evalica

    def ours(first, second, outcome):
        return ra.leaderboard(ra.rankings.from_matches(first, second, outcome))

    rng, rows = np.random.default_rng(0), {}
    for m, tie in [(200, 0), (200, 1), (1000, 1)]:
        u = rng.normal(size=m)
        sides = pairings(m, 1_000_000, rng)
        outcome = outcomes(u[sides[0]] - u[sides[1]], rng, tie)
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
    parser.add_argument("--slow-runs", type=int, default=300, help="for 200 labels")
    parser.add_argument("--only", default="", help="the settings whose name holds this text")
    run_parts(parser, "leaderboard", promise, speed)


if __name__ == "__main__":
    main()
