"""Forests, for rankings and for costs."""

import numpy as np

from rankabstain._estimators.prepare import QuantilePreparer
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._record import ANY_SIZE, Fields, Record, whole
from rankabstain._types import Array
from rankabstain.rankers import CostRanker, ForestRanker, _Forest, _Tree
from rankabstain.storage._kinds import read, reads, write, writes
from rankabstain.storage._votes import WIDEST, read_votes, write_votes
from rankabstain.storage._widths import check_widths


def _write_trees(forest: _Forest) -> Fields:
    nodes, cuts, rows, counts = forest.trees
    feature, right, start, size = nodes.T
    nodes_per_tree, rows_per_tree = np.diff(forest.bases, axis=0).T
    return {
        "origin": forest.origin,
        "scale": forest.scale,
        "importances": forest.importances,
        "nodes_per_tree": whole(nodes_per_tree),
        "rows_per_tree": whole(rows_per_tree),
        "feature": whole(np.maximum(feature, -1)),
        "cut": cuts[feature >= 0],
        "right_child": whole(right[feature >= 0]),
        "first_row": whole(start),
        "n_rows": whole(size),
        "rows": whole(rows),
        "draws": counts,
    }


def _read_trees(record: Record, weights: Array, d: int) -> _Forest:
    forest, n = _Forest.__new__(_Forest), len(weights)
    forest.weights, forest.origin = weights, record.array("origin", (d,))
    forest.scale = record.array("scale", (d,), 5e-324)
    forest.importances = record.array("importances", (d,))
    per_tree = record.integers("nodes_per_tree", (None,), 1, 2 * n)
    record.require(len(per_tree) > 0, "nodes_per_tree", "not be empty")
    drawn = record.integers("rows_per_tree", per_tree.shape, 1, n)
    forest.bases = np.vstack([[0, 0], np.column_stack([per_tree, drawn]).cumsum(axis=0)])
    all_nodes, all_rows = ((int(total),) for total in forest.bases[-1])
    feature = record.array("feature", all_nodes, -1, d - 1, np.int32)
    inner, tree = (
        np.flatnonzero(feature >= 0),
        np.repeat(np.arange(len(drawn), dtype=np.int32), per_tree),
    )
    right, cuts = np.full(all_nodes, -1, np.int32), np.zeros(all_nodes)
    right[inner] = record.integers("right_child", inner.shape, 0, 2 * n)
    cuts[inner] = record.array("cut", inner.shape)
    # Children follow their parent within its tree, so every descent ends.
    left = inner - forest.bases[tree[inner], 0] + 1
    ahead = (left < right[inner]) & (right[inner] < per_tree[tree[inner]])
    record.require(ahead, "right_child", "point to a later node of the same tree")
    start, size = (
        record.array(field, all_nodes, 0, n, np.int32) for field in ("first_row", "n_rows")
    )
    record.require(
        (size > 0) & (size <= drawn[tree] - start), "n_rows", "stay within the tree's rows"
    )
    forest.trees = _Tree(
        np.column_stack([feature, right, start, size]),
        cuts,
        record.array("rows", all_rows, 0, n - 1, np.int32),
        record.array("draws", all_rows, 1, 255, np.uint8),
    )
    return forest


def _smoothing(record: Record) -> tuple[int, float]:
    return record.count("leaf_size"), record.number("prior", 1 / WIDEST, WIDEST)


@writes("forest", ForestRanker)
def _write_forest(ranker: ForestRanker) -> Fields:
    fields = ranker_header(ranker) | {
        "votes": write_votes(ranker._local, ranker._forest.weights),
        "trees": _write_trees(ranker._forest),
        "leaf_size": int(ranker.leaf_size_),
        "prior": ranker.prior_,
    }
    if hasattr(ranker, "oob_score_"):
        fields |= {"oob_score": np.array(ranker.oob_score_), "oob_pairwise": ranker.oob_pairwise_}
    return fields


@reads("forest")
def _read_forest(record: Record) -> ForestRanker:
    ranker = build_ranker(ForestRanker, record)
    ranker._local, weights = read_votes(record.record("votes"), ranker)
    ranker._forest = _read_trees(record.record("trees"), weights, ranker.n_features_in_)
    ranker.feature_importances_, m = ranker._forest.importances, len(ranker._labels)
    ranker.leaf_size_, ranker.prior_ = _smoothing(record)
    if record.has("oob_score"):
        ranker.oob_score_ = float(record.array("oob_score", (), gaps=True))
        ranker.oob_pairwise_ = record.array("oob_pairwise", (None, m, m), gaps=True)
    return ranker


@writes("cost", CostRanker)
def _write_cost(ranker: CostRanker) -> Fields:
    fields = ranker_header(ranker) | {
        "preparation": write(ranker._preparer),
        "votes": write_votes(ranker._local, ranker._forest.weights),
        "trees": _write_trees(ranker._forest),
        "leaf_size": int(ranker._smoothing[0]),
        "prior": ranker._smoothing[1],
        "levels": ranker._levels,
        "excess": ranker._excess,
        "usual": ranker._usual,
        "unmeasured": ranker._unmeasured,
    }
    if ranker._wild.any():
        # A version that would overlook this field must refuse the file, so the kind is another.
        fields |= {"kind": "wild_cost", "wild": ranker._wild}
    return fields


@reads("cost")
@reads("wild_cost")
def _read_cost(record: Record) -> CostRanker:
    ranker, votes = build_ranker(CostRanker, record), record.record("votes")
    votes.choice("model", ["vote"])
    ranker._local, weights = read_votes(votes, ranker)
    ranker._preparer = read(record.record("preparation"), QuantilePreparer)
    width = check_widths(record, ranker.n_features_in_, [ranker._preparer])
    ranker._forest = _read_trees(record.record("trees"), weights, width)
    ranker._smoothing, n, m = _smoothing(record), len(weights), len(ranker._labels)
    ranker._levels = record.array("levels", (n,), -ANY_SIZE, ANY_SIZE)
    ranker._excess = record.array("excess", (n, m), -ANY_SIZE, ANY_SIZE, gaps=True)
    ranker._usual = record.array("usual", (m,), -ANY_SIZE, ANY_SIZE)
    ranker._unmeasured = record.flags("unmeasured", (m,))
    ranker._wild = np.zeros((n, m), bool)
    if record.text("kind") == "wild_cost":
        ranker._wild = record.flags("wild", (n, m))
    ranker._fill_costs()
    return ranker
