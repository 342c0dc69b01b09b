"""Rewrites and proofs that hold on every row, unknown values included.

`Age > 40 or Age <= 40` is therefore not "always true": Age can be missing.
"""

from collections.abc import Hashable, Iterable

from rulec.compiler import cells
from rulec.grammar.nodes import And, Comparator, Compare, Condition, Not, Or, Value, join

_OPPOSITE: dict[Comparator, Comparator] = {
    "<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "=",
}  # fmt: skip
_MIRRORED: dict[Comparator, Comparator] = {">": "<", ">=": "<="}
_MOST_COMPARED = 30


def push_negations(condition: Condition, negate: bool = False) -> Condition:
    """`not (a < 1 or b)` becomes `a >= 1 and not b`. Sound because NaN is unknown, not a number."""
    match condition:
        case Not(operand):
            return push_negations(operand, not negate)
        case And(operands) | Or(operands):
            connective = And if isinstance(condition, And) != negate else Or
            return join(connective, (push_negations(operand, negate) for operand in operands))
        case Compare(comparator, left, right) if negate:
            return Compare(_OPPOSITE[comparator], left, right)
    return Not(condition) if negate else condition


def drop_redundant(condition: Condition) -> Condition:
    """`x > 5 and x > 3` becomes `x > 5`: an operand goes if another makes it moot."""
    if isinstance(condition, Not):
        return Not(drop_redundant(condition.operand))
    if not isinstance(condition, And | Or):
        return condition
    connective = type(condition)
    flat = join(connective, map(drop_redundant, condition.operands))
    kept = list(dict.fromkeys(_operands(flat, connective)))
    if len(kept) <= _MOST_COMPARED:
        for operand in reversed(kept.copy()):
            others = [other for other in kept if other is not operand]
            if any(_absorbs(other, operand, connective) for other in others):
                kept = others
    return join(connective, kept)


def _absorbs(keeper: Condition, other: Condition, connective: type[And] | type[Or]) -> bool:
    subject = cells.subject_of(both := connective((keeper, other)))
    return subject is not None and cells.signature(both, subject) == cells.signature(
        keeper, subject
    )


def meaning(condition: Condition) -> Hashable:
    """A key that is equal only for rules that always agree, and is for most that do."""
    return _key(push_negations(condition))


def _key(condition: Condition) -> Hashable:
    if (subject := cells.subject_of(condition)) is not None:
        return cells.signature(condition, subject)
    match condition:
        case And() | Or():
            keys = frozenset(map(_key, _by_subject(condition, type(condition))))
            return (isinstance(condition, And), keys) if len(keys) > 1 else next(iter(keys))
        case Compare(comparator, left, right) if comparator in _MIRRORED:
            return Compare(_MIRRORED[comparator], right, left)
        case Compare("=" | "!=" as comparator, left, right):
            return (comparator, frozenset((left, right)))
    return condition


def representatives(conditions: Iterable[Condition]) -> dict[Condition, Condition]:
    """Each rule's first equivalent."""
    first: dict[Hashable, Condition] = {}
    return {c: first.setdefault(meaning(c), c) for c in dict.fromkeys(conditions)}


def never_true(condition: Condition) -> bool:
    """True only if no row can make the rule true."""
    condition = push_negations(condition)
    if (subject := cells.subject_of(condition)) is not None:
        values = [*cells.probes(subject, [condition]), None]
        return not any(cells.results(condition, subject, values))
    if isinstance(condition, Or):
        return all(map(never_true, condition.operands))
    if not isinstance(condition, And):
        return False
    keys = set(map(_key, condition.operands))
    opposed = any(meaning(Not(operand)) in keys for operand in condition.operands)
    return opposed or any(map(never_true, _by_subject(condition, And)))


def implies(premise: Condition, conclusion: Condition) -> bool:
    """True only if the conclusion is true on every row where the premise is."""
    if isinstance(conclusion, And):
        return all(implies(premise, operand) for operand in conclusion.operands)
    return any(_implies_test(part, conclusion) for part in _by_subject(premise, And))


def _implies_test(premise: Condition, conclusion: Condition) -> bool:
    subject = cells.subject_of(premise)
    if subject is None or subject != cells.subject_of(conclusion):
        alternatives = _operands(conclusion, Or)
        if 1 < len(alternatives) <= _MOST_COMPARED:
            return any(_implies_test(premise, option) for option in alternatives)
        return premise == conclusion
    values = [*cells.probes(subject, [premise, conclusion]), None]
    given, follows = (cells.results(rule, subject, values) for rule in (premise, conclusion))
    return all(then for when, then in zip(given, follows, strict=True) if when)


def _operands(condition: Condition, connective: type[And] | type[Or]) -> tuple[Condition, ...]:
    return condition.operands if isinstance(condition, connective) else (condition,)


def _by_subject(condition: Condition, connective: type[And] | type[Or]) -> list[Condition]:
    """The operands, with those on one subject joined into one."""
    groups: dict[Value | int, list[Condition]] = {}
    for index, operand in enumerate(_operands(condition, connective)):
        groups.setdefault(cells.subject_of(operand) or index, []).append(operand)
    return [
        join(connective, group[start : start + _MOST_COMPARED])
        for group in groups.values()
        for start in range(0, len(group), _MOST_COMPARED)
    ]
