"""What all the parts of one fit, or of one prediction, have in common."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A Pipeline or a search hands on plain tables, which cannot carry their call. So the call that is
# running is also kept here, and a table that is checked inside such an estimator joins it.
_RUNNING: ContextVar["Call | None"] = ContextVar("running", default=None)


class Call:
    """One call by the user, which may fit many estimators and predict with them.

    It lets a check or a warning happen once, however many of those estimators would repeat it.

    Parameters
    ----------
    training : bool
        Whether the call is a fit. The rows that it predicts are then held-out training rows, and
        there is no reason to warn that they are unusual.
    checked : bool
        Whether all checks were made already, as for a fold that runs in another process.
    """

    def __init__(self, training: bool, checked: bool = False) -> None:
        self.training = training
        self._checked = checked
        self._done: set[str] = set()

    @staticmethod
    def running_or_new(training: bool) -> "Call":
        """The call that is running, or else a new one."""
        return _RUNNING.get() or Call(training)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Let the tables that are checked within this block join the call."""
        token = _RUNNING.set(self)
        try:
            yield
        finally:
            _RUNNING.reset(token)

    def first_time(self, step: str) -> bool:
        """Whether the call has yet to take this step, which from now on counts as taken."""
        if self._checked or step in self._done:
            return False
        self._done.add(step)
        return True

    def warn(self, topic: str, message: str) -> None:
        """Give the message, unless the call has warned on this topic before."""
        if self.first_time(topic):
            warnings.warn(message, stacklevel=3)
