"""Commands that make or use a model. Each imports what it needs, so the others start quickly."""

import dataclasses
import json
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import polars as pl
import typer

from rulec.cli.display import emit, fit_summary, printable, say
from rulec.cli.fit_options import Connection, Fit
from rulec.cli.options import (
    Carry,
    ModelArgument,
    Output,
    Reading,
    TableArgument,
    one_table,
    split_target,
)
from rulec.errors import DataError
from rulec.files import atomic_output
from rulec.grammar.lines import REPLY_BREAK
from rulec.tables import write_table

if TYPE_CHECKING:
    from rulec.ensemble.metrics import Evaluation
    from rulec.ensemble.model import Model


@dataclasses.dataclass(frozen=True)
class Assessment:
    target: Annotated[
        str | None, typer.Option(help="The label column, if not named as in the fit.")
    ] = None
    folds: Annotated[
        int | None, typer.Option(help="Cross-validate, for rows that the fit saw.")
    ] = None
    unlabelled: Annotated[str | None, typer.Option(help="More rows for each fold's fit.")] = None

    def run(
        self, model: "Model", table: str, connection: Connection, reading: Reading
    ) -> "Evaluation":
        from rulec.ensemble import evaluation

        if (target := self.target or model.provenance.target) is None:
            raise DataError("name the label column with --target")
        X, y = split_target(reading.table(table, model.schema), target)
        if self.folds is None:
            return evaluation.evaluate(model, X, y)
        for column in model.schema.usable:
            if (stated := reading.stated_column(column.name)) and stated.excluded:
                raise DataError(
                    f"{reading.schema} excludes {column.name!r}, which each fold's fit would use "
                    "as the model's did; fit again with this schema"
                )
        extra = reading.table(self.unlabelled, model.schema) if self.unlabelled else None
        redraft = dataclasses.replace(evaluation.settings_of(model), **connection.fields())
        return evaluation.cross_validate(model, X, y, extra, self.folds, redraft)


def _load(path: Path) -> "Model":
    from rulec.ensemble.model_file import load_model

    model = load_model(path)
    if (model.embedding_model or "").startswith("openai:"):
        say(f"This model's `is about` rules send text to {model.embedding_model}.")
    return model


def fit(
    table: TableArgument,
    *,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="The model file to write, or -.")],
    options: Fit,
    connection: Connection,
    reading: Reading,
) -> None:
    """Have an LLM write rules, weigh them on the labelled rows, and save the model."""
    from rulec.ensemble.fitting import fit_model
    from rulec.ensemble.model_file import model_to_json

    # Opened first, so that a path that cannot be written is found before any call is paid for.
    with atomic_output(out) if out else nullcontext() as draft:
        inputs = options.read(table, connection, reading)
        model = reading.amend_model(inputs.annotate(fit_model(*inputs.arguments)))
        text = model_to_json(model)
        if draft:
            draft.write_bytes(text.encode())
    if out:
        print(fit_summary(model), f"Saved {out}.", sep="\n")
    else:
        emit(text, None)
        say(fit_summary(model))


def prompt(
    table: TableArgument,
    *,
    member: Annotated[
        int | None, typer.Option(help="Only this member's prompt, counting from 0.")
    ] = None,
    options: Fit,
    connection: Connection,
    reading: Reading,
) -> None:
    """Print exactly what `fit` would send with the same options, and send nothing."""
    from rulec.ensemble.fitting import preview_prompts
    from rulec.llm.prompts import estimate_tokens

    prompts = preview_prompts(*options.read(table, connection, reading).arguments)
    if member is not None:
        if not 0 <= member < len(prompts):
            raise DataError(f"--member counts from 0, and there are {len(prompts)} members")
        prompts = [prompts[member]]
    tokens = sum(map(estimate_tokens, prompts))
    print(*prompts, sep=f"\n{REPLY_BREAK}\n")
    say(f"Prompts: {len(prompts)}, about {tokens:,} tokens. Nothing was sent.")


def predict(
    model: ModelArgument,
    table: TableArgument,
    *,
    out: Output = None,
    carry: Carry = None,
    reading: Reading,
) -> None:
    """Score a table of any size: `prediction`, then `p_CLASS` for each class."""
    from rulec.ensemble.drift import DriftCounter
    from rulec.ensemble.streaming import map_batches

    fitted = reading.amend_model(_load(model))
    counter = DriftCounter(fitted)

    def score(batch: pl.DataFrame) -> pl.DataFrame:
        counter.add(batch)
        return fitted.predictions(batch)

    batches = reading.batches(table, fitted.schema, fitted.inputs, carry or ())
    write_table(map_batches(batches, score, "Scoring"), out)
    if drift := counter.result():
        say(str(drift))


def explain(
    model: ModelArgument,
    table: TableArgument,
    *,
    top: Annotated[
        int, typer.Option(min=0, help="Reasons for and against per row; 0 for all.")
    ] = 3,
    out: Output = None,
    carry: Carry = None,
    reading: Reading,
) -> None:
    """List each row's strongest reasons for and against its prediction, with its values."""
    from rulec.ensemble.explain import Explainer
    from rulec.ensemble.streaming import map_batches

    fitted = reading.amend_model(_load(model))
    batches = reading.batches(table, fitted.schema, fitted.inputs, carry or ())
    explainer = Explainer(fitted, top or None)
    write_table(map_batches(batches, explainer.explain, "Explaining"), out)


def evaluate(
    model: ModelArgument,
    table: TableArgument,
    *,
    format: Annotated[Literal["text", "json"], typer.Option(help="How to report.")] = "text",
    assessment: Assessment,
    connection: Connection,
    reading: Reading,
) -> None:
    """Score a model on labelled rows that it has not seen, beside two baselines."""
    result = assessment.run(reading.amend_model(_load(model)), table, connection, reading)
    print(
        json.dumps(dataclasses.asdict(result), indent=1)
        if format == "json"
        else printable(str(result))
    )


def report(
    model: ModelArgument,
    table: Annotated[
        str | None, typer.Argument(help="Labelled rows to evaluate on; the same as --data.")
    ] = None,
    *,
    data: Annotated[str | None, typer.Option(help="Labelled rows to evaluate on.")] = None,
    out: Output = None,
    assessment: Assessment,
    connection: Connection,
    reading: Reading,
) -> None:
    """Write one self-contained HTML page for a reviewer to sign off."""
    from rulec.ensemble.evaluation import NothingHeldOut
    from rulec.report import render_report

    table = one_table(table, data)
    fitted, result, reason = reading.amend_model(_load(model)), None, None
    if table is not None:
        try:
            result = assessment.run(fitted, table, connection, reading)
        except NothingHeldOut as error:
            say(f"The report has no evaluation: {(reason := str(error))}")
    emit(render_report(fitted, result, not_evaluated=reason), out)


def rules(model: ModelArgument, *, out: Output = None) -> None:
    """Export a model's rules as commented text, to edit and pass to `fit --rules`."""
    from rulec.ensemble.summary import export_rules

    emit(export_rules(_load(model)), out)
