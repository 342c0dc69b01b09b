"""Gives each column its type. A reader keeps its decisions, so that all batches agree."""

from dataclasses import dataclass, field
from typing import NoReturn

import polars as pl

from rulec.errors import DataError
from rulec.grammar.schema import FALSE_WORDS, TRUE_WORDS, Column, Kind
from rulec.tables import dates, numbers
from rulec.tables.categories import as_text, blank, respell, trim
from rulec.tables.options import ReadOptions
from rulec.tables.source import Source

MARKER = (
    r"(?i)^(?:[?.…–—-]+|n\.?/?a\.?|<na>|-?nan|nat|null|none|nil|missing|\\N"
    r"|#(?:n/a|div/0!|value!|ref!|num!|name\?|null!))$"
)
"""What stands for a missing value, except in a column of text."""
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
    unit: str = ""
    _lines: pl.Series = field(init=False)

    def hint(self, sample: pl.Series) -> pl.DataType:
        """The type that Polars may give the column, if its first cells are plainly numbers."""
        values = numbers.parse_plain(sample)
        if self.kind not in (None, "number") or not values.count() == sample.count() > 0:
            return pl.String()
        if values.dtype.is_float():
            if self.options.decimal_mark == "," or not numbers.proves_point(sample):
                return pl.String()
            self.spelling = "."
            self.habits.add(".")
        return values.dtype

    def read(self, cells: pl.Series, lines: pl.Series) -> pl.Series:
        """`lines` gives each cell's place in the file, for messages."""
        self._lines = lines
        markers = [*self.options.missing, *(self.column.missing if self.column else ())]
        # Stored text means what it says, to rulec as to the library and to SQL.
        is_exact = self.source.stores_types and cells.dtype in (pl.String, pl.Categorical, pl.Enum)
        if cells.dtype in (pl.Categorical, pl.Enum) or self.kind in ("category", "text"):
            cells = cells if cells.dtype.is_nested() else as_text(cells)
        if cells.dtype == pl.String:
            cells = self._convert(blank(cells, cells.is_in(markers)) if markers else cells)
            if (
                not is_exact
                and self.column
                and self.column.holds_strings
                and self.column.categories
            ):
                cells = respell(cells, self.column)
        elif cells.dtype.is_numeric() and not self.kind:
            self.kind = "number"
        if markers and cells.dtype.is_numeric():
            codes = pl.Series(markers).cast(pl.Float64, strict=False).drop_nulls()
            cells = blank(cells, cells.cast(pl.Float64).is_in(codes.to_list()))
        if self.source.stores_types:
            return cells
        if cells.dtype.is_float():
            return blank(cells, cells.is_nan())
        is_real = self.column and self.column.kind == "number" and self.column.numbers == "real"
        return cells.cast(pl.Float64) if is_real else cells

    def notation(self) -> dict[str, str]:
        """The fields of a `Column` that say how its numbers were written, where not plainly."""
        habit = "," if "," in self.habits and "." not in self.habits else None
        has_commas = (self.spelling or self.options.decimal_mark or habit) == ","
        fields = {"unit": self.unit, "decimal": "," if has_commas else ""}
        return {name: value for name, value in fields.items() if value and self.kind == "number"}

    def _convert(self, cells: pl.Series) -> pl.Series:
        if self.kind in ("category", "text") or (self.source.stores_types and not self.kind):
            return cells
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
        given = self.options.date_format
        formats = [given] if given and given != dates.EXCEL else []
        if 2 * probe.str.contains(dates.LIKE_A_DATE).sum() > len(probe):
            formats += dates.FORMATS
        if any(3 * dates.parse_days(probe, each).count() > len(probe) for each in formats):
            return "date"
        if 10 * probe.str.contains(numbers.LIKE_A_NUMBER).sum() > len(probe):
            return "number"
        is_boolean = len(probe) and probe.str.contains("(?i)^(true|false)$").all()
        return "boolean" if is_boolean else "text"

    def _numbers(self, cells: pl.Series) -> pl.Series | None:
        if not (self.column or self.spelling) and numbers.are_codes(cells):
            if self.kind:
                raise DataError(
                    f'column "{cells.name}" turns out to hold codes, not numbers; '
                    f"pass --text-columns {cells.name!r}"
                )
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
        if self.unit == "%":
            # Beside 25%, a bare 0.25 could be on either scale.
            values = blank(values, ~cells.str.contains("%", literal=True))
        if values.count() < cells.count():
            words = cells.filter(values.is_null()).drop_nulls()
            if not self.kind and not numbers.are_strays(words, values.drop_nulls()):
                return None
            is_comma = (self.spelling or mark) == ","
            self._refuse(cells, values, "a number" + " with a decimal comma" * is_comma)
        expects_fractions = self.column is not None and self.column.scale == "0-1"
        if self.unit == "%" and expects_fractions and (values > 1).any():
            raise DataError(
                f"{self._cite(cells, values > 1)} is a percentage, but the schema has fractions "
                "such as 0.25 in this column; save it that way"
            )
        return values

    def _written_numbers(self, cells: pl.Series, mark: str | None) -> pl.Series:
        self.unit = self.unit or numbers.unit_of(cells)
        known = self.column.unit if self.column else ""
        if known and self.unit and not numbers.same_unit(known, self.unit):
            raise DataError(
                f"{self._cite(cells, cells.str.contains(self.unit, literal=True))} is in "
                f"{self.unit}, but the column's `unit` is {known}; convert the values to {known}"
            )
        cells = numbers.normalise(cells, self.unit)
        if self.options.decimal_mark == ",":
            cells = numbers.restore_zeros(cells)
        if mark:
            return numbers.parse(cells, mark)
        point, comma = numbers.parse(cells, "."), numbers.parse(cells, ",")
        lead = point.count() - comma.count()
        mark, best = (".", point) if lead >= 0 else (",", comma)
        if best.count() < cells.count() or point.equals(comma):
            return best
        disputed = cells.filter(point != comma)
        if len(disputed) and numbers.is_rare(abs(lead), cells.count()):
            mark = self._settle_mark(cells, "," if "," in disputed[0] else ".")
        else:
            self.habits.add(mark)
        self.spelling = mark
        return point if mark == "." else comma

    def _settle_mark(self, cells: pl.Series, seen: str) -> str:
        """The decimal mark of a column in which each `seen` could also separate thousands."""
        marks = self.habits & {".", ","}
        examples = cells.str.contains(rf"[{seen}]\d{{3}}$")
        had_commas = self.column is not None and self.column.decimal == ","
        is_doubtful = had_commas or self.source.point is not None
        if len(marks) == 1:
            self.spelling = marks.pop()
        elif not examples.any() or (
            seen == "." and not is_doubtful and not numbers.looks_like_counts(cells)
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
        meanings = dict.fromkeys(TRUE_WORDS, True) | dict.fromkeys(FALSE_WORDS, False)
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
            advice = self.options.advice_on_lost_separator(line, self.source.unit)
            raise DataError(f"{problem}: {advice}")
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
