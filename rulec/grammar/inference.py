"""Inferring a schema from a table."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from rulec.frames import Table, column_of, to_polars
from rulec.grammar.schema import Column, Schema

FEW_VALUES = 30
_MANY_PHRASES = 100
_MOST_CODES = 12
_LARGEST_SMALL_CODE = 12
_IDENTIFIER_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid|ssn|iban|e-?mail|phone|passport)(?:$|[\W_])"
    r"|^(?:index|row|key|unnamed: \d+|)$|[\W_](?:no|nr|number|key|ref)\.?$)|[a-z]I[Dd]$"
)
_ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.+Z-]*)?"
_PERCENT_WORDS = re.compile(r"%|percent|pct", re.IGNORECASE)


def infer_schema(table: Table, descriptions: Mapping[str, str] | None = None) -> Schema:
    """The types and categories of a table. Columns of lists and the like are excluded."""
    frame, descriptions = to_polars(table), descriptions or {}
    columns = []
    for name in frame.columns:
        description = descriptions.get(name, "")
        facts = _facts(column_of(frame, name).drop_nulls(), f"{name} {description}")
        columns.append(Column(name=name, description=description, **facts))
    return Schema(columns=tuple(columns))


def draft_schema(
    frame: pl.DataFrame, exclude: Sequence[str] = (), missing: Sequence[str] = ()
) -> Schema:
    """A schema for a person to edit, with the columns that a fit would leave out excluded."""
    inferred = infer_schema(frame)
    excluded = {inferred.resolve(name, "to exclude") for name in exclude}
    return Schema(
        columns=tuple(
            column.changed(excluded=True, categories=())
            if column.name in excluded or looks_like_identifier(frame[column.name])
            else column.changed(missing=missing)
            for column in inferred.columns
        )
    )


def schema_and_rows(
    table: Table | Schema, schema: Schema | None = None
) -> tuple[Schema, pl.DataFrame | None]:
    if isinstance(table, Schema):
        return table, None
    frame = to_polars(table)
    return schema or infer_schema(frame), frame


def _facts(values: pl.Series, description: str) -> dict[str, Any]:
    dtype = values.dtype
    if dtype == pl.Boolean:
        return {"kind": "boolean"}
    if dtype in (pl.Date, pl.Datetime):
        return {"kind": "date"}
    if dtype.is_numeric() or dtype == pl.Null:
        return {"kind": "number", **_number_facts(values, description)}
    if isinstance(dtype, pl.Enum):
        return {"kind": "category", "categories": tuple(dtype.categories)}
    if dtype not in (pl.String, pl.Categorical):
        return {"kind": "text", "excluded": True}
    distinct = values.unique().cast(pl.String)
    if dtype == pl.String and _are_dates(distinct):
        return {"kind": "date"}
    if distinct.is_empty() or (dtype == pl.String and _is_free_text(distinct, len(values))):
        return {"kind": "text"}
    return {"kind": "category", "categories": tuple(distinct.sort())}


def _are_dates(distinct: pl.Series) -> bool:
    """ISO dates left as strings, as pandas leaves them. No other spelling is free of doubt."""
    if distinct.is_empty() or not re.fullmatch(_ISO_DATE, distinct[0]):
        return False
    days = distinct.str.head(10).str.to_date("%Y-%m-%d", strict=False)
    return distinct.str.contains(f"^{_ISO_DATE}$").all() and not days.has_nulls()


def _is_free_text(distinct: pl.Series, rows: int) -> bool:
    spaces = distinct.head(10_000).str.count_matches(" ", literal=True).to_list()
    words = 1 + sum(spaces) / len(spaces)
    if len(distinct) <= FEW_VALUES:
        return len(distinct) == rows >= 8 and words >= 3
    return len(distinct) > rows / 2 or (len(distinct) > _MANY_PHRASES and words >= 1.5)


def _number_facts(values: pl.Series, description: str) -> dict[str, Any]:
    numbers = values.cast(pl.Float64)
    numbers = numbers.filter(numbers.is_finite())
    if numbers.is_empty():
        return {}
    largest: float = numbers.abs().max()  # type: ignore[assignment]
    facts: dict[str, Any] = {}
    if (numbers == numbers.floor()).all():
        many = numbers.head(1_000).n_unique() > _MOST_CODES
        distinct = len(numbers) if many else numbers.n_unique()
        repeats = distinct <= min(_MOST_CODES, len(numbers) / 2)
        facts["numbers"] = "codes" if repeats or largest <= _LARGEST_SMALL_CODE else "whole"
    if largest <= 1:
        facts["scale"] = "0-1"
    elif _PERCENT_WORDS.search(description) or (largest <= 100 and (numbers >= 5).mean() > 0.5):  # type: ignore[operator]
        facts["scale"] = "0-100"
    return facts


def looks_like_identifier(series: pl.Series) -> bool:
    """Whether a column names rows instead of describing them."""
    values = series.alias("value").head(100_000).drop_nulls()
    is_text = values.dtype in (pl.String, pl.Categorical)
    if len(values) < 2 or not (is_text or values.dtype.is_numeric()):
        return False
    if not is_text and not (values.cast(pl.Float64) % 1 == 0).all():
        return False
    distinct = values.n_unique() / len(values)
    if _IDENTIFIER_NAME.search(series.name):
        return distinct >= 0.9 or (distinct >= 0.2 and values.n_unique() > _MANY_PHRASES)
    if distinct < 1 or len(values) < 20:
        return False
    if is_text:
        codes = values.cast(pl.String)
        return codes.str.contains(r"^\S*[\d@]\S*$").all() and not _are_dates(codes)
    # A row counter. Years in a time series look the same and are left out too.
    return (values.cast(pl.Float64).diff().drop_nulls() == 1).all() and len(values) > _MANY_PHRASES
