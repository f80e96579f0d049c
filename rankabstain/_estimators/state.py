"""Keep an estimator whole when its fit fails."""

from functools import wraps
from typing import Any, cast

from rankabstain._core.jit import F


def all_or_nothing(fit: F) -> F:
    """Let a fit that fails, or is interrupted, leave the estimator as it was."""

    @wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(F, guarded)
