"""Blocks of features for numbers, dates and categories.

A block learns from the training column when it is made, and is then only read.
"""

from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.encoders.values import Features

_FLOAT32_LIMIT = float(np.finfo(np.float32).max)


class Block(Protocol):
    suffixes: list[str]
    """What follows the column's name in each feature's."""

    def __call__(self, column: pl.Series) -> Features:
        """One row of finite features for each value."""


class Scaler:
    """Gives each column mean 0 and variance 1. NaN becomes the mean."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        known = np.ma.masked_invalid(values)
        # Powers of two divide exactly, and keep the squares of huge values finite.
        unit = np.ldexp(0.5, np.frexp(np.ma.abs(known).max(axis=0).filled(1))[1])
        varies = (known.max(axis=0) > known.min(axis=0)).filled(False)
        self._unit = np.where(varies, unit, 1)
        reduced = np.ma.masked_invalid(values / unit)
        self._mean = np.where(varies, reduced.mean(axis=0).filled(0), known.max(axis=0).filled(0))
        self._deviation = np.where(varies, reduced.std(axis=0).filled(1), 1)

    def __call__(self, values: NDArray[np.float64]) -> Features:
        with np.errstate(over="ignore"):
            scaled = (values / self._unit - self._mean) / self._deviation
        finite = np.nan_to_num(scaled).clip(-_FLOAT32_LIMIT, _FLOAT32_LIMIT)
        return np.asarray(finite, np.float32)


class Measures:
    """Named expressions of one column, standardised."""

    def __init__(self, column: pl.Series) -> None:
        self.suffixes = list(self.expressions())
        self._scaler = Scaler(self._measure(column))

    def expressions(self) -> dict[str, pl.Expr]:
        return {"": pl.first()}

    def __call__(self, column: pl.Series) -> Features:
        return self._scaler(self._measure(column))

    def _measure(self, column: pl.Series) -> NDArray[np.float64]:
        measures = {name: e.cast(pl.Float64) for name, e in self.expressions().items()}
        return column.to_frame().select(**measures).to_numpy()


class DateParts(Measures):
    def __init__(self, column: pl.Series) -> None:
        self._has_clock = bool((column.dt.truncate("1d") != column).any())
        super().__init__(column)

    def expressions(self) -> dict[str, pl.Expr]:
        time = pl.first().dt
        return {
            "_timestamp": time.epoch("us"),
            "_year": time.year(),
            "_month": time.month(),
            "_day": time.day(),
            "_weekday": time.weekday(),
        } | ({"_hour": time.hour()} if self._has_clock else {})


class MissingFlag:
    """Marks the missing values, if the training column has any."""

    def __init__(self, column: pl.Series) -> None:
        self.suffixes = ["_missing"] if column.has_nulls() else []

    def __call__(self, column: pl.Series) -> Features:
        return column.is_null().to_numpy().astype(np.float32)[:, None][:, : len(self.suffixes)]


class OneHot:
    """One feature for each training category. Any other value gets zeros."""

    def __init__(self, column: pl.Series) -> None:
        self._categories = column.drop_nulls().unique().sort().to_list()
        self.suffixes = [f"_{category}" for category in self._categories]

    def __call__(self, column: pl.Series) -> Features:
        count = len(self._categories)
        places = column.cast(pl.Enum(self._categories), strict=False).to_physical()
        rows = places.cast(pl.UInt32).fill_null(count).to_numpy()
        return np.eye(count + 1, count, dtype=np.float32).take(rows, axis=0)
