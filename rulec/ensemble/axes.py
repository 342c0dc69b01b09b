"""Columns cut into cells, within each of which every rule gives the same result."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.compiler.columns import TARGET_TYPES, conform_series
from rulec.grammar.schema import Column

Cells = NDArray[np.unsignedinteger[Any]]
_CACHED_ROWS = 32_768
_MOST_EQUALITIES = 5


class Axis(ABC):
    """`samples` holds a value from each cell; the last cell is for a missing value."""

    def __init__(self, column: Column, samples: list[Any]) -> None:
        self.column = column
        self.samples = pl.Series([*samples, None], dtype=getattr(pl, TARGET_TYPES[column.kind]))
        self.size = len(self.samples)
        self._dtype = np.min_scalar_type(self.size)

    @abstractmethod
    def cells(self, stored: pl.Series) -> Cells:
        """Each row's cell, from the column in any storage type."""

    @abstractmethod
    def cell(self, value: Any) -> int:
        """The cell of one conformed value."""


class Intervals(Axis):
    """Numbers or dates. Each step is the lowest value of its cell."""

    def __init__(self, column: Column, lowest: Any, steps: list[Any]) -> None:
        super().__init__(column, [lowest, *steps])
        self._steps = steps
        self._bounds = self.samples[1:-1].to_physical().cast(pl.Float64).to_numpy()

    @cached_property
    def _narrow_bounds(self) -> NDArray[np.float32]:
        """The lowest Float32 that counts as reaching each step, which spares widening a column."""
        with np.errstate(over="ignore"):
            nearest = self._bounds.astype(np.float32)
            lower, higher = (
                np.nextafter(nearest, np.float32(end)) for end in (-math.inf, math.inf)
            )
        reaches = [
            conform_series(pl.Series(c), self.column).to_numpy() >= self._bounds
            for c in (lower, nearest)
        ]
        return np.asarray(np.select(reaches, [lower, nearest], higher))

    def cells(self, stored: pl.Series) -> Cells:
        dtype, bounds = stored.dtype, self._bounds
        is_plain = dtype in (pl.Float64, pl.Float32) or (
            dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)
        )
        if self.column.kind == "date" or self.column.missing or not is_plain:
            stored = conform_series(stored, self.column).to_physical()
        elif dtype == pl.Float32:
            bounds = self._narrow_bounds
        values, cells = stored.to_numpy(), np.empty(len(stored), self._dtype)
        for start in range(0, len(values), _CACHED_ROWS):
            block = values[start : start + _CACHED_ROWS].astype(bounds.dtype, copy=False)
            out = cells[start : start + _CACHED_ROWS]
            # Counting the steps passed is free of branches, and so beats a binary search.
            np.add.reduce(
                (block >= bounds[:, None]).view(np.uint8), axis=0, dtype=self._dtype, out=out
            )
            if values.dtype.kind == "f" and (absent := np.isnan(block)).any():
                np.maximum(out, absent * self._dtype.type(self.size - 1), out=out)
        return cells

    def cell(self, value: Any) -> int:
        return self.size - 1 if value is None else bisect_right(self._steps, value)


class Choices(Axis):
    """Strings or Booleans: first a cell for all other values, then one for each that is named."""

    def __init__(self, column: Column, other: Any, named: list[Any]) -> None:
        super().__init__(column, [other, *named])
        self._named = named
        self._cell_of = {value: cell for cell, value in enumerate([other, *named, None])}
        self._last_dictionary: tuple[pl.Series, Cells] | None = None

    def cells(self, stored: pl.Series) -> Cells:
        dtype = stored.dtype
        if isinstance(dtype, pl.Enum | pl.Categorical):
            known = dtype.categories if isinstance(dtype, pl.Enum) else dtype.categories.to_series()
            if self.column.holds_strings and len(known) < len(stored):
                return self._decode(stored.to_physical(), known)
        values = conform_series(stored, self.column)
        if len(self._named) > _MOST_EQUALITIES:
            codes = values.cast(pl.Enum(self._named), strict=False).to_physical()
            cells = (codes.cast(pl.UInt32) + 1).fill_null(0).to_numpy().astype(self._dtype)
        else:
            cells = np.zeros(len(values), self._dtype)
            for cell, value in enumerate(self._named, start=1):
                cells += values.eq_missing(value).to_numpy() * self._dtype.type(cell)
        if values.has_nulls():
            cells += values.is_null().to_numpy() * self._dtype.type(self.size - 1)
        return cells

    def _decode(self, codes: pl.Series, dictionary: pl.Series) -> Cells:
        last = self._last_dictionary
        if last is None or not last[0].equals(dictionary):
            entries = pl.concat([dictionary, pl.Series([None], dtype=pl.String)])
            last = self._last_dictionary = (dictionary, self.cells(entries))
        if codes.has_nulls():
            codes = codes.cast(pl.UInt32).fill_null(len(dictionary))
        return last[1].take(codes.to_numpy(), mode="clip")

    def cell(self, value: Any) -> int:
        return self._cell_of.get(value, 0)
