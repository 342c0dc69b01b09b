"""Syntax to typed values: columns, literals and arithmetic."""

import math
from functools import reduce
from typing import Any, NoReturn

from lark import Token, Tree

from rulec.grammar import dates, nodes, quantities
from rulec.grammar.diagnostics import ErrorCode, Fault, Unreadable, shorten
from rulec.grammar.nodes import Arithmetic, Call, Date, Field, Number, Value, kind_of
from rulec.grammar.printer import quote_name, quote_string
from rulec.grammar.quoting import only_word
from rulec.grammar.schema import Column, Schema
from rulec.grammar.spelling import Match

Syntax = Tree[Token] | Token

_OPERATORS: dict[str, nodes.Operator] = {
    "PLUS": "+", "MINUS": "-", "TIMES": "*", "DIVIDE": "/", "MODULO": "%", "POWER": "^",
}  # fmt: skip
_ALIASES = {"ln": "log", "len": "length", "avg": "mean"}
_DATE_PARTS = ("year", "month", "day", "weekday")
_LISTED_CATEGORIES = 8


def form(syntax: Syntax) -> str:
    # A tree's name is itself a Token, whose comparisons are slow.
    return syntax.type if isinstance(syntax, Token) else str(syntax.data)


def parts(syntax: Syntax) -> list[Any]:
    return syntax.children if isinstance(syntax, Tree) else []


def payload(syntax: Syntax) -> Any:
    return syntax.value if isinstance(syntax, Token) else None


def span(syntax: Syntax) -> tuple[int, int]:
    first = last = syntax
    while isinstance(first, Tree):
        first = first.children[0]
    while isinstance(last, Tree):
        last = last.children[-1]
    return first.start_pos or 0, last.end_pos or 0


def refuse(code: ErrorCode, syntax: Syntax, message: str, suggestion: str) -> NoReturn:
    raise Unreadable(Fault(code, message, suggestion, *span(syntax)))


def describe(value: Value) -> str:
    if isinstance(value, Field):
        return f'the {value.kind} column "{shorten(value.name)}"'
    return f"a {kind_of(value)}"


