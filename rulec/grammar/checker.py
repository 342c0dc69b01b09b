"""Syntax to typed conditions. What has no one meaning is refused here."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from rulec.grammar import nodes
from rulec.grammar.diagnostics import Fault, Unreadable, shorten
from rulec.grammar.nodes import (
    And,
    Arithmetic,
    Between,
    Comparator,
    Compare,
    Condition,
    Field,
    Missing,
    Not,
    Number,
    OneOf,
    Or,
    Similar,
    TextMatch,
    Value,
    join,
    kind_of,
)
from rulec.grammar.schema import Schema
from rulec.grammar.values import (
    Syntax,
    Values,
    describe,
    form,
    list_categories,
    parts,
    payload,
    refuse,
)
from rulec.grammar.words import COMPARATORS

_PLACEMENTS: dict[str, nodes.Placement] = {
    "CONTAINS": "contains",
    "STARTS_WITH": "starts with",
    "ENDS_WITH": "ends with",
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SIGNS: dict[str, Comparator] = {
    "zero": "=",
    "nonzero": "!=",
    "positive": ">",
    "negative": "<",
    "nonnegative": ">=",
}
_ZERO = Number(0.0)
_LITERALS = ("NUMBER", "STRING", "DATE", "negative")


class Checker:
    def __init__(self, text: str, schema: Schema) -> None:
        self._schema, self._values = schema, Values(text, schema)
        self._subject: Value | None = None

    def condition(self, syntax: Syntax) -> Condition:
        match form(syntax), parts(syntax):
            case "test", [subject, predicate]:
                return self._test(subject, predicate)
            case "conjunction", operands:
                return join(And, self._each(operands))
            case "disjunction", operands:
                _refuse_unclear_reach(operands)
                return join(Or, self._each(operands))
            case "negate", [operand]:
                return Not(self.condition(operand))
            case "chain", [first, *comparisons]:
                return self._chain(first, comparisons)
            case "aside", [subject, tests]:
                self._subject = self._values.value(subject)
                inner = tests
                while form(inner) in ("conjunction", "disjunction", "negate"):
                    inner = parts(inner)[0]
                if form(inner) != "elliptic":
                    refuse(
                        "syntax",
                        tests,
                        "an operator is missing before this bracket",
                        "write * or `and`",
                    )
                return self.condition(tests)
            case "elliptic", [predicate]:
                if self._subject is None:
                    refuse("syntax", predicate, "this test has no subject", "start with a column")
                return self._predicate(self._subject, predicate)
        value = self._values.value(syntax)
        if not (isinstance(value, Field) and value.kind == "boolean"):
            message = f"{describe(value)} is not a condition by itself"
            refuse("wrong-type", syntax, message, "compare it with something")
        self._subject = value
        return value

    def _each(self, operands: list[Syntax]) -> list[Condition]:
        conditions: list[Condition] = []
        faults: list[Fault] = []
        for operand in operands:
            # A test with no subject would only repeat the fault of the one that it follows.
            if faults and form(operand) == "elliptic":
                continue
            try:
                conditions.append(self.condition(operand))
            except Unreadable as error:
                faults += error.faults
        if faults:
            raise Unreadable(*faults)
        return conditions

    def _test(self, subject: Syntax, predicate: Syntax) -> Condition:
        if form(subject) in _LITERALS and form(predicate) == "comparison":
            sign, other = parts(predicate)
            if form(other) == "COLUMN" or form(subject) == "NUMBER":
                self._subject = self._values.value(other)
                if sign.type in ("EQ", "NE") and kind_of(self._subject) not in ("number", "date"):
                    return self._comparison(self._subject, sign, subject)
                return self._order(sign, self._ordered(self._subject, subject), self._subject)
        self._subject = self._values.value(subject)
        return self._predicate(self._subject, predicate)

    def _predicate(self, subject: Value, syntax: Syntax) -> Condition:
        match form(syntax), parts(syntax):
            case "comparison", [sign, operand]:
                return self._comparison(subject, sign, operand)
            case "equality", [operand]:
                return self._equality(subject, operand)
            case "negated", [inner]:
                if form(inner) in ("equality", "comparison"):
                    self._refuse_negated_choice(parts(inner)[-1])
                return _opposite(self._predicate(subject, inner))
            case "membership", [options]:
                return self._membership(subject, options)
            case "none_of", [options]:
                return Not(self._membership(subject, options))
            case "range", [word, bounds, *edges]:
                words = " ".join(payload(token).lower() for token in (word, *edges))
                return self._range(subject, bounds, "strictly" in words or "exclusive" in words)
            case "outside", [*_, bounds]:
                return Not(self._range(subject, bounds))
            case "missing", _:
                return Missing(subject)
            case "present", _:
                return Not(Missing(subject))
            case "quality", [word]:
                name = word.value.lower().replace("-", "")
                return _has_quality(self._number(subject, word), name)
            case "divisible", [divisor]:
                number = self._number(subject, divisor)
                return Compare("=", Arithmetic("%", number, self._values.number(divisor)), _ZERO)
            case "text_match", [word, options]:
                field, placement = self._text_column(subject, word), _PLACEMENTS[word.type]
                phrases = [self._phrase(item).lower() for item in _items(options)]
                return join(Or, [TextMatch(placement, field, phrase) for phrase in phrases])
        return self._similar(subject, *parts(syntax))

    def _comparison(self, subject: Value, sign: Any, operand: Syntax) -> Condition:
        if sign.type == "EQ":
            return self._equality(subject, operand)
        if sign.type == "NE":
            self._refuse_negated_choice(operand)
            return _opposite(self._equality(subject, operand))
        return self._order(sign, subject, self._ordered(subject, operand))

    def _equality(self, subject: Value, operand: Syntax) -> Condition:
        match form(operand), parts(operand):
            case "MISSING", _:
                return Missing(subject)
            case (("alternatives" | "bracket" | "span"), _):
                return self._membership(subject, operand)
            case "bound", [limit, side]:
                comparator: Comparator = ">=" if side.type == "OR_MORE" else "<="
                return Compare(comparator, subject, self._ordered(subject, limit))
        if not isinstance(subject, Field) or subject.kind in ("number", "date"):
            return Compare("=", subject, self._values.comparable(operand, subject))
        if subject.kind == "boolean":
            return self._truth(subject, operand)
        if form(operand) == "COLUMN" and payload(operand).holds_strings:
            return Compare("=", subject, self._values.value(operand))
        return OneOf(subject, (self._values.string(operand, self._schema.by_name[subject.name]),))

    def _truth(self, subject: Field, operand: Syntax) -> Condition:
        if form(operand) == "COLUMN" and payload(operand).kind == "boolean":
            other = self.condition(operand)
            return Or((And((subject, other)), And((Not(subject), Not(other)))))
        truth = _TRUTH.get(self._values.written(operand).strip("\"'").lower())
        if truth is None:
            refuse(
                "wrong-type",
                operand,
                f"{describe(subject)} is true or false",
                "write true or false",
            )
        return subject if truth else Not(subject)

    def _membership(self, subject: Value, options: Syntax) -> Condition:
        items, kind = _items(options), kind_of(subject)
        if form(items[0]) == "span" or (
            kind in ("number", "date") and self._is_interval(subject, options)
        ):
            return self._range(subject, options)
        if isinstance(subject, Field) and kind in ("category", "text"):
            column = self._schema.by_name[subject.name]
            return OneOf(subject, tuple(sorted({self._values.string(i, column) for i in items})))
        if kind == "number":
            numbers = [self._values.comparable(item, subject) for item in items]
            if all(isinstance(number, Number) for number in numbers):
                return OneOf(
                    subject, tuple(sorted({n.value for n in numbers if isinstance(n, Number)}))
                )
        return join(Or, [self._equality(subject, item) for item in items])

    def _is_interval(self, subject: Value, options: Syntax) -> bool:
        """`in [20, 40)` is an interval and `in {20, 40}` a list; `in [20, 40]` may be either."""
        if form(options) != "bracket" or len(parts(options)) != 4:
            return False
        opening, first, second, closing = parts(options)
        pair = opening.value + closing.value
        if pair in ("[)", "(]"):
            return True
        column = self._schema.by_name[subject.name] if isinstance(subject, Field) else None
        numbers = column.numbers if column else "real"
        if isinstance(subject, nodes.Call) and subject.function in ("month", "weekday"):
            numbers = "codes"
        low, high = (self._values.comparable(item, subject) for item in (first, second))
        is_list = pair == "{}" or (form(first) == "STRING" and kind_of(subject) == "number")
        if isinstance(low, Number) and isinstance(high, Number):
            whole = low.value.is_integer() and high.value.is_integer()
            adjacent = numbers == "whole" and high.value - low.value == 1
            is_list = (
                is_list or low.value >= high.value or (whole and (numbers == "codes" or adjacent))
            )
        if not is_list:
            a, b = (shorten(self._values.written(item)) for item in (first, second))
            suggestion = f"write `between {a} and {b}`, or `in {{{a}, {b}}}` for the two values"
            refuse("ambiguous", options, "this could be a range or two values", suggestion)
        return False

    def _range(self, subject: Value, bounds: Syntax, is_open: bool = False) -> Condition:
        open_low = open_high = is_open
        ends = _items(bounds)
        if form(bounds) == "bracket":
            opening, *_, closing = parts(bounds)
            open_low, open_high = is_open or opening.value == "(", is_open or closing.value == ")"
        if form(ends[0]) == "span":
            ends, open_low, open_high = parts(ends[0]), is_open, is_open
        if len(ends) != 2:
            refuse("syntax", bounds, "a range has two ends", "write `between LOW and HIGH`")
        self._share_scale(*ends)
        low, high = (self._ordered(subject, end) for end in ends)
        return _interval(subject, low, high, open_low, open_high)

    def _share_scale(self, low: Any, high: Any) -> None:
        """In `20-30%` the sign is for both ends; in `10 to 50k` it may be."""
        if form(low) != "NUMBER" or form(high) != "NUMBER":
            return
        first, second = low.value, high.value
        if second.power and not first.power and 0 < first.written <= second.written:
            if second.power > 0 or first.written < 1:
                refuse(
                    "ambiguous",
                    low,
                    "the scale of one end may be meant for both",
                    "write it on each",
                )
            low.value = replace(first, power=second.power)

    def _chain(self, first: Syntax, comparisons: list[Syntax]) -> Condition:
        signs = [parts(comparison)[0] for comparison in comparisons]
        operands = [first, *(parts(comparison)[1] for comparison in comparisons)]
        directions = {sign.type[0] for sign in signs}
        if len(directions) > 1 or directions == {"N"}:
            refuse(
                "ambiguous",
                signs[1],
                "a chain of comparisons must run one way",
                "join them with `and`",
            )
        middle = self._subject = self._values.value(operands[1])
        values = [middle if o is operands[1] else self._ordered(middle, o) for o in operands]
        if len(values) == 3 and directions != {"E"}:
            (low, _, high), ends = values, [sign.type.endswith("T") for sign in signs]
            if directions == {"G"}:
                low, high, ends = high, low, ends[::-1]
            return _interval(middle, low, high, *ends)
        return join(
            And, [self._order(s, *pair) for s, pair in zip(signs, pairwise(values), strict=True)]
        )

    def _order(self, sign: Any, left: Value, right: Value) -> Condition:
        comparator: Any = COMPARATORS[sign.type]
        return Compare(comparator, left, right)

    def _ordered(self, subject: Value, operand: Syntax) -> Value:
        if isinstance(subject, Field) and subject.kind not in ("number", "date"):
            column = self._schema.by_name[subject.name]
            hint = f"list values with `in [...]`; {list_categories(column)}"
            hint = hint if column.categories else "test it with `=`"
            refuse("wrong-type", operand, f"{describe(subject)} has no order", hint)
        if form(operand) == "span":
            refuse(
                "ambiguous", operand, "this could be a range or a subtraction", "write one number"
            )
        return self._values.comparable(operand, subject)

    def _similar(self, subject: Value, word: Any, text: Syntax, at: Any = None) -> Condition:
        field, phrase = self._text_column(subject, word), self._phrase(text).strip()
        if not phrase or (word.type == "LIKE" and "%" in (phrase[0], phrase[-1])):
            refuse(
                "ambiguous",
                text,
                "this takes a phrase, not a pattern",
                "use contains, starts with or ends with",
            )
        cutoff = None if at is None else self._values.number(at)
        if cutoff is not None and not (isinstance(cutoff, Number) and -1 <= cutoff.value <= 1):
            refuse(
                "wrong-type", at, "a cut-off is a number from -1 to 1", "write one, or leave it out"
            )
        measure: nodes.Measure = "about" if word.type == "ABOUT" else "like"
        return Similar(measure, field, phrase, None if cutoff is None else cutoff.value)

    def _number(self, subject: Value, test: Syntax) -> Value:
        if kind_of(subject) != "number":
            refuse("wrong-type", test, f"{describe(subject)} is not a number", "use a number")
        return subject

    def _text_column(self, subject: Value, word: Syntax) -> Field:
        if not (isinstance(subject, Field) and subject.kind in ("text", "category")):
            refuse("wrong-type", word, f"{describe(subject)} is not text", "compare it with < or >")
        return subject

    def _phrase(self, syntax: Syntax) -> str:
        if form(syntax) != "STRING" or not payload(syntax):
            refuse(
                "wrong-type", syntax, "a phrase is needed here", 'write one in quotes, as in "word"'
            )
        return str(payload(syntax))

    def _refuse_negated_choice(self, operand: Syntax) -> None:
        if form(operand) == "alternatives":
            message = "the negation may cover the first value or all of them"
            refuse("ambiguous", operand, message, "write `not in [...]`")


def _refuse_unclear_reach(options: list[Syntax]) -> None:
    """In `smoker and Age < 20 or > 60`, the `or` with no subject may bind tighter than `and`."""
    groups = [parts(option) if form(option) == "conjunction" else [option] for option in options]
    for before, group in pairwise(groups):
        subjects = sum(form(test) != "elliptic" for test in (*before, *group))
        if form(group[0]) == "elliptic" and subjects > 1:
            message = "the `and` may apply to both sides of this `or`, or only to one"
            refuse("ambiguous", group[0], message, "add brackets")


def _items(options: Syntax) -> list[Any]:
    if form(options) == "bracket":
        if not (items := parts(options)[1:-1]):
            refuse("syntax", options, "this list is empty", "give at least one value")
        return items
    return parts(options) if form(options) == "alternatives" else [options]


def _has_quality(number: Value, name: str) -> Condition:
    if name in _SIGNS:
        return Compare(_SIGNS[name], number, _ZERO)
    return Compare("=", Arithmetic("%", number, Number(2.0)), Number(float(name == "odd")))


def _interval(
    subject: Value, low: Value, high: Value, open_low: bool, open_high: bool
) -> Condition:
    if not (open_low or open_high):
        return Between(subject, low, high)
    above = Compare(">" if open_low else ">=", subject, low)
    return And((above, Compare("<" if open_high else "<=", subject, high)))


def _opposite(condition: Condition) -> Condition:
    if isinstance(condition, Compare) and condition.comparator == "=":
        return replace(condition, comparator="!=")
    return Not(condition)
