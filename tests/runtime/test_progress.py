"""Progress and forecasts, by a clock that only the tests move."""

import io
import logging
import os
import sys
import threading
import time
import warnings
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

import rankabstain as ra
from rankabstain._catalog import MODELS
from rankabstain._runtime import kernels
from rankabstain._runtime.progress import Task, advice, line, steps, tasks
from rankabstain._runtime.threads import thread_map
from rankabstain.cli import main
from rankabstain.cli._reading.flags import as_flags
from rankabstain.evaluation._grid import run_folds
from rankabstain.rankers import Ranker

pytestmark = pytest.mark.filterwarnings("error")

X = np.arange(12.0)[:, None]
Y = np.array([[1, 2, 3], [3, 2, 1], [2, 1, 3]] * 4)


class Terminal(io.StringIO):
    encoding = "utf-8"

    def isatty(self):
        return True

    def screen(self):
        """The lines that a user would see, after each carriage return has had its effect."""
        lines = []
        for text in self.getvalue().split("\n"):
            shown = ""
            for piece in text.split("\r"):
                shown = piece + shown[len(piece) :]
            lines.append(shown.rstrip())
        return lines


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    monkeypatch.setattr(tasks.clock, "now", lambda: 0.0)
    yield
    tasks.clock.reset()


def spend(seconds):
    later = tasks.clock.now() + seconds
    tasks.clock.now = lambda: later


@pytest.fixture
def open_terminal(monkeypatch):
    """Its line is drawn only by `draw`. pytest resets the streams between a fixture and a test."""

    def opened():
        terminal = Terminal()
        monkeypatch.setattr(tasks, "_DELAY", 1e6)
        monkeypatch.setattr(threading, "main_thread", threading.current_thread)
        monkeypatch.setattr(sys, "stderr", terminal)
        monkeypatch.setattr(sys, "stdout", terminal)
        return terminal

    return opened


def draw():
    tasks._CURRENT.get().outermost._line.draw()


def loop(name, seconds, total=None, **options):
    """Run steps of these lengths, as the start of a loop of `total` steps."""
    with Task(name, total or len(seconds), **options) as task:
        for length in seconds:
            spend(length)
            task.step()


class Slow(Ranker):
    """Each fit is ten steps of two minutes."""

    def _fit(self, X, targets, weights, **more):
        thread_map(spend, [120] * 10, 1)

    def _predict_block(self, X):
        return np.full((len(X), 3, 3), 0.5) * (1 - np.eye(3))


def test_the_line_tells_the_stages_and_leaves_nothing(open_terminal):
    terminal = open_terminal()
    threads = threading.active_count()
    with Task("fitting ForestRanker", watched=True):
        spend(3)
        draw()
        assert terminal.screen() == ["[00:03] fitting ForestRanker"]
        for tree in steps(range(10), "trees"):
            if tree == 4:
                draw()
                (shown,) = terminal.screen()
            spend(2)
    assert shown.startswith("[00:11] fitting ForestRanker > trees 4/10  40%|")
    assert shown.endswith("| 00:12 left")
    assert terminal.screen() == [""]
    assert threading.active_count() == threads
    assert "write" not in vars(terminal)


def test_a_narrow_line_keeps_the_counts(open_terminal):
    terminal = open_terminal()
    with Task("fitting " + "Long" * 20, watched=True), Task("folds", 5), Task("trees", 9):
        spend(1)
        draw()
        assert terminal.screen() == ["[00:01] folds 0/5 > trees 0/9"]


def test_the_thread_draws_while_no_step_ends(open_terminal):
    terminal = open_terminal()
    with Task("reading", watched=True, at_once=True):
        for _ in range(6000):
            if terminal.getvalue():
                break
            time.sleep(0.01)
    assert "[00:00] reading" in terminal.getvalue()
    assert terminal.screen() == [""]


