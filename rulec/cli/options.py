"""Options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import polars as pl
import typer

from rulec import tables
from rulec.errors import DataError
from rulec.files import STANDARD_STREAM
from rulec.grammar.inference import infer_schema
from rulec.grammar.schema import Column, Schema

if TYPE_CHECKING:
    from rulec.ensemble.model import Model

_INPUTS = ("table", "data", "unlabelled", "model", "rules", "source", "schema", "descriptions")
"""The parameters, of any command, that name a file to read."""


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Offers each field of a dataclass parameter as an option, which Typer cannot do itself."""
    parameters, groups = [], {}
    for parameter in inspect.signature(command).parameters.values():
        members = [parameter]
        if dataclasses.is_dataclass(group := parameter.annotation) and isinstance(group, type):
            members = list(inspect.signature(group).parameters.values())
            groups[parameter.name] = (group, [member.name for member in members])
        parameters += [member.replace(kind=member.KEYWORD_ONLY) for member in members]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        if values.get("out") is not None:
            values["out"] = _destination(values)
        for name, (group, fields) in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields})
        command(**values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _destination(values: dict[str, Any]) -> Path | None:
    """The file that --out names, which must be none of the inputs; None for standard output."""
    out: Path = values["out"]
    if str(out) == STANDARD_STREAM:
        return None
    inputs = [values.get(name) for name in _INPUTS]
    scheme, _, replies = (values.get("llm") or "").partition(":")
    for path in map(Path, filter(None, [*inputs, replies if scheme == "replay" else None])):
        if not (out.exists() and path.exists()):
            continue
        is_part = out.suffix.lower() == ".parquet" and path.resolve() in out.resolve().parents
        if is_part or out.samefile(path):
            raise DataError(f"--out {out} would overwrite an input; choose another file")
    return out


def option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


_reading = functools.partial(option, "Reading tables")
TableArgument = Annotated[
    str, typer.Argument(help="CSV, TSV, Excel, Parquet (or a folder), JSON lines, Arrow, or -.")
]
ModelArgument = Annotated[Path, typer.Argument(help="A model file written by `rulec fit`.")]
Output = Annotated[
    Path | None, typer.Option("--out", "-o", help="Write here, not to standard output.")
]
Carry = Annotated[list[str] | None, typer.Option(help="A column to pass through, such as an id.")]
Data = Annotated[str | None, typer.Option(help="The table that the rules are about.")]


@dataclasses.dataclass(frozen=True)
class Reading:
    schema: Annotated[Path | None, _reading("Types and exclusions, from `rulec schema`.")] = None
    separator: Annotated[str | None, _reading("The character between fields, or `tab`.")] = None
    decimal: Annotated[str | None, _reading("The decimal mark: . or ,")] = None
    thousands: Annotated[str | None, _reading("The mark between thousands: . or ,")] = None
    encoding: Annotated[str | None, _reading("The text encoding, such as cp1252.")] = None
    header: Annotated[int | None, _reading("The line that names the columns; 0 for none.")] = None
    sheet: Annotated[str | None, _reading("An Excel sheet's name or number.")] = None
    date_format: Annotated[str | None, _reading("Such as %d/%m/%Y, or `excel`.")] = None
    missing: Annotated[list[str] | None, _reading("Another marker of a missing value.")] = None
    text_columns: Annotated[list[str] | None, _reading("A column to keep as text.")] = None
    skip_lines: Annotated[str | None, _reading("Lines to leave out, such as 7,20-25.")] = None

    @functools.cached_property
    def stated_schema(self) -> Schema | None:
        return None if self.schema is None else Schema.load(self.schema)

    @property
    def _options(self) -> tables.ReadOptions:
        values = {f.name: getattr(self, f.name) for f in dataclasses.fields(tables.ReadOptions)}
        given: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in values.items()
            if value is not None
        }
        return tables.ReadOptions(**given)

    def stated_column(self, name: str) -> Column | None:
        """Matched as loosely as headers are."""
        stated = self.stated_schema or Schema(columns=())
        matches = stated.vocabulary.lookup(name)
        return stated.by_name[matches[0]] if len(matches) == 1 else None

    def amend(self, schema: Schema) -> Schema:
        """Adds the missing codes of --missing and --schema, so that they outlast this reading."""

        def amended(column: Column) -> Column:
            stated = self.stated_column(column.name) or column
            codes = dict.fromkeys([*column.missing, *stated.missing, *(self.missing or ())])
            return column.changed(
                missing=tuple(codes),
                unit=column.unit or stated.unit,
                decimal="," if stated.decimal == "," else column.decimal,
            )

        return Schema(columns=tuple(c if c.excluded else amended(c) for c in schema.columns))

    def amend_model(self, model: "Model") -> "Model":
        for name in model.inputs.by_name:
            if (stated := self.stated_column(name)) and stated.excluded:
                raise DataError(
                    f"{self.schema} excludes the column {name!r}, which the model's rules read; "
                    "fit again with this schema"
                )
        return dataclasses.replace(model, schema=self.amend(model.schema))

    def _over(self, known: Schema | None) -> Schema | None:
        """A stated schema describes the columns that are not known already."""
        if known is None or self.stated_schema is None:
            return known or self.stated_schema
        others = [c for c in self.stated_schema.columns if not known.vocabulary.lookup(c.name)]
        return Schema(columns=(*known.columns, *others))

    def table(self, path: str, known: Schema | None = None) -> pl.DataFrame:
        return self.contents(path, known).frame

    def contents(
        self,
        path: str,
        known: Schema | None = None,
        *,
        carry: Sequence[str] | None = None,
        unused: Sequence[str] | None = None,
    ) -> tables.Contents:
        return tables.read_contents(
            path, self._options, self._over(known), carry=carry or (), unused=unused or ()
        )

    def batches(
        self, path: str, known: Schema, inputs: Schema, carry: Sequence[str]
    ) -> tables.Batches:
        return tables.read_batches(
            path, self._options, self._over(known), list(inputs.by_name), carry
        )

    def schema_and_rows(self, data: str | None) -> tuple[Schema, pl.DataFrame | None]:
        frame = None if data is None else self.table(data)
        if self.stated_schema is not None:
            return self.amend(self.stated_schema), frame
        if frame is None:
            raise DataError("rules are read against a table: give --data TABLE or --schema FILE")
        return self.amend(infer_schema(frame)), frame


def names_of(frame: pl.DataFrame) -> Schema:
    """Enough of a schema to resolve names."""
    return Schema(columns=tuple(Column(name=name, kind="text") for name in frame.columns))


def split_target(frame: pl.DataFrame, target: str) -> tuple[pl.DataFrame, pl.Series]:
    name = names_of(frame).resolve(target, "to use as the target")
    others = [column for column in frame.get_columns() if column.name != name]
    return pl.DataFrame(others), tables.clean_labels(frame[name])


def one_table(argument: str | None, data: str | None) -> str | None:
    if argument is not None and data is not None:
        raise DataError(f"name one table: either {argument} or --data {data}")
    return data if argument is None else argument


def pairs(items: list[str] | None, name: str, split: Any = str.partition) -> dict[str, str]:
    parts = [split(item, "=") for item in items or ()]
    if any(not sign for _, sign, _ in parts):
        raise DataError(f"{name} takes NAME=VALUE")
    return {key: value for key, _, value in parts}
