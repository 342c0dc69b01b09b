"""One way in for every kind of table: a Polars frame."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import polars as pl

from rulec.errors import DataError

Table = Any
"""A Polars or pandas frame, or anything that NumPy reads as a two-dimensional array."""


def is_pandas(table: Table) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(table, pandas.DataFrame)


def to_polars(table: Table, columns: Collection[str] | None = None) -> pl.DataFrame:
    """The table, or those of `columns` that it has. An array's columns are x0, x1, ..."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        if columns is not None:
            present = table.collect_schema()
            table = table.select(pl.selectors.by_name([n for n in columns if n in present]))
        frame: pl.DataFrame = table.collect() if isinstance(table, pl.LazyFrame) else table
        return frame
    named = _pandas_columns(table) if is_pandas(table) else _array_columns(table)
    return pl.DataFrame(
        {name: to_series(values) for name, values in named if columns is None or name in columns}
    )


def by_position(table: Table, names: Collection[str], reader: str) -> Table:
    """A frame as it is; an array with its columns named as they were in the fit."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame) or is_pandas(table):
        return table
    frame = to_polars(table)
    if frame.width != len(names):
        raise DataError(
            f"X has {frame.width} features, but {reader} is expecting {len(names)} "
            "features as input"
        )
    frame.columns = list(names)
    return frame


def require_features(table: Table) -> pl.DataFrame:
    """A table to fit on. The wording is the one that scikit-learn's checks look for."""
    frame = to_polars(table)
    if not frame.width:
        shape = getattr(table, "shape", (0, 0))
        raise DataError(
            f"the table has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    return frame


def column_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column to compute with. Series methods would take a name such as `^a.*$` for a pattern."""
    return frame.get_column(name).alias("value")


def floats_as_text(values: pl.Series) -> pl.Series:
    """As they would be typed: 1.0 is `1`, and NaN is missing."""
    return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")


def to_series(values: Any) -> pl.Series:
    """One column. Python objects of mixed types become text, unless all are numbers."""
    import numpy as np

    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "iloc") and not isinstance(values.dtype, np.dtype):
        if values.dtype == "category" and values.dtype.categories.dtype.kind == "O":
            names = tuple(map(str, values.dtype.categories))
            if len(set(names)) == len(names):
                return _from_codes(values.array.codes, names)
        try:
            return pl.Series(pl.from_pandas(values))
        except (TypeError, ValueError, NotImplementedError):
            values = values.astype(object)
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.dtype.kind == "c":
        raise DataError("Complex data not supported")
    if array.dtype.kind == "M":
        array = array.astype("datetime64[us]")
    elif array.dtype.kind == "m":
        array = array.astype("timedelta64[us]")
    return _from_objects(array.tolist()) if array.dtype == object else pl.Series(array)


def _from_codes(codes: Any, categories: tuple[str, ...]) -> pl.Series:
    """A pandas category as an Enum, which keeps the categories that no row has."""
    series = pl.Series(codes.view(codes.dtype.str.replace("i", "u")))
    if len(codes) and codes.min() < 0:
        series = pl.select(pl.when(pl.Series(codes >= 0)).then(series)).to_series()
    return series.cat.to(pl.Enum(categories), strict=False)


def _from_objects(items: list[Any]) -> pl.Series:
    import numpy as np
    import pandas as pd

    absent = pd.isna(pd.Series(items, dtype=object)).tolist()
    plain = [
        None if is_absent else item.item() if isinstance(item, np.generic) else item
        for item, is_absent in zip(items, absent, strict=True)
    ]
    types = {type(item) for item in plain} - {type(None)}
    is_huge = types == {int} and any(item and abs(item) >= 2**63 for item in plain)
    if types == {int, float} or is_huge:
        return pl.Series([None if item is None else float(item) for item in plain])
    if len(types) > 1:
        return pl.Series([None if item is None else str(item) for item in plain], dtype=pl.String)
    return pl.Series(plain)


def _pandas_columns(table: Any) -> Iterable[tuple[str, Any]]:
    names = [str(name) for name in table.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"the table has more than one column named {repeated[0]!r}")
    return zip(names, (values for _, values in table.items()), strict=True)


def _array_columns(table: Any) -> Iterable[tuple[str, Any]]:
    import numpy as np

    if hasattr(table, "toarray"):
        raise DataError("sparse input is not supported; pass a frame or a dense array")
    array = np.asarray(table, dtype=object if isinstance(table, list | tuple) else None)
    if array.ndim != 2:
        raise DataError(
            f"expected a pandas or Polars frame or a 2D array, not {type(table).__name__}"
            + (
                f" of shape {array.shape}. Reshape your data to rows by columns"
                if array.ndim
                else ""
            )
        )
    return ((f"x{index}", array[:, index]) for index in range(array.shape[1]))
