"""What every encoder shares: scikit-learn's conventions for input, names and settings."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rulec.encoders.values import Features
from rulec.errors import DataError
from rulec.frames import Table, to_polars, to_series

MAX_COMPONENTS = 4096


class Encoder(TransformerMixin, BaseEstimator):
    """Finds a frame's columns by name, and an array's by position."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_names_out")

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[Any]:
        """The features' names, each starting with its column's."""
        check_is_fitted(self)
        given = self._columns if input_features is None else list(input_features)
        if len(given) != len(self._columns):
            raise DataError(
                f"input_features should have length equal to {len(self._columns)}, not {len(given)}"
            )
        if hasattr(self, "feature_names_in_") and given != self._columns:
            raise DataError("input_features is not equal to feature_names_in_")
        renamed = dict(zip(self._columns, given, strict=True))
        names = (("" if c is None else renamed[c]) + suffix for c, suffix in self._names_out)
        return np.array(_made_unique(names), object)

    def _start_fit(self, X: Table) -> pl.DataFrame:
        for stale in ("_names_out", "feature_names_in_"):
            if hasattr(self, stale):
                delattr(self, stale)
        frame = _as_frame(X)
        if not frame.width or not frame.height:
            shape = np.shape(X) if isinstance(X, np.ndarray) else frame.shape
            lacking = "sample" if not shape[0] else "feature"
            raise DataError(
                f"the table has 0 {lacking}(s) (shape={shape}) while a minimum of 1 is required."
            )
        self._columns: list[str] = frame.columns
        self.n_features_in_ = frame.width
        if _has_names(X):
            self.feature_names_in_ = np.array(frame.columns, object)
        return frame

    def _finish_fit(self, names_out: Iterable[tuple[str | None, str]]) -> None:
        """Takes each feature's column, if it has just one, and the rest of its name."""
        self._names_out = list(names_out)

    def _select(self, X: Table, needed: Sequence[str]) -> pl.DataFrame:
        if hasattr(self, "feature_names_in_") and _has_names(X):
            frame = _as_frame(X)
            if absent := [name for name in needed if name not in frame.columns]:
                raise DataError(f"the table lacks the columns {absent}, which were there in fit")
            return frame
        frame = _as_frame(X)
        if frame.width != self.n_features_in_:
            raise DataError(
                f"X has {frame.width} features, but {type(self).__name__} "
                f"is expecting {self.n_features_in_} features as input"
            )
        return frame.rename(dict(zip(frame.columns, self._columns, strict=True)))


def side_by_side(blocks: Iterable[Features], n_rows: int) -> Features:
    return np.hstack([np.empty((n_rows, 0), np.float32), *blocks])


def check_components(value: object, *, allow_none: bool) -> None:
    if not (is_count(value, MAX_COMPONENTS) or (allow_none and value is None)):
        raise DataError(
            f"n_components must be a whole number from 1 to {MAX_COMPONENTS}"
            f"{', or None' if allow_none else ''}, not {value!r}"
        )


def is_count(value: object, largest: int) -> bool:
    return (
        isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= largest
    )


def _as_frame(X: Table) -> pl.DataFrame:
    """Also takes one column on its own: a series, or a flat sequence of strings."""
    if isinstance(X, pl.Series | pd.Series):
        return to_series(X).to_frame(str(X.name) if _has_names(X) else "x0")
    if isinstance(X, list | tuple | np.ndarray):
        flat = X if isinstance(X, np.ndarray) else np.asarray(X, object)
        if flat.ndim == 1 and flat.dtype.kind in "OUT":
            return to_series(flat).to_frame("x0")
    return to_polars(X)


def _has_names(X: Table) -> bool:
    if isinstance(X, pl.Series | pd.Series):
        return isinstance(X.name, str) and X.name != ""
    if isinstance(X, pd.DataFrame):
        return any(isinstance(name, str) for name in X.columns)
    return isinstance(X, pl.DataFrame | pl.LazyFrame)


def _made_unique(names: Iterable[str]) -> list[str]:
    """A column `a_b` and the category `b` of a column `a` would share a name."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "_"
        taken[name] = None
    return list(taken)
