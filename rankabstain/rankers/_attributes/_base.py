"""What the rankers of attributes share: reading dyads, labels on offer, and new labels."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from rankabstain._data.chains import Chains
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_labels
from rankabstain._estimators.door import expect_columns
from rankabstain._estimators.offers import refuse_absent_winners
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.attributes import absent_last, old_places
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Relations
from rankabstain._types import Array, Table
from rankabstain.distributions import Distribution, PlackettLuce
from rankabstain.rankers._attributes._dyads import DyadReader, Dyads, table_of_labels
from rankabstain.rankers._base import Ranker


class AttributeRanker(Ranker):
    """A ranker that gives each dyad a score, whose differences are log-odds.

    Training never connected the pairs that `_unconnected` marks, as it never did those of a new
    label. Other rankers give such pairs even chances. Here their log-odds are multiplied by
    `_unseen_trust`, which a subclass learns by holding labels out.
    """

    label_features: Table | None
    _reader: DyadReader
    # From 0 to 1.
    _unseen_trust: float

    # What a subclass overrides.

    def _learn(self, dyads: Dyads, chains: Chains, sample: Sample) -> None:
        """Fit the scores, and set `_unseen_trust`. The chains hold only labels on offer."""
        raise NotImplementedError

    def _scores(self, dyads: Dyads) -> Array:
        """(n, m): the log-worths of the labels."""
        raise NotImplementedError

    def _relabel(self, old_place: Array) -> None:
        """Adapt to new labels. `old_place` (m,) has each one's place among the old, or else -1."""

    # Fitting.

    def _features(self, table: CheckedTable) -> CheckedTable:
        return table

    def _more_for_fit(self, sample: Sample) -> dict[str, Any]:
        return {"sample": sample}

    def _fit(self, X: Any, targets: Targets, weights: Array, **more: Any) -> None:
        if self.label_features is None:
            X.require_columns()
        self._reader = DyadReader.learn(X, targets.labels, self.label_features)
        dyads = self._reader.read(X)
        chains = targets.chains
        if not dyads.offered.all():
            # A top-k list ties the labels that are not on offer for last.
            refuse_absent_winners(targets, dyads.offered, X)
            chains = chains.only(dyads.offered[chains.item_rows(), chains.items])
        self._learn(dyads, chains, more["sample"])

    # Predicting.

    def _new_rows(self, X: Table | CheckedTable) -> CheckedTable:
        table = super()._new_rows(X)
        self._reader.check(table)
        return table

    def _cells_per_query(self) -> int:
        m = len(self._labels)
        return m * max(m, len(self._reader.attribute_names()))

    def _log_worths(self, dyads: Dyads) -> Array:
        """The `_scores`, with the labels that are not on offer far below the others."""
        return absent_last(self._scores(dyads), dyads.offered)

    def _model_block(self, X: Any) -> PlackettLuce:
        return PlackettLuce._of(self._log_worths(self._reader.read(X)), self._labels)

    def _predict_block(self, X: Any) -> Array:
        dyads = self._reader.read(X)
        scores = self._log_worths(dyads)
        log_odds = scores[:, :, None] - scores[:, None]
        if self._unconnected is not None:
            both_offered = dyads.offered[:, :, None] & dyads.offered[:, None]
            log_odds[self._unconnected & both_offered] *= self._unseen_trust
        return expit(log_odds) * (1 - np.eye(len(self._labels)))

    def _relations(self, X: Table | CheckedTable) -> Relations:
        table = self._new_rows(X)
        if self._unconnected is None:
            return self._joined_models(table)
        # Two slopes make no single Plackett-Luce model, so thresholding has to repair these.
        return self._computed_values(table)

    def _has_distribution(self) -> bool:
        return True

    def predict_distribution(self, X: Table) -> Distribution:
        """A batch of n Plackett-Luce models, one for each row.

        It takes the scores of new labels at face value, where `predict_pairwise` is less sure.

        Parameters
        ----------
        X : table of shape (n, d)
            Features and attributes.
        """
        return self._distribution(X)

    def with_labels(self, label_features: Table) -> Self:
        """A fitted copy that ranks these labels, whether or not training saw them.

        It is less sure of the pairs of a new label, by as much as held-out labels showed in
        training. If X has attributes, each new label needs a column for all that several shared.

        Parameters
        ----------
        label_features : DataFrame of shape (labels, features)
            Indexed by the labels' names. If training had no such table, it needs no columns.
        """
        check_is_fitted(self)
        described = table_of_labels(label_features)
        if len(described) < 2:
            raise ValueError(f"label_features must have two labels or more, got {len(described)}.")
        labels = check_labels(list(described.index), len(described), "label_features")
        old_place = old_places(self._labels, labels)

        ranker = copy.copy(self)
        ranker._reader = self._reader.with_labels(described)._replace(labels=labels)
        if self._reader.label_features is not None:
            ranker.label_features = described
        ranker._labels = labels
        ranker.labels_ = np.fromiter(labels, object, len(labels))
        ranker._unconnected = _unseen_pairs(self._unconnected, old_place)
        if ranker._reader.columns != self._columns:
            expect_columns(ranker, ranker._reader.columns or [])
        ranker._relabel(old_place)
        return ranker

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    # Saving.

    def __export__(self) -> Fields:
        fields = {"dyads": self._reader.export(), "unseen_trust": self._unseen_trust}
        return ranker_header(self) | fields

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record)
        reader = DyadReader.restore(
            record.record("dyads"), ranker._columns, ranker.n_features_in_, ranker._labels
        )
        ranker._reader = reader
        ranker._unseen_trust = record.number("unseen_trust", 0, 1)
        if reader.label_features is not None:
            # A refit needs them, and a table is no plain setting.
            index = pd.Index(ranker.labels_, tupleize_cols=False)
            ranker.label_features = pd.DataFrame(reader.of_labels, index, reader.label_names())
        return ranker


def _unseen_pairs(unconnected: Array | None, old_place: Array) -> Array | None:
    """Boolean (m, m): the pairs that have a new label, or were unconnected. None if none are."""
    is_new = old_place < 0
    pairs = is_new[:, None] | is_new
    if unconnected is not None:
        pairs |= unconnected[np.ix_(old_place, old_place)]
    np.fill_diagonal(pairs, False)
    return pairs if pairs.any() else None
