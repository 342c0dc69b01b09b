"""Reading a table whole or in batches, with the same values either way."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from rulec.errors import DataError
from rulec.files import STANDARD_STREAM, PathLike
from rulec.grammar.schema import Schema
from rulec.grammar.spelling import Vocabulary
from rulec.progress import announce
from rulec.tables.columns import ColumnReader, UnsettledError
from rulec.tables.formats import open_source
from rulec.tables.options import ReadOptions
from rulec.tables.source import BATCH_ROWS, Chunk, Source, Wanted

_NO_OPTIONS = ReadOptions()
_LISTED_LINES = 5


def read_table(
    path: PathLike, options: ReadOptions = _NO_OPTIONS, schema: Schema | None = None
) -> pl.DataFrame:
    """Reads a file, a folder of Parquet files, or standard input (`-`).

    The columns of `schema` take its kinds and spellings. Those that the file lacks are left out.
    """
    return read_contents(path, options, schema).frame


class Contents(NamedTuple):
    frame: pl.DataFrame
    carried: pl.DataFrame
    """The columns to carry, as stored."""
    notation: dict[str, dict[str, str]]
    """The `unit` and `decimal` of each column that has them."""
    headers: dict[str, str]
    """The file's own spelling of each column's name."""

    def renamed(self, names: dict[str, str]) -> "Contents":
        return self._replace(
            frame=pl.DataFrame({names.get(cells.name, cells.name): cells for cells in self.frame}),
            notation={names.get(name, name): fields for name, fields in self.notation.items()},
            headers={names.get(name, name): own for name, own in self.headers.items()},
        )

    def annotate(self, schema: Schema) -> Schema:
        """Records how the numbers were written, so that the next file is held to it."""
        notes = {column.name: self.notation.get(column.name, {}) for column in schema.usable}
        return Schema(columns=tuple(c.changed(**notes.get(c.name, {})) for c in schema.columns))


def read_contents(
    path: PathLike,
    options: ReadOptions,
    schema: Schema | None,
    *,
    carry: Sequence[str] = (),
    unused: Sequence[str] = (),
) -> Contents:
    """As `read_table`. A carried, unused or excluded column that fits no type stays text."""
    with _naming(path), ExitStack() as stack:
        source = _open(path, options, schema, stack)
        table = _Table(source, options, schema)
        to_carry = table.find(carry)
        lenient = table.unused([*carry, *unused])
        source.unchecked = table.maybe_numbers(lenient)
        wanted = table.hints(source.names)
        chunks = list(source.chunks(wanted, streaming=False))
        # A hint that fails in one block is withdrawn from all, so each column is judged whole.
        if mixed := [name for name in wanted if len({c.frame[name].dtype for c in chunks}) > 1]:
            chunks.clear()
            wanted = {**wanted, **dict.fromkeys(mixed, pl.String())}
            chunks = list(source.chunks(wanted, streaming=False))
        frames, lines = zip(*chunks, strict=True)
        frame = table.convert(Chunk(pl.concat(frames), pl.concat(lines)), wanted, lenient)
        carried = pl.DataFrame()
        if carry:
            stored = source.chunks(dict.fromkeys(to_carry.values()), streaming=False)
            carried = _named(pl.concat(chunk.frame for chunk in stored), to_carry)
    _announce_left_out(path, source)
    margins = [
        cells.name
        for position, cells in enumerate(frame, start=1)
        if cells.name == f"column_{position}" and source.has_layout and not cells.count()
    ]
    headers = {given: own for own, given in table.names.items()}
    return Contents(frame.drop(margins), carried, table.notation(), headers)


def read_batches(
    path: PathLike,
    options: ReadOptions,
    schema: Schema | None,
    columns: Sequence[str],
    carry: Sequence[str] = (),
) -> "Batches":
    """Reads `carry` as stored and `columns` as `read_table` would, in bounded memory."""
    with _naming(path), ExitStack() as stack:
        source = _open(path, options, schema, stack)
        table = _Table(source, options, schema)
        found = table.find([*carry, *columns])
        wanted = dict.fromkeys(found.values()) | table.hints([found[name] for name in columns])
        to_carry = {name: found[name] for name in carry}
        wanted |= {own: pl.String() for own in to_carry.values() if wanted[own]}
        source.unchecked = table.maybe_numbers([n for n in source.names if not wanted.get(n)])
        cleanup = stack.pop_all()

    def parts() -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        with _naming(path), cleanup:
            # With no column at all, a frame could not say how many rows it has.
            for chunk in source.chunks(wanted or {source.names[0]: None}, streaming=True):
                frame = table.convert(chunk, wanted)
                named = {name: frame[table.names[own]] for name, own in found.items()}
                frame = pl.DataFrame(named) if named else frame
                carried = _named(chunk.frame, to_carry)
                for start in range(0, frame.height or 1, size := 2 * BATCH_ROWS):
                    yield frame.slice(start, size), carried.slice(start, size)
        _announce_left_out(path, source)

    return Batches(parts(), source.total_rows)


class Batches:
    """Frames of a few hundred thousand rows, to go through once. There is at least one."""

    def __init__(
        self, parts: Iterator[tuple[pl.DataFrame, pl.DataFrame]], total_rows: int | None
    ) -> None:
        self.with_carried = parts
        """Each frame beside its carried columns as stored, even those that are also read."""
        self.total_rows = total_rows
        """None where only reading the whole file would tell."""

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (frame for frame, _ in self.with_carried)


class _Table:
    """A source's columns, matched to a schema and each given a reader."""

    def __init__(self, source: Source, options: ReadOptions, schema: Schema | None) -> None:
        self._source = source
        self._known = schema.by_name if schema else {}
        self.names = _schema_spellings(source.names, schema)
        """The name that each of the file's columns is given."""
        texts = set(self.find(options.text_columns, "--text-columns: ").values())
        habits = {"."} if source.point else set()
        self._readers = {}
        for name in source.names:
            column = self._known.get(self.names[name])
            kind = column.kind if column else "text" if name in texts else None
            self._readers[name] = ColumnReader(source, options, habits, column, kind)

    def find(self, names: Sequence[str], context: str = "") -> dict[str, str]:
        """The file's own name for each of `names`."""
        own = {given: name for name, given in self.names.items()}
        present = Vocabulary(own)
        found, absent = {}, []
        for name in names:
            matches = present.lookup(name)
            # A schema may hold both `a` and `A`; one cannot stand in for the other.
            if len(matches) == 1 and (name in own or name not in self._known):
                found[name] = own[matches[0]]
            else:
                close = present.closest(name, cutoff=0.8)
                absent.append(f'"{name}"' + (f' (did you mean "{close}"?)' if close else ""))
        if absent:
            raise DataError(f"{context}there is no column {', '.join(absent)}")
        return found

    def notation(self) -> dict[str, dict[str, str]]:
        return {self.names[name]: reader.notation() for name, reader in self._readers.items()}

    def unused(self, names: Sequence[str]) -> list[str]:
        """The file's own names for those of `names` that it has, and for excluded columns."""
        present = Vocabulary(self.names)
        excluded = [name for name, column in self._known.items() if column.excluded]
        return [own[0] for name in (*names, *excluded) if len(own := present.lookup(name)) == 1]

    def maybe_numbers(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if self._readers[name].kind in (None, "number")]

    def hints(self, names: Sequence[str]) -> dict[str, pl.DataType | None]:
        sample = self._source.sample
        return {
            name: pl.String() if sample is None else self._readers[name].hint(sample[name])
            for name in names
        }

    def convert(self, chunk: Chunk, wanted: Wanted, lenient: Collection[str] = ()) -> pl.DataFrame:
        columns = chunk.frame.to_dict()
        unsettled = []
        for name in filter(wanted.get, wanted):
            try:
                columns[name] = self._readers[name].read(columns[name], chunk.lines)
            except DataError as error:
                if not isinstance(error, UnsettledError) and name not in lenient:
                    raise
                unsettled.append(name)
        for name in unsettled:
            with suppress(DataError) if name in lenient else nullcontext():
                columns[name] = self._readers[name].read(columns[name], chunk.lines)
        return pl.DataFrame({self.names[name]: cells for name, cells in columns.items()})


