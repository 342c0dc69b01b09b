"""An ensemble's logits as a sum of small lookup tables.

Most rules compare a few columns with constants, so their result is fixed by the cells that those
columns fall in. Such rules are packed into tables indexed by a few axes each, and a table is filled
by running the real rules on one sample from every combination of cells. Any other rule is
computed row by row, and its result becomes an axis of its own.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.compiler import cells
from rulec.compiler.polars_backend import truth_matrix
from rulec.ensemble.axes import Axis, Choices, Intervals
from rulec.ensemble.formula import Formula
from rulec.grammar import nodes
from rulec.grammar.nodes import Condition, Field
from rulec.grammar.schema import Column, Schema

_TABLE_ENTRIES = 8_192
_FEWEST_ROWS = 256


@dataclass(frozen=True)
class LookupTable:
    axes: tuple[Axis, ...]
    logits: NDArray[np.float64]
    """One row per combination of cells, the last axis fastest."""


@dataclass(frozen=True)
class Lookup:
    """Logits are relative to the first class's, laid out as the other classes by members."""

    tables: tuple[LookupTable, ...]
    offsets: NDArray[np.float64]
    axes: tuple[Axis, ...]
    computed: Mapping[Axis, Condition]
    """The axes that stand for a rule's result, not for a column."""


def build_lookup(rules: tuple[Condition, ...], formula: Formula, inputs: Schema) -> Lookup:
    offsets, weights = _relative(formula.offsets), _relative(formula.weights)
    most_rows = max(_TABLE_ENTRIES // len(offsets), _FEWEST_ROWS)
    axes = _column_axes([rule for rule in rules if _is_tabular(rule)], inputs)
    computed: dict[Axis, Condition] = {}
    by_axes: dict[frozenset[Axis], dict[int, Condition]] = defaultdict(dict)
    prefix = "_" * max(map(len, inputs.by_name), default=0)
    for index, rule in enumerate(rules):
        needed = [axes[name] for name in nodes.columns_of(rule)] if _is_tabular(rule) else []
        if not needed or (len(needed) > 1 and math.prod(a.size for a in needed) > most_rows):
            needed = [Choices(Column(name=f"{prefix}{index}", kind="boolean"), False, [True])]
            computed[needed[0]], rule = rule, Field(needed[0].column.name, "boolean")
        by_axes[frozenset(needed)][index] = rule
    tables = tuple(_fill(*group, formula, weights) for group in _pack(by_axes, most_rows))
    used = tuple(dict.fromkeys(axis for table in tables for axis in table.axes))
    return Lookup(tables, offsets, used, computed)


def _relative(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    differences = (logits[..., 1:] - logits[..., :1]).swapaxes(-1, -2)
    return differences.reshape(*logits.shape[:-2], math.prod(differences.shape[-2:]))


def _tests(rule: Condition) -> Iterator[Condition]:
    if isinstance(rule, nodes.Not | nodes.And | nodes.Or):
        for operand in nodes.children(rule):
            yield from _tests(operand)  # type: ignore[arg-type]
    else:
        yield rule


def _is_tabular(rule: Condition) -> bool:
    return all(isinstance(cells.subject_of(test), Field) for test in _tests(rule))


def _column_axes(rules: list[Condition], inputs: Schema) -> dict[str, Axis]:
    by_column: dict[str, dict[Condition, None]] = defaultdict(dict)
    for rule in rules:
        for test in _tests(rule):
            by_column[nodes.columns_of(test)[0]][test] = None
    axes: dict[str, Axis] = {}
    for name, tests in by_column.items():
        column = inputs.by_name[name]
        field = Field(name, column.kind)
        steps = sorted({step for test in tests for step in cells.signature(test, field).steps})
        default = cells.probes(field, tests)[0]
        kind = Intervals if column.kind in ("number", "date") else Choices
        axes[name] = kind(column, default, steps)
    return axes


def _pack(
    by_axes: Mapping[frozenset[Axis], dict[int, Condition]], most_rows: int
) -> list[tuple[frozenset[Axis], dict[int, Condition]]]:
    """Largest first, each into the table that it enlarges least."""

    def rows(axes: frozenset[Axis]) -> int:
        return math.prod(axis.size for axis in axes)

    groups: list[tuple[frozenset[Axis], dict[int, Condition]]] = []
    for axes in sorted(by_axes, key=rows, reverse=True):
        fitting = [i for i, (held, _) in enumerate(groups) if rows(held | axes) <= most_rows]
        if fitting:
            best = min(fitting, key=lambda i: rows(axes - groups[i][0]))
            groups[best] = (groups[best][0] | axes, groups[best][1] | by_axes[axes])
        else:
            groups.append((axes, by_axes[axes]))
    return groups


def _fill(
    held: frozenset[Axis],
    rules: dict[int, Condition],
    formula: Formula,
    weights: NDArray[np.float64],
) -> LookupTable:
    axes = tuple(sorted(held, key=lambda axis: axis.column.name))
    grid = np.indices([axis.size for axis in axes]).reshape(len(axes), -1)
    samples = {a.column.name: a.samples.gather(row) for a, row in zip(axes, grid, strict=True)}
    features = formula.features(truth_matrix(list(rules.values()), pl.DataFrame(samples)))
    return LookupTable(axes, np.einsum("nr,rw->nw", features, weights[list(rules)]))
