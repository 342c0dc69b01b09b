"""Tokens for column names, which may look like keywords or numbers."""

import re
from typing import NoReturn

from lark import Token

from rulec.grammar import limits
from rulec.grammar.quoting import only_word
from rulec.grammar.scan import Scan
from rulec.grammar.spelling import Match
from rulec.grammar.words import keywords

_WORD = re.compile(r"\w+(?:[-.']\w+)*")
_ASIDE = re.compile(r"\s*(?:$|\(\s*[<>=≤≥])")
_BEFORE_TEST = ("", "_IF", "_AND", "_OR", "_NOT", "_LPAR")


def column(scan: Scan, match: Match) -> Token:
    name = only_word(match, scan.text[scan.position : match.end], scan.position)
    scan.column = scan.schema.by_name[name]
    scan.columns.append(name)
    if len(scan.columns) > limits.MAX_TESTS:
        scan.refuse("too-large", f"a rule names at most {limits.MAX_TESTS:,} columns", "split it")
    return scan.emit("COLUMN", match.end, scan.column)


def bare_column(
    scan: Scan, keyword: re.Match[str] | None, literal: re.Match[str] | None
) -> Token | None:
    """The column spelt here, unless the keyword or literal that also matches is what was meant."""
    name = scan.schema.vocabulary.longest_at(scan.text, scan.position)
    if name is None:
        return None
    if literal and literal.end() >= name.end:
        return _numeral(scan, name) if literal.end() == name.end else None
    if keyword and keyword.end() >= name.end and not _outranks(scan, name, keyword):
        return None
    if scan.subject_is_numeral and scan.in_predicate:
        _refuse_numeral(scan, name)
    return column(scan, name)


def _numeral(scan: Scan, name: Match) -> Token | None:
    """With a column `2019`, the numeral names it in `2019 > 5` and not in `Age > 2019`."""
    if scan.in_predicate and not scan.subject_is_numeral:
        return None
    if scan.in_predicate or scan.previous not in _BEFORE_TEST:
        _refuse_numeral(scan, name)
    scan.subject_is_numeral = True
    return column(scan, name)


def _refuse_numeral(scan: Scan, name: Match) -> NoReturn:
    message = "a numeral in this test could be a number or a column"
    scan.refuse("ambiguous", message, "put column names in backticks", name.end)


def _outranks(scan: Scan, name: Match, keyword: re.Match[str]) -> bool:
    """With a column `range`, that word names it in `range > 5` and not in `x is range [1, 2]`."""
    follows_verb = scan.previous in ("_IS", "_IS_NOT", "_NOT") and scan.in_predicate
    if keyword.end() > name.end or keyword.lastgroup == "FUNCTION" or follows_verb:
        return False
    return scan.operator_follows(name.end) or bool(_ASIDE.match(scan.text, name.end))


def unknown_words(scan: Scan) -> Token:
    """All the words up to the next keyword, so that an error can show the whole name."""
    text, start = scan.text, scan.position
    if not (word := _WORD.match(text, start)):
        suggestion = "remove it, or quote the text that holds it"
        scan.refuse("syntax", f"unexpected {text[start]!r}", suggestion)
    while word:
        end = word.end()
        continues = text[end : end + 1] == " " and not keywords().match(text, end + 1)
        word = _WORD.match(text, end + 1) if continues else None
    scan.column = None
    return scan.emit("NAME", end, text[start:end])
