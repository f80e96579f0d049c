"""The one line of progress on a terminal, and the thread that keeps it up to date."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

_SECONDS_BETWEEN_DRAWINGS = 0.25
# The columns of a terminal that does not tell its size, and those that the bar and times need.
_USUAL_WIDTH = 80
_BESIDE_THE_TEXT = 36

# Whoever writes to the terminal while a line exists holds this.
_writing = threading.RLock()
_is_forked = False


class Status(NamedTuple):
    """What the line says: the seconds so far, and the running stages from the outermost in.

    If a loop can tell, it also has the share of that loop that is done, and the seconds left.
    """

    elapsed: float
    stages: list[str]
    share: float | None = None
    left: float = 0


def may_show(thread: int) -> bool:
    """Whether this identifier is the main thread of the user's own process, with a terminal."""
    if _is_forked or thread != threading.main_thread().ident:
        return False
    # A worker process has imported this module, so no other need do so to find out.
    processes = sys.modules.get("multiprocessing.process")
    if processes is not None and processes.parent_process() is not None:
        return False
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # There is no standard error, or it is closed.
        return False


class Line:
    """Shows ``status()`` from `delay` seconds after `start`, and leaves nothing after `stop`."""

    def __init__(self, status: Callable[[], Status], delay: float) -> None:
        self._status = status
        self._delay = delay
        self._terminal = sys.stderr
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="progress", daemon=True)
        self._bar: Any = None
        self._streams: list[Any] = []
        self._is_visible = False
        self._is_own_writing = False
        # Whether other text stands on the cursor's line, which a drawing would cover.
        self._is_line_taken = False

    def start(self) -> None:
        """Start the thread."""
        self._thread.start()

    def stop(self) -> None:
        """End the thread, which removes the line."""
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        wait = self._delay
        # A terminal that has gone away is no reason to disturb the work.
        with suppress(OSError, ValueError):
            try:
                while not self._stopped.wait(wait):
                    self.draw()
                    wait = _SECONDS_BETWEEN_DRAWINGS
            finally:
                self.remove()

    def draw(self) -> None:
        """Write the line anew."""
        self._with_terminal(self._draw)

    def remove(self) -> None:
        """Take the line off the screen, and leave the streams as they were."""
        while self._streams:
            del self._streams.pop().write
        if self._bar is not None:
            self._with_terminal(self._close)

    def _with_terminal(self, action: Callable[[], None]) -> None:
        with _writing:
            self._is_own_writing = True
            try:
                action()
            finally:
                self._is_own_writing = False

    def _draw(self) -> None:
        if self._bar is None:
            # With a delay, tqdm writes nothing by itself: neither now, nor when it is closed.
            self._bar = _bar_class()(file=self._terminal, leave=False, delay=1e9, nrows=100)
            if not self._bar.disable:
                self._intercept_writing()
        if self._bar.disable or self._is_line_taken:
            return
        # Text in the last column would make some terminals start a new line.
        width = _width_of(self._terminal) - 1
        self._bar.display(_text_of(self._status(), width, self._bar))
        # What another process writes then covers the line, and is not appended to it.
        self._terminal.write("\r")
        self._terminal.flush()
        self._is_visible = True

    def _clear(self) -> None:
        if self._is_visible:
            self._is_visible = False
            self._bar.clear()
            self._terminal.flush()

    def _close(self) -> None:
        self._clear()
        self._bar.close()

    def _intercept_writing(self) -> None:
        """Let the line make way for warnings, notes and results, whoever writes them.

        The streams get another `write`. To replace them would miss all that hold the old ones, such
        as the handlers of `logging`.
        """
        for stream in (self._terminal, sys.stdout, getattr(sys.stdout, "buffer", None)):
            if hasattr(stream, "__dict__") and "write" not in vars(stream):
                target: Any = stream
                target.write = partial(self._write, target.write, target.isatty())
                self._streams.append(target)

    def _write(self, write: Callable[[Any], int], is_terminal: bool, text: Any) -> int:
        """Write other text, with the line out of its way until the next drawing."""
        with _writing:
            if text and not self._is_own_writing and not _is_forked:
                self._with_terminal(self._clear)
                if is_terminal:
                    self._is_line_taken = text[-1] not in ("\n", ord("\n"))
            return write(text)


@cache
def _bar_class() -> Any:
    """tqdm, without the lasting thread and the lock between processes that it would make."""
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0

    Bar.set_lock(threading.RLock())
    return Bar


def _width_of(terminal: Any) -> int:
    with suppress(OSError, ValueError):
        return os.get_terminal_size(terminal.fileno()).columns or _USUAL_WIDTH
    return _USUAL_WIDTH


def _text_of(status: Status, width: int, bar: Any) -> str:
    """Such as ``[00:12] fitting ForestRanker > trees 37/100  37%|###   | 00:20 left``."""
    room = width - len("[0:00:00] ")
    if status.share is not None:
        room = width - _BESIDE_THE_TEXT
    stages = list(status.stages)
    # Where room is short, the outer stages go first, and those with a count last.
    while len(stages) > 1 and len(" > ".join(stages)) > room:
        stages.remove(min(stages[:-1], key=lambda stage: stage[-1].isdigit()))
    text = f"[{bar.format_interval(status.elapsed)}] {' > '.join(stages)}"
    if status.share is None:
        return text[:width]
    layout = "{desc} {percentage:3.0f}%|{bar}| " + f"{bar.format_interval(status.left)} left"
    return str(bar.format_meter(status.share, 1, 0, width, text, bar.ascii, bar_format=layout))


def _after_fork() -> None:
    """A forked child shows nothing. It has no thread that could release the lock."""
    global _is_forked, _writing
    _is_forked = True
    _writing = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
