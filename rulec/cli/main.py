"""The entry point: the list of commands, and errors as messages with an exit code."""

import io
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

import rulec
from rulec.cli import model_commands, rule_commands, table_commands
from rulec.cli.display import printable
from rulec.cli.options import with_groups
from rulec.errors import RulecError
from rulec.grammar.diagnostics import RuleError

FAULTY_RULES, COULD_NOT_RUN = 1, 2

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_PANELS = {
    "Models": (
        model_commands.fit,
        model_commands.predict,
        model_commands.explain,
        model_commands.evaluate,
        model_commands.report,
        model_commands.rules,
        model_commands.prompt,
    ),
    "Rules": (rule_commands.lint, rule_commands.fmt, rule_commands.apply, rule_commands.compile),
    "Tables": (table_commands.schema, table_commands.encode),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(with_groups(_command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"rulec {rulec.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Compile LLM-written rules into a classifier that you can read, lint and edit."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # A plain kill would skip the removal of a half-written file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(arguments, prog_name="rulec")
    except RuleError as error:
        _fail(f"some rules cannot be read:\n{error}", FAULTY_RULES)
    except RulecError as error:
        _fail(str(error), COULD_NOT_RUN)
    except OSError as error:
        # Polars reports a closed pipe, as after `| head`, without an error number.
        if "Broken pipe" in str(error):
            raise SystemExit(128 + 13) from None
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}", COULD_NOT_RUN)


def _fail(message: str, code: int) -> NoReturn:
    print(f"rulec: error: {printable(message)}", file=sys.stderr)
    raise SystemExit(code)
