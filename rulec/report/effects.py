"""What each column adds to each class's score, worked out from the weights alone.

Every rule belongs to exactly one effect. Rules that test one value against constants add up to a
step function of that value. The others, such as text rules, are listed one by one.
"""

import datetime
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.compiler import cells
from rulec.ensemble.formula import UNKNOWN_VALUES, Formula
from rulec.ensemble.model import Model
from rulec.grammar.nodes import Call, Condition, Field, Value, columns_of, kind_of
from rulec.grammar.printer import number_text, to_text

LOWEST = "lowest"
_MOST_CATEGORIES = 8
_NAMED_IN_GROUP = 3
# Below this, `≥3` reads better than `>2`; above it, `>6000` reads better than `≥6001`.
_LARGEST_COUNT = 20
_WHOLE_FUNCTIONS = ("round", "year", "month", "day", "weekday", "length")


@dataclass(frozen=True)
class Level:
    label: str
    values: tuple[float, ...]
    """For each class, the change in its score less the mean change in the others'."""


@dataclass(frozen=True)
class Effect:
    title: str
    note: str
    levels: tuple[Level, ...]
    missing: Level | None = None
    """None where the rules are listed one by one, or where it depends on other columns."""
    is_ordered: bool = False
    """If so, each label says where its step starts."""
    is_per_rule: bool = False

    @property
    def all_levels(self) -> tuple[Level, ...]:
        return (*self.levels, self.missing) if self.missing else self.levels

    @property
    def span(self) -> float:
        """The greatest difference that the effect can show for any class."""
        values = np.array([level.values for level in self.all_levels])
        if self.is_per_rule:
            values = np.vstack([values, np.zeros(values.shape[1])])
        return float(np.ptp(values, axis=0).max())


def effects_of(model: Model) -> list[Effect]:
    """The widest first."""
    formula, rules = Formula(model.ensemble), model.ensemble.rules
    weights = formula.shares @ formula.weights
    others = (weights.sum(axis=1, keepdims=True) - weights) / (len(model.classes) - 1)
    contrasts = weights - others

    groups: dict[Value | frozenset[str], list[int]] = defaultdict(list)
    for position, rule in enumerate(rules):
        groups[cells.subject_of(rule) or frozenset(columns_of(rule))].append(position)
    effects = [
        _one_by_one([rules[p] for p in positions], contrasts[positions])
        if isinstance(key, frozenset)
        else _as_function(model, key, positions, contrasts[positions])
        for key, positions in groups.items()
    ]
    return sorted(effects, key=lambda effect: -effect.span)


def _one_by_one(rules: Sequence[Condition], contrasts: NDArray[np.float64]) -> Effect:
    order = np.argsort(-np.abs(contrasts).max(axis=1), kind="stable")
    return Effect(
        title=" × ".join(columns_of(*rules)) or "No column",
        note="What each rule adds where it holds",
        levels=tuple(Level(to_text(rules[i]), tuple(contrasts[i].tolist())) for i in order),
        is_per_rule=True,
    )


def _as_function(
    model: Model, subject: Value, positions: list[int], contrasts: NDArray[np.float64]
) -> Effect:
    rules = [model.ensemble.rules[position] for position in positions]
    typical = np.array([model.coverage[position] for position in positions])
    column = model.schema.by_name[subject.name] if isinstance(subject, Field) else None
    is_ordered = kind_of(subject) in ("number", "date")
    probes = all_probes = cells.probes(subject, rules)
    is_whole = (
        column.kind == "number" and column.numbers != "real"
        if column
        else isinstance(subject, Call) and subject.function in _WHOLE_FUNCTIONS
    )
    if is_whole:
        # Between `> 0` and `>= 1` lies no whole number, and so no step.
        ends = [*probes[1:], math.inf]
        probes = [start for start, end in zip(probes, ends, strict=True) if np.ceil(start) < end]
    elif column and 0 < len(column.categories) <= _MOST_CATEGORIES:
        probes = [probes[0], *dict.fromkeys([*column.categories, *probes[1:]])]

    results = [cells.results(rule, subject, [*probes, None]) for rule in rules]
    truth = np.array(results, dtype=np.float64).T
    # An imputed result depends on the rest of the row, and so stays NaN here.
    features = np.nan_to_num(truth, nan=UNKNOWN_VALUES.get(model.ensemble.missing, math.nan))
    *values, if_missing = map(tuple, ((features - typical) @ contrasts).tolist())

    if is_ordered:
        starts, steps = _starts(all_probes, is_whole), _steps(probes, truth[:-1], is_whole)
        levels = [Level(starts[probes[i]], values[i]) for i in steps]
    elif kind_of(subject) == "boolean":
        levels = [Level("false", values[0]), Level("true", values[1])]
    else:
        levels = [*_categories(probes[1:], values[1:]), Level("(any other)", values[0])]
    return Effect(
        title=column.name if column else _plain(subject),
        note=column.description if column else "Derived quantity",
        levels=tuple(levels),
        missing=None if math.isnan(if_missing[0]) else Level("(missing)", if_missing),
        is_ordered=is_ordered,
    )


def _steps(probes: Sequence[Any], truth: NDArray[np.float64], is_whole: bool) -> list[int]:
    """The first probe, and each at which some rule's result changes."""
    changes = truth[1:] != truth[:-1]
    starts: list[int] = (np.flatnonzero(changes.any(axis=1)) + 1).tolist()
    if is_whole and starts and probes[starts[0]] == 0:
        # `count = 0` sets no threshold for negative counts, and a step for them would mislead.
        changing_at_zero = changes[:, changes[starts[0] - 1]]
        if (changing_at_zero.sum(axis=0) > 1).all():
            return starts
    return [0, *starts]


def _starts(probes: Sequence[Any], is_whole: bool) -> dict[Any, str]:
    """For each probe, how to say that a step starts there."""
    starts = {probes[0]: LOWEST}
    is_count = is_whole and all(abs(probe) < _LARGEST_COUNT for probe in probes[1:])
    for previous, probe in pairwise(probes):
        if isinstance(probe, datetime.date):
            starts[probe] = f"≥{probe}"
        elif is_count:
            starts[probe] = f"≥{math.ceil(probe)}"
        elif probe == math.nextafter(previous, math.inf):
            starts[probe] = f">{number_text(previous)}"
        else:
            starts[probe] = f"≥{number_text(probe)}"
    return starts


def _plain(subject: Value) -> str:
    is_clear = all(name.isidentifier() for name in columns_of(subject))
    return to_text(subject).replace("`", "") if is_clear else to_text(subject)


def _categories(names: Sequence[str], values: Sequence[tuple[float, ...]]) -> list[Level]:
    """Where there are many, those with the same effect share a level."""
    if len(names) <= _MOST_CATEGORIES:
        return [Level(name, value) for name, value in zip(names, values, strict=True)]
    alike: dict[tuple[float, ...], list[str]] = defaultdict(list)
    for name, value in zip(names, values, strict=True):
        alike[value].append(name)
    return [
        Level(
            ", ".join(group[:_NAMED_IN_GROUP])
            + (f" and {more} more" if (more := len(group) - _NAMED_IN_GROUP) > 0 else ""),
            value,
        )
        for value, group in alike.items()
    ]