class Values:
    def __init__(self, text: str, schema: Schema) -> None:
        self._text, self._schema = text, schema

    def written(self, syntax: Syntax) -> str:
        start, end = span(syntax)
        return self._text[start:end]

    def value(self, syntax: Syntax) -> Value:
        match form(syntax), parts(syntax):
            case "COLUMN", _:
                return self._field(syntax)
            case "NUMBER", _:
                if payload(syntax).power < 0:
                    self._refuse_percentage(syntax)
                return self._finite(syntax, payload(syntax).value)
            case "arithmetic", [left, operator, right]:
                return self._arithmetic(_OPERATORS[operator.type], left, right)
            case "negative", [_, operand]:
                return _negate(self.number(operand))
            case "positive", [_, operand]:
                return self.number(operand)
            case "squared", [operand, _]:
                return Arithmetic("^", self.number(operand), Number(2.0))
            case "absolute", [_, operand]:
                return Call("abs", (self.number(operand),))
            case "call", [name, *arguments]:
                return self._call(name, arguments)
            case "DATE", _:
                return self._date(syntax)
            case (("NAME" | "STRING"), _):
                guess = self._schema.vocabulary.closest(payload(syntax))
                hint = "write a column's name, in backticks if it is unusual"
                if guess is not None and not self._schema.by_name[guess].excluded:
                    hint = f"did you mean {quote_name(guess)}?"
                refuse("unknown-column", syntax, f'no column "{shorten(payload(syntax))}"', hint)
        message = f'"{shorten(self.written(syntax))}" is not a number, a date or a column'
        refuse("wrong-type", syntax, message, "compare one value with one other")

    def number(self, syntax: Syntax) -> Value:
        value = self.value(syntax)
        if kind_of(value) != "number":
            refuse("wrong-type", syntax, f"{describe(value)} is not a number", "use a number here")
        return value

    def comparable(self, syntax: Syntax, other: Value) -> Value:
        """A value of the same type as `other`, which says what a percentage or a string means."""
        kind, shape = kind_of(other), form(syntax)
        if shape == "negative" and form(parts(syntax)[1]) == "NUMBER" and kind == "number":
            return _negate(self.comparable(parts(syntax)[1], other))
        if shape == "NUMBER" and payload(syntax).power < 0:
            value: Value = self._percentage(syntax, other)
        elif shape == "STRING" and kind == "date":
            value = self._date(syntax)
        elif shape == "STRING" and kind == "number":
            value = self._quoted_number(syntax, other)
        else:
            value = self.value(syntax)
        if kind_of(value) != kind:
            hint = (
                "write a date as 2020-01-31, or use year(...)" if kind == "date" else "use a number"
            )
            refuse(
                "wrong-type", syntax, f"{describe(other)} is compared with {describe(value)}", hint
            )
        return value

    def string(self, syntax: Syntax, column: Column) -> str:
        """One of a string column's values."""
        if form(syntax) not in ("STRING", "NUMBER", "DATE", "BOOLEAN", "NAME"):
            message = f'the {column.kind} column "{shorten(column.name)}" holds no such thing'
            refuse("wrong-type", syntax, message, "give its value in quotes")
        text = payload(syntax) if form(syntax) == "STRING" else self.written(syntax)
        if column.kind == "text":
            return text
        if words := column.vocabulary.lookup(text) or column.same_number(text):
            start, end = span(syntax)
            return only_word(Match(end, words), text, start)
        guess = column.vocabulary.closest(text)
        hint = f"did you mean {quote_string(guess)}?" if guess else list_categories(column)
        message = f'"{shorten(column.name)}" has no category "{shorten(text)}"'
        refuse("unknown-category", syntax, message, hint)

    def _field(self, syntax: Syntax) -> Field:
        column: Column = payload(syntax)
        if column.excluded:
            message = f'the column "{shorten(column.name)}" is excluded'
            refuse("excluded-column", syntax, message, "write the rule without it")
        return Field(column.name, column.kind)

    def _arithmetic(self, operator: nodes.Operator, left: Syntax, right: Syntax) -> Value:
        if operator == "*":
            return Arithmetic(operator, self._factor(left), self._factor(right))
        first = self.value(left) if operator == "-" else self.number(left)
        if kind_of(first) == "date":
            return Arithmetic(operator, first, self.comparable(right, first))
        if kind_of(first) != "number":
            self.number(left)
        return Arithmetic(operator, first, self.number(right))

    def _factor(self, syntax: Syntax) -> Value:
        """In a product, `10%` is plainly a tenth."""
        if form(syntax) == "NUMBER":
            return self._finite(syntax, payload(syntax).value)
        return self.number(syntax)

    def _call(self, token: Token, arguments: list[Syntax]) -> Value:
        name: Any = _ALIASES.get(token.value.lower(), token.value.lower())
        takes_many = name in ("min", "max", "sum", "mean")
        if takes_many and len(arguments) < 2:
            message = f"{name} takes two or more values of one row, never a whole column"
            refuse("wrong-type", token, message, "write the number itself")
        if name == "round" and len(arguments) == 2:
            return self._round_to_places(*arguments)
        if not takes_many and len(arguments) != 1:
            refuse("wrong-type", token, f"{name} takes one value", "remove the others")
        if name == "length" or name in _DATE_PARTS:
            value = self.value(arguments[0])
            wanted = ("text", "category") if name == "length" else ("date",)
            if kind_of(value) not in wanted:
                message = f"{name} cannot take {describe(value)}"
                refuse("wrong-type", arguments[0], message, f"give it a {wanted[0]} column")
            return Call(name, (value,))
        numbers = tuple(self.number(argument) for argument in arguments)
        if name not in ("sum", "mean"):
            return Call(name, numbers)
        total = reduce(lambda left, right: Arithmetic("+", left, right), numbers)
        return total if name == "sum" else Arithmetic("/", total, Number(float(len(numbers))))

    def _round_to_places(self, operand: Syntax, places: Syntax) -> Value:
        digits = self.number(places)
        if not (isinstance(digits, Number) and digits.value in range(16)):
            refuse("wrong-type", places, "round takes 0 to 15 places", "write a whole number")
        scale = Number(10.0**digits.value)
        return Arithmetic(
            "/", Call("round", (Arithmetic("*", self.number(operand), scale),)), scale
        )

    def _percentage(self, syntax: Syntax, other: Value) -> Number:
        scale = self._schema.by_name[other.name].scale if isinstance(other, Field) else None
        is_ratio = isinstance(other, Arithmetic) and other.operator == "/"
        if is_ratio and not any(isinstance(node, Number) for node in nodes.walk(other)):
            scale = "0-1"
        if scale is None:
            self._refuse_percentage(syntax)
        quantity = payload(syntax)
        return self._finite(syntax, quantity.value if scale == "0-1" else float(quantity.written))

    def _refuse_percentage(self, syntax: Syntax) -> NoReturn:
        quantity = payload(syntax)
        message = f"{self.written(syntax)} could be {quantity.written} or {quantity.value:g} here"
        refuse("ambiguous", syntax, message, "write the number without %")

    def _quoted_number(self, syntax: Syntax, other: Value) -> Value:
        text = payload(syntax).strip()
        number = quantities.UNGROUPED_NUMBER.fullmatch(text.removeprefix("-"))
        if not number or number["scale"]:
            message = f'{describe(other)} is compared with the text "{shorten(text)}"'
            refuse("wrong-type", syntax, message, "use a number")
        value = self._finite(syntax, quantities.quantity_of(number).value)
        return _negate(value) if text.startswith("-") else value

    def _finite(self, syntax: Syntax, value: float) -> Number:
        if not math.isfinite(value):
            refuse("too-large", syntax, "this number is past 1.8e308", "write a smaller one")
        return Number(value)

    def _date(self, syntax: Syntax) -> Date:
        try:
            return Date(dates.read_date(payload(syntax)))
        except ValueError:
            message = f'"{shorten(payload(syntax))}" is not a date'
            refuse("wrong-type", syntax, message, "write a date as 2020-01-31")


def list_categories(column: Column) -> str:
    shown = ", ".join(quote_string(shorten(c)) for c in column.categories[:_LISTED_CATEGORIES])
    more = ", …" if len(column.categories) > _LISTED_CATEGORIES else ""
    return f"its categories are {shown}{more}"


def _negate(value: Value) -> Value:
    if isinstance(value, Number):
        return Number(0.0 - value.value)
    return Arithmetic("*", Number(-1.0), value)
