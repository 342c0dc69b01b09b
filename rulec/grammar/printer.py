"""The canonical form of a rule: fully quoted, and read back as the same tree."""

import json
import re

from rulec.grammar.nodes import (
    And,
    Arithmetic,
    Between,
    Call,
    Compare,
    Condition,
    Date,
    Field,
    Missing,
    Node,
    Not,
    Number,
    OneOf,
    Or,
    Similar,
    TextMatch,
    Value,
)

DEFAULT_STRENGTH = 3.0
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "%": 2, "^": 3}
# Line breaks, and characters that hide or reorder the text around them.
_INVISIBLE = re.compile("[\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff]")


def quote_string(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    return _INVISIBLE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)


def quote_name(name: str) -> str:
    return "`" + quote_string(name)[1:-1].replace('\\"', '"').replace("`", "\\`") + "`"


def number_text(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def heading_text(label: str) -> str:
    return f"Class {quote_string(label)}:"


def rule_text(condition: Condition, strength: float) -> str:
    graded = f" (strength {round(strength, 3):g})"
    return to_text(condition) + ("" if strength == DEFAULT_STRENGTH else graded)


def commented_rule_text(condition: Condition, strength: float, comment: str) -> str:
    return rule_text(condition, strength) + (f"  # {comment}" if comment else "")


def to_text(node: Node) -> str:
    match node:
        case Field(name):
            return quote_name(name)
        case Number(value):
            return number_text(value)
        case Date(day):
            return day.isoformat()
        case Arithmetic():
            return _arithmetic(node)
        case Call(function, arguments):
            return f"{function}({', '.join(map(to_text, arguments))})"
        case Compare(comparator, left, right):
            return f"{to_text(left)} {comparator} {to_text(right)}"
        case Not(Between() | OneOf() | Missing() | TextMatch() | Similar() as test):
            return _test(test, negated=True)
        case Not(operand):
            return (
                f"not {to_text(operand)}"
                if isinstance(operand, Field)
                else f"not ({to_text(operand)})"
            )
        case And(operands):
            return " and ".join(map(_grouped, operands))
        case Or(operands):
            return " or ".join(map(_grouped, operands))
    return _test(node, negated=False)


def _grouped(condition: Condition) -> str:
    return f"({to_text(condition)})" if isinstance(condition, And | Or) else to_text(condition)


def _test(test: Between | OneOf | Missing | TextMatch | Similar, negated: bool) -> str:
    subject, negation = to_text(test.subject), "not " if negated else ""
    match test:
        case Between(_, low, high):
            return f"{subject} {negation}between {to_text(low)} and {to_text(high)}"
        case OneOf(_, (str(only),)):
            if not negated:
                return f"{subject} = {quote_string(only)}"
            return f"{subject} != {quote_string(only)}"
        case OneOf(_, options):
            items = ", ".join(
                quote_string(o) if isinstance(o, str) else number_text(o) for o in options
            )
            listed = f"[{items}]" if isinstance(options[0], str) else f"{{{items}}}"
            return f"{subject} {negation}in {listed}"
        case Missing():
            return f"{subject} is {negation}missing"
        case TextMatch(placement, _, phrase):
            verb = "does not " + re.sub(r"s\b", "", placement) if negated else placement
            return f"{subject} {verb} {quote_string(phrase)}"
        case Similar(measure, _, phrase, cutoff):
            at = "" if cutoff is None else f" at {number_text(cutoff)}"
            return f"{subject} is {negation}{measure} {quote_string(phrase)}{at}"


def _arithmetic(node: Arithmetic) -> str:
    level, is_power = _PRECEDENCE[node.operator], node.operator == "^"
    left = _operand(node.left, level + is_power, signed=not is_power)
    right = _operand(node.right, level + 1, signed=node.operator != "%")
    # Bare, `20 - 30` would read as a range.
    if node.operator == "-" and isinstance(node.left, Number) and right[0].isdigit():
        right = f"({right})"
    return f"{left} {node.operator} {right}"


def _operand(value: Value, level: int, signed: bool) -> str:
    binds_loosely = isinstance(value, Arithmetic) and _PRECEDENCE[value.operator] < level
    is_negative = isinstance(value, Number) and value.value < 0
    is_call = isinstance(value, Call) and not signed and level == _PRECEDENCE["%"] + 1
    wrap = binds_loosely or (is_negative and not signed) or is_call
    return f"({to_text(value)})" if wrap else to_text(value)
