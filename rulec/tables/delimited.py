"""CSV and its relatives, block by block.

Polars parses each block. It pads short rows in silence and rejects stray quotes, so a block that
is not plainly regular goes through the standard library's slower, exact parser.
"""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

import polars as pl

from rulec.errors import DataError
from rulec.tables.categories import trim
from rulec.tables.layout import TOP_ROWS, Row, data_rows, find_layout, refuse_totals
from rulec.tables.options import ReadOptions
from rulec.tables.source import Chunk, Source, Wanted, by_name

BLOCK_BYTES = 16 << 20
SAMPLE_BYTES = 128 << 10
_LONGEST_RECORD_LINES = 10_000
_LONGEST_FIELD = (1 << 31) - 1


class Delimited(Source):
    unit = "line"
    has_layout = True

    def __init__(self, file: IO[bytes], options: ReadOptions) -> None:
        """`file` holds UTF-8, with a line feed at the end of each line."""
        csv.field_size_limit(_LONGEST_FIELD)
        self._file, self._options = file, options
        self._size = file.seek(0, io.SEEK_END)
        file.seek(0)
        top = [line.decode() for line in islice(file, TOP_ROWS + (options.header or 0))]
        self._separator = options.delimiter or _find_separator(top)
        self.point = False if self._separator == ";" else None
        records = list(_records(top, self._separator, 1))
        rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in records]
        self._layout = find_layout(rows, options, self.unit)
        self.names = self._layout.names
        start = self._layout.start
        self._first_line = rows[start].line if start < len(rows) else len(top) + 1
        self._offset = len("".join(top[: self._first_line - 1]).encode())
        if self._size > SAMPLE_BYTES:
            self.sample = next(self._chunks(dict.fromkeys(self.names, pl.String()), SAMPLE_BYTES))

    def chunks(self, wanted: Wanted, *, streaming: bool) -> Iterator[Chunk]:
        return self._chunks(wanted, BLOCK_BYTES)

    def _chunks(self, wanted: Wanted, size: int) -> Iterator[Chunk]:
        self._file.seek(self._offset)
        line, is_last = self._first_line, False
        while not is_last:
            block = self._read_block(size)
            is_last = self._file.tell() == self._size
            text = pl.Series([block]).cast(pl.String)
            chunk = self._parse_clean(block, text, line, wanted)
            if chunk is not None:
                line += chunk.frame.height
            else:
                chunk = self._parse_text(block, line) or self._parse_exactly(block, line)
                chunk = data_rows(chunk, self._layout, self._options, is_last=is_last)
                line += block.count(b"\n")
            if is_last:
                refuse_totals(chunk, self._options, self.unit)
            frame = by_name(chunk.frame, wanted)
            if self._may_need_trimming(block, text):
                frame = pl.DataFrame(
                    trim(cells) if wanted[cells.name] and cells.dtype == pl.String else cells
                    for cells in frame
                )
            yield Chunk(frame, chunk.lines)

    def _read_block(self, size: int) -> bytes:
        """Whole records, which may have line breaks inside their quotes."""
        start = self._file.tell()
        self._file.seek(min(start + size, self._size))
        self._file.readline()
        # Notes below the table must be seen together with its last rows.
        end = self._size if self._size - self._file.tell() < size // 4 else self._file.tell()
        self._file.seek(start)
        block = self._file.read(end - start)
        if end == self._size or b'"' not in block or block.count(b'"') % 2 == 0:
            return block
        rest = []
        for line in islice(self._file, _LONGEST_RECORD_LINES):
            rest.append(line)
            if line.count(b'"') % 2:
                break
        return b"".join([block, *rest])

    def _may_need_trimming(self, block: bytes, text: pl.Series) -> bool:
        edges = [self._separator, "\n", "\r", '"']
        signs = [*(f"{edge} " for edge in edges), *(f" {edge}" for edge in edges), '""', '"\n']
        rare = {b"\t", b"\0"} - {self._separator.encode()}
        return (
            not block.isascii()
            or b" " in (block[:1], block[-1:])
            or any(byte in block for byte in rare)
            or text.str.contains("|".join(map(pl.escape_regex, signs[:-1]))).any()
        )

    def _parse_clean(
        self, block: bytes, text: pl.Series, line: int, wanted: Wanted
    ) -> Chunk | None:
        """The fast way, for a block with one record of the hinted types on every line."""
        types = {name: wanted.get(name) or pl.String() for name in self.names}
        padded = rf'[{pl.escape_regex(self._separator)}\n"]0[0-9]'
        if pl.Int64() in types.values() and (block[:1] == b"0" or text.str.contains(padded).any()):
            # Polars would read the code 007 as 7.
            types = {name: pl.String() if it == pl.Int64 else it for name, it in types.items()}
        # Quotes hide separators, so every field must then be read to count them.
        kept = self.names if b'"' in block else {*wanted, self.names[0], self.names[-1]}
        chunk = self._parse(block, line, types, kept)
        if chunk is None or any(lines.stop > line for lines in self._options.skipped):
            return None
        frame, header = chunk.frame, self._layout.header
        # Empty rows, titles and notes all leave gaps; a repeated header fits only text.
        gapless = [cells for cells in frame if not cells.has_nulls() and not _has_blanks(cells)]
        repeats = header and all(
            cells.dtype == pl.String and header[self.names.index(cells.name)] in cells
            for cells in frame
        )
        is_plain = len(gapless) >= min(2, len(self.names)) and not repeats
        return chunk if is_plain else None

    def _parse_text(self, block: bytes, line: int) -> Chunk | None:
        return self._parse(block, line, dict.fromkeys(self.names, pl.String()), self.names)

    def _parse(
        self, block: bytes, line: int, types: dict[str, pl.DataType], kept: Iterable[str]
    ) -> Chunk | None:
        """None unless each line is one record with the right number of fields."""
        chosen = set(kept)
        try:
            frame = pl.read_csv(
                block,
                has_header=False,
                separator=self._separator,
                schema=types,
                columns=[index for index, name in enumerate(types) if name in chosen],
            )
        except pl.exceptions.PolarsError:
            return None
        separators = frame.height * (len(types) - 1)
        must_count = frame.width < len(types) or frame[self.names[-1]].has_nulls()
        if b'"' in block:
            one_line_each = block.count(b"\n") + (not block.endswith(b"\n")) == frame.height
            if not one_line_each or f'{self._separator} "'.encode() in block[:SAMPLE_BYTES]:
                return None
            for cells in frame.select(pl.col(pl.String)) if must_count else ():
                separators += int(cells.str.count_matches(self._separator, literal=True).sum())
        if must_count and block.count(self._separator.encode()) != separators:
            return None
        return Chunk.counted_from(line, frame)

    def _parse_exactly(self, block: bytes, first_line: int) -> Chunk:
        lines = io.StringIO(block.decode(), newline="\n").readlines()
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
            pl.Series(name, cells, pl.String).replace("", None)
            for name, cells in zip(self.names, columns, strict=True)
        )
        chunk = Chunk(frame, pl.Series(starts, dtype=pl.Int64))
        if misfits:
            is_last = self._file.tell() == self._size
            data = data_rows(chunk, self._layout, options, is_last=is_last).lines
            long = [line for line, fields in misfits.items() if fields > width]
            if bad := sorted({*data.filter(data.is_in(list(misfits))), *long}):
                self._refuse_misfit(bad[0], misfits[bad[0]])
        return chunk

    def _refuse_misfit(self, line: int, fields: int) -> None:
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


def _has_blanks(cells: pl.Series) -> bool:
    """Whether a cell is empty in all but name; one that is padded may be."""
    return cells.dtype == pl.String and (cells < "!").any()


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
