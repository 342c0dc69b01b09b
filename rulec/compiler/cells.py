"""Rules that test one value against constants, as step functions of that value.

Such a rule can change its result only at its own constants, so trying it at and beside each of
them tells all that there is to know. The interpreter does the trying, and so stays the one
definition of meaning for lint, simplification and table-driven scoring.
"""

import datetime
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from rulec.compiler.interpreter import interpret
from rulec.grammar import nodes
from rulec.grammar.nodes import Condition, Date, Field, Number, Value, kind_of

_MOST_TESTS = 100
_DAY = datetime.timedelta(days=1)


class Signature(NamedTuple):
    """Equal for exactly those rules on one subject that always give the same result."""

    subject: Value
    when_missing: bool | None
    at_first: bool | None
    steps: tuple[Any, ...]
    """Where the result changes; for strings, those for which it differs from the rest."""


def subject_of(condition: Condition) -> Value | None:
    """The one value that all of the rule's tests compare with constants, if there is one."""
    match condition:
        case Field():
            return condition
        case (
            nodes.Compare(_, subject, Number() | Date())
            | nodes.Compare(_, Number() | Date(), subject)
            | nodes.Between(subject, Number() | Date(), Number() | Date())
            | nodes.OneOf(subject)
            | nodes.Missing(subject)
        ):
            return None if isinstance(subject, Number | Date) else subject
        case nodes.Not(operand):
            return subject_of(operand)
        case nodes.And(operands) | nodes.Or(operands) if len(operands) <= _MOST_TESTS:
            subjects = {subject_of(operand) for operand in operands}
            return subjects.pop() if len(subjects) == 1 else None
    return None


def probes(subject: Value, conditions: Iterable[Condition]) -> list[Any]:
    """Values that stand for all others. Ordered ones rise; for strings the first is any other."""
    kind = kind_of(subject)
    if kind == "boolean":
        return [False, True]
    constants: set[Any] = set()
    for condition in conditions:
        for node in nodes.walk(_on_probe(condition, subject)):
            if isinstance(node, nodes.OneOf):
                constants.update(node.options)
            elif isinstance(node, Number | Date):
                constants.add(node.value)
    if kind == "number":
        return sorted({-math.inf, *constants, *(math.nextafter(c, math.inf) for c in constants)})
    if kind == "date":
        after = (day + _DAY for day in constants if day < datetime.date.max)
        return sorted({datetime.date.min, *constants, *after})
    return [max(constants, default="") + "?", *sorted(constants)]


def results(condition: Condition, subject: Value, values: Iterable[Any]) -> list[bool | None]:
    """The rule's result when its subject takes each value."""
    evaluate = interpret(_on_probe(condition, subject))
    return [evaluate({"": value}) for value in values]


def signature(condition: Condition, subject: Value) -> Signature:
    values = probes(subject, [condition])
    *known, unknown = results(condition, subject, [*values, None])
    is_ordered = kind_of(subject) not in ("category", "text")
    steps = (
        values[i] for i in range(1, len(values)) if known[i] != known[i - 1 if is_ordered else 0]
    )
    return Signature(subject, unknown, known[0], tuple(steps))


def _on_probe(condition: Condition, subject: Value) -> Condition:
    probe = Field("", kind_of(subject))

    def substitute(test: Condition) -> Condition:
        match test:
            case nodes.Compare(_, left):
                return replace(test, left=probe) if left == subject else replace(test, right=probe)
            case nodes.Between() | nodes.OneOf() | nodes.Missing():
                return replace(test, subject=probe)
        return probe

    return nodes.map_tests(condition, substitute)
