"""Spotting a rule that is only an example row written out, which no model file may hold."""

import math

from rulec.grammar.nodes import And, Compare, Condition, Date, Field, Not, Number, OneOf
from rulec.llm.brief import Brief

# A test of two columns is an ordinary rule, even on a table that has no others.
_FEWEST_CELLS = 3


def copies_a_row(condition: Condition, brief: Brief) -> bool:
    """Whether the rule spells out every value that some example row has."""
    if not isinstance(condition, And):
        return False
    pinned = dict(filter(None, map(_pinned, condition.operands)))
    for example in brief.examples:
        cells = [
            _same(pinned.get(profile.column.name), value)
            for profile, value in zip(brief.profiles, example.values, strict=True)
            if value is not None
        ]
        if len(cells) >= _FEWEST_CELLS and all(cells):
            return True
    return False


def _pinned(test: Condition) -> tuple[str, object] | None:
    match test:
        case Compare("=", Field(name), Number(number)):
            return name, number
        case Compare("=", Field(name), Date(day)):
            return name, day.isoformat()
        case OneOf(Field(name), (option,)):
            return name, option
        case Field(name):
            return name, True
        case Not(Field(name)):
            return name, False
    return None


def _same(written: object, value: object) -> bool:
    if isinstance(written, float) and isinstance(value, float):
        return math.isclose(written, value, rel_tol=1e-6)  # Prompts show seven digits.
    return written == value
