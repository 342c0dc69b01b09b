"""Where the lexer stands in a rule, and what it has just read."""

import re
from typing import Any, NamedTuple, NoReturn

from lark import Token

from rulec.grammar import limits
from rulec.grammar.diagnostics import ErrorCode, Fault, Unreadable
from rulec.grammar.schema import Column, Schema
from rulec.grammar.words import COMPARATORS, EQUALITIES, OPERAND_ENDS, PREDICATE_STARTS, keywords

VALUE_ENDS = re.compile(
    r"[*_`]*+\s*+(?:$|[,;)\]}(#—&|∧∨→⇒]|[.:](?:\s|$)|[-–]++\s|->|(?<=\s)(?://|\[strength)"
    r"|(?:and|or|nor|but|then|because|which)\b)",
    re.IGNORECASE,
)
_NOT_SPACE = re.compile(r"[^\s\u200b\ufeff]")
_SPACED_ITEMS = re.compile(r"[^\])}]*?(?:[,;]\s|\sto\s|\d\s?[-–]\s?\d)")
_OPERATORS = frozenset({"PLUS", "MINUS", "TIMES", "DIVIDE", "MODULO", "POWER", "_AND", "_OR"})
_OPERAND_STARTS = ("_LPAR", "FUNCTION", "BOOLEAN")


class Bracket(NamedTuple):
    role: str
    groups_digits: bool
    """In `[100,200]` the comma separates items; in `[1,000, 2,000]` only the spaced one does."""


class Scan:
    """With `bare` off, only quoted names and values are known."""

    def __init__(self, text: str, schema: Schema, bare: bool) -> None:
        self.text, self.schema, self.bare = text, schema, bare
        self.position = self.count = self._operators = 0
        self.previous = self.before_previous = ""
        self.column: Column | None = None
        """The latest column, which gives meaning to the values after it."""
        self.columns: list[str] = []
        self.comparator = ""
        """The terminal that opened the latest test, if it was a comparator."""
        self.in_predicate = self.in_equality = self.subject_is_numeral = False
        self.brackets: list[Bracket] = []

    @property
    def after_operand(self) -> bool:
        return self.previous in OPERAND_ENDS

    @property
    def role(self) -> str:
        """What the innermost open bracket is for."""
        return self.brackets[-1].role if self.brackets else ""

    @property
    def in_list(self) -> bool:
        return self.role == "OPEN"

    def past_space(self, position: int) -> int:
        found = _NOT_SPACE.search(self.text, position)
        return found.start() if found else len(self.text)

    def keyword_after(self, position: int) -> re.Match[str] | None:
        return keywords().match(self.text, self.past_space(position))

    def operator_follows(self, position: int) -> bool:
        following = self.keyword_after(position)
        return following is not None and following.lastgroup not in _OPERAND_STARTS

    def open(self, role: str) -> None:
        if len(self.brackets) >= limits.MAX_DEPTH:
            self.refuse("too-large", f"brackets nest at most {limits.MAX_DEPTH} deep", "split it")
        has_items = role in ("OPEN", "FUNCTION")
        spaced = not has_items or bool(_SPACED_ITEMS.match(self.text, self.position))
        self.brackets.append(Bracket(role, spaced))

    def emit(self, kind: str, end: int, value: Any = None) -> Token:
        self._operators += kind in _OPERATORS and self.after_operand
        if self._operators > limits.MAX_OPERATORS:
            message = f"a rule has at most {limits.MAX_OPERATORS:,} operators"
            self.refuse("too-large", message, "split it")
        token = Token(kind, kind, self.position, end_pos=end)
        token.value = value
        if kind in PREDICATE_STARTS:
            self.in_predicate, self.in_equality = True, kind in EQUALITIES
            self.comparator = kind if kind in COMPARATORS else ""
        elif kind in ("NUMBER", "DATE") and self.column and not self.in_predicate:
            # A literal has become the subject, so a string column no longer is.
            self.column = None if self.column.holds_strings else self.column
        elif kind in ("_AND", "_OR"):
            self.in_predicate = self.in_equality = self.subject_is_numeral = False
        self.before_previous, self.previous = self.previous, kind
        self.position = end
        self.count += 1
        return token

    def refuse(self, code: ErrorCode, message: str, suggestion: str, end: int = 0) -> NoReturn:
        end = min(max(end, self.position + 1), len(self.text))
        raise Unreadable(Fault(code, message, suggestion, self.position, end))
