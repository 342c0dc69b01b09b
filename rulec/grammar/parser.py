"""One rule's text to a typed tree: read whole, or refused whole."""

import re
from dataclasses import dataclass
from typing import Any

from lark import Tree, UnexpectedToken

from rulec.grammar import limits, nodes, remarks
from rulec.grammar.checker import Checker
from rulec.grammar.diagnostics import Diagnostic, Fault, RuleError, Unreadable, shorten
from rulec.grammar.lexer import Lexer
from rulec.grammar.nodes import Condition
from rulec.grammar.printer import DEFAULT_STRENGTH
from rulec.grammar.scan import Scan
from rulec.grammar.schema import Schema
from rulec.grammar.words import grammar

MAX_STRENGTH = 5.0
_CANONICAL = re.compile(
    r'(?:`(?:[^`\\]|\\.)*+`|"(?:[^"\\]|\\.)*+"|[-+*/%^<>=!(){},.\[\] 0-9]|(?<=\d)e|\b(?:and|or|not'
    r"|is|in|between|missing|does|contains?|starts?|ends?|with|about|like|at|abs|min|max|log|sqrt"
    r"|round|year|month|day|weekday|length|strength)\b)*+(?:$|(?<= )#)"
)
_COMMENT = re.compile(r"(?:^|\s)#")
_TITLE = re.compile(r"[*_]*(?P<title>[^:<>=]{1,80}?)[*_]*:[*_]*\s+")
_MARKERS_TRIED = 3
_EXAMPLE = 'write a test such as `Age` > 50 or `Sex` in ["F"]'


@dataclass(frozen=True, slots=True)
class Reading:
    condition: Condition
    strength: float
    comment: str


def parse_rule(text: str, schema: Schema) -> Condition:
    """The typed tree of a single rule. Raises `RuleError` if there is none."""
    try:
        return read_rule(text, schema).condition
    except Unreadable as error:
        raise RuleError(locate(fault, text, 1, 0) for fault in error.faults) from None


def locate(fault: Fault, source: str, line: int, offset: int) -> Diagnostic:
    """Places a fault of a rule that starts `offset` characters into `source`."""
    start = min(offset + fault.start, len(source))
    end = max(min(offset + fault.end, len(source)), start + 1)
    excerpt = shorten(source, 400)
    return Diagnostic(
        fault.code, fault.message, line, start + 1, end + 1, excerpt, fault.suggestion
    )


def read_rule(text: str, schema: Schema) -> Reading:
    """A rule with its strength and remarks. Raises `Unreadable`."""
    if len(text) > limits.MAX_RULE_CHARACTERS:
        message = f"a rule has at most {limits.MAX_RULE_CHARACTERS:,} characters"
        raise Unreadable(Fault("too-large", message, "split it", 0, len(text)))
    if re.match(r"-[^\W\d]|-`", text):
        message = "this could be a bullet or a minus sign"
        raise Unreadable(Fault("ambiguous", message, "add a space, or write -1 * ...", 0, 1))
    # Canonical text means the same whatever the table's columns happen to be called.
    if "`" in text and _CANONICAL.match(text):
        try:
            return _read(text, len(text), schema, bare=False)
        except Unreadable:
            pass
    try:
        return _read_before_remark(text, schema)
    except Unreadable as error:
        return _read_after_title(text, schema, error)


def _read_before_remark(text: str, schema: Schema) -> Reading:
    try:
        return _read(text, len(text), schema, bare=True)
    except Unreadable as error:
        faults = error.faults
    markers = [m for m in remarks.MARKER.finditer(text) if 0 < m.start() < faults[0].end]
    if faults[0].code == "too-large":
        markers = []
    for marker in reversed(markers[-_MARKERS_TRIED:]):
        try:
            return _read(text, marker.start(), schema, bare=True, marker=marker)
        except Unreadable:
            continue
    raise Unreadable(*faults)


