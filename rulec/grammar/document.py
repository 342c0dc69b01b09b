"""A list of rules or a whole LLM reply, split into headings, rules, comments and prose."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rulec.grammar import limits
from rulec.grammar.diagnostics import Diagnostic, Fault, Unreadable, shorten
from rulec.grammar.headings import Heading, read_heading
from rulec.grammar.markup import BULLET
from rulec.grammar.nodes import Condition
from rulec.grammar.parser import Reading, locate, read_rule
from rulec.grammar.printer import quote_string
from rulec.grammar.schema import Column, Schema
from rulec.grammar.words import PREDICATE_STARTS, keywords

LINE_BREAK = re.compile(r"\r\n|\r|\n")
_FURNITURE = re.compile(r"(?:```|~~~)[\w-]*|([-*_=])(?:\s*\1){2,}|\.\.\.|…")
_UNFINISHED = re.compile(r"(?:\s(?:and|or|AND|OR(?<!is OR)(?<!= OR))|\s[&|]{1,2}|[(\[{])$")
_CONTINUATION = re.compile(r"\**(?:and|or|but|unless|except|&&?|\|\|)\**\s|[)\]}]", re.IGNORECASE)
_SIGN = re.compile(r"\w\W*?(?:[<>=≤≥≠]|\bin \[)|\bbetween -?\d")
_STEP_TITLE = re.compile(r"#\s*Step (?:1\W*(?:reason|analy|feature|$)|2)", re.IGNORECASE)
_SENTENCE = re.compile(r"(?:\S+\s+){7}.*[.:]$")


@dataclass(frozen=True, slots=True)
class Line:
    """One line, or several that continue each other."""

    number: int
    last_number: int
    source: str
    offset: int
    """Where the text starts, past any bullet."""
    has_bullet: bool

    @property
    def text(self) -> str:
        return self.source[self.offset :].rstrip()


@dataclass(frozen=True, slots=True)
class Rule:
    condition: Condition
    label: str | None
    strength: float
    comment: str
    place: Line
    reply: int = 0
    """Counts the `=====` lines above it."""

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
    return _Reader(schema, classes).read(list(_lines(text)))


def _lines(text: str) -> Iterator[Line]:
    """The lines that hold something. A rule that runs on is one line, so no half is accepted."""
    group: list[Line] = []
    is_thinking, open_lists = False, 0
    for number, source in enumerate(LINE_BREAK.split(text.replace("\ufeff", " ")), start=1):
        stripped = source.strip()
        is_thinking = is_thinking or stripped.startswith("<think>")
        if is_thinking or not stripped:
            is_thinking = is_thinking and not stripped.endswith("</think>")
            continue
        bullet = BULLET.match(source)
        assert bullet is not None
        line = Line(number, number, source, bullet.end(), bullet["bullet"] is not None)
        if group and not (
            number == group[-1].number + 1
            and not group[-1].text.startswith("#")
            and (
                _CONTINUATION.match(line.text)
                or _UNFINISHED.search(group[-1].text[-10:])
                or (open_lists > 0 and group[-1].text.endswith(",") and not line.has_bullet)
            )
        ):
            yield _joined(group)
            group, open_lists = [], 0
        group.append(line)
        open_lists += source.count("[") - source.count("]")
    if group:
        yield _joined(group)


def _joined(group: list[Line]) -> Line:
    if len(group) == 1:
        return group[0]
    source = " ".join([group[0].source.rstrip(), *(line.text for line in group[1:])])
    return replace(group[0], last_number=group[-1].number, source=source)


class _Reader:
    def __init__(self, schema: Schema, classes: Sequence[str] | None) -> None:
        self._schema = schema
        self._classes = (
            None if classes is None else Column(name="", kind="category", categories=tuple(classes))
        )

    def read(self, lines: list[Line]) -> Document:
        following = [line.has_bullet for line in lines[1:]] + [False]
        headings = [
            self._heading(line, bullet) for line, bullet in zip(lines, following, strict=False)
        ]
        is_reply = any(h and (h.opens == "class" or h.is_explicit) for h in headings)
        opening = Heading("rules")
        section, reply = opening, 0
        rules: list[Rule] = []
        rejected: list[Rejected] = []
        for line, heading in zip(lines, headings, strict=True):
            if heading:
                if heading.opens != "nothing":
                    section = heading
                elif section.opens == "prose":
                    section = opening
                continue
            if _FURNITURE.fullmatch(stripped := line.source.strip()):
                if stripped.startswith("====="):
                    section, reply = opening, reply + 1
                continue
            if (
                not line.text
                or line.text.startswith(("#", "//"))
                or (section.opens == "prose" and is_reply)
            ):
                continue
            label = section.label if section.is_known or self._classes is None else None
            try:
                reading = self._rule(line, section)
                rules.append(
                    Rule(reading.condition, label, reading.strength, reading.comment, line, reply)
                )
            except Unreadable as error:
                if not is_reply or self._is_attempt(line, section.opens, error):
                    located = (
                        locate(f, line.source, line.number, line.offset) for f in error.faults
                    )
                    rejected.append(Rejected(line.text, label, line.number, tuple(located)))
        named = [
            (line.number, heading.label)
            for line, heading in zip(lines, headings, strict=True)
            if heading and heading.label is not None
        ]
        return Document(tuple(rules), tuple(rejected), tuple(named))

    def _heading(self, line: Line, before_list: bool) -> Heading | None:
        stripped = line.source.strip()
        if line.has_bullet:
            is_bold = before_list and line.text.startswith("**") and line.text.endswith("**")
            if not (is_bold or stripped.rstrip("*_").endswith(":")):
                return None
            stripped = line.text
        if _FURNITURE.fullmatch(stripped) or stripped.startswith("//"):
            return None
        heading = read_heading(stripped, self._classes, before_list)
        if heading is None or (heading.is_known and not line.has_bullet):
            return heading
        if stripped.startswith("#"):
            is_comment = not stripped.startswith("##") and self._is_comment(
                stripped, heading, before_list
            )
            return None if is_comment else heading
        if (
            heading.is_known
            or (heading.is_explicit and heading.opens != "class")
            or stripped.startswith('Class "')
        ):
            return heading
        names_column = line.has_bullet and self._schema.vocabulary.lookup(heading.label or "")
        is_rule = not heading.is_explicit and (names_column or self._is_rule_shaped(line.text))
        return None if is_rule or self._parses(line) else heading

    def _is_comment(self, text: str, heading: Heading, before_list: bool) -> bool:
        """One `#` opens a heading or a comment, and a comment must never hide the rules below."""
        if heading.opens != "class":
            return not _STEP_TITLE.match(text)
        is_bare_label = self._classes is None and " " not in text[2:]
        return not (before_list and is_bare_label) and not (
            heading.is_explicit and (before_list or '"' in text)
        )

    def _rule(self, line: Line, section: Heading) -> Reading:
        reading = read_rule(line.text, self._schema)
        if self._classes is not None and not section.is_known:
            known = ", ".join(
                quote_string(shorten(label)) for label in self._classes.categories[:10]
            )
            message = "this rule stands under no class heading"
            if section.label is not None:
                message = f'the heading "{shorten(section.label)}" names no class'
            suggestion = f'put it under a line such as Class "NAME": with one of {known}'
            raise Unreadable(Fault("unknown-class", message, suggestion, 0, len(line.text)))
        return reading

    def _parses(self, line: Line) -> bool:
        try:
            read_rule(line.text, self._schema)
        except Unreadable:
            return False
        return True

    def _is_attempt(
        self, line: Line, section: Literal["class", "prose", "rules", "nothing"], error: Unreadable
    ) -> bool:
        """Whether a line of a reply that is no rule was meant as one, and so is not prose."""
        if error.faults[0].code in ("unknown-class", "too-large") or (
            section == "class" and line.has_bullet
        ):
            return True
        return not _SENTENCE.match(line.text) and self._is_rule_shaped(line.text)

    def _is_rule_shaped(self, text: str) -> bool:
        if _SIGN.search(text[:200]):
            return True
        text = text.lstrip("*`_(")
        name = self._schema.vocabulary.longest_at(text, 0)
        keyword = name and keywords().match(text[name.end :].lstrip("*`_ "))
        return bool(keyword and keyword.lastgroup in PREDICATE_STARTS and keyword[0] != ":")
