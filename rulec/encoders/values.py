"""A column as text, numbers or times, whatever its storage type. Missing values become null.

The series that come back have no name: Polars reads one such as `^a.*$` as a pattern.
"""

import hashlib
from collections.abc import Callable, Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.errors import DataError
from rulec.frames import floats_as_text

Features = NDArray[np.float32]
Digests = NDArray[np.uint64]
Columns = Mapping[str, pl.Series]

_MICROSECONDS = pl.Datetime("us")
_ISO_FORMATS = (
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
)
_DIGEST_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def as_text(column: pl.Series) -> pl.Series:
    """Trimmed strings. Blank ones are missing, and 1.0 reads as 1."""
    if column.dtype.is_nested() or isinstance(
        column.dtype, pl.Binary | pl.Object | pl.BaseExtension
    ):
        raise DataError(
            f"column {column.name!r} holds {column.dtype} values; "
            "each argument must be a string, a number or a date"
        )
    column = column.alias("")
    if column.dtype.is_float():
        return floats_as_text(column)
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text == "", None)


def as_numbers(column: pl.Series) -> pl.Series:
    """Finite floats. Durations and times of day are in seconds."""
    if column.dtype == pl.Duration:
        numbers = column.alias("").dt.total_seconds(fractional=True)
    elif column.dtype == pl.Time:
        numbers = column.alias("").to_physical() / 1e9
    elif column.dtype.is_integer() or column.dtype in (pl.Float64, pl.Boolean):
        numbers = column.alias("").cast(pl.Float64)
    else:
        # Float32 comes this way too, so that its 0.1 is the same number as any other 0.1.
        numbers = _parsed(column, parse_numbers, "a number")
    return numbers.set(~numbers.is_finite(), None)


def as_times(column: pl.Series) -> pl.Series:
    """Points in time, in UTC if they have a zone."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.alias("").cast(_MICROSECONDS)
    return _parsed(column, parse_times, "a date such as 2024-12-31")


def parse_numbers(text: pl.Series) -> pl.Series:
    return text.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)


def parse_times(text: pl.Series) -> pl.Series:
    """ISO 8601 only: other spellings cannot be read without a guess at the order of the fields."""
    iso = pl.first().str.extract(r"^(\d{4}-.*)$").str.replace(" ", "T", literal=True)
    readings = [
        iso.str.to_datetime(spelling, time_unit="us", strict=False).cast(_MICROSECONDS)
        for spelling in _ISO_FORMATS
    ]
    return text.to_frame().select(pl.coalesce(readings)).to_series()


def _parsed(column: pl.Series, parse: Callable[[pl.Series], pl.Series], expected: str) -> pl.Series:
    text = as_text(column)
    parsed = parse(text)
    unread = text.filter(text.is_not_null() & parsed.is_null())
    if len(unread):
        raise DataError(f"column {column.name!r} holds {unread[0][:80]!r}, which is not {expected}")
    return parsed


def factorize(text: pl.Series) -> tuple[list[str], NDArray[np.uint32]]:
    """The distinct strings, and each row's place among them. Missing rows come one past the end."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    if len(distinct) == len(text):
        return distinct.to_list(), np.arange(len(text), dtype=np.uint32)
    places = text.cast(pl.Enum(distinct)).to_physical().cast(pl.UInt32)
    return distinct.to_list(), places.fill_null(len(distinct)).to_numpy()


def per_string(
    text: pl.Series, width: int, encode: Callable[[list[str]], Features], step: int = 50_000
) -> Features:
    """Encodes each distinct string once, `step` at a time. Missing rows get zeros."""
    strings, places = factorize(text)
    features = np.zeros((len(strings) + 1, width), np.float32)
    for start in range(0, len(strings), step):
        chunk = strings[start : start + step]
        features[start : start + len(chunk)] = encode(chunk)
    return features[places]


def sample_strings(text: pl.Series, size: int) -> pl.Series:
    """At most `size` rows that are not missing: the same ones, whatever the order of the rows."""
    present = text.drop_nulls().sort()
    if len(present) <= size:
        return present
    return present.gather(np.random.default_rng(0).choice(len(present), size, replace=False))


def row_digests(columns: Columns) -> Digests:
    """A number for each row's values. Polars' own hash changes between its versions."""
    digests = np.zeros(max(map(len, columns.values())), np.uint64)
    for column in columns.values():
        if column.dtype == pl.String:
            strings, places = factorize(column)
            each = b"".join(hashlib.blake2b(s.encode(), digest_size=8).digest() for s in strings)
            digests ^= np.frombuffer(each + bytes(8), "<u8")[places]
        else:
            numbers = column.to_physical().cast(pl.Float64).fill_null(np.inf).to_numpy()
            digests ^= (numbers + 0.0).view(np.uint64)  # Adding zero makes -0.0 into 0.0.
        digests ^= digests >> 32
        digests *= _DIGEST_MULTIPLIER
        digests ^= digests >> 32
    return digests
