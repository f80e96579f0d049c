"""The preparation of a raw table, and the widths of the tables that pass from part to part."""

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, QuantileTransformer, StandardScaler

from rankabstain._estimators.categories import Categories
from rankabstain._estimators.prepare import Preparer, QuantilePreparer
from rankabstain._estimators.saving import header, with_features
from rankabstain._record import ANY_SIZE, Fields, Record
from rankabstain.storage._kinds import reads, writes
from rankabstain.storage._table import KINDS
from rankabstain.storage._widths import _width_after, missing_flags


def imputer(record: Record, d: int, add_indicator: bool = False) -> SimpleImputer:
    """An imputer has private state, so it is fitted to two rows that give it the saved values."""
    fill = record.array("fill", (d,), -ANY_SIZE, ANY_SIZE, gaps=True)
    flagged = record.flags("flagged", (d,))
    add_indicator = add_indicator or bool(flagged.any())
    step = SimpleImputer(strategy="most_frequent", add_indicator=add_indicator)
    return step.fit([fill, np.where(flagged, np.nan, fill)])


def _write_column(kind: str, categories: Categories | None) -> Fields:
    if categories is None:
        return {"kind": kind}
    # A key is "=" and the cell's text, or empty for a gap.
    texts = [key[1:] if key else None for key in categories.seen]
    own = np.asarray(categories.seen.isin(categories.kept))
    return {
        "kind": kind,
        "categories": texts,
        "kept": own,
        "names_rows": bool(categories.names_rows),
    }


def _read_categories(record: Record) -> Categories:
    texts, found = record.items("categories"), Categories.__new__(Categories)
    plain = all(text is None or isinstance(text, str) for text in texts)
    record.require(plain and len(set(texts)) == len(texts), "categories", "be distinct texts")
    found.seen = pd.Index(["" if text is None else f"={text}" for text in texts], object)
    found.kept = found.seen[record.flags("kept", (len(texts),))]
    found.names_rows = record.flag("names_rows")
    return found


@writes("preparation", Preparer, QuantilePreparer)
def _write(preparer: Preparer) -> Fields:
    fields = header(preparer) | {"by_quantiles": isinstance(preparer, QuantilePreparer)}
    if isinstance(preparer.numbers_, MaxAbsScaler):
        return fields | {"sparse_scale": preparer.numbers_.scale_.astype(float)}
    (_, gaps), (_, scaler) = preparer.numbers_.steps
    kinds = enumerate(preparer.kinds_.tolist())
    fields["columns"] = [_write_column(kind, preparer.categories_.get(j)) for j, kind in kinds]
    fields |= {"fill": gaps.statistics_, "flagged": missing_flags(gaps)}
    if fields["by_quantiles"]:
        return fields | {"quantiles": scaler.quantiles_}
    return fields | {"mean": scaler.mean_, "scale": scaler.scale_}


@reads("preparation")
def _read(record: Record) -> Preparer:
    kind = QuantilePreparer if record.flag("by_quantiles") else Preparer
    preparer = with_features(kind(), record, counted=False)
    if record.has("sparse_scale"):
        scaler = preparer.numbers_ = MaxAbsScaler().set_output(transform="default")
        scaler.scale_ = record.array("sparse_scale", (None,), 5e-324, ANY_SIZE)
        scaler.n_features_in_, preparer.categories_ = len(scaler.scale_), {}
        return preparer
    columns = record.records("columns")
    named = preparer._columns
    record.require(named is None or len(named) == len(columns), "feature_names", "name each column")
    preparer.kinds_ = np.array([column.choice("kind", KINDS) for column in columns])
    texts = np.flatnonzero(preparer.kinds_ == "text").tolist()
    preparer.categories_ = {j: _read_categories(columns[j]) for j in texts}
    gaps = imputer(record, max(1, len(columns) - len(texts)))
    width = _width_after(gaps)
    if kind is QuantilePreparer:
        quantiles = record.array("quantiles", (None, width), -ANY_SIZE, ANY_SIZE)
        record.require(len(quantiles) > 0, "quantiles", "not be empty")
        scaler = QuantileTransformer(n_quantiles=len(quantiles), subsample=None)
        scaler.quantiles_, scaler.references_ = quantiles, np.linspace(0, 1, len(quantiles))
    else:
        scaler = StandardScaler()
        scaler.mean_ = record.array("mean", (width,))
        scaler.scale_ = record.array("scale", (width,), 5e-324)
    scaler.n_features_in_ = width
    preparer.numbers_ = make_pipeline(gaps, scaler).set_output(transform="default")
    return preparer
