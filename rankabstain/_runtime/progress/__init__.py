"""Progress on a terminal, and a warning if work will take hours.

Work says what it is and counts its steps in a `Task`, and tasks nest. `line` shows those that are
running, and `advice` words the warning. Nothing here imports a heavy library.
"""

from rankabstain._runtime.progress.advice import LongWorkWarning
from rankabstain._runtime.progress.elsewhere import run_or_foresee
from rankabstain._runtime.progress.tasks import Forecast, Task, counted, reported, steps

__all__ = ["Forecast", "LongWorkWarning", "Task", "counted", "reported", "run_or_foresee", "steps"]
