"""How often a leaderboard asserts anything false, how much it asserts, and how fast it is.

    python experiments/leaderboard.py promise speed covariates

"speed" needs the `bench` extra, for evalica. "covariates" needs arena-rank, which pins its own
dependencies and so is best installed into a folder on PYTHONPATH.
"""

import math
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from _common import grid_options, grid_parser, race, run_parts

import rankabstain as ra
from rankabstain.leaderboards import Leaderboard

# What a trial gives: the true log-worths, and the arguments of `leaderboard`. Under the key "looks"
# it may list the numbers of rows after which a board is made.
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


def group_effects(groups, first, second, rng) -> np.ndarray:
    """What the groups add to the first sides' leads."""
    effects = GROUP_EFFECT * rng.normal(size=(groups.max() + 1, max(first.max(), second.max()) + 1))
    return effects[groups, first] - effects[groups, second]


def played(u, first, second, rng, tie=0.0, groups=None, favour=0.0) -> Trial:
    leads = u[first] - u[second] + favour
    if groups is not None:
        leads = leads + group_effects(groups, first, second, rng)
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


def wordy(spread, rng, n=3000, scatter=0.5, tie=0.0, count=None, told=True):
    """The judge likes long answers and the first side. Label 0 writes four times as much."""
    first, second = pairings(20, n, rng)
    lengths = np.where([first == 0, second == 0], 4, 1) * rng.lognormal(0, scatter, (2, n))
    longer = (lengths[0] - lengths[1]) / lengths.sum(axis=0)
    groups = None if count is None else rng.integers(count, size=n)
    u, given = played(
        spread * rng.normal(size=20), first, second, rng, tie, groups, 0.3 + 2 * longer
    )
    return u, given | {"advantage": True, "covariates": longer} if told else given


def wordy_division(spread, rng):
    """Half of 40 labels write longer answers, and the lengths hardly vary otherwise."""
    first, second = pairings(40, 3000, rng)
    longer = (first // 20 - second // 20) / 2 + 0.003 * rng.normal(size=3000)
    u, given = played(spread * rng.normal(size=40), first, second, rng, favour=4 * longer)
    return u, given | {"covariates": longer}


def mostly_at_home(spread, rng):
    """The label with the lower number is at home in 19 of 20 matches."""
    sides = np.sort(pairings(20, 3000, rng), axis=0)
    first, second = np.where(rng.random(3000) < 0.95, sides, sides[::-1])
    u, given = played(spread * rng.normal(size=20), first, second, rng, tie=1.0, favour=0.6)
    return u, given | {"advantage": True}


def segmented(spread, rng, n=30_000, uneven=False, count=None):
    sizes = 2.0 ** np.arange(10) if uneven else np.ones(10)
    groups = None if count is None else rng.integers(count, size=n)
    u, given = played(spread * rng.normal(size=20), *pairings(20, n, rng), rng, groups=groups)
    return u, given | {"by": rng.choice(10, n, p=sizes / sizes.sum())}


def two_kinds(spread, rng, counts=(40, 40), m=20, told=2):
    """Each match has a prompt and a judge, and both have effects of their own."""
    first, second = pairings(m, 6000, rng)
    prompts, judges = rng.integers(counts, size=(6000, 2)).T
    favour = group_effects(judges, first, second, rng)
    u, given = played(spread * rng.normal(size=m), first, second, rng, 0.0, prompts, favour)
    return u, given | {"groups": np.column_stack([prompts, judges])[:, :told]}


def one_sequential_look(spread, rng):
    u, given = matches(spread, rng)
    return u, given | {"sequential": True}


def looks(spread, rng, m=10, rows=200, sequential=True, per_group=None, joining=False):
    """50 looks, each after that many more rows. Labels that are `joining` come one at a time."""
    n = 50 * rows
    first, second = pairings(m, n, rng)
    if joining:
        known = 2 + (m - 1) * np.arange(n) // n
        first = rng.integers(known)
        second = (first + rng.integers(1, known)) % known
    groups = None if per_group is None else np.arange(n) // per_group
    u, given = played(spread * rng.normal(size=m), first, second, rng, groups=groups)
    return u, given | {"sequential": sequential, "looks": range(rows, n + 1, rows)}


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
    "a wordy label": wordy,
    "a wordy label, 200 matches": partial(wordy, n=200),
    "a wordy label, lengths that hardly vary": partial(wordy, scatter=0.05),
    "a wordy label, draws and 30 groups": partial(wordy, tie=1.0, count=30),
    "a wordy half of 40 labels": wordy_division,
    "labels that are mostly at home": mostly_at_home,
    "two kinds of group, 40 and 40": two_kinds,
    "two kinds of group, 15 and 15, 4 labels": partial(two_kinds, counts=(15, 15), m=4),
    "two kinds of group, 1,000 and 20": partial(two_kinds, counts=(1000, 20)),
    "one sequential look": one_sequential_look,
}
SLOW_TRIALS = {
    "two divisions": divisions,
    "two divisions with draws": partial(divisions, tie=1.0),
    "two divisions in rankings": ranked_divisions,
    "a ladder": ladder,
    "ten segments": segmented,
    "ten uneven segments": partial(segmented, n=10_000, uneven=True),
    "ten segments, 30 groups": partial(segmented, count=30),
    "50 looks": looks,
    "50 looks, 2 labels": partial(looks, m=2),
    "50 looks, every 10 matches": partial(looks, m=4, rows=10),
    "50 looks, labels that join": partial(looks, joining=True),
    "50 looks, each with a new group": partial(looks, m=4, per_group=200),
}
# These break the promise's conditions, to show what that costs.
CONTRAST = {
    "30 groups, not declared": partial(grouped, told=False),
    "a wordy label, not controlled": partial(wordy, told=False),
    "two kinds of group, one declared": partial(two_kinds, told=1),
    "50 looks, not declared": partial(looks, sequential=False),
}
ALL_TRIALS = TRIALS | SLOW_TRIALS | CONTRAST


