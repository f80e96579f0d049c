"""The terms of a logit: their order, their names, their scale and their penalty.

First come the *shared* terms, which have one coefficient for all labels: the attributes and then
the label features. Each label but the reference follows with its *own* terms: its intercept, if
there are any, and then the row features.
"""

import numpy as np
from scipy.linalg import block_diag

from rankabstain._features.attributes import column_name
from rankabstain._runtime.kernels import bare_kernel, unsigned
from rankabstain._types import Array
from rankabstain.rankers._attributes._dyads import DyadReader, Dyads

# A Hessian of more terms takes minutes to sum and to invert.
_MOST_TERMS = 3000
# This many rows are enough to tell the scale of a term.
_ROWS_FOR_SCALE = 2000
# The penalty on intercepts. It only keeps that of a label that never wins, or never loses, finite.
_ON_INTERCEPTS = 0.1


class Terms:
    """The design of a fit, in which every term is divided by its usual size."""

    def __init__(self, dyads: Dyads, reader: DyadReader, intercepts: bool, reference: int) -> None:
        n, m = dyads.offered.shape
        self.intercepts = intercepts
        self._dyads = dyads
        self._others = np.delete(np.arange(m), reference)

        shared_names = reader.attribute_names() + reader.label_names()
        # A row feature with a single value, such as a placeholder for no features, gets no terms.
        self._varies = (dyads.of_rows != dyads.of_rows[0]).any(axis=0)
        dyads = dyads._replace(of_rows=dyads.of_rows[:, self._varies])
        row_names = np.array(reader.row_names(), object)
        self.left_out = row_names[~self._varies].tolist()
        own_names = row_names[self._varies].tolist()
        if intercepts:
            own_names = ["", *own_names]
        self.n_shared = len(shared_names)
        self._n_own = len(own_names)
        count = self.n_shared + (m - 1) * self._n_own
        if count > _MOST_TERMS:
            raise ValueError(
                f"This logit would have {count} coefficients, and the limit is {_MOST_TERMS}. Each "
                f"of the {len(reader.row_names())} plain features of X gets one for every label. "
                "Drop some, or use DyadRanker or LinearRanker."
            )
        self.names = shared_names + [
            column_name(name, reader.labels[j]) for j in self._others for name in own_names
        ]
        # Where each label's own terms begin; -1 for the reference.
        self._own_start = np.full(m, -1)
        self._own_start[self._others] = self.n_shared + self._n_own * np.arange(m - 1)

        of_labels = dyads.of_labels - np.median(dyads.of_labels, axis=0)
        label_scale = _usual_size(of_labels)
        self._of_labels = of_labels / label_scale
        self._shared_scale = np.r_[_scale_of_attributes(dyads), label_scale]

        # A feature far from 0, such as a year, is nearly an intercept. Only intercepts can make up
        # for moving it, so without them it stays where it is.
        self._centre = np.zeros(dyads.of_rows.shape[1])
        if intercepts:
            self._centre = np.median(dyads.of_rows, axis=0)
        self._row_scale = _usual_size(dyads.of_rows - self._centre)
        self._own = (dyads.of_rows - self._centre) / self._row_scale
        if intercepts:
            self._own = np.column_stack([np.ones(n), self._own])

    def design(self, rows: Array, labels: Array) -> Array:
        """(items, terms) for the items with these rows and labels."""
        out = np.zeros((len(rows), len(self.names)))
        factors = 1 / self._shared_scale
        attributes = self._dyads.attributes
        _fill(rows, labels, attributes, factors, self._of_labels, self._own, self._own_start, out)
        return out

    def in_own_units(self) -> Array:
        """(terms, terms): the matrix that turns a fit's coefficients into those of raw columns."""
        own = np.diag(1 / self._row_scale)
        if self.intercepts:
            own = block_diag(np.ones((1, 1)), own)
            own[0, 1:] = -self._centre / self._row_scale
        return self._blocks(1 / self._shared_scale, np.eye(len(self._others)), own)

    def penalties(self) -> tuple[Array, Array]:
        """The fixed penalty on the intercepts, and the one on all else that alpha multiplies.

        Own terms are drawn toward their mean over all labels, so the reference does not matter.
        """
        m = len(self._others) + 1
        toward_mean = np.eye(m - 1) - 1 / m
        is_intercept = np.zeros(self._n_own)
        if self.intercepts:
            is_intercept[0] = 1
        fixed = self._blocks(np.zeros(self.n_shared), toward_mean, np.diag(is_intercept))
        scaled = self._blocks(np.ones(self.n_shared), toward_mean, np.diag(1 - is_intercept))
        return _ON_INTERCEPTS * fixed, scaled

    def _blocks(self, shared: Array, among_labels: Array, within_label: Array) -> Array:
        """A matrix with the diagonal `shared`, and then the Kronecker product of the other two."""
        matrix = np.zeros((len(self.names), len(self.names)))
        matrix[: self.n_shared, : self.n_shared] = np.diag(shared)
        matrix[self.n_shared :, self.n_shared :] = np.kron(among_labels, within_label)
        return matrix

    def split(self, coefficients: Array) -> tuple[Array, Array, Array]:
        """The shared coefficients, the intercepts (m,), and the slopes (m, row features)."""
        m = len(self._others) + 1
        own = np.zeros((m, self._n_own))
        own[self._others] = coefficients[self.n_shared :].reshape(m - 1, self._n_own)
        intercepts = np.zeros(m)
        if self.intercepts:
            intercepts = own[:, 0]
        slopes = np.zeros((m, len(self._varies)))
        slopes[:, self._varies] = own[:, int(self.intercepts) :]
        return coefficients[: self.n_shared], intercepts, slopes

    def order_to_show(self) -> Array:
        """The terms' numbers with the intercepts first, and each row feature's together."""
        own = np.arange(self.n_shared, len(self.names)).reshape(len(self._others), self._n_own).T
        n_first = int(self.intercepts)
        return np.r_[own[:n_first].ravel(), np.arange(self.n_shared), own[n_first:].ravel()]


