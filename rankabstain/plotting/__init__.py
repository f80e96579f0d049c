"""Pictures. Each function draws on `ax`, or on a new figure, and returns the axes.

Curves that are drawn on the same axes take the next colour and dashes. For an order's picture, see
`PartialOrder.plot`.
"""

from rankabstain.plotting._curves import plot_accuracy_rejection, plot_reliability, plot_tradeoff
from rankabstain.plotting._maps import (
    plot_positions,
    plot_relation,
    plot_structure,
    plot_uncertainty_map,
)

__all__ = [
    "plot_accuracy_rejection",
    "plot_positions",
    "plot_relation",
    "plot_reliability",
    "plot_structure",
    "plot_tradeoff",
    "plot_uncertainty_map",
]
