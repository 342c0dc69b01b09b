"""The options that say what to fit, shared by `fit` and `prompt`."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import polars as pl
import typer

from rulec.cli.options import Reading, names_of, option, pairs, split_target
from rulec.errors import DataError
from rulec.files import read_text
from rulec.grammar.inference import infer_schema
from rulec.tables import Contents

if TYPE_CHECKING:
    from rulec.ensemble.model import Model
    from rulec.ensemble.settings import Settings

_columns, _llm, _training = (partial(option, name) for name in ("Columns", "The LLM", "Training"))
_ROWS_FOR_TYPES = 100_000
Many = list[str] | None


@dataclass(frozen=True)
class Connection:
    llm: Annotated[
        str | None,
        _llm("local (the default), local:MODEL, anthropic:MODEL, openai:MODEL or replay:FILE."),
    ] = None
    base_url: Annotated[str | None, _llm("The address of an OpenAI-compatible server.")] = None
    llm_option: Annotated[Many, _llm("NAME=VALUE, such as effort=low or concurrency=4.")] = None
    cache: Annotated[bool, _llm("Keep replies on disk, so that a fit resumes.")] = True
    max_calls: Annotated[int | None, _llm("Stop before making more calls than this.")] = None
    max_tokens: Annotated[int | None, _llm("Stop before using more tokens than this.")] = None

    def fields(self) -> dict[str, Any]:
        values = dict(vars(self))
        given = pairs(values.pop("llm_option"), "--llm-option")
        return {
            **values,
            "llm_options": {name: _json_or_text(v) for name, v in given.items()} or None,
        }


@dataclass(frozen=True)
class Inputs:
    """What a fit starts from."""

    settings: "Settings"
    features: pl.DataFrame
    labels: pl.Series | None
    labelled: Contents
    unlabelled: Contents | None

    @property
    def arguments(self) -> tuple["Settings", pl.DataFrame, pl.Series | None, pl.DataFrame | None]:
        extra = None if self.unlabelled is None else self.unlabelled.frame
        return self.settings, self.features, self.labels, extra

    def annotate(self, model: "Model") -> "Model":
        schema = self.unlabelled.annotate(model.schema) if self.unlabelled else model.schema
        return replace(model, schema=self.labelled.annotate(schema))


@dataclass(frozen=True)
class Fit:
    target: Annotated[
        str | None, typer.Option(help="The label column. Rows where it is empty are unlabelled.")
    ] = None
    task: Annotated[str, typer.Option(help='The question, such as "Will this loan default?"')] = ""
    unlabelled: Annotated[
        str | None, typer.Option(help="A table of more rows, without labels.")
    ] = None
    rules: Annotated[
        str | None, typer.Option(help="Your own rules. Without --llm, no LLM is asked.")
    ] = None
    classes: Annotated[
        Many, typer.Option(help="Class names, as in good,bad; needed if a class has no label.")
    ] = None
    describe: Annotated[Many, _columns("COLUMN=TEXT: what a column means.")] = None
    descriptions: Annotated[Path | None, _columns("A JSON object of the same.")] = None
    exclude: Annotated[Many, _columns("A column that must reach no prompt and no rule.")] = None
    include: Annotated[Many, _columns("A column to use though it looks like an identifier.")] = None
    rows: Annotated[bool, _llm("Show the LLM labelled rows, or only summaries.")] = True
    members: Annotated[int, _llm("Replies to average over.")] = 20
    rules_per_class: Annotated[int, _llm("Rules to ask for.")] = 10
    prompt: Annotated[Literal["default", "paper"], _llm("The prompt's template.")] = "default"
    prompt_descriptions: Annotated[bool, _llm("Show the column descriptions.")] = True
    prompt_reasoning: Annotated[bool, _llm("Ask for a reasoning step.")] = True
    repairs: Annotated[int, _llm("Rounds of repair for rules that fail to parse.")] = 2
    sql_only: Annotated[bool, _training("Keep to rules that SQL can express.")] = False
    head: Annotated[Literal["default", "paper", "equal"], _training("How rules are weighted.")] = (
        "default"
    )
    unknown: Annotated[
        Literal["zero", "half", "impute"] | None,
        _training("What a rule is worth where a value is missing."),
    ] = None
    add_rules: Annotated[
        bool | None, _training("Let the labels add and move rules. On if an LLM is asked.")
    ] = None
    base_rate: Annotated[
        Many, _training("CLASS=SHARE where the model will be used, as in bad=0.05.")
    ] = None
    class_weight: Annotated[Many, _training("CLASS=WEIGHT, or `balanced`.")] = None
    embedding_model: Annotated[str | None, _training("The model behind `is about` rules.")] = None
    seed: Annotated[int, _training("The same seed and replies give the same model.")] = 0

    def _settings(self, connection: Connection, reading: Reading) -> "Settings":
        from rulec.ensemble.settings import Settings

        classes = (
            self.classes[0].split(",") if self.classes and len(self.classes) == 1 else self.classes
        )
        weights: Any = (
            "balanced"
            if self.class_weight == ["balanced"]
            else _numbers(self.class_weight, "--class-weight")
        )
        return Settings(
            task=self.task,
            descriptions=self._descriptions(),
            rules=None if self.rules is None else read_text(self.rules),
            classes=classes and [name.strip() for name in classes],
            schema=reading.stated_schema,
            exclude=self.exclude or (),
            include=self.include or (),
            send_rows=self.rows,
            sql_only=self.sql_only,
            n_members=self.members,
            n_rules=self.rules_per_class,
            prompt=self.prompt,
            prompt_descriptions=self.prompt_descriptions,
            prompt_reasoning=self.prompt_reasoning,
            head=self.head,
            missing=self.unknown or Settings.missing,
            add_rules=self.add_rules,
            base_rate=_numbers(self.base_rate, "--base-rate"),
            class_weight=weights,
            repairs=self.repairs,
            embedding_model=self.embedding_model,
            random_state=self.seed,
            **connection.fields(),
        )

    def read(self, table: str, connection: Connection, reading: Reading) -> Inputs:
        settings = self._settings(connection, reading)
        if self.target is None and not self.classes:
            raise DataError("name the label column with --target, or the classes with --classes")
        labelled, extra = self._tables(table, reading)
        frame = labelled.frame
        X, y = (frame, None) if self.target is None else split_target(frame, self.target)
        described = {
            names_of(X).resolve(name, "to describe"): text
            for name, text in pairs(self.describe, "--describe").items()
        }
        settings = replace(settings, descriptions={**(settings.descriptions or {}), **described})
        return Inputs(settings, X, y, labelled, extra)

    def _tables(self, table: str, reading: Reading) -> tuple[Contents, Contents | None]:
        if self.unlabelled is None:
            return reading.contents(table, unused=self.exclude), None
        # The larger table shows better what each column is, so it settles the types of both.
        extra = reading.contents(self.unlabelled, unused=self.exclude)
        sample = extra.frame.head(_ROWS_FOR_TYPES)
        unstated = [c for c in sample if c.count() and not reading.stated_column(c.name)]
        known = extra.annotate(infer_schema(pl.DataFrame(unstated))) if unstated else None
        labelled = reading.contents(table, known, unused=self.exclude)
        # The names, though, are the labelled table's.
        names = {c.name: labelled.headers.get(c.name, c.name) for c in unstated}
        return labelled.renamed(names), extra.renamed(names)

    def _descriptions(self) -> dict[str, str]:
        described = {} if self.descriptions is None else _json_or_text(read_text(self.descriptions))
        if not isinstance(described, dict) or not all(
            isinstance(v, str) for v in described.values()
        ):
            raise DataError(f"{self.descriptions} must be a JSON object from column names to text")
        return described


def _numbers(items: Many, name: str) -> dict[Any, float] | None:
    # Split at the last sign, since a class may be called `<=50K`.
    given = pairs(items, name, str.rpartition)
    try:
        return {key: float(value) for key, value in given.items()} or None
    except ValueError:
        raise DataError(f"{name} takes CLASS=NUMBER") from None


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
