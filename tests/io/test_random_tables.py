"""Random counts, offers, keys, codes and tasks read back however they are saved, or are refused."""

import warnings
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rankabstain._data.target_checks import check_targets
from rankabstain.io import read_rankings
from tests.io.files import write
from tests.io.test_layouts import LABELS, stored

M = len(LABELS)
PAIRS = list(permutations(range(M), 2))


# Each gives the columns' names, the rows, the options, and how often each label beat each other.
def as_matrix(rng):
    wins = rng.integers(2000, size=(M, M)) / 2 * (1 - np.eye(M))
    down = rng.permutation(M)
    across = rng.permutation(M)
    rows = [[LABELS[i], *("-" if i == j else wins[i, j].item() for j in across)] for i in down]
    return ["club", *(LABELS[j] for j in across)], rows, {"wins": "matrix"}, wins


def as_counts(rng):
    counts = rng.integers(10 ** rng.integers(1, 10), size=(M, M, 3))
    rows = [[LABELS[i], LABELS[j], *counts[i, j].tolist()] for i, j in PAIRS]
    wins = (counts[:, :, 0] + counts[:, :, 1].T) * (1 - np.eye(M))
    return ["p", "q", "wins p", "wins q", "draws"], rows, {"wins": "p..draws"}, wins


def as_outcomes(rng):
    codes = [["H", "A", "D"], [0, 1, 2], [1, -1, 0], ["home", "away", "both_bad"]][rng.integers(4)]
    results = rng.integers(3, size=(M, M))
    rows = [[LABELS[i], LABELS[j], codes[results[i, j]]] for i, j in PAIRS]
    options = {"matches": "home..result"}
    if isinstance(codes[0], int):
        options["outcomes"] = codes
    wins = (1 * (results == 0) + (results == 1).T) * (1 - np.eye(M))
    return ["home", "away", "result"], rows, options, wins


def as_offers_with_keys(rng):
    yes_or_no = [[0, 1], ["no", "Yes"], ["FALSE", "TRUE"]][rng.integers(3)]
    rows = []
    wins = np.zeros((M, M))
    for day, room in permutations(["a", "a+", "+a"], 2):
        chosen, absent, *others = rng.permutation(M)
        wins[chosen, others] += 1
        for j in rng.permutation(M).tolist():
            rows.append([day, room, LABELS[j], int(j == chosen), yes_or_no[int(j != absent)]])
    options = {"long": "day+room,what,chosen", "available": "there"}
    return ["day", "room", "what", "chosen", "there"], rows, options, wins


def as_tasks(rng):
    rows = []
    wins = np.zeros((M, M))
    for k in range(6):
        marks = []
        shown = []
        for _ in range(2):
            labels = rng.permutation(M)[:4]
            ranks = rng.permutation([0, 1, 1, 2])
            wins[np.ix_(labels, labels)] += ranks[:, None] < ranks
            marks += [["Most", "", "Least"][rank] for rank in ranks]
            shown += [LABELS[j] for j in labels]
        rows.append([f"p{k}", *marks, *shown])
    names = [f"{kind}{task}_{place}" for kind in "cs" for task in "12" for place in "1234"]
    return ["who", *names], rows, {"best_worst": "c1_1..c2_4", "shown": "s1_1..s2_4"}, wins


WRITERS = [as_matrix, as_counts, as_outcomes, as_offers_with_keys, as_tasks]


@pytest.mark.parametrize("writer", WRITERS)
def test_round_trip(writer):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        names, rows, options, wins = writer(rng)
        data = read_rankings(stored(rng, names, rows), **options)
        weights = np.ones(len(data.Y)) if data.sample_weight is None else data.sample_weight
        pairs = check_targets(data.Y, tuple(LABELS)).pairs()
        assert_array_equal(np.tensordot(weights, pairs, 1), wins, f"seed {seed}")


@pytest.mark.parametrize("writer", WRITERS)
def test_a_damaged_copy_is_read_or_gets_an_error_of_one_line(writer):
    junk = ["", ",", "\n", '"', "-", "%", "½", "+", "x", "1e999", "#REF!", "\n,\n", "nan"]
    n_refused = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        names, rows, options, _ = writer(rng)
        text = "\n".join(",".join(map(str, row)) for row in [names, *rows])
        start = rng.integers(len(text))
        stop = start + rng.choice([0, 1, 3, len(text)])
        path = write(text[:start] + junk[seed % len(junk)] + text[stop:])
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                read_rankings(path, **(options if seed % 4 else {}))
        except ValueError as error:
            n_refused += 1
            message = str(error)
            assert message.startswith(path), Path(path).read_text("utf-8")
            assert "\n" not in message
    assert n_refused > 15
