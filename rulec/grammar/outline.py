"""Which lines of a text are headings, and what each one opens."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from rulec.grammar import titles
from rulec.grammar.diagnostics import Unreadable
from rulec.grammar.headings import Heading, frame_of, read_heading
from rulec.grammar.lines import Line, is_rule_shaped
from rulec.grammar.parser import read_rule
from rulec.grammar.schema import Column, Schema

FURNITURE = re.compile(r"(?:```|~~~)[\w-]*|([-*_=])(?:\s*+\1){2,}+|\.\.\.|…|</think>")
_STEP_TITLE = re.compile(r"#\s*Step (?:1\W*(?:reason|analy|feature|$)|2)", re.IGNORECASE)
JOINS_TESTS = re.compile(
    r"\W*(?:(?:all|any|none|one|each) of|both|either|neither|if|when|unless|avoid)\b", re.IGNORECASE
)
_PLAIN_RANK = 7


def is_nested(line: Line, above: Line) -> bool:
    """One space is not enough: it lines up `9.` with `10.`."""
    return above.has_bullet and line.indent >= above.indent + 2


class Outline:
    def __init__(self, schema: Schema, classes: Column | None) -> None:
        self._schema, self._classes = schema, classes

    def headings(self, lines: Sequence[Line]) -> list[Heading | None]:
        """For each line, the heading that it is."""
        found: list[Heading | None] = []
        is_hash_style = False
        for line, following in zip_longest(lines, lines[1:]):
            found.append(heading := self._heading(line, following, is_hash_style))
            if heading and heading.is_known:
                is_hash_style = _rank(line) == 1
        if self._classes and not any(heading and heading.is_known for heading in found):
            self._name_parallel_headings(lines, found, self._classes)
        self._demote_subheadings(lines, found)
        return found

    def _heading(self, line: Line, following: Line | None, is_hash_style: bool) -> Heading | None:
        text, before_list = line.text, following is not None and following.has_bullet
        if line.has_bullet:
            is_bold = before_list and text.startswith("**") and text.endswith("**")
            is_marked = is_bold or text.rstrip("*_").endswith(":")
            is_parent = following is not None and is_nested(following, line)
            is_label = before_list and self._is_label(text)
            if not (is_marked or is_parent or is_label) or self._parses(line):
                return None
        if FURNITURE.fullmatch(line.source.strip()) or text.startswith("//"):
            return None
        heads_list = line.has_bullet or (before_list and line.indent < 2)
        heading = read_heading(text, self._classes, heads_list)
        if heading is None or heading.is_known or text.startswith('Class "'):
            return heading
        if line.comment_start == 0:
            is_comment = not (text.startswith("##") or (is_hash_style and before_list))
            return None if is_comment and self._is_comment(text, heading, before_list) else heading
        if heading.is_explicit and heading.opens != "class":
            return heading
        is_rule = not (heading.is_explicit or heading.opens == "note") and (
            is_rule_shaped(text, self._schema) or JOINS_TESTS.match(text)
        )
        return None if is_rule or self._parses(line) else heading

    def _is_label(self, text: str) -> bool:
        label = text.removeprefix("Class ").strip('"')
        return self._classes is not None and bool(self._classes.vocabulary.lookup(label))

    def _is_comment(self, text: str, heading: Heading, before_list: bool) -> bool:
        """One `#` opens a heading or a comment, and a comment must never hide the rules below."""
        if heading.opens != "class":
            return not _STEP_TITLE.match(text)
        is_bare_label = self._classes is None and " " not in text[2:]
        return not (before_list and is_bare_label) and not (
            heading.is_explicit and (before_list or '"' in text)
        )

    def _demote_subheadings(self, lines: Sequence[Line], headings: list[Heading | None]) -> None:
        """A title such as `**Demographics**` groups the rules of a class, and opens no other."""
        named = {heading.label for heading in headings if heading and heading.is_known}
        # While a class has no heading, any title might be another name for it.
        is_complete = self._classes is None or len(named) == len(self._classes.categories)
        class_rank = None
        for index, (line, heading) in enumerate(zip(lines, headings, strict=True)):
            if heading is None or heading.opens in ("nothing", "note"):
                continue
            if heading.opens != "class" or heading.is_known or heading.is_explicit:
                is_quoted = heading.opens == "class" and '"' in line.text
                class_rank = _rank(line) if heading.is_known or is_quoted else None
                continue
            title, below = heading.label or "", lines[index + 1 : index + 2]
            is_inside = class_rank is not None and _rank(line) > class_rank
            if self._schema.vocabulary.mentions(title):
                is_inside = line.has_bullet or is_inside
            else:
                is_inside = is_inside and is_complete
            if is_inside and below and self._only_groups(title, below[0]):
                headings[index] = Heading("nothing")
            else:
                class_rank = None

    def _only_groups(self, title: str, first: Line) -> bool:
        mentioned = self._schema.vocabulary.mentions(first.text[:300])
        columns = [match.words[0] for _, match in mentioned]
        may_be_class = self._classes and self._classes.vocabulary.mentions(title)
        return titles.only_names(title, self._schema, columns) and (
            not may_be_class or bool(self._schema.vocabulary.mentions(title))
        )

    def _name_parallel_headings(
        self, lines: Sequence[Line], headings: list[Heading | None], classes: Column
    ) -> None:
        """`Failed projects` names the class `failed` if `Successful projects` names another."""
        by_frame: dict[str, dict[int, str]] = defaultdict(dict)
        for index, (line, heading) in enumerate(zip(lines, headings, strict=True)):
            framed = heading and heading.opens != "prose" and frame_of(line.text, classes)
            if framed and not self._schema.vocabulary.mentions(framed[0]):
                by_frame[framed[0]][index] = framed[1]
        for labels in by_frame.values():
            if len(set(labels.values())) > 1:
                for index, label in labels.items():
                    headings[index] = Heading("class", label, is_known=True)

    def _parses(self, line: Line) -> bool:
        """A line such as `Note: Age > 50` is a rule only where a bullet says so."""
        try:
            return not read_rule(line.text, self._schema).has_title or line.has_bullet
        except Unreadable:
            return False


def _rank(line: Line) -> int:
    """How deep a heading lies: Markdown's six levels, a line of its own, then bullets."""
    hashes = len(line.text) - len(line.text.lstrip("#"))
    return hashes or _PLAIN_RANK + line.has_bullet + line.indent // 2