def _schema_spellings(names: Sequence[str], schema: Schema | None) -> dict[str, str]:
    """Renames a column only if it and a name in the schema can mean nothing but each other."""
    renamed = dict(zip(names, names, strict=True))
    if schema is not None:
        present = Vocabulary(names)
        for known in schema.by_name:
            matches = present.lookup(known)
            if len(matches) == 1 and schema.vocabulary.lookup(matches[0]) == (known,):
                renamed[matches[0]] = known
    return renamed


def _named(frame: pl.DataFrame, found: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame({name: frame[own] for name, own in found.items()})


def _open(path: PathLike, options: ReadOptions, schema: Schema | None, stack: ExitStack) -> Source:
    # A first row that holds a missing code is a record, however much it looks like units.
    codes = [code for column in schema.columns for code in column.missing] if schema else []
    return open_source(path, replace(options, missing=(*options.missing, *codes)), stack)


def _announce_left_out(path: PathLike, source: Source) -> None:
    name, unit = _name_of(path), source.unit
    if source.units_line:
        announce(
            f"{name}: left out {unit} {source.units_line} as units. "
            "If it is a record, pass its words as --missing."
        )
    if lines := sorted(source.notes):
        listed = ", ".join(map(str, lines[:_LISTED_LINES]))
        more = f" and {len(lines) - _LISTED_LINES:,} more" if lines[_LISTED_LINES:] else ""
        announce(f"{name}: left out {unit}{'s' * (len(lines) > 1)} {listed}{more} as notes.")


def _name_of(path: PathLike) -> PathLike:
    return "standard input" if path == STANDARD_STREAM else path


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """Turns each failure to read into a DataError that starts with the file's name."""
    name = _name_of(path)
    try:
        yield
    except DataError as error:
        raise DataError(f"{name}: {error}") from None
    except UnicodeError as error:
        raise DataError(f"{name}: {error}. Name the right encoding with --encoding") from None
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise DataError(f"cannot read {name}: {cause}") from error
