"""What neighbours and forests share: they fit a local model to the votes of training rows."""

from collections.abc import Callable

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._record import Record
from rankabstain._relations.batches import Computed
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array, Features
from rankabstain.distributions import Distribution, _LocalModel
from rankabstain.rankers._base import ModelRanker
from rankabstain.rankers._saved_votes import restore_votes


class VotingRanker(ModelRanker):
    """A ranker that weighs the training rows for each query, and fits its `model` to those.

    A subclass says how the rows are weighed, and its fit sets `_local` and `prior_`.
    """

    _holds_rows_out = True
    _local: _LocalModel
    prior_: float

    def _votes(self, X: Features) -> Votes:
        """A set of weighted training rows for each query."""
        raise NotImplementedError

    def _held_out_votes(self, X: Features) -> Callable[[Array], Votes]:
        """A function that gives the votes for some rows of the training X, without their own."""
        raise NotImplementedError

    def _model_block(self, X: Features) -> Distribution:
        return self._local.fit(self._votes(X), self.prior_)

    def _predict_block(self, X: Features) -> Array:
        return self._local.pairwise(self._votes(X), self.prior_)

    def _held_out(self, X: Features, targets: Targets, weights: Array, rows: Array) -> Array:
        votes_for = self._held_out_votes(X)

        def values_of(chunk: slice) -> Array:
            return self._local.pairwise(votes_for(rows[chunk]), self.prior_)

        row_chunks = chunks(len(rows), self._cells_per_query(), self._queries_per_chunk)
        return Computed(values_of, row_chunks, self._labels)._dense(self._threads)

    def _restore_local_model(self, record: Record) -> Array:
        """Restore `_local` from the field "votes", and return the training rows' (n,) weights."""
        self._local, weights = restore_votes(record.record("votes"), self._labels, self._ties)
        # The parameters may have been changed after the fit, so the saved model decides them.
        self.model, self.distance = self._local.made_for
        return weights