def boards_of(given: dict) -> list[Leaderboard]:
    """Every board that a user would see. The last is the overall one of all rows."""
    if "looks" not in given:
        board = ra.leaderboard(**given)
        return [*board.segments.values(), board]
    Y = given["Y"]
    boards = []
    for n in given["looks"]:
        # A file lists only the labels that have played so far.
        so_far = ra.rankings.from_matches(Y.first[:n], Y.second[:n], Y.outcome[:n])
        groups = None if given["groups"] is None else given["groups"][:n]
        boards.append(ra.leaderboard(so_far, groups=groups, sequential=given["sequential"]))
    return boards


def is_false(board: Leaderboard, u: np.ndarray) -> bool:
    own = u[list(board.order.labels)]
    return (board.order.matrix & (own[:, None] <= own)).any()


def simulate(trial: str, spread: float, runs: int) -> dict:
    rng = np.random.default_rng(0)
    warnings.simplefilter("ignore", UserWarning)
    results = []
    for _ in range(runs):
        u, given = ALL_TRIALS[trial](spread, rng)
        boards = boards_of(given)
        table = boards[-1].table.sort_index()
        misses = abs(table.log_worth - (u - u.mean())) / table.standard_error
        results.append(
            {
                "any false": any(is_false(board, u) for board in boards),
                "ordered": boards[-1].order.matrix.sum() / math.comb(len(u), 2),
                "intervals cover": (misses < 1.96).mean(),
            }
        )
    return {"data": trial, "spread": spread, **pd.DataFrame(results).mean().to_dict()}


def promise(args) -> pd.DataFrame:
    chosen = [trial for trial in ALL_TRIALS if args.only in trial]
    cells = [
        (trial, spread, args.slow_runs if trial in SLOW_TRIALS or "looks" in trial else args.runs)
        for trial in chosen
        for spread in (0, 2)
    ]
    table = pd.DataFrame(ra.evaluation.run_grid(simulate, cells, **grid_options(args)))
    return table.pivot(index="data", columns="spread").loc[chosen]


def battles(m: int, tie: float, favour: np.ndarray | float, rng: np.random.Generator) -> tuple:
    """A million matches: two columns of names, and the outcomes."""
    u = rng.normal(size=m)
    sides = pairings(m, 1_000_000, rng)
    outcome = outcomes(u[sides[0]] - u[sides[1]] + favour, rng, tie)
    names = np.array([f"model {k}" for k in range(m)], object)
    # Plain Python strings are what the peers read fastest.
    first, second = (pd.Series(names[side], dtype=object) for side in sides)
    return first, second, outcome


def ours(first, second, outcome, covariates=None) -> Leaderboard:
    return ra.leaderboard(ra.rankings.from_matches(first, second, outcome), covariates=covariates)


def compared(own, theirs, peer: str) -> dict:
    seconds, other = race(own, theirs)
    tracemalloc.start()
    own()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return {"seconds": seconds, f"times as fast as {peer}": other / seconds, "MB": peak}


def speed(args) -> pd.DataFrame:
    import evalica

    rng = np.random.default_rng(0)
    rows = {}
    winners = {1: evalica.Winner.X, 0: evalica.Winner.Y, 0.5: evalica.Winner.Draw}
    for m, tie in [(200, 0), (200, 1), (1000, 1)]:
        first, second, outcome = battles(m, tie, 0.0, rng)
        theirs = partial(evalica.bradley_terry, first, second, [winners[o] for o in outcome])
        own = partial(ours, first, second, outcome)
        rows[f"{m} labels{', draws' * tie}"] = compared(own, theirs, "evalica")
    return pd.DataFrame(rows).T


def covariates(args) -> pd.DataFrame:
    from arena_rank.models.contextual_bradley_terry import ContextualBradleyTerry
    from arena_rank.utils.data_utils import ContextualPairDataset

    rng = np.random.default_rng(0)
    style = pd.DataFrame(rng.uniform(-1, 1, (1_000_000, 4)), columns=list("abcd"))
    # The peer compiles anew for each model, so one is kept, and reset before each fit.
    model = ContextualBradleyTerry(100, 4, reg=0.0)
    origin = dict(model.params)

    def theirs(table: pd.DataFrame) -> np.ndarray:
        data = ContextualPairDataset.from_pandas(
            table, list(style), reweighted=False, normalize_features=False
        )
        model.params = dict(origin)
        model.fitted = False
        result = model.compute_ratings_and_cis(data)
        result["rating_upper"].block_until_ready()
        return np.asarray(model.params["coeffs"])

    rows = {}
    for tie in (0, 1):
        first, second, outcome = battles(100, tie, style.to_numpy() @ [0.8, 0.3, -0.2, 0], rng)
        winner = pd.Series(outcome).map({1: "model_a", 0: "model_b", 0.5: "tie"}).astype(object)
        table = style.assign(model_a=first, model_b=second, winner=winner)
        own = partial(ours, first, second, outcome, style)
        if not tie:
            np.testing.assert_allclose(own().effects.estimate, theirs(table), atol=2e-3)
        rows["draws" if tie else "no draws"] = compared(own, partial(theirs, table), "arena-rank")
    return pd.DataFrame(rows).T


def main() -> None:
    parser = grid_parser(__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--slow-runs", type=int, default=300, help="for 200 labels, or many boards")
    parser.add_argument("--only", default="", help="the settings whose name holds this text")
    run_parts(parser, "leaderboard", promise, speed, covariates)


if __name__ == "__main__":
    main()
