"""The Lark grammar, built once, and a matcher for the words that it defines."""

import re
from functools import cache
from importlib import resources
from typing import Any

from lark import Lark
from lark.lexer import Lexer

COMPARATORS = {"LT": "<", "LE": "<=", "GT": ">", "GE": ">=", "EQ": "=", "NE": "!="}
TEXT_TESTS = frozenset({"CONTAINS", "STARTS_WITH", "ENDS_WITH", "ABOUT", "LIKE"})
EQUALITIES = TEXT_TESTS | {"_IS", "_IS_NOT", "EQ", "NE", "_IN", "_NOT_IN"}
PREDICATE_STARTS = EQUALITIES | {*COMPARATORS, "RANGE", "_OUTSIDE"}
OPERAND_ENDS = frozenset(
    {"COLUMN", "NAME", "NUMBER", "STRING", "DATE", "BOOLEAN", "MISSING", "PRESENT", "QUALITY"}
    | {"CLOSE", "_RPAR", "_END_BAR", "SQUARED", "OR_MORE", "OR_LESS", "EDGES"}
)


class _Tokens(Lexer):
    """Hands Lark the tokens that were made with the schema's help."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, tokens: Any) -> Any:  # type: ignore[override]
        return tokens


@cache
def grammar() -> Lark:
    source = resources.files(__package__).joinpath("rules.lark").read_text(encoding="utf-8")
    return Lark(source, parser="lalr", lexer=_Tokens, maybe_placeholders=False)


@cache
def keywords() -> re.Pattern[str]:
    """Matches one whole keyword or sign; `lastgroup` is its terminal's name."""
    terminals = sorted(grammar().terminals, key=lambda terminal: -terminal.priority)
    choices = "|".join(f"(?P<{terminal.name}>{terminal.pattern.value})" for terminal in terminals)
    spaced = choices.replace(" ?", r"\s*").replace(" ", r"\s+")
    return re.compile(rf"(?:{spaced})(?:(?<![a-z])|(?!\w))", re.IGNORECASE)