def _read_after_title(text: str, schema: Schema, error: Unreadable) -> Reading:
    """`High glucose: Glucose > 140`. Only a title that names the rule's column is safe to skip."""
    if not (match := _TITLE.match(text)):
        raise error
    try:
        reading = _read_before_remark(text[match.end() :], schema)
    except Unreadable:
        raise error from None
    title, columns = match["title"], nodes.columns_of(reading.condition)
    named = (
        schema.vocabulary.longest_at(title, word.start()) for word in re.finditer(r"\w+", title)
    )
    names = {name.words[0] for name in named if name}
    if not names or not names <= set(columns) or not remarks.is_remark(title, schema, columns):
        raise error
    return Reading(reading.condition, reading.strength, f"{title}; {reading.comment}".strip("; "))


def _read(
    text: str, end: int, schema: Schema, bare: bool, marker: re.Match[str] | None = None
) -> Reading:
    scan = Scan(text[:end], schema, bare)
    lexer = Lexer(scan)
    condition = _check(_parse(lexer, scan), scan)
    tail = text[scan.position :]
    if not tail:
        return Reading(condition, DEFAULT_STRENGTH, "; ".join(lexer.remarks))
    tail, *comment = _COMMENT.split(tail, maxsplit=1)
    strength = DEFAULT_STRENGTH
    if graded := remarks.STRENGTH.search(tail):
        strength, tail = float(graded["strength"]), tail[: graded.start()] + tail[graded.end() :]
    remark = tail.strip(" \t*_`.,;:—–->→/")
    after_minus = bool(marker and marker["minus"])
    if strength > MAX_STRENGTH or not remarks.is_remark(remark, schema, scan.columns, after_minus):
        message = (
            f'"{shorten(text[scan.position :].strip())}" is not a strength from 0 to 5 or a remark'
        )
        raise Unreadable(
            Fault("ambiguous", message, "put # before a comment", scan.position, len(text))
        )
    notes = [*lexer.remarks, remark, *(part.strip() for part in comment)]
    return Reading(condition, strength, "; ".join(filter(None, notes)))


def _parse(lexer: Lexer, scan: Scan) -> Any:
    try:
        return grammar().parse(iter(lexer)).children[0]
    except UnexpectedToken as error:
        token, text = error.token, scan.text
        if token.type == "$END":
            start = max(scan.position - 1, 0)
            raise Unreadable(
                Fault("syntax", "the rule ends too soon", _EXAMPLE, start, start + 1)
            ) from None
        start, end = token.start_pos, max(token.end_pos, token.start_pos + 1)
        message, suggestion = f'unexpected "{shorten(text[start:end])}"', _EXAMPLE
        if token.type == "_ASIDE":
            message = "the text in brackets may be part of the condition"
            suggestion = "join it with `and` or `or`, or put # before a comment"
        raise Unreadable(Fault("syntax", message, suggestion, start, end)) from None


def _check(syntax: Any, scan: Scan) -> Condition:
    is_long = scan.count > 2 * limits.MAX_NESTED_CALLS
    whole = (0, len(scan.text))
    if scan.count > limits.MAX_DEPTH and _depth(syntax) > limits.MAX_DEPTH + 5:
        raise Unreadable(_too_deep(*whole))
    condition = Checker(scan.text, scan.schema).condition(syntax)
    if not scan.columns:
        raise Unreadable(Fault("wrong-type", "the rule reads no column", _EXAMPLE, *whole))
    if is_long and _nests_too_deep(condition):
        raise Unreadable(_too_deep(*whole))
    return condition


def _depth(syntax: Any) -> int:
    level, depth = [syntax], 0
    while level := [child for tree in level if isinstance(tree, Tree) for child in tree.children]:
        depth += 1
    return depth


def _nests_too_deep(condition: Condition) -> bool:
    pending: list[tuple[nodes.Node, int, int]] = [(condition, 0, 0)]
    while pending:
        node, depth, calls = pending.pop()
        calls += isinstance(node, nodes.Call) or getattr(node, "operator", "") in ("%", "^")
        if depth > limits.MAX_DEPTH or calls > limits.MAX_NESTED_CALLS:
            return True
        pending += [(child, depth + 1, calls) for child in nodes.children(node)]
    return False


def _too_deep(start: int, end: int) -> Fault:
    message = (
        f"operators nest at most {limits.MAX_DEPTH} deep, "
        f"and functions, % and ^ at most {limits.MAX_NESTED_CALLS}"
    )
    return Fault("too-large", message, "split the rule", start, end)
