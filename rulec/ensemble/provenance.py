"""How a model came to be. It holds counts and digests, never rows."""

import hashlib
import json

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import NonNegativeInt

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
    columns_sent: tuple[str, ...]
    rows_sent: bool
    rules_saw_labels: bool
    """Whether the proposed rules may have been shaped by the labelled rows."""
    labelled_digests: tuple[str, ...]
    """One per labelled row, by which evaluation knows the row again."""


def row_digests(conformed: pl.DataFrame, labels: NDArray[np.int64]) -> list[str]:
    """Short enough that many different rows share each, long enough that a table's seldom do."""
    rows = zip(conformed.iter_rows(), labels.tolist(), strict=True)
    return [hashlib.sha256(json.dumps(row, default=str).encode()).hexdigest()[:8] for row in rows]
