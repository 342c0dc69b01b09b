"""Commands on files of rules."""

import json
import sys
from typing import Annotated, Literal

import typer

from rulec.cli.display import diagnostic_text, emit, say
from rulec.cli.options import Carry, Data, Output, Reading, one_table
from rulec.compiler.lint import lint_document
from rulec.compiler.rewrite import fix_text, format_text
from rulec.errors import DataError
from rulec.files import STANDARD_STREAM, read_text, write_text
from rulec.grammar.diagnostics import count
from rulec.grammar.document import read_document
from rulec.tables import write_table

Files = Annotated[
    list[str], typer.Argument(help="Lists of rules or LLM replies; - is standard input.")
]


def lint(
    rules: Files,
    *,
    data: Data = None,
    format: Annotated[Literal["text", "json"], typer.Option(help="How to report.")] = "text",
    fix: Annotated[
        bool, typer.Option("--fix", help="Apply the fixes that keep the meaning.")
    ] = False,
    reading: Reading,
) -> None:
    """Report every fault in rules. Exit 0: no error; 1: errors; 2: could not run."""
    _one_standard_input(*rules, data)
    schema, frame = reading.schema_and_rows(data)
    found = []
    for path in rules:
        text = read_text(path)
        if fix:
            text = _rewrite(path, text, fix_text(text, schema))
        found += [(path, d) for d in lint_document(read_document(text, schema), schema, frame)]
    errors = sum(diagnostic.severity == "error" for _, diagnostic in found)
    stream = sys.stderr if fix and STANDARD_STREAM in rules else sys.stdout
    if format == "json":
        entries = [{"file": path, **diagnostic.to_dict()} for path, diagnostic in found]
        print(json.dumps(entries, ensure_ascii=False, indent=1), file=stream)
    else:
        lines = [diagnostic_text(path, diagnostic) for path, diagnostic in found]
        total = f"{count(errors, 'error')}, {count(len(found) - errors, 'warning')}"
        print(*lines, total, sep="\n", file=stream)
    raise typer.Exit(1 if errors else 0)


def fmt(
    rules: Files,
    *,
    data: Data = None,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing; exit 1 if a file would change.")
    ] = False,
    reading: Reading,
) -> None:
    """Rewrite rules in canonical form, in place. Comments, prose and unreadable rules stay."""
    _one_standard_input(*rules, data)
    schema, _ = reading.schema_and_rows(data)
    failed = False
    for path in rules:
        text = read_text(path)
        formatted = format_text(text, schema)
        if not check:
            _rewrite(path, text, formatted)
        elif formatted != text:
            say(f"{path} would be reformatted")
            failed = True
        for diagnostic in read_document(formatted, schema).diagnostics:
            say(diagnostic_text(path, diagnostic))
            failed = True
    raise typer.Exit(int(failed))


def apply(
    rules: Annotated[
        str, typer.Argument(help="A list of rules or an LLM reply; - is standard input.")
    ],
    table: Annotated[str | None, typer.Argument(help="The table; the same as --data.")] = None,
    *,
    data: Data = None,
    out: Output = None,
    carry: Carry = None,
    reading: Reading,
) -> None:
    """Write one Boolean column per rule."""
    from rulec.ensemble import ruleset
    from rulec.ensemble.streaming import map_batches, with_carried

    if (table := one_table(table, data)) is None:
        raise DataError("name the table to apply the rules to")
    _one_standard_input(rules, table)
    text = read_text(rules)
    if reading.stated_schema is None:
        contents = reading.contents(table, carry=carry)
        features = ruleset.compile(text, contents.frame).transform(contents.frame)
        write_table(with_carried(features, contents.carried), out)
    else:
        compiled = ruleset.compile(text, reading.stated_schema)
        batches = reading.batches(table, compiled.schema, compiled.schema, carry or ())
        write_table(map_batches(batches, compiled.transform, "Applying"), out)


def compile(
    source: Annotated[
        str,
        typer.Argument(
            metavar="RULES_OR_MODEL", help="Rules or a model file; - is standard input."
        ),
    ],
    *,
    to: Annotated[Literal["polars", "sql", "json"], typer.Option(help="What to write.")] = "polars",
    data: Data = None,
    dialect: Annotated[str, typer.Option(help="duckdb, sqlite, postgres or spark.")] = "duckdb",
    table: Annotated[str, typer.Option(help="The table that the SQL reads.")] = "data",
    carry: Carry = None,
    out: Output = None,
    reading: Reading,
) -> None:
    """Turn rules or a whole model into Polars source, SQL or JSON."""
    from rulec.ensemble import export, model_file, ruleset

    _one_standard_input(source, data)
    text = read_text(source)
    if source.endswith(".json") or model_file.looks_like_model(text):
        model = reading.amend_model(model_file.model_from_json(text, source))
        if to == "sql":
            from rulec.ensemble.sql import model_to_sql

            result = model_to_sql(model, dialect=dialect, table=table, carry=carry or ())
        elif to == "json":
            result = export.model_to_trees(model)
        else:
            result = export.model_to_polars_source(
                model, reading.table(data).schema if data else None
            )
    else:
        schema, frame = reading.schema_and_rows(data)
        rules = ruleset.compile(text, schema if frame is None else frame, schema=schema)
        if to == "sql":
            result = rules.to_sql(dialect=dialect, table=table, carry=carry or ())
        elif to == "json":
            result = rules.to_json()
        else:
            result = rules.to_polars_source(None if frame is None else frame.schema)
    emit(result.rstrip("\n") + "\n", out)


def _rewrite(path: str, old: str, new: str) -> str:
    if path == STANDARD_STREAM:
        sys.stdout.write(new)
    elif new != old:
        write_text(path, new)
        say(f"rewrote {path}")
    return new


def _one_standard_input(*paths: str | None) -> None:
    if paths.count(STANDARD_STREAM) > 1:
        raise DataError("only one input can be standard input")