def test_other_text_is_not_garbled(open_terminal):
    terminal = open_terminal()
    handler = logging.StreamHandler(terminal)
    with Task("a task with a long name", watched=True):
        draw()
        print("note", file=sys.stderr)
        draw()
        handler.emit(logging.makeLogRecord({"msg": "logged"}))
        draw()
        print("half", end="")
        draw()
        print(" and half")
        draw()
    assert terminal.screen() == ["note", "logged", "half and half", ""]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_error_leaves_nothing(open_terminal, error, n_jobs):
    terminal = open_terminal()
    threads = threading.active_count()
    left_open = []

    def fail(_):
        left_open.append(steps([1, 2], "pairs"))
        next(left_open[-1])
        draw()
        raise error

    with pytest.raises(error), Task("fitting", watched=True):
        thread_map(fail, range(4), n_jobs)
    assert terminal.screen() == [""]
    assert threading.active_count() == threads
    with Task("later") as later:
        left_open.clear()
        assert tasks._CURRENT.get() is later
    assert not tasks.is_inside_a_task()


def test_ctrl_c_ends_the_other_threads_item_at_its_next_step():
    both_run = threading.Barrier(2, timeout=60)
    finished = []

    def member(number):
        both_run.wait()
        if number == 0:
            raise KeyboardInterrupt
        for _ in steps(range(6000), "trees"):
            time.sleep(0.001)
        finished.append(number)

    with pytest.raises(KeyboardInterrupt):
        thread_map(member, range(2), 2)
    assert finished == []


def test_short_work_writes_nothing_and_a_short_loop_starts_no_thread(open_terminal):
    terminal = open_terminal()
    threads = threading.active_count()
    assert thread_map(lambda _: threading.active_count(), range(3), 1) == [threads] * 3
    ra.ConsensusRanker().fit(X, Y).predict(X)
    assert terminal.getvalue() == ""


def test_a_loop_gets_its_line_once_it_proves_slow(open_terminal):
    terminal = open_terminal()
    with Task("parts", 3) as task:
        spend(3)
        task.step()
        draw()
        assert terminal.screen() == ["[00:03] parts 1/3"]


def has_line():
    with Task("work", watched=True) as task:
        return task._line is not None


def test_only_the_main_thread_of_the_main_process_has_a_line(open_terminal, monkeypatch):
    assert not has_line()
    open_terminal()
    assert has_line()
    with monkeypatch.context() as patch:
        patch.setattr(threading, "main_thread", lambda: SimpleNamespace(ident=-1))
        assert not has_line()
    monkeypatch.setattr("multiprocessing.process.parent_process", object)
    assert not has_line()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_writes_freely_and_shows_nothing(open_terminal):
    open_terminal()
    with Task("work", watched=True):
        draw()
        child = os.fork()
        if child == 0:
            print("from the child")
            os._exit(int(tasks.is_inside_a_task() or has_line()))
    assert os.waitpid(child, 0)[1] == 0


def test_a_bar_that_tqdm_disables_writes_nothing(open_terminal, monkeypatch):
    # tqdm reads TQDM_DISABLE as it is imported, and makes it the default of `disable`.
    bar_class = line._bar_class()
    monkeypatch.setattr(line, "_bar_class", lambda: lambda **more: bar_class(disable=True, **more))
    terminal = open_terminal()
    with Task("work", watched=True):
        draw()
    assert terminal.getvalue() == ""


def test_hours_get_one_warning_after_two_steps():
    expected = pytest.warns(UserWarning, match="about 3 hours.*use ForestRanker")
    with expected as caught, Task("fitting PairwiseRanker"):
        loop("pairs", [1, 1], total=10_800)
        assert len(caught) == 1
        loop("pairs", [1] * 9, total=99_999)
    assert len(caught) == 1


@pytest.mark.parametrize(("lanes", "hours"), [(1, 6), (2, 3)])
def test_the_loops_around_multiply_a_forecast(lanes, hours):
    expected = pytest.warns(UserWarning, match=f"about {hours} hours.*n_estimators=5.*cv=2")
    with expected, Task("folds", 6), Task("members", 36, lanes=lanes):
        loop("trees", [1, 1], total=100)


