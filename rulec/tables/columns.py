"""Gives each column its type. A reader keeps its decisions, so that all batches agree."""

from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from rulec.errors import DataError
from rulec.grammar.schema import Column, Kind
from rulec.tables import dates, numbers
from rulec.tables.categories import as_text, blank, respell, trim
from rulec.tables.options import ReadOptions
from rulec.tables.source import Source

MARKER = (
    r"(?i)^(?:[?.…–—-]+|n\.?/?a\.?|<na>|-?nan|nat|null|none|nil|missing|\\N"
    r"|#(?:n/a|div/0!|value!|ref!|num!|name\?|null!))$"
)
"""What stands for a missing value, except in a column of text."""
_TRUE = ("true", "t", "yes", "y", "1", "1.0")
_FALSE = ("false", "f", "no", "n", "0", "0.0")
_PROBE_ROWS = 500


class UnsettledError(DataError):
    """A column can be read in two ways. Another column may yet show which."""


@dataclass
class ColumnReader:
    source: Source
    options: ReadOptions
    habits: set[str]
    """The decimal marks and date formats that the table's columns have proved."""
    column: Column | None = None
    kind: Kind | None = None
    spelling: str | None = None
    """This column's decimal mark or date format."""
    unit: str | None = None

    def read(self, cells: pl.Series, lines: pl.Series) -> pl.Series:
        self._lines = lines
        markers = [*self.options.missing, *(self.column.missing if self.column else ())]
        if cells.dtype in (pl.Categorical, pl.Enum) or self.kind in ("category", "text"):
            cells = cells if cells.dtype.is_nested() else as_text(cells)
        if cells.dtype == pl.String:
            cells = self._convert(blank(cells, cells.is_in(markers)) if markers else cells)
        if markers and cells.dtype.is_numeric():
            codes = pl.Series(markers).cast(pl.Float64, strict=False).drop_nulls()
            cells = blank(cells, cells.cast(pl.Float64).is_in(codes.to_list()))
        if self.source.stores_types:
            return cells
        if cells.dtype.is_float():
            return blank(cells, cells.is_nan())
        is_real = self.column and self.column.kind == "number" and self.column.numbers == "real"
        return cells.cast(pl.Float64) if is_real else cells

    def _convert(self, cells: pl.Series) -> pl.Series:
        if self.kind in ("category", "text") or (self.source.stores_types and not self.kind):
            return respell(cells, self.column) if self.column and self.column.categories else cells
        if self.source.stores_types:
            cells = trim(cells)
        kind = self.kind or self._guess(cells)
        if kind is None:
            return pl.Series(cells.name, [None] * len(cells), pl.Float64)
        parse = {"number": self._numbers, "date": self._dates, "boolean": self._booleans}.get(kind)
        values = parse(blank(cells, cells.str.contains(MARKER))) if parse else None
        self.kind = "text" if values is None else kind
        return cells if values is None else values.rename(cells.name)

    def _guess(self, cells: pl.Series) -> Kind | None:
        """The kind worth trying, from a few cells; None if all are empty."""
        if not cells.count():
            return None
        probe = cells.gather_every(len(cells) // _PROBE_ROWS + 1)
        if probe.str.contains(MARKER).all():
            probe = cells
        probe = probe.filter(~probe.str.contains(MARKER)).head(_PROBE_ROWS)
        if self.options.date_format not in (None, dates.EXCEL):
            days = dates.parse_days(probe, str(self.options.date_format))
            if 2 * days.count() > len(probe):
                return "date"
        if 2 * probe.str.contains(dates.LIKE_A_DATE).sum() > len(probe) and self._formats(probe):
            return "date"
        if probe.str.contains(numbers.LIKE_A_NUMBER).any():
            return "number"
        is_boolean = len(probe) and probe.str.contains("(?i)^(true|false)$").all()
        return "boolean" if is_boolean else "text"

    def _numbers(self, cells: pl.Series) -> pl.Series | None:
        if not self.kind and _are_codes(cells):
            return None
        values = numbers.parse_plain(cells)
        mark = self.spelling or self.options.decimal_mark
        if values.count() < cells.count() or (mark == "," and values.dtype.is_float()):
            values = self._written_numbers(cells, mark)
        elif values.dtype.is_float() and not mark:
            if numbers.proves_point(cells):
                self.habits.add(".")
            elif self._settle_mark(cells, ".") == ",":
                values = numbers.parse(cells, ",")
            self.spelling = self.spelling or "."
        self.unit = self.unit or ""
        if values.count() < cells.count():
            words = cells.filter(values.is_null()).drop_nulls()
            if not self.kind and not numbers.are_strays(words, values.drop_nulls()):
                return None
            self._refuse(cells, values, "a number")
        is_fraction = self.unit == "%" and self.column and self.column.scale == "fraction"
        return _hundredths(values) if is_fraction else values

    def _written_numbers(self, cells: pl.Series, mark: str | None) -> pl.Series:
        self.unit = self.unit or numbers.unit_of(cells)
        cells = numbers.normalise(cells, self.unit)
        if mark:
            return numbers.parse(cells, mark)
        readings = {mark: numbers.parse(cells, mark) for mark in ".,"}
        if readings["."].equals(readings[","]):
            return readings["."]
        mark = max(readings, key=lambda mark: readings[mark].count())
        if readings["."].count() == readings[","].count():
            if readings["."].count() < cells.count():
                return readings["."]
            mark = self._settle_mark(cells, "," if cells.str.contains(",").any() else ".")
        elif readings[mark].count() == cells.count():
            self.habits.add(mark)
        self.spelling = mark
        return readings[mark]

    def _settle_mark(self, cells: pl.Series, seen: str) -> str:
        """The decimal mark of a column in which each `seen` could also separate thousands."""
        marks = self.habits & {".", ","}
        examples = cells.str.contains(rf"[{seen}]\d{{3}}$")
        if len(marks) == 1:
            self.spelling = marks.pop()
        elif not examples.any() or (
            seen == "." and self.source.point is None and not numbers.looks_like_counts(cells)
        ):
            self.spelling = "."
        else:
            raise UnsettledError(
                f"{self._cite(cells, examples)} could have a decimal mark or a thousands "
                f"separator; pass --thousands '{seen}' or --decimal '{seen}'"
            )
        return self.spelling

    def _formats(self, cells: pl.Series) -> list[str]:
        """The date formats that read the most cells."""
        distinct = cells.drop_nulls().unique()
        probe = distinct.head(_PROBE_ROWS)
        usable = [each for each in dates.FORMATS if dates.parse_days(probe, each).count()]
        counts = {each: dates.parse_days(distinct, each).count() for each in usable}
        return [each for each in usable if counts[each] == max(counts.values())]

    def _dates(self, cells: pl.Series) -> pl.Series | None:
        given = self.options.date_format
        if not self.spelling and given and dates.parse_days(cells, given).count():
            self.spelling = given
        formats = [self.spelling] if self.spelling else self._formats(cells) or [dates.FORMATS[0]]
        formats = [each for each in formats if each in self.habits] or formats
        days, *rivals = (dates.parse_days(cells, each) for each in formats)
        if days.count() < cells.count():
            self._refuse(cells, days, "a date")
        if rivals and (differs := days != rivals[0]).any():
            raise UnsettledError(
                f"{self._cite(cells, differs)} could have the day or the month first; "
                f"pass --date-format '{formats[0]}' or --date-format '{formats[1]}'"
            )
        if not rivals and days.count():
            self.spelling = formats[0]
            self.habits.add(formats[0])
        return dates.with_times(days, cells)

    def _booleans(self, cells: pl.Series) -> pl.Series:
        meanings = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
        values = cells.str.to_lowercase().replace_strict(meanings, default=None)
        if values.count() < cells.count():
            self._refuse(cells, values, "true or false")
        return values

    def _cite(self, cells: pl.Series, mask: pl.Series) -> str:
        row = mask.arg_true()[0]
        return f'{self.source.unit} {self._lines[row]}, column "{cells.name}": {cells[row][:60]!r}'

    def _refuse(self, cells: pl.Series, values: pl.Series, expected: str) -> NoReturn:
        unread = values.is_null() & cells.is_not_null()
        cell, line = cells.filter(unread)[0], self._lines.filter(unread)[0]
        skip = f"{self.options.advice_to_skip(line)} to leave the {self.source.unit} out"
        problem = f"{self._cite(cells, unread)} is not {expected}"
        if self.source.has_layout and numbers.has_lost_separator(cell):
            raise DataError(f"{problem}: a separator seems lost. Correct it, or pass {skip}")
        ways = [f"--missing {cell[:60]!r} if it stands for a missing value"]
        if expected == "a date":
            spelling = dates.EXCEL if cell.isdigit() and len(cell) == 5 else "FORMAT"
            ways.append(f"--date-format {spelling} if it is one")
        if not self.column:
            ways.append(f"--text-columns {cells.name!r} to read the column as text")
        if self.source.has_layout:
            ways.append(skip)
        others = f" ({unread.sum() - 1} more like it)" if unread.sum() > 1 else ""
        raise DataError(f"{problem}{others}. Correct it, or pass {', or '.join(ways)}")


def _are_codes(cells: pl.Series) -> bool:
    """Whether reading the cells as numbers would lose leading zeros or final digits."""
    if cells.str.contains(numbers.ZERO_PADDED).any():
        return not cells.str.contains(r"^-?\d+[.,]\d+$").any()
    long = cells.filter(cells.str.len_bytes() >= 19)
    overflows = long.cast(pl.Int64, strict=False).has_nulls()
    return overflows and cells.str.contains(r"^[0-9]+$").all()


def _hundredths(values: pl.Series) -> pl.Series:
    # Through text, because Polars divides by multiplying, which makes 35% more than 0.35.
    return (values.cast(pl.String) + "e-2").cast(pl.Float64, strict=False).fill_null(values / 100)
