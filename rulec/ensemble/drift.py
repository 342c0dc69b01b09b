"""How new rows differ from those of the fit: unseen categories and shifted firing rates."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from rulec.compiler.columns import conform_series
from rulec.compiler.polars_backend import truth_frame
from rulec.ensemble.dataset import POOL_ROWS
from rulec.ensemble.model import Model
from rulec.frames import Table, column_of, to_polars
from rulec.grammar.diagnostics import shorten
from rulec.grammar.printer import quote_name, quote_string, to_text

_ROWS_SAMPLED = 5_000
_LEAST_SHIFT = 0.1
_STANDARD_ERRORS = 4
_LISTED = 5


@dataclass(frozen=True)
class Unseen:
    column: str
    rows: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Shift:
    rule: str
    fitted_rate: float
    new_rate: float


@dataclass(frozen=True)
class Drift:
    rows: int
    unseen: tuple[Unseen, ...]
    shifted: tuple[Shift, ...]
    """Largest first."""

    def __bool__(self) -> bool:
        return bool(self.unseen or self.shifted)

    def __str__(self) -> str:
        lines = [
            f"{quote_name(u.column)}: {u.rows:,} of {self.rows:,} rows have an unseen category, "
            f"such as {', '.join(quote_string(shorten(e, 30)) for e in u.examples)}"
            for u in self.unseen
        ]
        if self.shifted:
            lines.append(f"{len(self.shifted)} of the rules hold at another rate than in the fit:")
            lines += [
                f"  {s.fitted_rate:4.0%} then, {s.new_rate:4.0%} now: {shorten(s.rule, 100)}"
                for s in self.shifted[:_LISTED]
            ]
        return "\n".join(lines) or "No unseen category and no shifted rule."


class DriftCounter:
    """Takes a table in batches. Categories are counted on every row, rates on a sample."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._rows = self._sampled = 0
        self._fired = np.zeros(len(model.ensemble.rules))
        self._unseen: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}

    def add(self, table: Table) -> "DriftCounter":
        model = self._model
        frame = to_polars(table, model.inputs.by_name)
        if not frame.height:
            return self
        sample = model.conform(frame.sample(min(frame.height, _ROWS_SAMPLED), seed=0))
        truths = truth_frame(model.ensemble.rules, sample, model.similarity)
        self._fired += np.array([truth.sum() for truth in truths]) * (frame.height / sample.height)
        self._rows += frame.height
        self._sampled += sample.height
        for column in model.inputs.columns:
            if column.kind == "category":
                values = conform_series(column_of(frame, column.name), column)
                new = values.filter(
                    ~values.is_in(pl.Series(column.categories, dtype=pl.String).implode())
                )
                if len(new):
                    self._unseen[column.name] += len(new)
                    self._examples.setdefault(
                        column.name, new.unique(maintain_order=True).head(3).to_list()
                    )
        return self

    def result(self) -> Drift:
        model, shifts = self._model, []
        fitted_rows = min(
            POOL_ROWS, sum(model.provenance.label_counts) + model.provenance.unlabelled_rows
        )
        for rule, then, fired in zip(
            model.ensemble.rules, model.coverage, self._fired, strict=True
        ):
            if not self._rows:
                break
            now = float(fired) / self._rows
            middle = (then + now) / 2
            noise = math.sqrt(max(middle * (1 - middle), 0) * (1 / fitted_rows + 1 / self._sampled))
            if abs(now - then) > max(_LEAST_SHIFT, _STANDARD_ERRORS * noise):
                shifts.append(Shift(to_text(rule), then, now))
        return Drift(
            self._rows,
            tuple(
                Unseen(name, n, tuple(self._examples[name]))
                for name, n in self._unseen.most_common()
            ),
            tuple(sorted(shifts, key=lambda s: -abs(s.new_rate - s.fitted_rate))),
        )