@pytest.mark.parametrize("seconds", [[600] + [0.01] * 300, [0.01] * 150 + [600] + [0.01] * 150])
def test_one_slow_step_is_no_alarm(seconds):
    with warnings.catch_warnings(record=True) as caught:
        loop("pairs", seconds, total=10_000)
    assert caught == []


def test_compilation_is_shown_and_is_no_alarm(open_terminal):
    terminal = open_terminal()
    listener = kernels._Compilation()
    event = SimpleNamespace(data={"dispatcher": SimpleNamespace(py_func=kernels.chunks)})
    with Task("members", 1000) as members:
        for _ in range(3):
            listener.on_start(event)
            spend(60)
            draw()
            (shown,) = terminal.screen()
            listener.on_end(event)
            loop("trees", [0.5] * 3)
            members.step()
    assert "members 2/1000 > compiling" in shown
    assert not members.warned


def test_a_new_ranker_is_covered_also_inside_a_wrapper():
    Slow().fit(X, Y)
    with pytest.warns(UserWarning, match="about 10 hours.*bag of n_estimators=5") as caught:
        ra.BaggingRanker(Slow(), n_jobs=1).fit(X, Y)
    assert len(caught) == 1


def test_unlike_rankers_do_not_multiply_each_other():
    rankers = {"slow": Slow()} | {name: ra.ConsensusRanker() for name in "ab"}
    with pytest.warns(UserWarning, match="about 40 minutes"):
        ra.evaluation.cross_validate(X, Y, rankers, cv=2, baseline=False)


def test_a_worker_brings_its_forecast_back_and_its_fold_is_run_again():
    lock = threading.Lock()

    def fold(number):
        with lock:
            loop("pairs", [600] * 3)
        return number

    with joblib.parallel_config("threading"), pytest.warns(UserWarning, match="2 hours") as caught:
        assert run_folds(fold, [(k,) for k in range(8)], n_jobs=2) == list(range(8))
    assert [warning.filename for warning in caught] == [tasks.__file__]


def test_a_command_names_flags(tmp_path, monkeypatch, capsys):
    warnings.simplefilter("default")
    monkeypatch.setattr(ra.PairwiseRanker, "_fit", lambda *_: loop("pairs", [1, 1], total=7200))
    monkeypatch.setattr("rankabstain.cli._commands.fit._save_all", lambda *_: sys.exit())
    train = tmp_path / "train.csv"
    train.write_text("x,order\n1,a>b>c\n2,b>a>c\n3,c>b>a\n")
    with pytest.raises(SystemExit):
        main(["fit", str(train), "--ranker", "pairwise", "--out", str(tmp_path / "model")])
    expected = (
        "rankabstain: warning: At its present pace this will take about 2 hours, and perhaps much "
        "longer. To make it quicker, use --ranker forest, or fewer rows or labels.\n"
    )
    assert expected in capsys.readouterr().err


def test_a_command_that_holds_warnings_back_lets_this_one_through():
    with pytest.warns(UserWarning) as caught, as_flags(["by"]):
        warnings.warn("Try `by`.", stacklevel=1)
        loop("boards", [1, 1], total=7200)
        assert ["2 hours" in str(warning.message) for warning in caught] == [True]
    assert str(caught[1].message) == "Try --by."


def test_advice_suits_the_command_and_leaves_out_the_stacks_own_members():
    names = ["evaluate", "folds", "fitting StackingRanker", "fitting ForestRanker", "trees"]
    assert "use --rankers forest, or --folds 2, or fewer" in advice.warning_text(
        9e3, names, "evaluate"
    )


def test_advice_is_for_estimators_that_exist():
    advised = {name for name in advice._ADVICE if name.startswith("fitting ")}
    assert advised <= {f"fitting {entry.name}" for entry in MODELS}
