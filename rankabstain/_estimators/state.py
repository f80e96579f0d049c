"""What holds for the length of a fit, however many other fits run inside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, cast

from rankabstain._runtime.kernels import F

# The steps that the outermost running fit has already taken. None outside any fit.
_DONE: ContextVar[set[str] | None] = ContextVar("done", default=None)
_EVERYTHING = "*"


@contextmanager
def fit_scope(checked: bool = False) -> Iterator[None]:
    """Mark a fit, so that the fits inside it do not repeat its checks and warnings.

    `checked` says that the caller has made them all, perhaps in another process.
    """
    done = {_EVERYTHING} if checked else _DONE.get()
    token = _DONE.set(set() if done is None else done)
    try:
        yield
    finally:
        _DONE.reset(token)


def fitting() -> bool:
    """Whether a fit is running."""
    return _DONE.get() is not None


def first_time(step: str) -> bool:
    """Whether the running fit has yet to take this step, which from now on counts as taken."""
    done = _DONE.get()
    if done is None:
        return True
    new = not done & {step, _EVERYTHING}
    done.add(step)
    return new


def all_or_nothing(fit: F) -> F:
    """Run a fit in a `fit_scope`. If it fails or is interrupted, the estimator stays as it was."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            with fit_scope():
                return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(F, guarded)
