"""The language's meaning in plain Python, one row at a time. None is unknown."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from rulec.compiler.polars_backend import COMPARISONS, PLAIN_OPERATORS, Similarity, cutoff_of
from rulec.compiler.trigrams import trigrams, trigrams_needed
from rulec.errors import UnsupportedError
from rulec.grammar import nodes
from rulec.grammar.nodes import Node

Row = Mapping[str, Any]
"""Conformed values: float, str, bool, datetime.date or None."""
Evaluator = Callable[[Row], Any]


def _floor(value: float) -> float:
    return float(math.floor(value)) if math.isfinite(value) else value


def _power(base: float, exponent: float) -> float | None:
    if base == 0 and exponent < 0:
        return None
    try:
        return math.pow(base, exponent)
    except ValueError:
        return None
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf


def _round(value: float) -> float:
    whole = _floor(abs(value))
    return math.copysign(whole + (abs(value) - whole >= 0.5), value)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    **PLAIN_OPERATORS,
    "/": lambda a, b: a / b if b else None,
    "%": lambda a, b: a - b * _floor(a / b) if b else None,
    "^": _power,
    "abs": abs,
    "min": min,
    "max": max,
    "log": lambda a: math.log(a) if a > 0 else None,
    "sqrt": lambda a: math.sqrt(a) if a >= 0 else None,
    "round": _round,
    "year": lambda day: float(day.year),
    "month": lambda day: float(day.month),
    "day": lambda day: float(day.day),
    "weekday": lambda day: float(day.isoweekday()),
    "length": lambda text: float(len(text)),
    "contains": str.__contains__,
    "starts with": str.startswith,
    "ends with": str.endswith,
}


def interpret(node: Node, similarity: Similarity | None = None) -> Evaluator:
    """A function from a row to the node's value."""
    operands = [interpret(child, similarity) for child in nodes.children(node)]
    match node:
        case nodes.Field(name):
            return lambda row: row[name]
        case nodes.Number(constant) | nodes.Date(constant):
            return lambda row: constant
        case nodes.Arithmetic("-", left) if nodes.kind_of(left) == "date":
            return _strict(lambda a, b: float((a - b).days), operands)
        case nodes.Arithmetic(name) | nodes.Call(name):
            return _strict(_OPERATIONS[name], operands)
        case nodes.Compare(comparator, nodes.Field(name), nodes.Number(limit)):
            compare = COMPARISONS[comparator]
            return lambda row: None if (value := row[name]) is None else compare(value, limit)
        case nodes.Compare(comparator):
            return _strict(COMPARISONS[comparator], operands)
        case nodes.Between(subject, low, high):
            ends = (nodes.Compare(">=", subject, low), nodes.Compare("<=", subject, high))
            return interpret(nodes.And(ends))
        case nodes.OneOf(_, options):
            return _strict(frozenset(options).__contains__, operands)
        case nodes.Missing():
            return lambda row: operands[0](row) is None
        case nodes.TextMatch(placement, _, phrase):
            return _strict(lambda text: _OPERATIONS[placement](text.lower(), phrase), operands)
        case nodes.Similar():
            return _strict(_similar(node, similarity), operands)
        case nodes.Not():
            return _strict(lambda truth: not truth, operands)
        case nodes.And() | nodes.Or():
            return _connective(isinstance(node, nodes.Or), operands)


def _strict(function: Callable[..., Any], operands: list[Evaluator]) -> Evaluator:
    """Unknown if any operand is, or if the result is NaN."""

    def evaluate(row: Row) -> Any:
        values = [operand(row) for operand in operands]
        result = None if None in values else function(*values)
        return result if result == result else None

    return evaluate


def _connective(decisive: bool, operands: list[Evaluator]) -> Evaluator:
    """One true operand settles `or` and one false one `and`, whatever else is unknown."""

    def evaluate(row: Row) -> bool | None:
        result: bool | None = not decisive
        for operand in operands:
            truth: bool | None = operand(row)
            if truth is decisive:
                return decisive
            if truth is None:
                result = None
        return result

    return evaluate


def _similar(node: nodes.Similar, similarity: Similarity | None) -> Callable[[str], bool]:
    cutoff = cutoff_of(node)
    if node.measure == "like":
        grams, needed = trigrams(node.phrase), trigrams_needed(node.phrase, cutoff)
        return lambda text: sum(gram in f" {text.lower()} " for gram in grams) >= needed
    if similarity is None:
        raise UnsupportedError("`is about` needs an embedding model")
    return lambda text: bool(similarity(pl.Series([text]), node.phrase).item() >= cutoff)
