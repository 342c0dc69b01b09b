"""CSV and its relatives, block by block.

Polars parses each block. It pads short rows in silence and rejects stray quotes, so a block that
is not plainly regular goes through the standard library's slower, exact parser.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import IO

import polars as pl

from rulec.errors import DataError
from rulec.tables.block import Block, read_blocks
from rulec.tables.categories import trim
from rulec.tables.layout import TOP_ROWS, Row, find_layout
from rulec.tables.numbers import ZERO_PADDED
from rulec.tables.options import ReadOptions
from rulec.tables.rows import data_rows, refuse_shifted, refuse_totals
from rulec.tables.source import Chunk, Source, Wanted

BLOCK_BYTES = 8 << 20
SAMPLE_BYTES = 128 << 10
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,(?:\d\d?|\d{4,})|-?0,\d+")
_LONGEST_FIELD = (1 << 31) - 1


class Delimited(Source):
    unit = "line"
    has_layout = True

    def __init__(self, file: IO[bytes], options: ReadOptions) -> None:
        """`file` holds UTF-8, with a line feed at the end of each line."""
        csv.field_size_limit(_LONGEST_FIELD)
        self._file, self._options = file, options
        top = [line.decode() for line in islice(file, TOP_ROWS + (options.header or 0))]
        self._separator = options.delimiter or _find_separator(top)
        records = list(_records(top, self._separator, 1))
        rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in records]
        cells = (cell for row in rows for cell in row.cells if "," in cell)
        if self._separator == ";" or any(map(_DECIMAL_COMMA.fullmatch, cells)):
            self.point = False
        self._layout = find_layout(rows, options, self.unit)
        self.names, self.units_line = self._layout.names, self._layout.units_line
        self.notes: set[int] = set()
        self._all_text: dict[str, pl.DataType] = dict.fromkeys(self.names, pl.String())
        start = self._layout.start
        self._first_line = rows[start].line if start < len(rows) else len(top) + 1
        self._offset = len("".join(top[: self._first_line - 1]).encode())
        if file.seek(0, io.SEEK_END) > SAMPLE_BYTES:
            with closing(self._chunks(self._all_text, SAMPLE_BYTES)) as chunks:
                self.sample = next(chunks).frame

    def chunks(self, wanted: Wanted, *, streaming: bool) -> Iterator[Chunk]:
        return self._chunks(wanted, BLOCK_BYTES, self.unchecked)

    def _chunks(self, wanted: Wanted, size: int, unchecked: Sequence[str] = ()) -> Generator[Chunk]:
        line = self._first_line
        for block in read_blocks(self._file, self._offset, size, self._separator):
            is_suspect = unchecked and block.may_have_lost_separator()
            chunk = None if is_suspect else self._parse_clean(block, line, wanted)
            if chunk is not None:
                line += chunk.frame.height
            else:
                chunk = self._parse(block, line, self._all_text, self.names)
                chunk = chunk or self._parse_exactly(block, line)
                chunk = data_rows(
                    chunk, self._layout, self._options, self.notes, is_last=block.is_last
                )
                line += block.count_lines()
            if is_suspect:
                refuse_shifted(chunk, unchecked, self._options, self.unit)
            if block.is_last:
                refuse_totals(chunk, self._options, self.unit)
            columns = [_as_hinted(chunk.frame[name], hint, block) for name, hint in wanted.items()]
            yield Chunk(pl.DataFrame(columns), chunk.lines)

    def _parse_clean(self, block: Block, line: int, wanted: Wanted) -> Chunk | None:
        """The fast way, for a block with one record of the hinted types on every line."""
        types = {name: wanted.get(name) or pl.String() for name in self.names}
        if pl.Int64() in types.values() and block.may_have_codes:
            types = {name: pl.String() if it == pl.Int64 else it for name, it in types.items()}
        # Quotes hide separators, so every field must then be read to count them.
        kept = self.names if block.has_quotes else {*wanted, self.names[-1]}
        chunk = self._parse(block, line, types, kept)
        if chunk is None or self._options.skips(line, chunk.frame.height):
            return None
        # One column that is always filled, and never with its name, rules out rows to drop.
        header = dict(zip(self.names, self._layout.header, strict=False))
        is_all_data = any(
            cells.dtype != pl.String
            or not (block.may_have_padding or header.get(cells.name, "") in cells)
            for cells in sorted(chunk.frame, key=lambda cells: cells.dtype == pl.String)
            if not cells.has_nulls() and header.get(cells.name) != ""
        )
        return chunk if is_all_data else None

    def _parse(
        self, block: Block, line: int, types: dict[str, pl.DataType], kept: Collection[str]
    ) -> Chunk | None:
        """None unless each line is blank or one record with the right number of fields."""
        if block.has_spaced_quotes:
            return None
        try:
            frame = pl.read_csv(
                block.data,
                has_header=False,
                separator=self._separator,
                schema=types,
                columns=[index for index, name in enumerate(types) if name in kept],
            )
        except pl.exceptions.PolarsError:
            return None
        if (block.has_quotes or len(types) == 1) and frame.height != block.count_lines():
            return None
        # Polars notices a long row only if it reads every column, and a short one never.
        is_gappy = frame[self.names[-1]].has_nulls()
        if is_gappy and frame.width < len(types):
            return self._parse(block, line, types, self.names)
        if is_gappy or frame.width < len(types):
            separators = block.data.count(self._separator.encode())
            for cells in frame.select(pl.col(pl.String)) if block.has_quotes else ():
                separators -= int(cells.str.count_matches(self._separator, literal=True).sum())
            records = frame.height - (block.count_blank_lines() if is_gappy else 0)
            if separators != records * (len(types) - 1):
                return None
        return Chunk.counted_from(line, frame)

    def _parse_exactly(self, block: Block, first_line: int) -> Chunk:
        lines = io.StringIO(block.data.decode(), newline="\n").readlines()
        width, options = len(self.names), self._options
        starts, rows, misfits = [], [], {}
        for line, cells in _records(lines, self._separator, first_line):
            if options.skips(line):
                continue
            if spanned := sum(cell.count("\n") for cell in cells):
                self._check_quotes(lines[line - first_line : line - first_line + spanned + 1], line)
            if len(cells) != width:
                misfits[line] = len(cells)
            starts.append(line)
            rows.append(cells if len(cells) == width else [*cells, *[""] * width][:width])
        columns = zip(*rows, strict=True) if rows else [()] * width
        frame = pl.DataFrame(
            [
                pl.Series(name, cells, pl.String).replace("", None)
                for name, cells in zip(self.names, columns, strict=True)
            ]
        )
        chunk = Chunk(frame, pl.Series(starts, dtype=pl.Int64))
        if misfits:
            data = data_rows(chunk, self._layout, options, set(), is_last=block.is_last).lines
            long = [line for line, fields in misfits.items() if fields > width]
            if bad := sorted({*data.filter(data.is_in(list(misfits))), *long}):
                self._refuse_misfit(bad[0], misfits[bad[0]])
        return chunk

    def _refuse_misfit(self, line: int, fields: int) -> None:
        if len(self.names) == 1:
            raise DataError(
                f"line {line} has {fields} fields below a header of one. Pass --header with the "
                "line that names the columns, or --separator tab if there is only one"
            )
        cause = "lost" if fields < len(self.names) else "left unquoted in a value"
        raise DataError(
            f"line {line} has {fields} field{'s' * (fields != 1)} where the header has "
            f"{len(self.names)}: a separator ({self._separator!r}) seems {cause}. Correct it, or "
            f"pass {self._options.advice_to_skip(line)} to leave the line out"
        )

    def _check_quotes(self, lines: Sequence[str], line: int) -> None:
        """A quote left open would swallow the records after it."""
        try:
            list(csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise DataError(f"line {line} opens a quote that is not closed; correct it") from None


def _as_hinted(cells: pl.Series, hint: pl.DataType | None, block: Block) -> pl.Series:
    """Trims text, and gives it the hinted type if nothing is lost."""
    if hint is None or cells.dtype != pl.String:
        return cells
    cells = trim(cells) if block.may_have_padding else cells
    typed = cells.cast(hint, strict=False)
    is_code = hint == pl.Int64 and block.may_have_codes and cells.str.contains(ZERO_PADDED).any()
    return cells if is_code or typed.count() < cells.count() else typed


def _records(lines: Sequence[str], separator: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each record with the number of its first line."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first
    try:
        for cells in reader:
            yield line, cells
            line = first + reader.line_num
    except csv.Error:
        raise DataError(f"line {line} has a carriage return outside quotes; correct it") from None


def _find_separator(lines: Sequence[str]) -> str:
    """The one that gives the most records one same width. Commas come last, being also decimal."""

    def regularity(separator: str) -> tuple[int, int]:
        widths = [len(cells) for _, cells in _records(lines, separator, 1) if cells]
        width, count = max(
            Counter(width for width in widths if width > 1).items(),
            key=lambda item: (item[1], item[0]),
            default=(0, 0),
        )
        return (count, width) if 2 * count >= widths.count(1) else (0, 0)

    best = max("\t;|,", key=regularity)
    return best if regularity(best) > (0, 0) else ","
