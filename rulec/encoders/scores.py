"""Scores that say what a row's text suggests about the target.

A few components keep little of what a text says, and not what matters to the task; a linear model
of the whole embedding and every n-gram does. Its score for a row that it learned from would be too
good to be true, so those rows keep the score of a model fitted without them.
"""

from collections.abc import Container, Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.encoders.blocks import Scaler
from rulec.encoders.embedding import Embedder
from rulec.encoders.ridge import Matrix, fit_ridge
from rulec.encoders.text_blocks import Shape
from rulec.encoders.values import Columns, Digests, Features, factorize, per_string, row_digests
from rulec.encoders.views import Meaning, Spelling, View

MIN_ROWS = 50
_MAX_ROWS = 5000
_FOLDS = 10
# A view of one long string takes tens of kilobytes.
_STRINGS_PER_STEP = 4096
_CONTROL_CATEGORIES = 30


class Scores:
    """One score for each text column and target, and their sums over the columns."""

    def __init__(
        self, columns: Columns, texts: Mapping[str, Embedder | None], targets: pl.DataFrame
    ) -> None:
        """`texts` names the text columns, each with its language model if it has one."""
        digests = row_digests(columns)
        rows = _sample(digests, targets.to_series().is_not_null())
        training = {name: column[rows] for name, column in columns.items()}
        outcomes = targets[rows].to_numpy()
        self._learned, first, groups = np.unique(
            digests[rows], return_index=True, return_inverse=True
        )
        self._columns, self._suffixes = list(texts), targets.columns
        self._views = [
            (name, view)
            for name, embedder in texts.items()
            for view in _fit_views(training[name], embedder)
        ]
        parts = fit_ridge(
            [_describe(training[name], view) for name, view in self._views],
            _controls(training, texts),
            Scaler(outcomes)(outcomes),
            folds=groups % _FOLDS,  # The copies of a row share a fold.
        )
        self._parts = [(part.weights, part.held_out[first]) for part in parts]

    def names(self) -> list[tuple[str | None, str]]:
        """Each score's column, or None for a sum, and the rest of its name."""
        sums = [None] if len(self._columns) > 1 else []
        return [
            (column, f"{'all_text' if column is None else ''}_score{suffix}")
            for column in [*self._columns, *sums]
            for suffix in self._suffixes
        ]

    def __call__(self, columns: Columns) -> Features:
        digests = row_digests(columns)
        learned = np.isin(digests, self._learned)
        places = np.searchsorted(self._learned, digests[learned])
        shape = (len(digests), len(self._suffixes))
        scores = {name: np.zeros(shape, np.float32) for name in self._columns}
        for (name, view), (weights, held_out) in zip(self._views, self._parts, strict=True):
            scores[name][learned] += held_out[places]
            scores[name][~learned] += _predict(columns[name].filter(~learned), view, weights)
        each = list(scores.values())
        return np.hstack([*each, np.sum(each, axis=0)] if len(each) > 1 else each)


def _sample(digests: Digests, labelled: pl.Series) -> NDArray[np.uint32]:
    """Labelled rows in the order of their digests, which is as good as random; copies come last."""
    rows = pl.DataFrame({"digest": digests}).with_row_index().filter(labelled)
    copy = pl.int_range(pl.len()).shuffle(seed=0).over("digest")
    return rows.sort(copy, "digest")["index"].head(_MAX_ROWS).to_numpy()


def _fit_views(text: pl.Series, embedder: Embedder | None) -> list[View]:
    strings, _ = factorize(text)
    if not strings:
        return []
    return [Spelling(strings), Meaning(strings, embedder)] if embedder else [Spelling(strings)]


def _describe(text: pl.Series, view: View) -> Matrix:
    """One row for each value, and zeros for a missing one."""
    strings, places = factorize(text)
    matrix = view(strings)
    if isinstance(matrix, np.ndarray):
        return np.pad(matrix, ((0, 1), (0, 0)))[places]
    matrix.resize((len(strings) + 1, matrix.shape[1]))
    return matrix[places]


def _predict(text: pl.Series, view: View, weights: Features) -> Features:
    # In float64, rounding does not make a string's score depend on its batch.
    exact = weights.astype(np.float64)
    return per_string(
        text, weights.shape[1], lambda s: np.asarray(view(s) @ exact, np.float32), _STRINGS_PER_STEP
    )


def _controls(columns: Columns, texts: Container[str]) -> list[Features]:
    """The other columns and the texts' shapes, so that no score repeats what they already say."""
    others: list[pl.Series] = []
    shapes: list[pl.Series] = []
    for name, column in columns.items():
        if name in texts:
            shapes += [_centred_ranks(pl.Series(measure)) for measure in Shape(column)(column).T]
        elif column.dtype == pl.String:
            common = column.value_counts().sort("count", "", descending=True).to_series()
            others += [column.eq_missing(value) / 2 for value in common[:_CONTROL_CATEGORIES]]
        else:
            others.append(_centred_ranks(column))
    return [np.column_stack(group).astype(np.float32) for group in (others, shapes) if group]


def _centred_ranks(column: pl.Series) -> pl.Series:
    return (column.rank() / (column.count() + 1) - 0.5).fill_null(0)
