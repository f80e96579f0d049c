"""The tasks that are running, their pace, and the time that they will still take."""

import math
import os
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple, Self, TypeVar, cast

from rankabstain._runtime.progress.advice import LongWorkWarning, warning_text
from rankabstain._runtime.progress.line import Line, Status, may_show

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# All these are seconds. Shorter work shows nothing.
_DELAY = 2.0
# A task that is not `watched` gets its line's thread only after this long, when that costs little.
_WORTH_A_THREAD = 0.02
# A younger task is left out of the line, which would otherwise flicker.
_WORTH_A_MENTION = 0.5
# A pace is trusted once it was measured for this long.
_MEASURED = 1.0
# A forecast of this much gets the warning. It knows nothing of the stages that are yet to start,
# so the whole often takes several times as long.
_VERY_LONG = 1800.0

# The innermost task. The threads of `thread_map` inherit it.
_CURRENT: ContextVar["Task | None"] = ContextVar("task", default=None)


class _Clock:
    """The time, and the time without work that is done `once`, which says nothing of the pace.

    Attributes
    ----------
    paused_for : list of Task
        Such work that is running, in any thread.
    """

    def __init__(self) -> None:
        self.now = time.monotonic
        self.reset()

    def reset(self) -> None:
        """Start without any pause."""
        self.paused_for: list[Task] = []
        self._lock = threading.Lock()
        # The length of all past pauses and the start of the present one, which are read together.
        self._pauses: tuple[float, float | None] = (0.0, None)

    def worked(self) -> float:
        """Like `now`, but it stands still from `pause` to `resume`."""
        past, moment = self._pauses
        if moment is None:
            moment = self.now()
        return moment - past

    def pause(self, task: "Task") -> None:
        """Stop counting time as work."""
        with self._lock:
            if not self.paused_for:
                self._pauses = (self._pauses[0], self.now())
            self.paused_for = [*self.paused_for, task]

    def resume(self, task: "Task") -> None:
        """Count time as work again, unless another task has paused it too."""
        with self._lock:
            self.paused_for = [other for other in self.paused_for if other is not task]
            past, start = self._pauses
            if start is not None and not self.paused_for:
                self._pauses = (past + self.now() - start, None)


clock = _Clock()


class Forecast(NamedTuple):
    """How many `seconds` are left, and the `names` of the running tasks from the outermost in."""

    seconds: float
    names: list[str]


