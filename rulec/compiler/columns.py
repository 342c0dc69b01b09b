"""From any storage type to the values that the language sees.

Numbers become Float64, strings String, dates Date; NaN and missing codes become null.
"""

from collections.abc import Iterable
from typing import Any

import polars as pl

from rulec.errors import DataError
from rulec.frames import column_of
from rulec.grammar.schema import FALSE_WORDS, TRUE_WORDS, Column, Schema

TARGET_TYPES = {
    "number": "Float64",
    "category": "String",
    "text": "String",
    "boolean": "Boolean",
    "date": "Date",
}


def conform(frame: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """The schema's usable columns as the language sees them. Other columns are left out."""
    columns = schema.usable
    require_present((column.name for column in columns), frame.columns)
    return pl.DataFrame({c.name: conform_series(column_of(frame, c.name), c) for c in columns})


def require_present(needed: Iterable[str], present: Iterable[str]) -> None:
    available = set(present)
    if absent := [name for name in needed if name not in available]:
        listed = ", ".join(repr(name) for name in absent[:10])
        noun = "column" if len(absent) == 1 else "columns"
        raise DataError(f"the table lacks the {noun} {listed}, which the rules read")


def conform_series(series: pl.Series, column: Column) -> pl.Series:
    dtype = series.dtype
    if not column.missing:
        # The usual cases, without the cost of planning a query.
        if column.kind == "number" and (dtype.is_integer() or dtype == pl.Float64):
            if dtype.is_integer() or not series.is_nan().any():
                return series.cast(pl.Float64)
        elif dtype == getattr(pl, TARGET_TYPES[column.kind]) and not column.code_spellings:
            return series
    frame = series.alias("value").to_frame()
    try:
        return frame.select(convert(pl.col("value"), dtype, column)).to_series()
    except pl.exceptions.PolarsError:
        lenient = convert(pl.col("value"), dtype, column, strict=False)
        present = convert(pl.col("value"), dtype, column.changed(kind="text"))
        is_blank = present.str.strip_chars().str.to_lowercase().is_in(["", "nan"])
        faulty = frame.filter(lenient.is_null(), ~is_blank)
        raise DataError(
            f"the {column.kind} column {column.name!r} holds {faulty.item(0, 0)!r}; correct it, "
            "or list it among the column's missing codes in a schema"
        ) from None


def convert(
    stored: Any, dtype: pl.DataType, column: Column, strict: bool = True, api: Any = pl
) -> Any:
    """An expression for a column's values. `api` is Polars, or a recorder of source text."""
    if dtype == pl.Null:
        return stored.cast(getattr(api, TARGET_TYPES[column.kind]))
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary, pl.Duration, pl.Time):
        raise DataError(f"the {column.kind} column {column.name!r} is stored as {dtype}")
    if column.kind == "date" and dtype in (pl.Date, pl.Datetime):
        dates = stored.dt.date()
        return (
            api.when(~dates.cast(api.String).is_in(list(column.missing))).then(dates)
            if column.missing
            else dates
        )
    if column.kind == "number" and (dtype.is_numeric() or dtype == pl.Boolean):
        return _without_codes(_widen(stored, dtype, api), column, api)
    text = _to_text(stored, dtype, api)
    if column.missing:
        text = api.when(~text.is_in(list(column.missing))).then(text)
    if column.holds_strings:
        return _respell(text, dtype, column, api)
    text = text.str.strip_chars().replace("", None)
    if column.kind == "number":
        return _without_codes(text.cast(api.Float64, strict=strict).fill_nan(None), column, api)
    if column.kind == "date":
        return text.str.replace(r"[T ]\d.*", "").str.to_date("%Y-%m-%d", strict=strict)
    truth = dict.fromkeys(TRUE_WORDS, True) | dict.fromkeys(FALSE_WORDS, False)
    lenient = {} if strict else {"default": None}
    return text.str.to_lowercase().replace_strict(truth, return_dtype=api.Boolean, **lenient)


def _widen(stored: Any, dtype: pl.DataType, api: Any) -> Any:
    if dtype.is_integer() or dtype == pl.Boolean:
        return stored.cast(api.Float64)
    # A Float32 0.1 is the decimal 0.1, which a plain cast would turn into 0.10000000149.
    decimal = stored if dtype == pl.Float64 else stored.cast(api.String).cast(api.Float64)
    return decimal.fill_nan(None)


def missing_numbers(column: Column) -> list[float]:
    if not column.missing:
        return []
    codes = pl.Series(column.missing).cast(pl.Float64, strict=False)
    return codes.filter(codes.is_finite()).to_list()


def _without_codes(numbers: Any, column: Column, api: Any) -> Any:
    codes = missing_numbers(column)
    return api.when(~numbers.is_in(codes)).then(numbers) if codes else numbers


def _to_text(stored: Any, dtype: pl.DataType, api: Any) -> Any:
    if dtype.is_float() or dtype == pl.Decimal:
        return _widen(stored, dtype, api).cast(api.String).str.strip_suffix(".0").replace("-0", "0")
    return stored.cast(api.String)


def _respell(text: Any, dtype: pl.DataType, column: Column, api: Any) -> Any:
    """Gives a code the schema's spelling, so that 1, 1.0 and "1" are one category."""
    if dtype == pl.Boolean:
        found = {word: column.vocabulary.lookup(word) for word in ("true", "false")}
    else:
        found = {spelling: column.same_number(spelling) for spelling in column.code_spellings}
    spellings = {
        word: known[0]
        for word, known in found.items()
        if len(known) == 1 and word not in column.vocabulary
    }
    return text.replace(spellings) if spellings else text
