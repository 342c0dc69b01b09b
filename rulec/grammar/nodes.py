"""The typed tree. Back ends accept nothing else; `docs/language.md` defines its meaning."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from rulec.grammar.schema import Kind

Operator = Literal["+", "-", "*", "/", "%", "^"]
Comparator = Literal["<", "<=", ">", ">=", "=", "!="]
Function = Literal[
    "abs", "min", "max", "log", "sqrt", "round", "year", "month", "day", "weekday", "length"
]
Placement = Literal["contains", "starts with", "ends with"]
Measure = Literal["about", "like"]


@dataclass(frozen=True, slots=True)
class Field:
    """A column's value. A Boolean one is also a condition."""

    name: str
    kind: Kind


@dataclass(frozen=True, slots=True)
class Number:
    value: float


@dataclass(frozen=True, slots=True)
class Date:
    value: datetime.date


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """Two numbers, or for `-` two dates, which gives days."""

    operator: Operator
    left: Value
    right: Value


@dataclass(frozen=True, slots=True)
class Call:
    """Date parts take a date, `length` a string column, the rest numbers. All give a number."""

    function: Function
    arguments: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Compare:
    """Two numbers or two dates; for `=` and `!=` also two string columns."""

    comparator: Comparator
    left: Value
    right: Value


@dataclass(frozen=True, slots=True)
class Between:
    """`low <= subject and subject <= high`."""

    subject: Value
    low: Value
    high: Value


@dataclass(frozen=True, slots=True)
class OneOf:
    """A string column among strings, or a number among numbers. `options` is sorted."""

    subject: Value
    options: tuple[str, ...] | tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Missing:
    subject: Value


@dataclass(frozen=True, slots=True)
class TextMatch:
    """A literal search that ignores case. `phrase` is in lower case."""

    placement: Placement
    subject: Field
    phrase: str


@dataclass(frozen=True, slots=True)
class Similar:
    """Similarity to a phrase reaches `cutoff`, which is None until it is fixed from data."""

    measure: Measure
    subject: Field
    phrase: str
    cutoff: float | None


@dataclass(frozen=True, slots=True)
class Not:
    operand: Condition


@dataclass(frozen=True, slots=True)
class And:
    operands: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Or:
    operands: tuple[Condition, ...]


Value = Field | Number | Date | Arithmetic | Call
Condition = Field | Compare | Between | OneOf | Missing | TextMatch | Similar | Not | And | Or
Node = Value | Condition


def kind_of(value: Value) -> Kind:
    if isinstance(value, Field):
        return value.kind
    return "date" if isinstance(value, Date) else "number"


def join(connective: type[And] | type[Or], operands: Iterable[Condition]) -> Condition:
    """A flat conjunction or disjunction; a single operand stands for itself."""
    flat: list[Condition] = []
    for operand in operands:
        flat += operand.operands if isinstance(operand, connective) else (operand,)
    return flat[0] if len(flat) == 1 else connective(tuple(flat))


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Field() | Number() | Date():
            return ()
        case Arithmetic() | Compare():
            return (node.left, node.right)
        case Call():
            return node.arguments
        case Between():
            return (node.subject, node.low, node.high)
        case OneOf() | Missing() | TextMatch() | Similar():
            return (node.subject,)
        case Not():
            return (node.operand,)
        case And() | Or():
            return node.operands


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in the order written."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += reversed(children(current))


def columns_of(*nodes: Node) -> tuple[str, ...]:
    """The columns that the nodes read, each once, in the order written."""
    names = (part.name for node in nodes for part in walk(node) if isinstance(part, Field))
    return tuple(dict.fromkeys(names))


def map_tests(condition: Condition, change: Callable[[Condition], Condition]) -> Condition:
    """The condition with `change` applied to each test under its `and`, `or` and `not`."""
    match condition:
        case Not(operand):
            return Not(map_tests(operand, change))
        case And(operands) | Or(operands):
            return type(condition)(tuple(map_tests(operand, change) for operand in operands))
    return change(condition)


def needs_embeddings(conditions: Iterable[Condition]) -> bool:
    nodes = (node for condition in conditions for node in walk(condition))
    return any(isinstance(node, Similar) and node.measure == "about" for node in nodes)
