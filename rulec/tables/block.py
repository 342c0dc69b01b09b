"""Cuts a delimited file into blocks, and scans each to tell how carefully it must be parsed."""

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import IO

import polars as pl

_LONGEST_RECORD_LINES = 10_000


class Block:
    """Whole records in UTF-8."""

    def __init__(self, data: bytes, separator: str, *, is_last: bool) -> None:
        self.data, self.is_last, self._separator = data, is_last, separator
        is_ascii = data.isascii()
        if not is_ascii:
            data.decode()  # Its error says which byte is wrong; that of Polars does not.
        # Polars searches for many short strings at once, far faster than `re`.
        self._text = pl.Series([data]).cast(pl.String)
        edge = pl.escape_regex(separator) + "\n"
        self.has_quotes = b'"' in data
        self.has_spaced_quotes = self.has_quotes and self._has(f'[{edge}] +"[^"]')
        """Polars would take the quotes of `a, "b"` as part of the value."""
        self.may_have_codes = data.startswith(b"0") or self._has(f'[{edge}"]0[0-9]')
        """Polars would read 007 as 7."""
        self.may_have_padding = (
            not is_ascii
            or b" " in (data[:1], data[-1:])
            or b"\0" in data
            or (separator != "\t" and b"\t" in data)
            or (b" " in data and self._has(f'[{edge}"] | [{edge}\r"]'))
            or (self.has_quotes and self._has(f'""|[{edge}]"[\r\n]|\n"[{edge}\r]'))
        )
        """Whether trimming could change a cell."""

    def _has(self, pattern: str) -> bool:
        return self._text.str.contains(pattern).any()

    def may_have_lost_separator(self) -> bool:
        """Whether one cell is empty and another could be two numbers."""
        if b" " not in self.data and (self._separator == "\t" or b"\t" not in self.data):
            return False
        mark = pl.escape_regex(self._separator)
        gap = " " if self._separator == "\t" else "[ \t]"
        has_empty_cell = (
            self.may_have_padding
            or self._separator.encode() in (self.data[:1], self.data[-1:])
            or self._has(f"{mark}[{mark}\r\n]|\n{mark}")
        )
        return has_empty_cell and self._has(
            f'[0-9][.,]?{gap}+-?[.,]?[0-9][0-9.,]* *(?:[{mark}"\r\n]|$)'
        )

    def count_lines(self) -> int:
        return self.data.count(b"\n") + (not self.data.endswith(b"\n"))

    def count_blank_lines(self) -> int:
        has_any = self._has("\n\r?\n")
        return int(self._text.str.count_matches("(?m)^\r?\n").sum()) if has_any else 0


def read_blocks(file: IO[bytes], start: int, size: int, separator: str) -> Iterator[Block]:
    """At least one block. Each is read and scanned while the one before is being parsed."""
    end = file.seek(0, io.SEEK_END)
    file.seek(start)

    def read_next() -> Block:
        data = _read_records(file, size, end)
        return Block(data, separator, is_last=file.tell() == end)

    block = read_next()
    with ThreadPoolExecutor(1) as pool:
        while not block.is_last:
            upcoming = pool.submit(read_next)
            yield block
            block = upcoming.result()
    yield block


def _read_records(file: IO[bytes], size: int, end: int) -> bytes:
    """About `size` bytes, up to a line break that is outside quotes."""
    start = file.tell()
    file.seek(min(start + size, end))
    file.readline()
    # Notes below the table must be seen together with its last rows.
    stop = end if end - file.tell() < size // 4 else file.tell()
    file.seek(start)
    data = file.read(stop - start)
    if stop == end or b'"' not in data or data.count(b'"') % 2 == 0:
        return data
    rest = []
    for line in islice(file, _LONGEST_RECORD_LINES):
        rest.append(line)
        if line.count(b'"') % 2:
            break
    return b"".join([data, *rest])
