"""The consensus and the linear ranker."""

from functools import partial
from typing import Any

import numpy as np

from rankabstain._catalog import DISTANCES
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._record import Fields, Record
from rankabstain.distances import _saved_name
from rankabstain.distributions import (
    _LIKELIHOODS,
    Mallows,
    PlackettLuce,
    _get_family,
    _LinearSpread,
    _scores_as_log_worths,
)
from rankabstain.rankers import ConsensusRanker, LinearRanker
from rankabstain.storage._kinds import read, reads, write, writes


@writes("consensus", ConsensusRanker)
def _write_consensus(ranker: ConsensusRanker) -> Fields:
    fields = ranker_header(ranker)
    if isinstance(ranker._fitted, np.ndarray):
        return fields | {"relation": ranker._fitted[0]}
    return fields | {"distribution": write(ranker._fitted)}


@reads("consensus")
def _read_consensus(record: Record) -> ConsensusRanker:
    ranker = build_ranker(ConsensusRanker, record)
    if not record.has("distribution"):
        ranker._fitted = record.array("relation", (len(ranker._labels),) * 2, 0, 1)[None]
        ranker.model = ranker.model if ranker.ties == "equal" else "vote"
        return ranker
    ranker._fitted = model = read(record.record("distribution"), PlackettLuce | Mallows)
    fits = model._single and model.labels == ranker._labels and ranker.ties == "unknown"
    record.require(fits, "distribution", "be one model of the ranker's labels, without ties")
    ranker.model = record.record("distribution").text("kind")
    return ranker


@writes("linear", LinearRanker)
def _write_linear(ranker: LinearRanker) -> Fields:
    fields = ranker_header(ranker) | {
        "slopes": ranker._slopes,
        "offsets": ranker._offsets,
        "alpha": float(ranker.alpha_),
        "likelihood": ranker.likelihood_,
    }
    spread = getattr(ranker._link, "__self__", None) if ranker._ties == "unknown" else None
    if isinstance(spread, _LinearSpread):
        fields["mallows"] = {
            "distance": _saved_name(spread._name),
            "slopes": spread._slopes[:, 0],
            "offset": float(spread._offset),
            "power": float(spread._power),
            "limits": spread._limits,
        }
    return fields


def _read_spread(record: Record, ranker: Any) -> _LinearSpread:
    spread = _LinearSpread.__new__(_LinearSpread)
    spread._name = ranker.distance = record.choice("distance", DISTANCES)
    _get_family("mallows", spread._name).check_size(len(ranker._labels))
    spread._labels, spread._limits = ranker._labels, record.array("limits", (2,), -100, 100)
    spread._slopes = record.array("slopes", (ranker.n_features_in_,))[:, None]
    spread._offset, spread._power = record.number("offset"), record.number("power")
    return spread


@reads("linear")
def _read_linear(record: Record) -> LinearRanker:
    ranker = build_ranker(LinearRanker, record, model="plackett_luce")
    # With ties, a last column gives the log of Davidson's tie parameter.
    width = len(ranker._labels) + (ranker.ties == "equal")
    ranker._slopes = record.array("slopes", (ranker.n_features_in_, width))
    ranker._offsets = record.array("offsets", (width,))
    ranker.alpha_, ranker.likelihood_ = (
        record.number("alpha"),
        record.choice("likelihood", _LIKELIHOODS),
    )
    if record.has("mallows"):
        ranker.model, ranker._link = (
            "mallows",
            _read_spread(record.record("mallows"), ranker).predict,
        )
    else:
        ranker._link = partial(_scores_as_log_worths, ranker._labels)
    ranker._name_coefficients()
    return ranker
