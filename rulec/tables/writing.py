"""Writing frames one after another to a file that appears whole or not at all."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl

from rulec.errors import DataError
from rulec.files import STANDARD_STREAM, PathLike, atomic_output

Writer = Callable[[Iterator[pl.DataFrame], IO[bytes]], None]

_FORMULA = r"^\s*[=+\-@＝＋－＠]"
# A signed number, or signs alone, cannot call or refer to anything.
_HARMLESS = r"^\s*(?:[-+]?(?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?%?|[-+/]+|[=@])\s*$"
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CELL_LENGTH = 1_048_576, 16_384, 32_767
_EXCEL_DIGITS = 15


def write_table(frames: pl.DataFrame | Iterable[pl.DataFrame], path: PathLike | None) -> None:
    """Writes in the format of the path's extension, or CSV to standard output for None."""
    batches = _alike([frames] if isinstance(frames, pl.DataFrame) else frames)
    if path is None or path == STANDARD_STREAM:
        sys.stdout.flush()
        _write_delimited(batches, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    write = _WRITERS.get(Path(path).suffix.lower())
    if write is None:
        raise DataError(f"cannot write {path}: its name must end in one of {', '.join(_WRITERS)}")
    with atomic_output(path) as draft, draft.open("wb") as file:
        write(batches, file)


def _alike(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The frames, of which there must be one to give the columns."""
    names = None
    for frame in frames:
        if names is not None and frame.columns != names:
            raise DataError("the frames to write have different columns")
        names = frame.columns
        yield frame
    if names is None:
        raise DataError("there is no table to write")


def _defuse(cells: pl.Series) -> pl.Series:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        raise DataError(f'CSV cannot hold the column "{cells.name}"; write Parquet instead')
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    risky = cells.str.contains(_FORMULA)
    if not risky.any():
        return cells
    return cells.zip_with(~risky | cells.str.contains(_HARMLESS), "'" + cells)


def _write_delimited(frames: Iterator[pl.DataFrame], file: IO[bytes], separator: str = ",") -> None:
    for index, frame in enumerate(frames):
        if index == 0:
            names = _defuse(pl.Series(frame.columns, dtype=pl.String))
            header = names.to_frame().transpose()
            file.write(header.write_csv(include_header=False, separator=separator).encode())
        safe = pl.DataFrame([_defuse(cells) for cells in frame])
        safe.write_csv(file, include_header=False, separator=separator)


def _write_json_lines(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    for frame in frames:
        frame.write_ndjson(file)


def _write_columnar(frames: Iterator[pl.DataFrame], file: IO[bytes], *, parquet: bool) -> None:
    # Polars cannot append to these formats.
    import pyarrow.ipc
    import pyarrow.parquet

    def arrow(frame: pl.DataFrame) -> pyarrow.Table:
        # Each batch would bring a dictionary of its own, which an Arrow file cannot hold.
        return frame.with_columns((pl.selectors.categorical()).cast(pl.String)).to_arrow()

    tables = map(arrow, frames)
    first = next(tables)
    if parquet:
        repeating = [each.name for each in first.schema if not pyarrow.types.is_floating(each.type)]
        writer = pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=repeating)
    else:
        writer = pyarrow.ipc.new_file(file, first.schema)
    with writer:
        for table in chain([first], tables):
            try:
                writer.write_table(table.cast(first.schema))
            except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError) as error:
                raise DataError(f"a column changes its type part way through: {error}") from None


def _write_excel(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    import xlsxwriter

    held, rows = [], 1
    for frame in frames:
        held.append(frame)
        rows += frame.height
        if rows > _EXCEL_ROWS or frame.width > _EXCEL_COLUMNS:
            raise DataError(
                f"a sheet holds {_EXCEL_ROWS:,} rows of {_EXCEL_COLUMNS:,} columns; "
                "write CSV or Parquet instead"
            )
    table = pl.DataFrame([_fit_for_excel(each) for each in pl.concat(held, how="vertical_relaxed")])
    settings = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with xlsxwriter.Workbook(file, settings) as book:
        sheet = book.add_worksheet()
        # Left alone, xlsxwriter turns some strings into formulas and links.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        spellings = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        for index, dtype in enumerate(table.dtypes):
            if spelling := spellings.get(dtype.base_type()):
                style = book.add_format({"num_format": spelling})
                sheet.set_column(index, index, len(spelling) + 1, style)
        for index, row in enumerate(chain([table.columns], table.iter_rows())):
            sheet.write_row(index, 0, row)


def _fit_for_excel(cells: pl.Series) -> pl.Series:
    too_long = cells.dtype == pl.String and (cells.str.len_chars() > _EXCEL_CELL_LENGTH).any()
    if too_long or cells.dtype.is_nested() or cells.dtype == pl.Binary:
        raise DataError(f'Excel cannot hold the column "{cells.name}"; write Parquet instead')
    if cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 10**_EXCEL_DIGITS).any():
        return cells.cast(pl.String)
    return cells.fill_nan(None) if cells.dtype.is_float() else cells


_WRITERS: dict[str, Writer] = {
    ".csv": _write_delimited,
    ".tsv": partial(_write_delimited, separator="\t"),
    ".parquet": partial(_write_columnar, parquet=True),
    **dict.fromkeys((".arrow", ".feather"), partial(_write_columnar, parquet=False)),
    **dict.fromkeys((".jsonl", ".ndjson"), _write_json_lines),
    ".xlsx": _write_excel,
}
