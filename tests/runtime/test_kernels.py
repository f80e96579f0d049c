import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import numba
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import rankabstain as ra
from rankabstain._runtime import kernels, threads

X, Y, _ = ra.datasets.make_rankings(600, 3, 4, random_state=0)
RANKERS = [
    ra.KNeighborsRanker(),
    ra.KNeighborsRanker(model="mallows", distance="footrule"),
    ra.LinearRanker(),
    ra.PairwiseRanker(n_estimators=2, random_state=0),
    ra.PairwiseRanker(ties="equal"),
    ra.CostRanker(random_state=0, n_estimators=10),
    ra.BaggingRanker(ra.LinearRanker(alpha=1), 3),
    ra.LVPCRanker(n_estimators=30, max_iter=10**5, random_state=0),
    ra.StackingRanker(random_state=0),
]


def predict(ranker, n_jobs):
    return clone(ranker).set_params(n_jobs=n_jobs).fit(X[:300], Y[:300]).predict_pairwise(X)


@pytest.mark.slow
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
    assert threads._thread_count(4, 10) == 4
    assert joblib.Parallel(2, backend)([joblib.delayed(threads._thread_count)(4, 10)]) == [1]


def test_an_interrupt_drops_the_waiting_chunks():
    started = []

    def work(item):
        started.append(item)
        if item == 20:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.005)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threads.thread_map(work, range(2000), 2)
    signal.signal(signal.SIGINT, previous)
    assert len(started) < 1000


def test_kernels_compile_without_a_cache_folder():
    namespace = {}
    exec("def twice(x): return 2 * x", namespace)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(namespace["twice"])
    assert kernels.kernel(namespace["twice"])(2) == 4


def test_threads_leave_no_warnings_filter_behind():
    entered = [threading.Event(), threading.Event()]
    first_left = threading.Event()

    def work(item):
        """The second to enter leaves last, and so puts back the filter of the first."""
        if item == 1:
            entered[0].wait(60)
        with warnings.catch_warnings(action="error", category=FutureWarning):
            entered[item].set()
            (first_left if item == 1 else entered[1]).wait(60)
        first_left.set()

    before = list(warnings.filters)
    threads.thread_map(work, [0, 1], 2)
    assert warnings.filters == before


WITHOUT_NRT = """
import numba.core.cpu, numpy as np
for base in numba.core.cpu.CPUTargetOptions.__mro__:
    if "_nrt" in vars(base):
        del base._nrt
from rankabstain._runtime import kernels
first = kernels.inner_kernel(lambda a: a[0])
last = kernels.sum_kernel(lambda a: a[-1])
print(kernels.bare_kernel(lambda a: first(a) + last(a))(np.arange(1, 4)))
"""


@pytest.mark.slow
def test_kernels_compile_without_the_private_option():
    done = subprocess.run([sys.executable, "-c", WITHOUT_NRT], capture_output=True, text=True)
    assert done.stdout.strip() == "4", done.stderr