def _scale_of_attributes(dyads: Dyads) -> Array:
    """(attributes,): by how much each usually differs between two labels of a row."""
    some = dyads.take(slice(None, None, 1 + len(dyads.offered) // _ROWS_FOR_SCALE))
    both_offered = some.offered[:, 1:] & some.offered[:, :-1]
    differences = np.diff(some.attributes, axis=1)[both_offered]
    scale = _usual_size(differences)
    # These rows may have missed a rare attribute. Its whole range then has to do.
    for k in np.flatnonzero(~differences.any(axis=0)):
        scale[k] = np.ptp(dyads.attributes[:, :, k]) or 1
    return scale


def _usual_size(deviations: Array) -> Array:
    """For each column, the median size of the values that are not 0; 1 if all are.

    So one wild value does not set the scale, and a rare indicator is not blown up.
    """
    sizes = np.ones(deviations.shape[1])
    for k, column in enumerate(deviations.T):
        if column.any():
            sizes[k] = np.median(abs(column[column != 0]))
    return sizes


@bare_kernel
def _fill(
    rows: Array,
    labels: Array,
    attributes: Array,
    factors: Array,
    of_labels: Array,
    own: Array,
    own_start: Array,
    out: Array,
) -> None:
    """Write each item's terms into `out`, which holds zeros."""
    n_attributes = attributes.shape[2]
    for item in range(len(rows)):
        row = unsigned(rows[item])
        label = labels[item]
        for k in range(n_attributes):
            out[item, k] = attributes[row, label, k] * factors[k]
        for k in range(of_labels.shape[1]):
            out[item, unsigned(n_attributes + k)] = of_labels[label, k]
        if own_start[label] >= 0:
            for k in range(own.shape[1]):
                out[item, unsigned(own_start[label] + k)] = own[row, k]
