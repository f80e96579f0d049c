"""Slow, literal versions of the formulas, which share no code with the package."""

import math
from functools import cache, partial
from itertools import combinations, permutations

import networkx as nx
import numpy as np

DISTANCES = {
    "kendall": lambda a, b: sum(
        (a[i] - a[j]) * (b[i] - b[j]) < 0 for i, j in combinations(range(len(a)), 2)
    ),
    "spearman": lambda a, b: sum((x - y) ** 2 for x, y in zip(a, b, strict=True)),
    "spearman_rho": lambda a, b: math.dist(a, b),
    "footrule": lambda a, b: sum(abs(x - y) for x, y in zip(a, b, strict=True)),
    "hamming": lambda a, b: sum(x != y for x, y in zip(a, b, strict=True)),
}


@cache
def _steps_from_identity(m, name):
    """By breadth-first search over swaps, or over moves of one label."""
    graph = nx.Graph()
    for order in permutations(range(m)):
        for a, b in permutations(range(m), 2):
            other = list(order)
            if name == "cayley":
                other[a], other[b] = other[b], other[a]
            else:
                other.insert(b, other.pop(a))
            graph.add_edge(order, tuple(other))
    return nx.shortest_path_length(graph, tuple(range(m)))


def _steps(name, a, b):
    return _steps_from_identity(len(a), name)[tuple(b[j] - 1 for j in np.argsort(a))]


# These claim no guarantee.
ENUMERATED = {name: partial(_steps, name) for name in ("cayley", "ulam")}


@cache
def all_rankings(m):
    return np.array(list(permutations(range(1, m + 1))))


@cache
def distances_to(center, name):
    distance = (DISTANCES | ENUMERATED).get(name, name)
    return np.array([distance(r, center) for r in all_rankings(len(center)).tolist()], float)


def pairs_of(Y):
    Y = np.asarray(Y, float)
    return Y[..., :, None] < Y[..., None, :]


def agreeing(pairs):
    """Which of all rankings agree with a boolean matrix."""
    return ~(pairs & ~pairs_of(all_rankings(len(pairs)))).any(axis=(1, 2))


def tie_breaks(center):
    return [tuple(r) for r in all_rankings(len(center))[agreeing(pairs_of(center))].tolist()]


def mallows_log_probs(center, theta, name):
    logs = [-theta * distances_to(c, name) for c in tie_breaks(center)]
    logs = [each - np.logaddexp.reduce(each) for each in logs]
    return np.logaddexp.reduce(logs, axis=0) - math.log(len(logs))


def plackett_luce_log_probs(worths):
    out = []
    for ranking in all_rankings(len(worths)):
        drawn = [worths[j] for j in np.argsort(ranking)]
        out.append(sum(math.log(v / sum(drawn[t:])) for t, v in enumerate(drawn)))
    return np.array(out)


def marginals(log_probs, m):
    return np.tensordot(np.exp(log_probs), pairs_of(all_rankings(m)), 1)


def repaired(P, q):
    """Raise q through the relation's values until no cycle is left, then close."""
    P = np.array(P, float) * (1 - np.eye(len(P)))
    for level in sorted({q, *P[q < P]}):
        graph = nx.from_numpy_array(level < P, create_using=nx.DiGraph)
        if nx.is_directed_acyclic_graph(graph):
            return nx.to_numpy_array(nx.transitive_closure_dag(graph), weight=None) > 0, level
    raise AssertionError("the largest value leaves no edge")


def is_partial_order(matrix):
    steps = np.asarray(matrix).astype(int)
    return not (steps & steps.swapaxes(-1, -2)).any() and not ((steps @ steps > 0) > steps).any()


def gamma(Y, orders, average):
    counts = [
        (np.sum(order & known), np.sum(order & known.T))
        for known, order in zip(pairs_of(Y), np.asarray(orders), strict=True)
    ]
    counts = [np.sum(counts, axis=0)] if average == "pairs" else counts
    defined = [(right - wrong) / (right + wrong) for right, wrong in counts if right + wrong]
    return np.mean(defined) if defined else np.nan


def tau_x_codes(ranks):
    """Emond and Mason's matrix: 1 where i is before or tied with j, else -1, and 0 if i is j."""
    ranks = np.asarray(ranks, float)
    codes = np.where(ranks[..., :, None] <= ranks[..., None, :], 1, -1)
    unseen = np.isnan(ranks[..., :, None] + ranks[..., None, :])
    return codes * ~unseen * ~np.eye(ranks.shape[-1], dtype=bool)


def davidson(u, tie):
    """The chance that i strictly precedes j, for log-worths (..., m) and the tie parameter ν."""
    a, b = np.exp(u)[..., :, None], np.exp(u)[..., None, :]
    return a / (a + b + tie * np.sqrt(a * b)) * (1 - np.eye(np.shape(u)[-1]))


def tied_rankings(n, seed, m=4):
    """Features, and noisy linear scores on a scale so coarse that a third of the pairs tie."""
    slopes, rng = np.random.default_rng(0).normal(size=(3, m)), np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, np.clip(np.round((X @ slopes + rng.normal(size=(n, m)) / 2) / 2), -1, 1) + 2


def positions(log_probs, m):
    return np.tensordot(np.exp(log_probs), all_rankings(m)[:, :, None] == np.arange(1, m + 1), 1)
