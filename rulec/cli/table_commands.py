"""Commands on a table alone."""

from typing import Annotated, Any, Literal

import polars as pl
import typer

from rulec.cli.display import emit, say
from rulec.cli.options import (
    Carry,
    Output,
    Reading,
    TableArgument,
    pairs,
    split_target,
)
from rulec.errors import DataError
from rulec.frames import to_polars
from rulec.grammar.inference import draft_schema
from rulec.grammar.spelling import Vocabulary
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
    if out is not None and out.exists() and not force:
        raise DataError(f"{out} exists and may hold your edits; --force replaces it")
    contents = reading.contents(table, unused=exclude)
    drafted = draft_schema(contents.frame, exclude or (), reading.missing or ())
    emit(contents.annotate(drafted).to_json(), out)


def encode(
    table: TableArgument,
    *,
    target: Annotated[
        str | None, typer.Option(help="A label column to learn from and pass through.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="A hub name, a folder, openai:MODEL, or `none`.")
    ] = None,
    components: Annotated[int | None, typer.Option(help="Components for each text column.")] = None,
    override: Annotated[
        list[str] | None, typer.Option(help="COLUMN=ENCODING, such as notes=drop.")
    ] = None,
    recipe: Annotated[
        Literal["combined", "paper"], typer.Option(help="How text is encoded.")
    ] = "combined",
    out: Output = None,
    carry: Carry = None,
    reading: Reading,
) -> None:
    """Write numeric features for every column, text included, and say how each was encoded."""
    from rulec.encoders import TableEncoder
    from rulec.ensemble.streaming import with_carried

    contents = reading.contents(table, carry=carry)
    frame, carried = contents.frame, contents.carried
    X, y = (frame, None) if target is None else split_target(frame, target)
    stated = reading.stated_schema.columns if reading.stated_schema else ()
    present = Vocabulary(frame.columns)
    unused = {name for each in carry or () for name in present.lookup(each)}
    unused |= {column.name for column in stated if column.excluded}
    X = to_polars(X, [name for name in X.columns if name not in unused])
    overrides: Any = pairs(override, "--override")
    encoder = TableEncoder(overrides=overrides, recipe=recipe)
    if model is not None:
        encoder.set_params(model=None if model == "none" else model)
    if components is not None:
        encoder.set_params(n_components=components)
    features = encoder.set_output(transform="polars").fit_transform(X, y)
    say("\n".join(map(str, encoder.choices_)))
    if y is not None and y.name not in carried.columns:
        carried = pl.DataFrame([*carried.get_columns(), frame[y.name]])
    write_table(with_carried(features, carried), out)
