"""Finds the table in a sheet or a text file: its header, and where the data starts."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode, multimode
from typing import NamedTuple

from rulec.errors import DataError
from rulec.tables.columns import MARKER
from rulec.tables.options import ReadOptions

TOP_ROWS = 200
"""How far down the header is looked for."""
VALUE = re.compile(r"[-+−(]?[$€£]?[\d.,' ]*\d(?:[eE][-+]?\d+)?[-%)]?|\d+[-/]\d+[-/]\d+[\d :T]*")
_MARKER = re.compile(MARKER)
_NO_ANSWER = re.compile(
    r"(?i)unk(?:nown)?|un(?:available|defined|specified)|refused|declined|withheld|pending|tb[acd]"
    r"|blank|empty|error|no (?:data|answer|response)|(?:not|don.?t) \w+"
)


class Row(NamedTuple):
    line: int
    cells: Sequence[str]
    """Trimmed, and "" where empty."""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Layout(NamedTuple):
    names: list[str]
    header: Sequence[str]
    """The header's own cells, by which to know it again further down."""
    start: int
    """The index of the first row after the header."""
    units_line: int | None = None


def find_layout(top: Sequence[Row], options: ReadOptions, unit: str) -> Layout:
    """Where the data starts among the `top` rows, and what its columns are called."""
    rows = [row for row in top if row.filled and not options.skips(row.line)]
    if not rows:
        raise DataError("the file is empty")
    if options.header:
        rows = [row for row in rows if row.line >= options.header]
        if not rows or rows[0].line != options.header:
            raise DataError(f"--header {options.header} names an empty or missing {unit}")
    elif options.header is None:
        has_title, rows = _from_first_full_row(rows)
    first, below = rows[0], rows[1:]
    if options.header == 0 or (
        options.header is None and _holds_data(first, below, has_title, unit)
    ):
        return Layout(_names([""] * _width(first, below)), (), top.index(first))
    is_data = not below or any(
        cell in options.missing or _NO_ANSWER.fullmatch(cell) for cell in below[0].cells
    )
    last = below.pop(0) if not is_data and _gives_units(below[0], below[1:]) else first
    if options.header is None and not is_data:
        _refuse_rival_header(first, below, options, unit)
    width = _width(first, below)
    header = [*first.cells, *[""] * width][:width]
    return Layout(_names(header), header, top.index(last) + 1, None if last is first else last.line)


def _from_first_full_row(rows: list[Row]) -> tuple[bool, list[Row]]:
    """Passes over titles, which fill fewer cells than a header does."""
    width = max(multimode(len(row.cells) for row in rows))
    fullest = min(width, max(row.filled for row in rows))
    for index, row in enumerate(rows):
        # An exported index column has no name.
        unnamed_index = row.filled == len(row.cells) - 1 and not row.cells[0]
        if 4 * (row.filled + unnamed_index) >= 3 * fullest:
            return index > 0, rows[index:]
    return False, rows


def _width(first: Row, below: Sequence[Row]) -> int:
    """The header's width, or the data's if they differ only by empty cells at the end."""
    usual = mode(len(row.cells) for row in below or [first])
    shorter = min(usual, len(first.cells))
    is_padding = not any(any(row.cells[shorter:]) for row in (first, *below))
    return usual if is_padding else len(first.cells)


def _names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(header, start=1):
        name = stem = re.sub(r"\s*\n\s*", " ", cell) or f"column_{position}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        names[name] = None
    return list(names)


class _Comparison(NamedTuple):
    """The filled cells of a row, sorted by how they stand to the columns below them."""

    labels: list[str]
    """Words above columns of numbers or dates."""
    values: list[str]
    """Numbers or dates above such columns."""
    recurring: list[str]
    """Words that are found again below."""
    other: list[str]


def _compare(row: Row, below: Sequence[Row]) -> _Comparison:
    result = _Comparison([], [], [], [])
    # A repeated header must not make the header look like data.
    sample = [other.cells for other in below[:30] if other.cells != row.cells]
    for position, cell in enumerate(row.cells):
        if not cell or _MARKER.match(cell):
            continue
        column = [cells[position] for cells in sample if position < len(cells)]
        column = [each for each in column if each and not _MARKER.match(each)]
        holds_values = 2 * sum(bool(VALUE.fullmatch(each)) for each in column) > len(column)
        if VALUE.fullmatch(cell):
            (result.values if holds_values else result.other).append(cell)
        elif column.count(cell) > holds_values:
            result.recurring.append(cell)
        else:
            (result.labels if holds_values else result.other).append(cell)
    return result


def _holds_data(row: Row, below: Sequence[Row], has_title: bool, unit: str) -> bool:
    """Whether the row that should be the header is surely data. A doubt is an error."""
    labels, values, recurring, other = _compare(row, below)
    if labels or _count_up(values) or not (values or len(recurring) > len(other)):
        return False
    if values and not has_title and (recurring or len(set(values)) < len(values)):
        return True
    raise DataError(
        f"{unit} {row.line} looks like data, not column names. Pass --header 0 if there is no "
        f"header, or --header with the number of the {unit} that has the names"
    )


def _count_up(values: Sequence[str]) -> bool:
    """Whether numbers are column names: years, or 0, 1, 2."""
    if len(values) < 2 or not all(map(str.isdecimal, values)):
        return False
    steps = [int(value) for value in values]
    are_years = all(1800 < one < two < 2200 for one, two in pairwise(steps))
    return are_years or (len(steps) > 2 and steps == list(range(len(steps))))


def _has_values(row: Row) -> bool:
    return any(map(VALUE.fullmatch, row.cells))


def _gives_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has only words above columns of numbers, and dashes for "no unit"."""
    if _has_values(row):
        return False
    units = [each for each in _compare(row, below).labels if not each[0].isdigit()]
    is_telling = len(units) > 1 or row.filled < len(row.cells) - 1
    return is_telling and len(units) + row.cells.count("-") == row.filled


def _refuse_rival_header(first: Row, below: list[Row], options: ReadOptions, unit: str) -> None:
    """Another row of names may stand right under the first, or after a gap."""
    for index, (above, row) in enumerate(pairwise([first, *below])):
        if (index and row.line == above.line + 1) or row.cells == first.cells or _has_values(row):
            continue
        labels, _, recurring, _ = _compare(row, below[index + 1 :])
        if len(labels) > 1 and not recurring:
            way = f"--header {first.line} if {unit} {row.line} is data"
            raise DataError(
                f"{unit}s {first.line} and {row.line} both look like a header. Pass "
                f"--header {row.line} to start from the second, "
                f"{options.advice_to_skip(row.line)} to leave it out, or {way}"
            )
