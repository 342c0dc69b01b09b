"""One rule's text to a typed tree: read whole, or refused whole."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from lark import Tree, UnexpectedToken

from rulec.grammar import limits, nodes, remarks, titles
from rulec.grammar.checker import Checker
from rulec.grammar.diagnostics import Diagnostic, Fault, RuleError, Unreadable, shorten
from rulec.grammar.lexer import Lexer
from rulec.grammar.markup import without_typesetting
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
_DENIAL = re.compile(r":\W*(?:no|false)\W*", re.IGNORECASE)
_LONG_RUN = re.compile(rf"(?<![\W_])[\W_]{{{limits.MAX_SIGNS_IN_A_ROW + 1}}}")
_MARKERS_TRIED = 3
_EXAMPLE = 'write a test such as `Age` > 50 or `Sex` in ["F"]'


@dataclass(frozen=True, slots=True)
class Reading:
    condition: Condition
    strength: float
    comment: str
    has_title: bool = False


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
        with suppress(Unreadable):
            return _read(text, len(text), schema, bare=False)
    if run := _LONG_RUN.search(text):
        message = f"at most {limits.MAX_SIGNS_IN_A_ROW} signs and spaces may stand in a row"
        raise Unreadable(Fault("too-large", message, "remove some", *run.span()))
    try:
        return _read_with_title(text, schema)
    except Unreadable as error:
        if error.faults[0].code == "syntax" and (plain := without_typesetting(text)) != text:
            with suppress(Unreadable):
                return _read_with_title(plain, schema)
        raise


def _read_with_title(text: str, schema: Schema) -> Reading:
    try:
        return _read_before_remark(text, schema)
    except Unreadable as error:
        for title, rule in (
            titles.splits(text, schema) if error.faults[0].code != "too-large" else ()
        ):
            with suppress(Unreadable):
                reading = _read_before_remark(rule, schema)
                if titles.only_names(title, schema, nodes.columns_of(reading.condition)):
                    comment = "; ".join(filter(None, (title.strip(), reading.comment)))
                    return replace(reading, comment=comment, has_title=True)
        raise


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


def _read(
    text: str, end: int, schema: Schema, bare: bool, marker: re.Match[str] | None = None
) -> Reading:
    scan = Scan(text[:end], schema, bare)
    lexer = Lexer(scan)
    condition = _check(_parse(lexer, scan), scan)
    if scan.position == len(text) and not lexer.remarks:
        return Reading(condition, DEFAULT_STRENGTH, "")
    tail, *comment = _COMMENT.split(text[scan.position :], maxsplit=1)
    strengths, notes = _take_strengths([*lexer.remarks, tail])
    notes[-1] = remark = notes[-1].strip(" \t*_`.,;:—–->→⇒/")
    if (
        len(set(strengths)) > 1
        or max(strengths, default=0) > MAX_STRENGTH
        or any(remarks.ODD_STRENGTH.search(note) for note in notes)
        or _DENIAL.fullmatch(tail)
        or (tail.startswith("—") and remarks.may_end_range(remark, scan))
        or not remarks.is_remark(remark, scan, after_minus=bool(marker and marker["minus"]))
    ):
        written = shorten(text[scan.position :].strip() or "; ".join(lexer.remarks))
        message = f'"{written}" is not a strength from 0 to 5 or a remark'
        raise Unreadable(
            Fault("ambiguous", message, "put # before a comment", scan.position, len(text))
        )
    notes += map(str.strip, comment)
    return Reading(
        condition, next(iter(strengths), DEFAULT_STRENGTH), "; ".join(filter(None, notes))
    )


def _take_strengths(notes: list[str]) -> tuple[list[float], list[str]]:
    """The strengths that a rule's remarks give, and the remarks without them."""
    strengths, rest = [], []
    for note in notes:
        if graded := remarks.STRENGTH.search(note) or remarks.STRENGTH_IN_REMARK.search(note):
            strengths.append(float(graded["strength"]))
            note = (note[: graded.start()] + note[graded.end() :]).strip(" ,;:")
        rest.append(note)
    return strengths, rest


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
    pending: list[tuple[nodes.Node, int, int, int]] = [(condition, 0, 0, 1)]
    repeated = 0
    while pending:
        node, depth, calls, copies = pending.pop()
        name = getattr(node, "function", None) or getattr(node, "operator", "")
        calls += isinstance(node, nodes.Call) or name in limits.COPIES
        children = nodes.children(node)
        repeated += copies if copies > limits.FREE_COPIES and not children else 0
        if depth > limits.MAX_DEPTH or calls > limits.MAX_NESTED_CALLS:
            return True
        copies *= limits.COPIES.get(name, 1)
        pending += [(child, depth + 1, calls, copies) for child in children]
    return repeated > limits.MAX_REPEATED_OPERANDS


def _too_deep(start: int, end: int) -> Fault:
    message = (
        f"operators nest at most {limits.MAX_DEPTH} deep; functions, % and ^ at most "
        f"{limits.MAX_NESTED_CALLS}, and min, max, % and ^ less around a long formula"
    )
    return Fault("too-large", message, "split the rule", start, end)
