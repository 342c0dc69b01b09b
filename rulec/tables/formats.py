"""Opens a path as a source of rows, whatever its format, encoding and line ends."""

import gzip
import io
import re
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import polars as pl

from rulec.files import STANDARD_STREAM, PathLike, detect_encoding
from rulec.tables.delimited import Delimited
from rulec.tables.options import ReadOptions
from rulec.tables.scanned import Parquet, Scanned, open_folder, open_json_lines
from rulec.tables.source import Source
from rulec.tables.workbook import Workbook

_WINDOW_BYTES = 256 << 10
_BARE_RETURN = re.compile(rb"\r[^\n]")


def open_source(path: PathLike, options: ReadOptions, stack: ExitStack) -> Source:
    """The source is usable until `stack` closes. A file's first bytes tell its format."""
    # An absolute path, so that Polars never takes a name for a URL.
    location = Path(path).absolute()
    if path != STANDARD_STREAM and location.is_dir():
        return open_folder(location)
    file = sys.stdin.buffer if path == STANDARD_STREAM else stack.enter_context(location.open("rb"))
    if path == STANDARD_STREAM or not location.is_file():
        file = _spool(file, stack)
    if _opening(file).startswith(b"\x1f\x8b"):
        file = _spool(gzip.GzipFile(fileobj=file, mode="rb"), stack)
    opening = _opening(file)
    if opening.startswith(b"PAR1\x15"):
        return Parquet([Path(file.name)])
    if opening.startswith(b"ARROW1\0"):
        return Scanned(pl.scan_ipc(file.name, glob=False, hive_partitioning=False))
    if opening.startswith(b"\xff\xff\xff\xff"):
        return Scanned(pl.read_ipc_stream(file.read()).lazy())
    if opening.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return Workbook(file.read(), options)
    file = _as_utf8(file, options.encoding, stack)
    opening = b"".join(_opening(file).split())
    if opening.startswith(b'[{"'):
        return Scanned(pl.read_json(file.read(), infer_schema_length=None).lazy(), is_json=True)
    if opening.startswith(b'{"') or location.suffix.lower() in (".jsonl", ".ndjson"):
        return open_json_lines(file)
    return Delimited(file, options)


def _opening(file: IO[bytes]) -> bytes:
    file.seek(0)
    opening = file.read(64)
    file.seek(0)
    return opening


def _spool(stream: IO[bytes] | gzip.GzipFile, stack: ExitStack) -> IO[bytes]:
    """A private copy on disk, which unlike a pipe can be read twice."""
    copy = _scratch_file(stack)
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _scratch_file(stack: ExitStack) -> IO[bytes]:
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="rulec-"))
    return stack.enter_context(Path(folder, "table").open("w+b"))


def _as_utf8(file: IO[bytes], encoding: str | None, stack: ExitStack) -> IO[bytes]:
    """The file, or else a copy in UTF-8 without a byte-order mark or bare carriage returns."""
    head = window = file.read(_WINDOW_BYTES)
    if encoding is None:
        # Only text outside ASCII tells encodings apart, and it may begin anywhere.
        if b"\0" not in head:
            while window and window.isascii():
                window = file.read(_WINDOW_BYTES)
            window += file.readline(_WINDOW_BYTES)
        encoding = detect_encoding(window, "the file")
        if encoding in ("ascii", "utf-8") and not _BARE_RETURN.search(head):
            file.seek(0)
            return file
    file.seek(0)
    text = stack.enter_context(io.TextIOWrapper(file, encoding))
    copy = _scratch_file(stack)
    copy.write(text.read(1).removeprefix("\ufeff").encode())
    while piece := text.read(_WINDOW_BYTES):
        copy.write(piece.encode())
    copy.seek(0)
    return copy
