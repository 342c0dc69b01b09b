"""Scales and label placement. The templates draw; widths are in percent so that plots stretch."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rulec.ensemble.metrics import Evaluation
from rulec.report.effects import LOWEST, Effect, Level

# Characters of tick label that fit across a printed plot, with three to a row and with four.
_CHARACTERS_ACROSS, _CHARACTERS_ACROSS_NARROW = 27, 20


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def percent(self, value: float) -> str:
        return f"{100 * self.share(value):.2f}%"


def effect_scale(effects: Iterable[Effect]) -> Scale:
    """One scale for all effects, so that heights compare. It reaches a round number each way."""
    levels = (level for effect in effects for level in effect.all_levels)
    reach = max((abs(value) for level in levels for value in level.values), default=0) or 1
    unit = 10 ** math.floor(math.log10(reach))
    limit = next(m * unit for m in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if m * unit >= reach * (1 - 1e-9))
    return Scale(-limit, limit)


def auc_scale(evaluation: Evaluation) -> Scale:
    lowest = min(scores.auc.low for scores in evaluation.scores.values())
    return Scale(0.5 if lowest >= 0.5 else 0.0, 1.0)


def label_lines(levels: Sequence[Level], panels: int) -> dict[int, int]:
    """For each step that has room for its label, the line below the axis that it goes on.

    The largest jumps choose first.
    """
    across = _CHARACTERS_ACROSS if panels <= 3 else _CHARACTERS_ACROSS_NARROW

    def jump(step: int) -> float:
        pairs = zip(levels[step].values, levels[step - 1].values, strict=True)
        return max(abs(after - before) for after, before in pairs)

    def collide(a: int, b: int) -> bool:
        room = abs(a - b) * across / len(levels)
        return room < (len(levels[a].label) + len(levels[b].label)) / 2 + 0.5

    lines = {} if levels[0].label == LOWEST else {0: 0}
    for step in sorted(range(1, len(levels)), key=jump, reverse=True):
        taken = {line for other, line in lines.items() if collide(step, other)}
        # A long label on the last steps would run into that of the missing value.
        if len(levels[step].label) / 2 > (len(levels) - step) * across / len(levels):
            taken.add(0)
        if free := {0, 1} - taken:
            lines[step] = min(free)
    return lines
