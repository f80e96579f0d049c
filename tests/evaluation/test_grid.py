import copy
import os
import pickle
import signal
import sys
import types
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from pandas.testing import assert_frame_equal

import rankabstain as ra
from rankabstain.evaluation import run_grid
from rankabstain.evaluation._cache import paths_of, restore

X, Y, _ = ra.datasets.make_rankings(600, 3, 4, random_state=0)


def logged(number):
    with open("log", "a") as log:
        log.write(str(number))
    if number == 3 and Path("broken").exists():
        raise KeyboardInterrupt
    return number**2


def test_an_interrupted_grid_resumes(monkeypatch):
    cells = [(1,), (2,), (3,), (4,)]
    Path("broken").touch()
    with pytest.raises(KeyboardInterrupt):
        run_grid(logged, cells, cache="cache")
    Path("broken").unlink()
    assert run_grid(logged, cells, cache="cache") == [1, 4, 9, 16]
    assert Path("log").read_text() == "12334"
    monkeypatch.setattr("rankabstain._runtime.versions.__version__", "next")
    run_grid(logged, cells, cache="cache")
    assert Path("log").read_text() == "123341234"


def test_the_cache_tells_data_and_settings_apart():
    def tau(ranks, k):
        return ra.evaluate(
            X, ranks, {"r": ra.KNeighborsRanker(k)}, cache="cache", baseline=False
        ).tau["r"]

    assert len({tau(Y, 3), tau(Y, 30), tau(Y[::-1], 3), tau(Y, 3)}) == 3
    assert len(list(Path("cache").iterdir())) == 15


class KillsItsWorker(ra.ConsensusRanker):
    """The first fit to find the file `trigger` removes it and ends its own process."""

    def __init__(self, trigger=""):
        super().__init__()
        self.trigger = trigger

    def fit(self, X, Y, sample_weight=None):
        try:
            os.remove(self.trigger)
        except FileNotFoundError:
            return super().fit(X, Y, sample_weight)
        os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.slow
def test_dask_gives_the_local_result_even_if_a_worker_dies(tmp_path):
    trigger = tmp_path / "trigger"
    rankers = {
        "knn": ra.KNeighborsRanker(),
        "killer": KillsItsWorker(str(trigger)),
        "forest": ra.ForestRanker(10),
    }
    local = ra.evaluate(X, Y, rankers)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        for kill in (False, True):
            if kill:
                trigger.touch()
            assert_frame_equal(
                ra.evaluate(X, Y, rankers, scheduler=cluster.scheduler_address),
                local,
                check_exact=True,
            )
    assert not trigger.exists()


def test_the_multiprocessing_backend_works():
    with joblib.parallel_config("multiprocessing"):
        assert run_grid(pow, [(k, 2) for k in range(11)], n_jobs=2) == [k**2 for k in range(11)]


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"garbage\n", lambda old: pickle.dumps(0), lambda old: old[:60] + old[61:]],
)
def test_a_damaged_file_is_recomputed(damage):
    run_grid(logged, [(2,)], cache="cache")
    (path,) = Path("cache").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert run_grid(logged, [(2,)], cache="cache") == [4]


OWN_RANKER = """
import rankabstain as ra
SIGN = 1
def turned(X):
    return SIGN * X
class Own(ra.LinearRanker):
    def _scores(self, X):
        return super()._scores(turned(+X))
"""


@pytest.mark.slow
@pytest.mark.parametrize("in_a_file", [True, False])
@pytest.mark.parametrize("edit", [("+X", "-X"), ("SIGN * X", "-SIGN * X"), ("= 1", "= -1")])
def test_editing_a_ranker_recomputes_its_folds(edit, in_a_file, monkeypatch):
    def tau(source):
        module = types.ModuleType("own")
        if in_a_file:
            module.__file__ = "own.py"
            Path("own.py").write_text(source)
        monkeypatch.setitem(sys.modules, "own", module)
        exec(source, vars(module))
        return ra.evaluate(X, Y, {"own": module.Own(alpha=1)}, cv=2, cache="cache").tau["own"]

    assert tau(OWN_RANKER) == tau(OWN_RANKER) > 0.3
    assert len(list(Path("cache").iterdir())) == 4
    assert tau(OWN_RANKER.replace(*edit)) < 0
    assert len(list(Path("cache").iterdir())) == 6


def test_the_cache_holds_plain_results_as_they_are():
    frame = pd.DataFrame({"a": [1.5, np.nan], 2: ["x", "y"], "c": [True, False]}, ["p", "q"])
    plain = {
        1: (None, np.inf, "é"),
        "npy": [np.float32(2), np.array([["a"]]), np.eye(2, dtype=int)],
    }
    cells = [(frame,), (frame.a,), (plain,)]
    run_grid(copy.copy, cells, cache="cache")
    assert [zipfile.is_zipfile(path) for path in Path("cache").iterdir()] == [True] * 3
    found = restore(paths_of(Path("cache"), copy.copy, cells))
    pd.testing.assert_frame_equal(found[0], frame)
    pd.testing.assert_series_equal(found[1], frame.a)
    assert repr(found[2]) == repr(plain)


def test_other_results_are_returned_but_not_cached():
    with pytest.warns(UserWarning, match=r"not cached \(set\)"):
        assert run_grid(set, [([1],)], cache="cache") == [{1}]
    assert not list(Path().glob("cache/*"))
