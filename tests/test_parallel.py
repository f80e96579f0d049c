import multiprocessing
import os
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numba
import pytest
from distributed import LocalCluster
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import rankabstain as ra
from rankabstain._core import jit
from rankabstain.evaluation import run_grid

X, Y, _ = ra.datasets.make_rankings(600, 3, 4, random_state=0)
RANKERS = [
    ra.KNeighborsRanker(),
    ra.KNeighborsRanker(model="mallows", distance="footrule"),
    ra.LinearRanker(),
    ra.PairwiseRanker(n_estimators=2, random_state=0),
    ra.LVPCRanker(n_estimators=30, max_iter=10**5, random_state=0),
    ra.StackingRanker(random_state=0),
]


def predict(ranker, n_jobs):
    return clone(ranker).set_params(n_jobs=n_jobs).fit(X[:300], Y[:300]).predict_pairwise(X)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("ranker", RANKERS, ids=str)
def test_same_result_however_it_is_run(ranker):
    expected = predict(ranker, None)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(predict, [ranker] * 2, [3, -1]))
    results += joblib.Parallel(2)([joblib.delayed(predict)(ranker, 2)])
    if hasattr(os, "fork"):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            results.append(pool.apply_async(predict, (ranker, 2)).get(120))
    for result in results:
        assert_array_equal(result, expected)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_no_threads_start_inside_a_parallel_search(backend):
    assert jit._thread_count(4) == 4
    assert joblib.Parallel(2, backend)([joblib.delayed(jit._thread_count)(4)]) == [1]


def test_an_interrupt_drops_the_waiting_chunks():
    started = []

    def work(item):
        started.append(item)
        if item == 20:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.005)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        jit.thread_map(work, range(2000), 2)
    signal.signal(signal.SIGINT, previous)
    assert len(started) < 1000


def test_kernels_compile_without_a_cache_folder():
    namespace = {}
    exec("def twice(x): return 2 * x", namespace)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(namespace["twice"])
    assert jit.kernel(namespace["twice"])(2) == 4


@pytest.mark.parametrize("model", ["plackett_luce", "vote"])
def test_orders_and_metrics_never_hold_the_relation(model):
    features, ranks, _ = ra.datasets.make_rankings(12_000, 2, 30, random_state=0)
    ranker = ra.KNeighborsRanker(2, model).fit(features[:50], ranks[:50])
    P = ranker.predict_pairwise(features)
    for call in (
        lambda: ra.metrics.gamma_score(ranks, ranker.predict_order(features, keep_values=False)),
        lambda: ra.metrics.brier_score(ranks, P),
        lambda: ra.metrics.tradeoff_area(ranks, P),
    ):
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 0.6 * P.nbytes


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
    monkeypatch.setattr("rankabstain._core.versions.__version__", "next")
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
