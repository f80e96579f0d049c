"""Scores for orders, rankings and relations.

`Y` is always the truth: ranks of shape (n, m) or preferences of shape (n, m, m). Only its known
pairs are scored, and named labels are aligned by name. With nothing to score, the result is NaN.
"""

from rankabstain.metrics._curves import accuracy_rejection_curve, tradeoff_area, tradeoff_curve
from rankabstain.metrics._decisions import regret_score, top_k_accuracy_score
from rankabstain.metrics._orders import (
    completeness_score,
    gamma_score,
    kendall_tau_score,
    tau_x_score,
)
from rankabstain.metrics._probabilities import (
    brier_score,
    calibration_error,
    log_loss,
    reliability_curve,
)
from rankabstain.metrics._scorers import get_scorer

__all__ = [
    "accuracy_rejection_curve",
    "brier_score",
    "calibration_error",
    "completeness_score",
    "gamma_score",
    "get_scorer",
    "kendall_tau_score",
    "log_loss",
    "regret_score",
    "reliability_curve",
    "tau_x_score",
    "top_k_accuracy_score",
    "tradeoff_area",
    "tradeoff_curve",
]
