"""Ridge regression on several views of the same rows, each with a penalty of its own.

It works on Gram matrices, as a Gaussian process, so its cost is set by the number of rows and not
by the tens of thousands of n-grams. The penalties are those that make the targets most likely.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from sklearn.metrics.pairwise import rbf_kernel

from rulec.encoders.values import Features

Matrix: TypeAlias = Features | sparse.csr_array

_TUNING_ROWS = 1200
_TUNING_STEPS = 8
# Targets have variance 1. The floor keeps the system well conditioned when they are predictable.
_LEAST_NOISE = 0.1
_DENSE_SHARE = 1 / 40
_DENSE_COLUMNS_PER_STEP = 2048


@dataclass(frozen=True)
class Contribution:
    """One view's share of the prediction."""

    weights: Features
    """Features by targets, learned from all rows."""
    held_out: Features
    """Rows by targets, each learned without the row's fold."""


def fit_ridge(
    views: Sequence[Matrix],
    controls: Sequence[Features],
    targets: Features,
    folds: NDArray[np.intp],
) -> list[Contribution]:
    """Each view's contribution, beyond what the other views and the controls explain.

    Rows must be in random order, since the first ones tune the penalties.
    """
    tuning = np.stack(list(_grams(views, controls, slice(_TUNING_ROWS))))
    scales = _tune(tuning, targets[:_TUNING_ROWS])
    grams = tuning if len(targets) <= _TUNING_ROWS else _grams(views, controls, slice(None))

    covariance = np.eye(len(targets)) + 1  # The constant is an intercept.
    for scale, gram in zip(scales, grams, strict=True):
        covariance += scale * gram
    precision = linalg.inv(covariance, overwrite_a=True, assume_a="pos")
    dual = precision @ targets

    held_out = np.zeros((len(views), *targets.shape), np.float32)
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        # The solution without these rows follows from the full one, by block inversion.
        removed = precision[:, rows] @ linalg.solve(precision[np.ix_(rows, rows)], dual[rows])
        others = (dual - removed).astype(np.float32)
        for index, view in enumerate(views):
            held_out[index, rows] = view[rows] @ (scales[index] * (view.T @ others))
    return [
        Contribution(scales[index] * (view.T @ dual.astype(np.float32)), held_out[index])
        for index, view in enumerate(views)
    ]


def _tune(grams: Features, targets: Features) -> Features:
    """Each Gram matrix's variance over the noise's, by MacKay's fixed-point iteration."""
    n_rows = len(targets)
    flat = grams.reshape(len(grams), -1)
    variances, noise = np.full(len(grams), 0.5 / len(grams), np.float32), 0.5
    for _ in range(_TUNING_STEPS):
        covariance = (variances @ flat).reshape(n_rows, n_rows)
        covariance[np.diag_indices(n_rows)] += noise
        precision = linalg.inv(covariance, assume_a="pos")
        dual = precision @ targets
        fit = dual @ dual.T / targets.shape[1]
        explained, expected = flat @ fit.ravel(), flat @ precision.ravel()
        # Both sums are zero for an empty view.
        variances *= np.maximum(explained, 1e-6) / np.maximum(expected, 1e-6)
        noise = max(noise * float(np.trace(fit) / np.trace(precision)), _LEAST_NOISE)
    return variances / np.float32(noise)


def _grams(
    views: Sequence[Matrix], controls: Sequence[Features], rows: slice
) -> Iterator[Features]:
    for view in views:
        yield _gram(view[rows])
    # Each group of controls may act linearly, or in any smooth way.
    for group in controls:
        spread = max(float(group.var(axis=0).sum()), 1e-6)
        yield _gram(group[rows]) / spread
        yield rbf_kernel(group[rows], gamma=0.5 / spread)


def _gram(view: Matrix) -> Features:
    if isinstance(view, np.ndarray):
        return np.asarray(view @ view.T)
    # A sparse product pays for each pair of rows that share a column, so common columns go dense.
    columns = view.tocsc()
    common = np.diff(columns.indptr) > _DENSE_SHARE * view.shape[0]
    rare, dense = columns[:, ~common], columns[:, common]
    gram: Features = (rare @ rare.T).toarray()
    for start in range(0, dense.shape[1], _DENSE_COLUMNS_PER_STEP):
        gram += _gram(dense[:, start : start + _DENSE_COLUMNS_PER_STEP].toarray())
    return gram
