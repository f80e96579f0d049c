"""Forecasts of work that runs in another process, where a warning would not reach the user."""

from collections.abc import Callable
from typing import Any

from rankabstain._runtime.progress.tasks import Forecast, Task, is_inside_a_task


class _GivingUp(BaseException):
    """Ends the work. No ``except Exception`` on its way can stop it."""


class _Scout(Task):
    """Stands for the loop of another process, and gives up where that would warn."""

    def _warn(self, forecast: Forecast) -> None:
        raise _GivingUp(forecast)


def run_or_foresee(work: Callable[[], Any], rounds: int | None) -> Any:
    """The result of the work or, if `rounds` like it would take very long, their `Forecast`.

    Giving up is the one way back that every backend of joblib has. It loses a few seconds of hours:
    the caller warns, and starts the work again with `rounds` None, for which it never gives up.
    """
    if is_inside_a_task():
        # The work runs in the caller's own thread, whose tasks warn as usual.
        return work()
    try:
        with _Scout("worker", alike=rounds) as scout:
            scout.warned = rounds is None
            return work()
    except _GivingUp as giving_up:
        return giving_up.args[0]
