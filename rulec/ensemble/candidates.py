"""The rules that labels may add: ladders of round thresholds, categories and missing tests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.grammar.nodes import Between, Compare, Condition, Field, Missing, Number, OneOf
from rulec.grammar.schema import Schema

_MOST_CATEGORIES = 50
# A value in fewer rows than this says little, and may name a person.
_FEWEST_ROWS = 3
_TAIL = 0.02
# How far a threshold's true place may lie from the stated one, in standard deviations.
_DOUBT = 0.8


@dataclass(frozen=True)
class Ladder:
    """Thresholds on one column. Weighted together they draw a curve as a staircase.

    Each rung holds on its rarer side, so a missing value scores as a middling one.
    """

    rungs: tuple[Condition, ...]
    signs: NDArray[np.floating]
    """1 for a rung that holds above its threshold, -1 for one that holds below."""
    centres: NDArray[np.floating]
    """The mean value on each stair, with outliers drawn in."""
    shares: NDArray[np.floating]
    """The share of rows on each stair."""

    def trend(self) -> NDArray[np.floating]:
        """Weights that rise with the column, midway between its values and its ranks."""
        ranks = self.shares.cumsum() - self.shares / 2
        heights = self.centres / self._spread(self.centres) + ranks / self._spread(ranks)
        return np.asarray(self.signs * np.diff(heights) / self._spread(heights))

    def soften(self, rule: Condition) -> NDArray[np.floating] | None:
        """Weights that blur a threshold or range on this column. None for any other rule."""
        match rule:
            case Compare("<" | "<=", Field(), Number(high)):
                heights = -self._ramp(high)
            case Compare(">" | ">=", Field(), Number(low)):
                heights = self._ramp(low)
            case Between(Field(), Number(low), Number(high)) if low < high:
                heights = self._ramp(low) - self._ramp(high)
            case _:
                return None
        return self.signs * np.diff(heights) if len(self.rungs) > 1 else None

    def _ramp(self, threshold: float) -> NDArray[np.floating]:
        distances = (self.centres - threshold) / (_DOUBT * self._spread(self.centres))
        return np.tanh(distances / 2) / 2

    def _spread(self, heights: NDArray[np.floating]) -> float:
        return math.hypot(*(np.sqrt(self.shares) * (heights - self.shares @ heights)))


def ladders(schema: Schema, pool: pl.DataFrame, rungs: int) -> dict[str, Ladder]:
    """A ladder of at most `rungs` thresholds for each number column that varies."""
    found = {}
    for column in schema.usable:
        if column.kind == "number":
            values = pool.get_column(column.name).to_numpy()
            # Sums of larger numbers could overflow.
            values = np.sort(values[np.abs(values) < 1e300])
            if len(values) and values[-1] - values[0] > 1e-300:
                found[column.name] = _ladder(Field(column.name, "number"), values, rungs)
    return found


def indicators(schema: Schema, pool: pl.DataFrame) -> Iterator[Condition]:
    """A rule for each common category, each Boolean column and each column with gaps."""
    for column in schema.usable:
        field, values = Field(column.name, column.kind), pool.get_column(column.name)
        if _FEWEST_ROWS <= values.null_count() < len(values):
            yield Missing(field)
        if column.kind == "boolean":
            yield field
        elif column.kind == "category":
            counts = values.alias("value").value_counts().filter(pl.col("count") >= _FEWEST_ROWS)
            common = counts.sort("count", "value", descending=True).head(_MOST_CATEGORIES)
            for value in common.get_column("value"):
                if value in column.categories:
                    yield OneOf(field, (value,))


def _ladder(field: Field, values: NDArray[np.floating], rungs: int) -> Ladder:
    cuts = _cuts(values, rungs)
    ends = np.searchsorted(values, cuts, side="right")
    margin = int(_TAIL * len(values))
    if values[margin] <= cuts[0] and cuts[-1] < values[-1 - margin]:
        values = values.clip(values[margin], values[-1 - margin])
    stairs = np.split(values, ends)
    above = ends >= len(values) / 2
    return Ladder(
        rungs=tuple(
            Compare(">" if up else "<=", field, Number(cut))
            for cut, up in zip(cuts, above, strict=True)
        ),
        signs=np.where(above, 1.0, -1.0),
        centres=np.array([stair.mean() for stair in stairs]),
        shares=np.array([len(stair) for stair in stairs]) / len(values),
    )


def _cuts(values: NDArray[np.floating], rungs: int) -> list[float]:
    """Round thresholds near even quantiles, with some value on every stair."""
    distinct, counts = np.unique(values, return_counts=True)
    last = len(distinct) - 1
    # One dominant value, often zero, must not use up every quantile.
    mass = np.minimum(counts, len(values) / (rungs + 1)).cumsum()
    stairs = np.arange(1, rungs + 1)
    if last <= rungs:
        lows = highs = np.arange(last)
    else:
        lows, highs = (
            np.searchsorted(mass, mass[-1] * (stairs + slack) / (rungs + 1)).clip(max=last - 1)
            for slack in (-0.3, 0.3)
        )
    cuts = [_roundest(distinct[a], distinct[b + 1]) for a, b in zip(lows, highs, strict=True)]
    _, first = np.unique(np.searchsorted(distinct, cuts, side="right"), return_index=True)
    return [cuts[index] for index in first]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    low, high = float(low), float(high)
    if low <= 0 < high:
        return 0.0
    coarsest = -math.floor(math.log10(max(abs(low), abs(high))))
    for digits in range(coarsest, coarsest + 16):
        for guess in (round((low + high) / 2, digits), round(low, digits)):
            if low <= guess < high:
                return guess
    return low
