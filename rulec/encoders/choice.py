"""Deciding how to encode a column, and saying why."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from rulec.encoders.ngrams import REFERENCE_ROWS, ngrams_per_row
from rulec.encoders.values import as_numbers, as_text, parse_numbers, parse_times

Encoding = Literal[
    "number", "date", "one-hot", "minhash", "embedding", "characters", "text", "drop"
]
Recipe = Literal["combined", "paper"]

# The paper's three thresholds.
_ONE_HOT_VALUES = 10
_CATEGORY_VALUES = 30
_NGRAMS_PER_ROW = 2


@dataclass(frozen=True)
class Choice:
    column: str
    encoding: Encoding
    reason: str

    def __str__(self) -> str:
        return f"{self.column}: {self.encoding} ({self.reason})"


def choose(column: pl.Series, recipe: Recipe, has_model: bool) -> Choice:
    return Choice(column.name, *(_by_type(column) or _by_content(column, recipe, has_model)))


def _by_type(column: pl.Series) -> tuple[Encoding, str] | None:
    dtype = column.dtype
    if column.null_count() == len(column) or (dtype.is_float() and not as_numbers(column).count()):
        return "drop", "every value is missing"
    if dtype in (pl.Date, pl.Datetime):
        return "date", "holds dates"
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration, pl.Time):
        return "number", "holds numbers"
    return None


def _by_content(column: pl.Series, recipe: Recipe, has_model: bool) -> tuple[Encoding, str]:
    text = as_text(column)
    distinct = text.drop_nulls().unique()
    if distinct.is_empty():
        return "drop", "every value is missing"
    if not parse_times(distinct).has_nulls():
        return "date", "every value reads as a date"
    count = f"{len(distinct):,} distinct value{'s' if len(distinct) > 1 else ''}"
    if len(distinct) <= _ONE_HOT_VALUES:
        return "one-hot", f"{count}, at most {_ONE_HOT_VALUES}"
    if column.dtype == pl.String and _are_numbers(distinct):
        return "number", "every value reads as a number"
    if len(distinct) <= _CATEGORY_VALUES:
        return "minhash", f"{count}, from {_ONE_HOT_VALUES + 1} to {_CATEGORY_VALUES}"
    without_model: Encoding = "minhash" if recipe == "paper" else "characters"
    if not has_model:
        return without_model, f"{count}; the language model is turned off"
    ratio = ngrams_per_row(text)
    finding = f"{count}; {ratio:.2f} distinct n-grams per row at {REFERENCE_ROWS:,} rows"
    if ratio <= _NGRAMS_PER_ROW:
        return without_model, f"{finding}, at most {_NGRAMS_PER_ROW}: no language model"
    with_model: Encoding = "embedding" if recipe == "paper" else "text"
    return with_model, f"{finding}, above {_NGRAMS_PER_ROW}: worth a language model"


def _are_numbers(distinct: pl.Series) -> bool:
    """A leading zero marks a code, such as a postcode."""
    return not (parse_numbers(distinct).has_nulls() or distinct.str.contains(r"^0[0-9]").any())
