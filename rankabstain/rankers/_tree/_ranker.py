"""One small tree that says who prefers what."""

import math
import textwrap
from collections.abc import Hashable, Sequence
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from rankabstain._catalog import WEIGHTS
from rankabstain._data.cells import quoted
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_choice, check_count, check_number, uncountable
from rankabstain._estimators.evidence import unknown_pairs
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Masked, Relations
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array, Table
from rankabstain.distributions import Distribution, PlackettLuce, _davidson_pairwise
from rankabstain.preprocessing import Preparer
from rankabstain.rankers._base import ModelRanker
from rankabstain.rankers._tree._answers import Answers
from rankabstain.rankers._tree._growing import Grower
from rankabstain.rankers._tree._rules import CategoryCut, in_units
from rankabstain.rankers._tree._tree import Tree, read_columns

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

    from rankabstain._drawing.tree import Picture

# By default a leaf has this share of the units, so that no table gives more leaves than one reads.
_LEAF_SHARE = 0.05
# It also has this many, since fewer say little about an order.
_SMALLEST_LEAF = 10


class TreeRanker(ModelRanker):
    """A tree that splits the rows only where a test says that their preferences differ.

    Each leaf has a rule that a person can read, and one Plackett-Luce model. X is a raw table, with
    numbers, categories, dates and gaps; free text is ignored. With `groups`, such as judges, the
    group is the unit of the tests and of `min_leaf`. The leaves were chosen because they differ, so
    their differences are optimistic.

    Parameters
    ----------
    significance : float
        The chance of splitting a node in which no feature matters.
    min_leaf : int, float or "auto"
        The fewest units in a leaf, or their share if it is below 1. "auto" is 5%, and at least 10.
    max_depth : int, optional
        The most cuts on the way to a leaf. With 0, all rows get one model.
    prior : float
        How strongly each leaf's log-worths are drawn to those of all rows.
    weights : {"auto", "counts", "sampling"}
        Whether `sample_weight` counts repeats of a row, or is a survey's weight, whose scale means
        nothing. "auto" takes whole numbers and halves for counts.
    ties : {"unknown", "equal"}
        What equal ranks in Y mean: that their order is not known, or that the labels are equally
        good. With "equal", the leaves have Davidson's model, and ties are predicted too.

    Attributes
    ----------
    splits_ : DataFrame
        A row for each node that is cut, root first: feature, cut, statistic and p_value. The cut is
        the greatest value of the first side, or a tuple of its categories.
    tests_ : DataFrame
        By node and feature: the statistic, p_value and robust_p_value. The root is node 0. Both
        p-values allow for the number of features, and the robust one decides whether to cut.
    leaves_ : DataFrame
        By the leaf's number from 1: its rule, its size in units, and its order.
    log_worths_ : DataFrame of shape (leaves, m)

    References
    ----------
    Zeileis, Hothorn and Hornik, "Model-based recursive partitioning", Journal of Computational and
    Graphical Statistics, 2008.

    Strobl, Wickelmaier and Zeileis, "Accounting for individual differences in Bradley-Terry models
    by means of recursive partitioning", Journal of Educational and Behavioral Statistics, 2011.

    Examples
    --------
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> Y = pd.DataFrame([[1, 2, 3]] * 33 + [[3, 1, 2]] * 27, columns=["cola", "tea", "wine"])
    >>> tree = TreeRanker().fit(X, Y)
    >>> print(tree.describe())
    1. age <= 52 (33 rows)
       cola > tea > wine
    2. age > 52 (27 rows)
       tea > wine > cola
    >>> tree.apply({"age": 60})
    array([2])
    """

    model = "plackett_luce"
    _preparation = Preparer
    # It learns the columns' kinds and checks new rows. The tree itself reads the raw values.
    _preparer: Preparer

    def __init__(
        self,
        significance: float = 0.05,
        min_leaf: int | float | str = "auto",
        max_depth: int | None = None,
        *,
        prior: float = 0.1,
        weights: str = "auto",
        ties: str = "unknown",
    ) -> None:
        self.significance = significance
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.prior = prior
        self.weights = weights
        self.ties = ties

    # Fitting.

    def _new_preparer(self, table: CheckedTable) -> Preparer:
        return Preparer()

    def _features(self, table: CheckedTable) -> CheckedTable:
        return table

    def _more_for_fit(self, sample: Sample) -> dict[str, Any]:
        return {"groups": sample.groups}

    def _fit(self, X: Any, targets: Targets, weights: Array, **more: Any) -> None:
        sample = Sample(X, targets, weights, more["groups"])
        self._counts_repeats = self._are_counts(sample)
        answers = self._answers(sample)
        kinds = self._kinds(X)
        max_depth = math.inf
        if self.max_depth is not None:
            max_depth = check_count(self.max_depth, "max_depth", 0)
        grower = Grower(
            read_columns(X, kinds, [j for j, kind in enumerate(kinds) if kind != "words"]),
            len(kinds),
            check_number(self.significance, "significance", 0, 1, strict=True),
            self._smallest_leaf(answers.counts.sum()),
            max_depth,
            check_number(self.prior, "prior", 0, strict=True),
        )
        with serial_blas():
            self._tree = Tree(grower.grow(answers), self._names(), kinds)
        self._has_groups = sample.groups is not None
        self._parts = self._parts_of_leaves(sample._replace(weights=answers.weights))

    def _answers(self, sample: Sample) -> Answers:
        """The rows with their units: the groups, or the repeats that weights count, or the rows."""
        weights = sample.weights
        units = unit_codes(sample.groups, len(weights))
        counts = np.ones(units.max() + 1)
        if not self._counts_repeats:
            weights = weights / weights.max()
            weights = weights / weights.mean()
        elif sample.groups is None:
            counts = weights
        return Answers(sample.targets, weights, units, counts, self._ties.are_outcomes)

    def _are_counts(self, sample: Sample) -> bool:
        if check_choice(self.weights, "weights", WEIGHTS) != "auto":
            return self.weights == "counts"
        are_counts = len(uncountable(sample.weights)) == 0
        if not are_counts and sample.groups is None:
            sample.table.call.warn(
                "kind of weights",
                "The weights are no counts of repeats, so the tree takes each row for one "
                "observation. To say which they are, use `weights='sampling'` or "
                "`weights='counts'`.",
            )
        return are_counts

    def _smallest_leaf(self, n_units: float) -> int:
        """`min_leaf` as a number of units."""
        if isinstance(self.min_leaf, Integral):
            return check_count(self.min_leaf, "min_leaf")
        if isinstance(self.min_leaf, str):
            check_choice(self.min_leaf, "min_leaf", ["auto"])
            return max(math.ceil(_LEAF_SHARE * n_units - 1e-9), _SMALLEST_LEAF)
        share = check_number(self.min_leaf, "min_leaf, unless it is an integer,", 0, 1, strict=True)
        return max(math.ceil(share * n_units - 1e-9), 1)

    def _kinds(self, table: CheckedTable) -> list[str]:
        """The kinds that the `Preparer` found, with "boolean" for numbers that are truth values."""
        kinds = self._preparer.kinds_.tolist()
        cells: Any = table.all_rows
        is_frame = isinstance(cells, pd.DataFrame)
        for j, kind in enumerate(kinds):
            if kind == "words":
                table.warn_of_column(j, "holds free text, which a tree's rules do not use.")
            elif kind == "number" and is_frame and infer_dtype(cells.iloc[:, j]) == "boolean":
                kinds[j] = "boolean"
        return kinds

    def _names(self) -> Sequence[Hashable]:
        return self._columns or [f"x{j}" for j in range(self.n_features_in_)]

    def _parts_of_leaves(self, sample: Sample) -> Array:
        """(leaves, m): a number for each label, which is equal for those that a leaf connects."""
        places = self._tree.leaves_of(sample.table)
        parts = np.zeros((len(self._tree.leaves), sample.targets.m), int)
        for place in range(len(parts)):
            rows = sample.take(np.flatnonzero(places == place))
            unknown = unknown_pairs(rows._replace(table=rows.table.quietly()))
            if self._unconnected is not None:
                unknown = self._unconnected if unknown is None else unknown | self._unconnected
            if unknown is not None:
                # A part is named after its first label.
                parts[place] = unknown.argmin(axis=1)
        return parts

    # Predicting.

    def _leaf_parameters(self) -> Array:
        return np.array([self._tree.nodes[k].parameters for k in self._tree.leaves])

    def _model_block(self, X: Any) -> Distribution:
        return PlackettLuce._of(self._leaf_parameters()[self._tree.leaves_of(X)], self._labels)

    def _predict_block(self, X: Any) -> Array:
        return _davidson_pairwise(self._leaf_parameters()[self._tree.leaves_of(X)])

    def _relations(self, X: Table | CheckedTable) -> Relations:
        """The relations, with even chances between labels that a row's leaf never connected."""
        table = self._new_rows(X)
        relations = self._unmasked(table)
        if not self._parts.any():
            return relations
        mask = partial(_unconnected_pairs, self._parts, self._tree.leaves_of(table))
        return Masked(relations, mask, self._ties.even_chance)

    def apply(self, X: Table) -> Array:
        """The number of each row's leaf, of shape (n,). They count from 1, as in `describe`.

        A gap that a node never saw goes to its larger side. A new category goes with the rare ones
        or, if there were none, to the larger side too.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        table = self._new_rows(X)
        return self._tree.leaves_of(table) + 1

    # Reading the tree.

    def _fitted_tree(self) -> Tree:
        check_is_fitted(self)
        return self._tree

    @property
    def splits_(self) -> pd.DataFrame:
        """A row for each node that is cut, root first."""
        tree = self._fitted_tree()
        rows = []
        for k, cut in tree.cuts.items():
            if isinstance(cut, CategoryCut):
                value = cut.first
            else:
                value = in_units(cut.limit, tree.kinds[cut.column])
            rows.append((tree.names[cut.column], value, *tree.nodes[k].tests[cut.column, :2]))
        index = pd.Index(list(tree.cuts), int, name="node")
        return pd.DataFrame(rows, index, ["feature", "cut", "statistic", "p_value"])

    @property
    def tests_(self) -> pd.DataFrame:
        """The test of every feature in every node that had any."""
        tree = self._fitted_tree()
        tests = np.array([node.tests for node in tree.nodes])
        nodes, columns = np.nonzero(~np.isnan(tests[..., 0]))
        features = pd.Index(tree.names, object, tupleize_cols=False)[columns]
        index = pd.MultiIndex.from_arrays([nodes, features], names=["node", "feature"])
        headings = ["statistic", "p_value", "robust_p_value"]
        return pd.DataFrame(tests[nodes, columns], index, headings)

    @property
    def log_worths_(self) -> pd.DataFrame:
        """The log-worths of each leaf, with mean 0."""
        index = pd.RangeIndex(1, len(self._fitted_tree().leaves) + 1, name="leaf")
        values = self._leaf_parameters()[:, : len(self._labels)]
        return pd.DataFrame(values - values.mean(axis=1, keepdims=True), index, list(self._labels))

    @property
    def leaves_(self) -> pd.DataFrame:
        """The rule, the size and the order of each leaf."""
        tree = self._fitted_tree()
        log_worths = self.log_worths_
        columns = {
            "rule": [tree.rule(k) for k in tree.leaves],
            "size": [tree.nodes[k].size for k in tree.leaves],
            "order": list(map(partial(_order, self._labels), log_worths.to_numpy(), self._parts)),
        }
        return pd.DataFrame(columns, log_worths.index)

    def _counted(self, size: float) -> str:
        """A text such as "35 groups"."""
        unit = "group" if self._has_groups else "row"
        if size != 1:
            unit += "s"
        return f"{size:,.15g} {unit}"

    def describe(self) -> str:
        """The leaves as text: each one's rule and size, and then its labels, best first."""
        lines = []
        for number, rule, size, order in self.leaves_.itertuples():
            lines.append(f"{number}. {rule} ({self._counted(size)})")
            indent = " " * len(f"{number}. ")
            lines.append(textwrap.indent(order, indent))
        return "\n".join(lines)

    def to_networkx(self) -> "nx.DiGraph":
        """The tree as a graph whose nodes are numbered from the root, 0.

        Every node has its ``rule`` and ``size``, and every edge its ``condition``. A node that is
        cut has the ``feature``, ``statistic`` and ``p_value``. A leaf has its ``order``, and its
        number as ``leaf``.
        """
        import networkx as nx

        tree = self._fitted_tree()
        graph = nx.DiGraph()
        for k, node in enumerate(tree.nodes):
            graph.add_node(k, rule=tree.rule(k), size=node.size)
            if k > 0:
                graph.add_edge(tree.parents[k], k, condition=tree.condition(k))
        for k, feature, _, statistic, p_value in self.splits_.itertuples():
            graph.add_node(k, feature=feature, statistic=statistic, p_value=p_value)
        for k, (number, order) in zip(tree.leaves, self.leaves_["order"].items(), strict=True):
            graph.add_node(k, leaf=number, order=order)
        return graph

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the tree, with each leaf's worths as bars; return the axes.

        Parameters
        ----------
        ax : matplotlib axes, optional
            Where to draw. By default a new figure.
        """
        return self._picture().draw(ax)

    def _picture(self) -> "Picture":
        from rankabstain._drawing.tree import Picture

        tree = self._fitted_tree()
        m = len(self._labels)
        # Worths compare only within a part, so those of the largest are shown.
        worths = np.full(self._parts.shape, np.nan)
        for place, log_worths in enumerate(self.log_worths_.to_numpy()):
            parts = self._parts[place]
            is_shown = parts == np.bincount(parts).argmax()
            if is_shown.sum() > 1:
                worths[place, is_shown] = softmax(log_worths[is_shown])
        best_first = np.argsort(-tree.nodes[0].parameters[:m], kind="stable")
        return Picture(
            parents=tree.parents,
            conditions=[tree.condition(k) for k in range(len(tree.nodes))],
            p_values=self.splits_["p_value"].to_dict(),
            sizes=[self._counted(tree.nodes[k].size) for k in tree.leaves],
            labels=[str(self._labels[j]) for j in best_first],
            worths=worths[:, best_first],
        )

    # Saving.

    def __export__(self) -> Fields:
        fields = ranker_header(self)
        return fields | self._tree.export() | {"parts": self._parts, "groups": self._has_groups}

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record)
        record.require(ranker._preparer is not None, "preparation", "be given")
        m = len(ranker._labels)
        kinds = ranker._preparer.kinds_.tolist()
        ranker._tree = Tree.restore(record, ranker._names(), kinds, m + ranker._ties.are_outcomes)
        ranker._parts = record.integers("parts", (len(ranker._tree.leaves), m), 0, m - 1)
        ranker._has_groups = record.flag("groups")
        return ranker


def _unconnected_pairs(parts: Array, places: Array, rows: slice) -> Array:
    """Boolean (rows, m, m), from the `parts` of the leaves and the place of each row's leaf."""
    of_rows = parts[places[rows]]
    return of_rows[:, :, None] != of_rows[:, None, :]


def _order(labels: Sequence[Hashable], log_worths: Array, parts: Array) -> str:
    """A text such as "a > b = c; d > e; too few answers on f", with a chain for each part."""
    best_first = np.argsort(-log_worths, kind="stable")
    chains = []
    alone = []
    for part in np.unique(parts):
        members = best_first[parts[best_first] == part]
        text = quoted(labels[members[0]])
        if len(members) == 1:
            alone.append(text)
            continue
        for j, gap in zip(members[1:], np.diff(log_worths[members]), strict=True):
            sign = ">" if gap else "="
            text += f" {sign} {quoted(labels[j])}"
        chains.append(text)
    if alone:
        chains.append(f"too few answers on {', '.join(alone)}")
    return "; ".join(chains)
