"""Summaries of columns, so that a model's thresholds land where the data is."""

import datetime
import math
from dataclasses import replace
from typing import Any

import polars as pl

from rulec.grammar.printer import number_text
from rulec.grammar.schema import Column, Schema
from rulec.llm.brief import QUANTILES, Profile

CROWD = 5
"""With rare values hidden, whatever is shown holds for at least this many rows."""
MOST_CATEGORIES = 30
_MOST_CODES = 10
_SAMPLES = 5
_WORDS = 20
_CHARACTERS_READ = 1_000
_WORD = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
_FILLER = (
    "an and are as at be been but by for from had has have he her his if in into is it its of on "
    "or our she so than that the their them then there they this to was we were what when which "
    "who will with would you your"
)


def profile_columns(frame: pl.DataFrame, schema: Schema, *, hide_rare: bool) -> tuple[Profile, ...]:
    """A profile of each usable column of a conformed frame. Row order has no effect.

    With `hide_rare`, a profile's column lists only the categories that many rows share.
    """
    return tuple(_profile(frame[column.name], column, hide_rare) for column in schema.usable)


def _profile(series: pl.Series, column: Column, hide_rare: bool) -> Profile:
    fewest = CROWD if hide_rare else 1
    values = series.rename("value").drop_nulls()
    absent = len(series) - len(values)
    distinct = values.n_unique()
    profile = Profile(column, missing_share=absent / len(series) if absent >= fewest else 0.0)

    if column.kind in ("number", "date"):
        finite = values.filter(values.is_finite()) if column.kind == "number" else values
        quantiles = _blurred_quantiles if hide_rare else _quantiles
        profile = replace(profile, quantiles=quantiles(finite.sort()))
        if column.kind == "number" and (column.numbers == "codes" or distinct <= _MOST_CODES):
            profile = replace(profile, frequencies=_commonest(finite, len(series), fewest))
    elif column.kind == "text" or distinct > MOST_CATEGORIES:
        profile = replace(
            profile,
            frequencies=_commonest(values, len(series), max(fewest, 2)),
            samples=() if hide_rare else _samples(values),
            words=_commonest(_words(values), len(series), max(fewest, 2))[:_WORDS],
        )
    else:
        profile = replace(profile, frequencies=_commonest(values, len(series), fewest))

    if hide_rare:
        shown = dict(profile.frequencies)
        common = tuple(category for category in column.categories if category in shown)
        profile = replace(profile, column=Column(**{**column.model_dump(), "categories": common}))
    return profile


def _commonest(values: pl.Series, rows: int, fewest: int) -> tuple[tuple[str, float], ...]:
    counts = values.value_counts().filter(pl.col("count") >= fewest)
    top = counts.sort("count", "value", descending=[True, False]).head(MOST_CATEGORIES)
    return tuple((_spelled(value), count / rows) for value, count in top.iter_rows())


def _spelled(value: str | bool | float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else number_text(value)


def _samples(values: pl.Series) -> tuple[str, ...]:
    distinct = values.unique().sort()
    count = min(_SAMPLES, len(distinct))
    return tuple(distinct[(2 * i + 1) * len(distinct) // (2 * count)] for i in range(count))


def _words(values: pl.Series) -> pl.Series:
    """Each row's distinct words, leaving out numbers and filler."""
    lowered = values.str.head(_CHARACTERS_READ).str.to_lowercase()
    words = lowered.str.extract_all(_WORD).list.unique().explode().drop_nulls()
    readable = words.str.len_chars().is_between(2, 30) & words.str.contains(r"^\p{L}")
    return words.filter(readable & ~words.is_in(_FILLER.split()))


def _ranks(count: int) -> list[tuple[float, int]]:
    return [(level, round(level * (count - 1))) for level in QUANTILES] if count else []


def _quantiles(ordered: pl.Series) -> tuple[tuple[float, float | str], ...]:
    return tuple((level, _plain(ordered[rank])) for level, rank in _ranks(len(ordered)))


def _blurred_quantiles(ordered: pl.Series) -> tuple[tuple[float, float | str], ...]:
    """Quantiles with a crowd on each side. A quantile is some row's value, so it is rounded."""
    inner = [pair for pair in _ranks(len(ordered)) if CROWD <= pair[1] < len(ordered) - CROWD]
    if not inner:
        return ()
    low, high = ordered[inner[0][1]], ordered[inner[-1][1]]
    return tuple((level, _plain(_rounded(ordered[rank], low, high))) for level, rank in inner)


def _rounded(value: Any, low: Any, high: Any) -> Any:
    """To two digits of the spread, or a date to its month if the dates span a year."""
    if isinstance(value, datetime.date):
        return value.replace(day=1) if (high - low).days > 365 else value
    # Halved, so that the difference cannot overflow.
    scale = min(high / 2 - low / 2, abs(value)) or abs(value)
    return round(value, 1 - math.floor(math.log10(scale))) if scale else value


def _plain(value: float | datetime.date) -> float | str:
    return value.isoformat() if isinstance(value, datetime.date) else value
