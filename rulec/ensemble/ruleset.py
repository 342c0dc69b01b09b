"""Compiled rules: text in, Boolean columns out."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import polars as pl

from rulec.compiler.columns import conform, convert
from rulec.compiler.export import to_json, to_polars_source
from rulec.compiler.polars_backend import PolarsBackend, literal_column, truth_frame
from rulec.ensemble.notebook import html_table
from rulec.ensemble.similarity import EmbeddingSimilarity, fix_cutoffs
from rulec.errors import DataError
from rulec.frames import Table, to_polars
from rulec.grammar.diagnostics import RuleError
from rulec.grammar.document import Rule, read_document
from rulec.grammar.inference import schema_and_rows
from rulec.grammar.nodes import columns_of, needs_embeddings
from rulec.grammar.printer import heading_text, rule_text, to_text
from rulec.grammar.schema import Schema


def compile(
    text: str,
    table: Table | Schema,
    *,
    schema: Schema | None = None,
    embedding_model: str | None = None,
) -> "RuleSet":
    """The rules in a plain list or a whole LLM reply. Raises `RuleError` if any cannot be read."""
    schema, frame = schema_and_rows(table, schema)
    document = read_document(text, schema)
    if document.rejected:
        raise RuleError(document.diagnostics)
    if not document.rules:
        raise DataError("the text holds no rule")
    conditions = [rule.condition for rule in document.rules]
    schema, similarity = (
        schema.select(columns_of(*conditions)),
        EmbeddingSimilarity(embedding_model),
    )
    rows = conform(frame, schema) if frame is not None and needs_embeddings(conditions) else None
    fixed = fix_cutoffs(conditions, rows, similarity)
    rules = [replace(rule, condition=fixed[rule.condition]) for rule in document.rules]
    return RuleSet(rules, schema, similarity)


class RuleSet:
    """Rules in the order written, with the schema of the columns that they read."""

    def __init__(
        self, rules: Sequence[Rule], schema: Schema, similarity: EmbeddingSimilarity
    ) -> None:
        self.rules, self.schema, self._similarity = tuple(rules), schema, similarity
        self.conditions = tuple(rule.condition for rule in self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    @cached_property
    def names(self) -> list[str]:
        """The output columns: each rule's canonical text, numbered from its second use."""
        uses: Counter[str] = Counter()
        names = []
        for text in map(to_text, self.conditions):
            uses[text] += 1
            names.append(text if uses[text] == 1 else f"{text} #{uses[text]}")
        return names

    def transform(self, table: Table, *, unknown: bool | None = False) -> pl.DataFrame:
        """One Boolean column per rule. `unknown` is the value where a rule is neither."""
        conformed = conform(to_polars(table, self.schema.by_name), self.schema)
        columns = truth_frame(self.conditions, conformed, self._similarity)
        if unknown is not None:
            columns = [c.fill_null(unknown) if c.has_nulls() else c for c in columns]
        return pl.DataFrame(dict(zip(self.names, columns, strict=True)))

    @property
    def expressions(self) -> list[pl.Expr]:
        """What `transform` computes, for your own queries, whatever the columns' storage types."""
        columns = {
            column.name: literal_column(column.name).pipe_with_dtype(
                partial(convert, column=column)
            )
            for column in self.schema.columns
        }
        backend = PolarsBackend(columns.__getitem__, self._similarity)
        pairs = zip(self.conditions, self.names, strict=True)
        return [backend.condition(rule).fill_null(False).alias(name) for rule, name in pairs]

    def to_sql(self, *, dialect: str, table: str, carry: Sequence[str] = ()) -> str:
        from rulec.compiler.sql import rules_to_sql

        return rules_to_sql(
            self.conditions, self.names, self.schema, dialect=dialect, table=table, carry=carry
        )

    def to_polars_source(self, storage: Mapping[str, pl.DataType] | None = None) -> str:
        """A module that defines `RULES` with Polars alone."""
        return to_polars_source(
            dict(zip(self.names, self.conditions, strict=True)), self.schema, storage
        )

    def to_json(self) -> str:
        rules = [
            {
                "text": to_text(r.condition),
                "class": r.label,
                "strength": r.strength,
                "line": r.line,
                "tree": to_json(r.condition),
            }
            for r in self.rules
        ]
        return json.dumps({"rules": rules}, ensure_ascii=False, indent=1) + "\n"

    def __str__(self) -> str:
        lines: list[str] = []
        label = None
        for rule in self.rules:
            if rule.label is not None and rule.label != label:
                lines.append(heading_text(label := rule.label))
            lines.append(("" if label is None else "- ") + rule_text(rule.condition, rule.strength))
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<RuleSet of {len(self)} rules>\n{self}"

    def _repr_html_(self) -> str:
        cells = [(str(r.line), r.label or "", to_text(r.condition)) for r in self.rules]
        return html_table(("line", "class", "rule"), cells)
