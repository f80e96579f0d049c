"""Cross-validated comparisons of rankers, on one machine or many."""

from rankabstain.evaluation._cross_validation import cross_validate, evaluate
from rankabstain.evaluation._evaluation import Evaluation
from rankabstain.evaluation._grid import run_grid
from rankabstain.evaluation._importance import Importance as _Importance
from rankabstain.evaluation._importance import column_importance as _column_importance

__all__ = ["Evaluation", "cross_validate", "evaluate", "run_grid"]
