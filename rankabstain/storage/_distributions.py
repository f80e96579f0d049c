"""Plackett-Luce and Mallows models, and their mixtures."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rankabstain._catalog import DISTANCES
from rankabstain._record import Fields, Record, labels, whole
from rankabstain.distances import _saved_name
from rankabstain.distributions import Distribution, Mallows, Mixture, PlackettLuce, _disputed
from rankabstain.storage._kinds import read, reads, write, writes


def _is_single(record: Record, models: int) -> bool:
    record.require(record.flag("batch") or models == 1, "batch", "be true for several models")
    return not record.flag("batch")


@writes("plackett_luce", PlackettLuce)
def _write_plackett_luce(model: PlackettLuce) -> Fields:
    return {
        "labels": labels(model.labels),
        "batch": not model._single,
        "log_worths": model._parameters[0],
    }


@reads("plackett_luce")
def _read_plackett_luce(record: Record) -> PlackettLuce:
    u = record.array("log_worths", (None, len(names := record.labels())))
    return PlackettLuce.__new__(PlackettLuce)._set((u,), names, _is_single(record, len(u)))


@writes("mallows", Mallows)
def _write_mallows(model: Mallows) -> Fields:
    centers, theta, marks, modes = model._parameters
    return {
        "labels": labels(model.labels),
        "batch": not model._single,
        "distance": _saved_name(model.distance),
        "centers": whole(centers),
        "theta": theta,
        "modes": whole(modes),
        "disputed": _disputed(marks, len(model.labels)) if marks.any() else None,
    }


@reads("mallows")
def _read_mallows(record: Record) -> Mallows:
    m, theta = len(names := record.labels()), record.array("theta", (None,), 0, np.inf)
    n, distance = len(theta), record.choice("distance", DISTANCES)
    centers, modes = (record.integers(field, (n, m), 1, m) for field in ("centers", "modes"))
    record.require(centers == rankdata(centers, "min", axis=1), "centers", "be ranks")
    model = Mallows(centers, theta, distance, names)
    marks = model._parameters[2]
    if record.has("disputed"):
        marks = np.packbits(record.flags("disputed", (n, m, m)).reshape(n, m * m), axis=1)
    return model._with(centers.astype(float), theta, marks, modes, single=_is_single(record, n))


@writes("mixture", Mixture)
def _write_mixture(model: Mixture) -> Fields:
    fields = {
        "batch": not model._single,
        "weights": model._parameters[0],
        "components": write(model.components),
    }
    if model.bic is not None:
        fields |= {"tried": whole(model.bic.index.to_numpy()), "bic": model.bic.to_numpy()}
    return fields


@reads("mixture")
def _read_mixture(record: Record) -> Mixture:
    weights = record.array("weights", (None, None), 0, 1)
    record.require(abs(weights.sum(axis=1) - 1) < 1e-9, "weights", "sum to 1")
    model = Mixture(weights, read(record.record("components"), Distribution))
    if record.has("bic"):
        tried = pd.Index(record.integers("tried", (None,), 1, 2**31), name="n_components")
        model.bic = pd.Series(record.array("bic", tried.shape), tried, name="bic")
    return model._with(weights, single=_is_single(record, len(weights)))
