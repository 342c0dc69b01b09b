"""A list of rules or a whole LLM reply, split into headings, rules, comments and prose."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rulec.grammar import limits, remarks
from rulec.grammar.diagnostics import Diagnostic, ErrorCode, Fault, Unreadable, shorten
from rulec.grammar.headings import Heading, is_marked
from rulec.grammar.lines import REPLY_BREAK, Line, is_rule_shaped, split_lines
from rulec.grammar.nodes import Condition
from rulec.grammar.outline import FURNITURE, JOINS_TESTS, Outline, is_nested
from rulec.grammar.parser import Reading, locate, read_rule
from rulec.grammar.printer import quote_string
from rulec.grammar.schema import Column, Schema
from rulec.grammar.spelling import Vocabulary

_SENTENCE = re.compile(r"(?:\S++\s++){7}.*[.:]$")
_SPEAKS_OF_CLASS = re.compile(r"\b(?:class|label|answer)\b|[\"“]", re.IGNORECASE)
_NO_CLASS = Heading("rules")


@dataclass(frozen=True, slots=True)
class Rule:
    condition: Condition
    label: str | None
    strength: float
    comment: str
    place: Line
    reply: int = 0
    """Counts the `=====` lines above it."""
    section: int = 0
    """The line of the nearest heading above it, whether or not that names a class."""

    @property
    def text(self) -> str:
        return self.place.text

    @property
    def line(self) -> int:
        return self.place.number


@dataclass(frozen=True, slots=True)
class Rejected:
    text: str
    label: str | None
    line: int
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True, slots=True)
class Document:
    rules: tuple[Rule, ...]
    rejected: tuple[Rejected, ...]
    headings: tuple[tuple[int, str], ...] = ()
    """The line number and label of each class heading."""

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(d for rejected in self.rejected for d in rejected.diagnostics)


def read_document(text: str, schema: Schema, classes: Sequence[str] | None = None) -> Document:
    """Every rule in `text`. Given `classes`, a rule must stand under a heading that names one."""
    if len(text) > limits.MAX_DOCUMENT_CHARACTERS:
        message = f"rules and replies have at most {limits.MAX_DOCUMENT_CHARACTERS:,} characters"
        diagnostic = locate(Fault("too-large", message, "split the file", 0, 1), text[:80], 1, 0)
        return Document((), (Rejected(text[:80], None, 1, (diagnostic,)),))
    known = None if classes is None else Column(name="", kind="category", categories=tuple(classes))
    lines = list(split_lines(text, schema))
    headings = Outline(schema, known).headings(lines)
    return _Reader(schema, classes, headings).read(lines)


class _Reader:
    """Walks down the lines, knowing the section and the list item that each stands under."""

    def __init__(
        self, schema: Schema, classes: Sequence[str] | None, headings: list[Heading | None]
    ) -> None:
        self._schema, self._classes, self._headings = schema, classes, headings
        self._is_reply = any(h and (h.opens == "class" or h.is_explicit) for h in headings)
        """Only a text with headings has prose."""
        self._labels = Vocabulary(classes or (h.label for h in headings if h and h.label))
        self._section, self._after_note = _NO_CLASS, False
        self._reply = self._heading_line = 0
        self._item: Line | None = None
        self._rules: list[Rule] = []
        self._rejected: list[Rejected] = []

    def read(self, lines: list[Line]) -> Document:
        named = []
        for line, heading, following in zip_longest(lines, self._headings, lines[1:]):
            if heading:
                is_turn = heading.opens == "note" and self._names_other_class(line)
                self._open(_NO_CLASS if is_turn else heading, line)
                named += [] if heading.label is None else [(line.number, heading.label)]
            elif FURNITURE.fullmatch(stripped := line.source.strip()):
                if stripped.startswith(REPLY_BREAK):
                    self._open(_NO_CLASS, line)
                    self._reply += 1
            elif line.comment_start and not (self._section.opens == "prose" and self._is_reply):
                self._take(line, before_list=following is not None and following.has_bullet)
        return Document(tuple(self._rules), tuple(self._rejected), tuple(named))

    def _open(self, heading: Heading, line: Line) -> None:
        if self._item and is_nested(line, self._item) and heading.opens in ("note", "prose"):
            return
        self._after_note, self._item = heading.opens == "note", None
        self._heading_line = line.number
        if heading.opens not in ("nothing", "note"):
            self._section = heading
        elif heading.opens == "nothing" and self._section.opens == "prose":
            self._section = _NO_CLASS

    def _take(self, line: Line, before_list: bool) -> None:
        section, above = self._section, self._item
        label = section.label if section.is_known or self._classes is None else None
        nested = above is not None and is_nested(line, above)
        self._item = above if nested else line
        try:
            reading = read_rule(line.text, self._schema)
        except Unreadable as error:
            faults = error.faults
            is_prose = self._is_reply and not self._is_attempt(line, faults[0], nested, before_list)
        else:
            is_aside = self._is_reply and _stands_apart(line, reading, above, before_list)
            if not (fault := self._misplacement(line, reading, nested, is_aside)):
                condition, strength, comment = reading.condition, reading.strength, reading.comment
                where = (line, self._reply, self._heading_line)
                self._rules.append(Rule(condition, label, strength, comment, *where))
                return
            faults, is_prose = (fault,), is_aside and line.text.endswith(".")
        if not is_prose:
            located = tuple(locate(f, line.source, line.number, line.offset) for f in faults)
            self._rejected.append(Rejected(line.text, label, line.number, located))
        # The list below such a line may be another class's.
        is_lead_in = before_list and not (nested or line.has_bullet) and section.opens == "class"
        if is_lead_in and (is_marked(line.text) or self._names_other_class(line)):
            self._open(_NO_CLASS, line)

    def _misplacement(
        self, line: Line, reading: Reading, nested: bool, is_aside: bool
    ) -> Fault | None:
        """The fault of a rule that reads well by itself, but not where it stands."""
        section = self._section
        if is_aside:
            message = "this line stands apart from the list, so it may be prose or a heading"
            return _fault("ambiguous", line, message, "put a bullet before a rule")
        if nested and line.has_bullet:
            message = "this rule may be a part of the item that it is indented under"
            return _fault(
                "ambiguous", line, message, "join them with `and` or `or`, or unindent it"
            )
        if self._classes is not None and not section.is_known:
            known = ", ".join(quote_string(shorten(label)) for label in self._classes[:10])
            message = "this rule stands under no class heading"
            if section.label is not None:
                message = f'the heading "{shorten(section.label)}" names no class'
            suggestion = f'put it under a line such as Class "NAME": with one of {known}'
            return _fault("unknown-class", line, message, suggestion)
        if section.label is not None and reading.comment:
            for verdict in remarks.verdicts(line.code):
                named = self._labels.lookup(verdict)
                if named and section.label not in named and verdict in reading.comment:
                    message = f'this rule names the class "{shorten(named[0])}" under another'
                    return _fault("ambiguous", line, message, "move it under its own heading")
        return None

    def _is_attempt(self, line: Line, fault: Fault, nested: bool, before_list: bool) -> bool:
        """Whether a line of a reply that is no rule was meant as one, and so is not prose."""
        is_listed = line.has_bullet and not (nested or self._after_note)
        if fault.code == "too-large" or (self._section.opens == "class" and is_listed):
            return True
        if before_list and line.text.endswith(":") and JOINS_TESTS.match(line.text):
            return self._section.opens == "class"
        # A sentence that opens with a whole test and fails only on a name is a rule with a slip.
        is_slip = fault.code.startswith("unknown") and re.search(
            r"\d (?:and|or) $", line.text[: fault.start]
        )
        is_sentence = _SENTENCE.match(line.text) or (nested and line.text.endswith("."))
        return bool(is_slip or not is_sentence) and is_rule_shaped(line.text, self._schema)

    def _names_other_class(self, line: Line) -> bool:
        text = line.text[:300]
        if not self._classes or line.indent >= 2 or not _SPEAKS_OF_CLASS.search(text):
            return False
        mentions = self._labels.mentions(text)
        return any(self._section.label not in match.words for _, match in mentions)


def _stands_apart(line: Line, reading: Reading, above: Line | None, before_list: bool) -> bool:
    """`Best sign: Age > 50` beside a list, or `Age > 50 suggests risk.` below one."""
    if line.has_bullet or not reading.comment or line.comment_start < len(line.text):
        return False
    if above is None or not above.has_bullet:
        return before_list and reading.has_title
    return reading.has_title or line.number > above.last_number + 1


def _fault(code: ErrorCode, line: Line, message: str, suggestion: str) -> Fault:
    return Fault(code, message, suggestion, 0, len(line.text))
