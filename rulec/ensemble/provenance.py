"""How a model came to be. It holds counts and digests, never rows."""

import hashlib
import json

import polars as pl
from pydantic import NonNegativeInt, PositiveInt

from rulec.ensemble.training import Head
from rulec.grammar.schema import Record
from rulec.llm.log import DraftLog


class Provenance(Record):
    rulec_version: str
    task: str
    target: str | None
    head: Head
    add_rules: bool
    base_rate: tuple[float, ...] | None
    class_weights: tuple[float, ...]
    seed: int
    label_counts: tuple[NonNegativeInt, ...]
    unlabelled_rows: NonNegativeInt
    identifiers: tuple[str, ...]
    """Columns left out because they seem to name rows."""
    drafting: DraftLog | None
    """None if no LLM was asked."""
    prompt: str | None
    prompt_descriptions: bool
    prompt_reasoning: bool
    rules_per_class: PositiveInt
    sql_only: bool
    columns_sent: tuple[str, ...]
    rows_sent: bool
    has_given_rules: bool
    """Whether rules were passed to the fit, beside or in place of an LLM's."""
    rules_saw_labels: bool
    """Whether the proposed rules may have been shaped by the labelled rows."""
    labelled_digests: tuple[str, ...]
    """Of each distinct labelled row, by which evaluation knows the row again."""


def row_digests(conformed: pl.DataFrame) -> list[str]:
    """Short enough that many different rows share each, long enough that a table's seldom do."""
    rows = conformed.select(pl.selectors.by_name(sorted(conformed.columns))).iter_rows()
    return [hashlib.sha256(json.dumps(row, default=str).encode()).hexdigest()[:8] for row in rows]