class Task:
    """A piece of work, as a ``with`` block. If it is a loop, it calls `step` after each round.

    The outermost task of a call owns the line, and gives the warning at most once.

    Parameters
    ----------
    name : str
        What the work is, such as "reading", or what its steps are, such as "trees". It is also the
        key to its advice.
    total : int, optional
        The number of steps, if that is known.
    alike : int, optional
        How many steps in a row may be expected to take about equally long; by default, all. For a
        search that ends when it has converged, it is a low guess at their number.
    lanes : int
        How many steps run at the same time.
    once : bool
        Whether the result is kept for later calls, so that the loops around will not repeat it.
    watched : bool
        Whether the line must appear even if no step ever ends. On a terminal that takes a thread
        from the start, so it is not for work that may take only microseconds.
    at_once : bool
        Whether the line appears without the usual delay.
    command : str, optional
        The command that this task is. Advice then names flags.
    """

    def __init__(
        self,
        name: str,
        total: int | None = None,
        *,
        alike: int | None = None,
        lanes: int = 1,
        once: bool = False,
        watched: bool = False,
        at_once: bool = False,
        command: str | None = None,
    ) -> None:
        self.name = name
        self.total = total
        self.done = 0
        self._alike = alike or total or 1
        self._lanes = lanes
        self._once = once
        self._watched = watched
        self._at_once = at_once
        self._command = command
        self._inner: list[Task] = []
        self._is_interrupted = False
        self._longest_step = 0.0
        # Only the outermost task uses these.
        self.warned = False
        self._line: Line | None = None
        # Whichever thread takes this ticket may start the line, so no two can.
        self._ticket = [True]
        self._thread = threading.get_ident()

    # Running.

    def __enter__(self) -> Self:
        self._outer = _CURRENT.get()
        self._opened = clock.now()
        self._started = clock.worked()
        self._last_step = self._started
        if self._outer is not None:
            self._outer._inner.append(self)
        _CURRENT.set(self)
        try:
            if self._once:
                clock.pause(self)
            if self._watched:
                self.outermost._watch()
            elif self._outer is not None:
                self.outermost._watch_if_slow()
        except BaseException:
            # Ctrl-C can come while the thread starts.
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        # An error can leave the generator of `steps` open. It then ends only when it is collected,
        # and must not disturb the tasks that run by then.
        current = _CURRENT.get()
        if current is self or (current is not None and self in current._outwards()):
            _CURRENT.set(self._outer)
        if self._outer is not None:
            self._outer._inner.remove(self)
        if self._once:
            clock.resume(self)
        self._ticket.clear()
        if self._line is not None:
            self._line.stop()
            self._line = None

    def step(self) -> None:
        """Count a finished step, and warn if its pace shows that the work will take very long."""
        moment = clock.worked()
        self._longest_step = max(self._longest_step, moment - self._last_step)
        self._last_step = moment
        self.done += 1
        outermost = self
        while outermost._outer is not None:
            outermost = outermost._outer
            if outermost._is_interrupted:
                raise KeyboardInterrupt
        outermost._watch_if_slow()
        pace = self._pace()
        if pace is not None and not outermost.warned:
            self.foresee(self._forecast(pace))

    def interrupt(self) -> None:
        """Pass Ctrl-C on to the loops inside this task, which Python does only in one thread."""
        self._is_interrupted = True

    def _outwards(self) -> Iterator["Task"]:
        """The task itself, and then those around it."""
        task: Task | None = self
        while task is not None:
            yield task
            task = task._outer

    @property
    def outermost(self) -> "Task":
        """The task that the user's own call began."""
        task = self
        while task._outer is not None:
            task = task._outer
        return task

    # Forecasting.

    def _pace(self) -> float | None:
        """The seconds from one step's end to the next one's; None if it is too early to say.

        The longest step is left out. It may have loaded a library, or the process was stopped.
        """
        measured = self._last_step - self._started - self._longest_step
        if measured < _MEASURED or self.done < 2:
            return None
        return measured / (self.done - 1)

    def _steps_ahead(self) -> int:
        """How many steps like the present one are left, with that one."""
        if self.done == self.total:
            return 0
        return self._alike - self.done % self._alike

    def rounds_ahead(self) -> int:
        """How many times as long as the present step all those like it will take."""
        return max(1, math.ceil(self._steps_ahead() / self._lanes))

    def _forecast(self, pace: float) -> Forecast:
        """The rest of this loop, and the same work again in each step of the loops around it."""
        left = pace * self._steps_ahead()
        spent = pace * self.done
        moment = clock.worked()
        _, *around = self._outwards()
        for task in around:
            left += (task.rounds_ahead() - 1) * (spent + left)
            spent = moment - task._started
        return Forecast(left, self.names())

    def names(self) -> list[str]:
        """The names of the tasks from the outermost to this one."""
        return [task.name for task in self._outwards()][::-1]

    def foresee(self, forecast: Forecast) -> None:
        """Give the call's one warning, if this forecast calls for it."""
        outermost = self.outermost
        if forecast.seconds >= _VERY_LONG and not outermost.warned:
            outermost.warned = True
            outermost._warn(forecast)

    def _warn(self, forecast: Forecast) -> None:
        warnings.warn(warning_text(*forecast, self._command), LongWorkWarning, stacklevel=2)

    # Showing.

    def _watch(self) -> None:
        """Start the line, unless that was considered before."""
        try:
            self._ticket.pop()
        except IndexError:
            return
        if not may_show(self._thread):
            return
        delay = _DELAY - (clock.now() - self._opened)
        if self._at_once:
            delay = 0
        self._line = Line(self._status, delay)
        self._line.start()

    def _watch_if_slow(self) -> None:
        if self._ticket and clock.now() - self._opened >= _WORTH_A_THREAD:
            self._watch()

    def _status(self) -> Status:
        """What the line says now. Its bar is that of the outermost loop whose pace is known."""
        now = clock.now()
        tasks = [self]
        # Of the tasks that several threads run inside one loop, the line follows the oldest.
        oldest = self._inner[:1]
        while oldest:
            inner = oldest[0]
            if now - inner._opened >= _WORTH_A_MENTION and not inner._once:
                tasks.append(inner)
            oldest = inner._inner[:1]
        # Whichever thread compiles, the others wait for it. And many kernels take only a moment.
        tasks += [task for task in clock.paused_for[:1] if task is not self]
        stages = [task._stage() for task in tasks]
        for task in tasks:
            pace = task._pace()
            if task.total and pace is not None:
                left = pace * (task.total - task.done)
                return Status(now - self._opened, stages, task.done / task.total, left)
        return Status(now - self._opened, stages)

    def _stage(self) -> str:
        """Such as "trees 37/100"."""
        if self.total:
            return f"{self.name} {self.done}/{self.total}"
        if self.done:
            return f"{self.name} {self.done}"
        return self.name


def is_inside_a_task() -> bool:
    """Whether this thread works for a task of this process."""
    return _CURRENT.get() is not None


def steps(
    items: Collection[T], name: str, *, alike: int | None = None, ends_early: bool = False
) -> Iterator[T]:
    """The items of a ``for`` loop, counted as a `Task` inside the one that is running.

    If none is, they are not counted. A generator cannot tell when an error has ended its loop, so
    it could not be relied on to remove a line. A loop that usually `ends_early` shows no total.
    """
    if len(items) < 2 or not is_inside_a_task():
        yield from items
        return
    total = None if ends_early else len(items)
    with Task(name, total, alike=alike) as task:
        for item in items:
            yield item
            task.step()


def reported(name: str, watched: bool = True) -> Callable[[F], F]:
    """A decorator that runs each call as a `Task`."""

    def decorate(function: F) -> F:
        @wraps(function)
        def as_task(*args: Any, **kwargs: Any) -> Any:
            with Task(name, watched=watched):
                return function(*args, **kwargs)

        return cast(F, as_task)

    return decorate


def counted(function: F, task: Task) -> F:
    """The function, with each of its calls counted as a step of the task."""

    def as_step(*args: Any) -> Any:
        result = function(*args)
        task.step()
        return result

    return cast(F, as_step)


def _forget_tasks() -> None:
    """A forked child takes no part in its parent's tasks."""
    _CURRENT.set(None)
    clock.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_tasks)
