"""Formats that name their own columns: Parquet, Arrow and JSON lines."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import polars as pl
from pydantic_core import from_json

from rulec.errors import DataError
from rulec.tables.categories import trim
from rulec.tables.source import BATCH_ROWS, Chunk, Source, Wanted

_READ_BUFFER_BYTES = 1 << 20


class Scanned(Source):
    """A format that Polars reads by itself."""

    def __init__(self, scan: pl.LazyFrame, *, is_json: bool = False) -> None:
        self._scan, self._schema = scan, scan.collect_schema()
        self.names = self._schema.names()
        self.stores_types = not is_json
        if not is_json:
            self.total_rows = scan.select(pl.len()).collect().item()

    def chunks(self, wanted: Wanted, *, streaming: bool) -> Iterator[Chunk]:
        scan = self._scan.select(pl.selectors.by_name(wanted))
        first = 1
        for frame in self._batches(scan) if streaming else [scan.collect()]:
            if not self.stores_types:
                texts = [each for each in frame if each.dtype == pl.String and wanted[each.name]]
                frame = frame.with_columns(map(trim, texts))
            if frame.height:
                yield Chunk.counted_from(first, frame)
            first += frame.height
        if first == 1:
            yield Chunk.counted_from(first, pl.DataFrame(schema=scan.collect_schema()))

    def _batches(self, scan: pl.LazyFrame) -> Iterable[pl.DataFrame]:
        return scan.collect_batches(chunk_size=BATCH_ROWS)


class Parquet(Scanned):
    """Polars reads gigabytes ahead of a slow consumer, so batches come from PyArrow."""

    def __init__(self, files: Sequence[Path], *, is_partitioned: bool = False) -> None:
        self._files, self._is_partitioned = files, is_partitioned
        super().__init__(pl.scan_parquet(list(files), glob=False, hive_partitioning=is_partitioned))

    def _batches(self, scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        schema = scan.collect_schema()
        held: list[pl.DataFrame] = []
        rows = 0
        for file in self._files:
            for frame in self._read_file(file, schema):
                held.append(frame)
                rows += frame.height
                if 2 * rows > BATCH_ROWS:
                    yield pl.concat(held)
                    held, rows = [], 0
        if held:
            yield pl.concat(held)

    def _read_file(self, path: Path, schema: pl.Schema) -> Iterator[pl.DataFrame]:
        import pyarrow.parquet

        try:
            with pyarrow.parquet.ParquetFile(
                path, pre_buffer=False, buffer_size=_READ_BUFFER_BYTES
            ) as file:
                stored = set(file.schema_arrow.names)
                keys = self._partition_keys(path, schema, stored)
                names = [name for name in schema if name in stored]
                for batch in file.iter_batches(BATCH_ROWS, columns=names):
                    columns = {name: pl.Series(batch[name]) for name in names}
                    columns |= {key.name: key.new_from_index(0, len(batch)) for key in keys}
                    yield pl.DataFrame(
                        {name: _as(columns[name], it, path) for name, it in schema.items()}
                    )
        except pyarrow.ArrowException as error:
            raise DataError(f"{path.name} cannot be read: {error}") from error

    def _partition_keys(self, path: Path, schema: pl.Schema, stored: set[str]) -> pl.DataFrame:
        """One row of the columns that only the names of the file's folders hold."""
        names = [name for name in schema if name not in stored]
        if not names:
            return pl.DataFrame()
        types = {name: dtype for name, dtype in self._schema.items() if name not in stored}
        scan = pl.scan_parquet(
            path,
            glob=False,
            hive_partitioning=self._is_partitioned,
            hive_schema=types if self._is_partitioned else None,
        )
        return scan.select(pl.selectors.by_name(names)).head(1).collect()


def _as(cells: pl.Series, dtype: pl.DataType, path: Path) -> pl.Series:
    """A cast between files that differ could lose data, as from 1.5 to 1."""
    if cells.dtype != dtype and (dtype.is_numeric() or dtype == pl.Boolean):
        raise DataError(f"{path} stores a column as {cells.dtype}, and the first file as {dtype}")
    return cells.cast(dtype)


def open_json_lines(file: IO[bytes]) -> Source:
    try:
        return Scanned(pl.scan_ndjson(file, infer_schema_length=None), is_json=True)
    except pl.exceptions.PolarsError:
        # Polars does not say which line it could not parse.
        file.seek(0)
        for number, line in enumerate(file, start=1):
            try:
                dict(from_json(line, allow_inf_nan=False) if line.strip() else {})
            except (TypeError, ValueError):
                shown = line.decode().strip()[:80]
                raise DataError(f"line {number} is not a valid JSON object: {shown}") from None
        raise


def open_folder(folder: Path) -> Source:
    # Spark and its kin leave files such as _SUCCESS and .part-0.crc beside the data.
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in (".parquet", ".pq")
        and file.is_file()
        and not any(part[0] in "._" and "=" not in part for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise DataError("the folder holds no .parquet files")
    is_partitioned = "=" in str(files[0].parent.relative_to(folder))
    return Parquet(files, is_partitioned=is_partitioned)
