"""What every file format hands to the reader: rows, and where in the file each came from."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

BATCH_ROWS = 250_000
Wanted = Mapping[str, pl.DataType | None]
"""Columns to read. A type is a hint that saves parsing text; None asks for untouched cells."""


class Chunk(NamedTuple):
    frame: pl.DataFrame
    lines: pl.Series
    """The number of each row in the file, for messages."""

    @classmethod
    def counted_from(cls, first: int, frame: pl.DataFrame) -> "Chunk":
        return cls(frame, pl.int_range(first, first + frame.height, eager=True))

    def keep(self, mask: pl.Series) -> "Chunk":
        return self if mask.all() else Chunk(self.frame.filter(mask), self.lines.filter(mask))


class Source:
    """An open table."""

    names: list[str]
    unit = "row"
    """What `Chunk.lines` counts."""
    total_rows: int | None = None
    stores_types = False
    """If so, its text columns are text on purpose."""
    has_layout = False
    """If so, rows can be skipped and columns can lack a name."""
    sample: pl.DataFrame | None = None
    """The first rows of a large text file, from which to draw type hints."""
    point: bool | None = None
    """Whether `.` is surely the decimal mark (True), or the format gives cause for doubt."""
    unchecked: Sequence[str] = ()
    """Columns that no reader will check, in which a lost separator must still be noticed."""
    units_line: int | None = None
    notes: Collection[int] = ()
    """The lines that have so far been left out as titles or notes."""

    def chunks(self, wanted: Wanted, *, streaming: bool) -> Iterator[Chunk]:
        """At least one chunk. Only when `streaming` must they be small."""
        raise NotImplementedError
