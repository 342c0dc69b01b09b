"""Tells the records below a header from other rows, and refuses those that are damaged."""

import re
from collections.abc import Sequence

import polars as pl

from rulec.errors import DataError
from rulec.tables import numbers
from rulec.tables.categories import trim
from rulec.tables.columns import MARKER
from rulec.tables.layout import VALUE, Layout
from rulec.tables.options import ReadOptions
from rulec.tables.source import Chunk

_TOTAL = re.compile(r"(?i)(?:grand )?totals?:?|sum:?")
_WHOLE_VALUE = f"^(?:{VALUE.pattern})$"
_PROBE_ROWS = 500


def data_rows(
    chunk: Chunk, layout: Layout, options: ReadOptions, notes: set[int], *, is_last: bool
) -> Chunk:
    """Drops empty rows, repeated headers, and titles and notes, whose lines join `notes`."""
    for lines in options.skipped:
        chunk = chunk.keep(~chunk.lines.is_between(lines.start, lines.stop, closed="left"))
    # In a single column, an empty line is a missing value, and a value may well equal the name.
    if chunk.frame.width == 1:
        return chunk
    cells = [pl.nth(index).str.strip_chars().fill_null("") for index in range(chunk.frame.width)]
    filled = pl.sum_horizontal(cell != "" for cell in cells)
    matches = [cell == name for cell, name in zip(cells, layout.header, strict=False)]
    repeats = pl.all_horizontal(matches) if matches else filled < 0
    rows = chunk.frame.select(filled=filled, repeats=repeats)
    filled, repeats = pl.col("filled"), pl.col("repeats")
    is_title = (filled == 1) & pl.when(filled > 1).then(repeats).backward_fill().fill_null(False)
    is_note = rows.select(is_title).to_series()
    if is_note.any():
        is_note = is_note.scatter(_with_values(chunk.frame, is_note.arg_true()), False)
    if is_last:
        start = _start_of_notes(chunk.frame, rows["filled"])
        is_note |= pl.int_range(len(is_note), eager=True) >= start
    has_content = (rows["filled"] > 0) & ~rows["repeats"]
    notes.update(chunk.lines.filter(is_note & has_content))
    return chunk.keep(has_content & ~is_note)


def _start_of_notes(frame: pl.DataFrame, filled: pl.Series) -> int:
    """Notes follow an empty row, open with one cell of words, and leave most columns empty."""
    full = (2 * filled > frame.width).arg_true()
    after_gap = ((filled > 0) & (filled.shift() == 0)).arg_true()
    if full.is_empty() or not (after_gap > full[-1]).any():
        return frame.height
    sparse = pl.int_range(full[-1] + 1, frame.height, eager=True)
    last_record = max(_with_values(frame, sparse), default=full[-1])
    for row in after_gap.filter(after_gap > last_record):
        words = [cell.strip() for cell in frame.row(row) if cell and cell.strip()]
        if len(words) == 1 and not VALUE.fullmatch(words[0]):
            return int(row)
    return frame.height


def _with_values(frame: pl.DataFrame, rows: pl.Series) -> pl.Series:
    """Those of `rows` that have a number or a date in a column of such."""
    found = pl.repeat(False, len(rows), eager=True)
    for cells in frame:
        is_value = trim(cells.gather(rows)).str.contains(_WHOLE_VALUE).fill_null(False)
        if is_value.any() and _holds_values(cells):
            found |= is_value
    return rows.filter(found)


def _holds_values(cells: pl.Series) -> bool:
    cells = cells.drop_nulls()
    probe = trim(cells.gather_every(len(cells) // _PROBE_ROWS + 1))
    probe = probe.filter(~probe.str.contains(MARKER))
    return 2 * probe.str.contains(_WHOLE_VALUE).sum() > len(probe)


def refuse_shifted(chunk: Chunk, names: Sequence[str], options: ReadOptions, unit: str) -> None:
    """Two numbers in one cell, and another cell empty: the values between are out of place."""
    for name in names:
        is_double = chunk.frame[name].str.contains(rf"^\s*{numbers.TWO_NUMBERS}\s*$")
        if not is_double.any():
            continue
        frame, lines = chunk.keep(is_double.fill_null(False))
        cells = trim(frame[name])
        is_shifted = pl.DataFrame([trim(each).is_null() for each in frame]).max_horizontal()
        for mark in ".,":
            is_shifted &= numbers.parse(cells, mark).is_null()
        # Where such cells are usual, as telephone numbers are, they are text.
        is_usual = 10 * len(cells) > chunk.frame[name].count() and is_shifted.sum() > 1
        if (
            is_shifted.any()
            and not is_usual
            and _holds_values(chunk.frame[name].filter(~is_double))
        ):
            line, cell = lines.filter(is_shifted)[0], cells.filter(is_shifted)[0]
            raise DataError(
                f'{unit} {line}, column "{name}": {cell[:60]!r} is not a number: '
                + options.advice_on_lost_separator(line, unit)
            )


def refuse_totals(chunk: Chunk, options: ReadOptions, unit: str) -> None:
    """A last row that calls itself a total is not a record."""
    if chunk.frame.height < 2:
        return
    cells = [(name, cell) for name, cell in chunk.frame.row(-1, named=True).items() if cell]
    for name, cell in cells[:1]:
        is_total = _TOTAL.fullmatch(str(cell).strip()) and (chunk.frame[name] == cell).sum() == 1
        if is_total and name not in options.text_columns:
            line = chunk.lines[-1]
            raise DataError(
                f"{unit} {line} looks like a row of totals. Pass {options.advice_to_skip(line)} "
                f"to leave it out, or --text-columns {name!r} if it is a record"
            )
