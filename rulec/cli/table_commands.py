"""Commands on a table alone."""

from typing import Annotated

import typer

from rulec.cli.display import emit, say
from rulec.cli.options import Carry, Output, Reading, TableArgument, protect_inputs
from rulec.errors import DataError
from rulec.grammar.inference import draft_schema
from rulec.tables import write_table


def schema(
    table: TableArgument,
    *,
    out: Output = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="A column that must not be used.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    reading: Reading,
) -> None:
    """Write the table's types, descriptions, missing codes and exclusions, for you to edit."""
    protect_inputs(out, table)
    if out is not None and out.exists() and not force:
        raise DataError(f"{out} exists and may hold your edits; --force replaces it")
    drafted = draft_schema(reading.table(table), exclude or (), reading.missing or ())
    emit(drafted.to_json(), out)


def encode(
    table: TableArgument, *, out: Output = None, carry: Carry = None, reading: Reading
) -> None:
    """Write numeric features for every column, text included."""
