"""Scoring a table through lookup tables: a few rows in Python, many in cache-sized blocks."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.compiler.columns import conform, require_present
from rulec.compiler.interpreter import Row, interpret
from rulec.compiler.polars_backend import Similarity, truth_frame, truth_matrix
from rulec.compiler.rows import PlainRows
from rulec.ensemble.axes import Axis, Cells
from rulec.ensemble.formula import Formula
from rulec.ensemble.lookup import Lookup, build_lookup
from rulec.ensemble.weights import Ensemble
from rulec.frames import Table, column_of, to_polars
from rulec.grammar.nodes import columns_of
from rulec.grammar.schema import Schema

_FEW_ROWS = 8
_TASK_ROWS = 262_144
_LEAST_TASK_ROWS = 16_384
_BLOCK_VALUES = 32_768
_LARGEST_SAFE_LOGIT = 600


class Scorer:
    def __init__(self, ensemble: Ensemble, inputs: Schema, similarity: Similarity) -> None:
        self._ensemble, self._inputs, self._similarity = ensemble, inputs, similarity
        self._rows = PlainRows(inputs)
        self._formula = formula = Formula(ensemble)
        self._members, self._classes = formula.offsets.shape
        reach = formula.weights.sum(axis=0).max() + 2 * np.abs(formula.offsets).max()
        # Imputation ties all of a row's rules together, and the short softmax needs modest logits.
        self._lookup: Lookup | None = None
        if ensemble.imputer is None and reach < _LARGEST_SAFE_LOGIT:
            self._lookup = build_lookup(ensemble.rules, formula, inputs)
        self._computed = self._lookup.computed if self._lookup else {}
        self._computed_inputs = inputs.select(columns_of(*self._computed.values()))

    def probabilities(self, table: Table) -> NDArray[np.float64]:
        if isinstance(table, pl.LazyFrame):
            require_present(names := list(self._inputs.by_name), table.collect_schema())
            narrow = table.select(pl.selectors.by_name(names) if names else pl.first())
            batches = narrow.collect_batches(chunk_size=4 * _TASK_ROWS)
            return np.concatenate([np.empty((0, self._classes)), *map(self.probabilities, batches)])
        rows = len(table)
        if self._lookup and 0 < rows <= _FEW_ROWS and (plain := self._rows.read(table)):
            return self._score_rows(self._lookup, plain)
        frame = to_polars(table, self._inputs.by_name)
        require_present(self._inputs.by_name, frame.columns)
        result = np.empty((rows, self._classes))
        threads = pl.thread_pool_size()
        rounds = -(-rows // (threads * _TASK_ROWS)) or 1
        size = max(-(-rows // (threads * rounds)), _LEAST_TASK_ROWS)

        def task(start: int) -> None:
            self._score_frame(frame.slice(start, size), result[start : start + size])

        if rows <= size:
            task(0)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(task, range(0, rows, size)))
        return result

    def _score_frame(self, frame: pl.DataFrame, out: NDArray[np.float64]) -> None:
        if (lookup := self._lookup) is None:
            conformed, step = conform(frame, self._inputs), _LEAST_TASK_ROWS
            for start in range(0, len(out), step):
                truth = truth_matrix(
                    self._ensemble.rules, conformed.slice(start, step), self._similarity
                )
                out[start : start + step] = self._formula.probabilities(
                    self._formula.features(truth)
                )
            return
        cells = self._cells(lookup, frame)
        step = max(_BLOCK_VALUES // len(lookup.offsets), 1_024)
        for start in range(0, len(out), step):
            block = slice(start, start + step)
            logits = np.tile(lookup.offsets, (len(out[block]), 1))
            found = np.empty_like(logits)
            for table in lookup.tables:
                first, *rest = table.axes
                index = cells[first][block].astype(np.uint16) if rest else cells[first][block]
                for axis in rest:
                    index *= axis.size
                    index += cells[axis][block]
                logits += table.logits.take(index, axis=0, out=found, mode="clip")
            self._average(logits, out[block])

    def _cells(self, lookup: Lookup, frame: pl.DataFrame) -> Mapping[Axis, Cells]:
        conformed = conform(frame, self._computed_inputs)
        truths = truth_frame(list(self._computed.values()), conformed, self._similarity)
        results = dict(zip(self._computed, truths, strict=True))
        return {
            axis: axis.cells(
                results[axis] if axis in results else column_of(frame, axis.column.name)
            )
            for axis in lookup.axes
        }

    def _average(self, logits: NDArray[np.float64], out: NDArray[np.float64]) -> None:
        """The mean of the members' softmaxes, from logits relative to the first class's."""
        odds = np.exp(np.ascontiguousarray(logits.T)).reshape(-1, self._members, len(out))
        first = self._formula.shares[:, None] / (1 + odds.sum(axis=0))
        odds *= first
        out[:, 0] = first.sum(axis=0)
        for k, weighted in enumerate(odds, start=1):
            out[:, k] = weighted.sum(axis=0)

    @cached_property
    def _evaluators(self) -> dict[Axis, Any]:
        return {axis: interpret(rule, self._similarity) for axis, rule in self._computed.items()}

    def _score_rows(self, lookup: Lookup, rows: list[Row]) -> NDArray[np.float64]:
        logits = np.empty((len(rows), len(lookup.offsets)))
        for row, total in zip(rows, logits, strict=True):
            results = {axis: evaluate(row) for axis, evaluate in self._evaluators.items()}
            cells = {
                a: a.cell(results[a] if a in results else row[a.column.name]) for a in lookup.axes
            }
            total[:] = lookup.offsets
            for table in lookup.tables:
                index = 0
                for axis in table.axes:
                    index = index * axis.size + cells[axis]
                total += table.logits[index]
        result = np.empty((len(rows), self._classes))
        self._average(logits, result)
        return result
