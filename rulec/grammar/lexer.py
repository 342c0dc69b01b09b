"""Rule text to tokens. The same sign means one thing before an operand and another after it."""

import re
from collections.abc import Iterator

from lark import Token

from rulec.grammar import lex_names, lex_numbers, lex_strings, quantities, remarks
from rulec.grammar.markup import Emphasis
from rulec.grammar.quoting import QUOTED
from rulec.grammar.scan import VALUE_ENDS, Scan
from rulec.grammar.words import COMPARATORS, EQUALITIES, keywords

_BEFORE_RANGE = frozenset({"RANGE", "_OUTSIDE", "OPEN", "_NOT", *EQUALITIES, *COMPARATORS})
_BRACKETED_SIGN = re.compile(r"\(\s*([<>=!≤≥≠]+)\s*\)")
_PARENTHESIS = re.compile(r"(?<=[ *_])\(((?:[^()]|\([^()]*\))*+)\)")
_RANGE_BRACKET = re.compile(r"[\[{]|\([^()]*(?:,|\sto\s|\d\s?[-–]\s?\d)")
_RANGE_DASH = re.compile(r"[-–](?=\s*[$€£]?[\d.,]++[%kKM]?+(?!\s*[-+%]\s*[\d(`]|\s*[*/×^]))")
_OR_MORE = re.compile(r"(?<=\S)\+(?!\s*\()")
_ALSO = re.compile(r"(,\s*(?:or\s+|and\s+)?|(?:or|nor)\s+)\**", re.IGNORECASE)
_LIST_SEPARATOR = re.compile(r"[,;|]\s*(?:(?:and|or)\s+(?![,\]]))?|(?:and|or)\s", re.IGNORECASE)
_FINISHED = re.compile(r"[.;]?[\s*_`]*$|(?<=\s)#")


class Lexer:
    """Yields one rule's tokens, and stops before a closing comment or strength."""

    def __init__(self, scan: Scan) -> None:
        self._scan, self._emphasis = scan, Emphasis(scan.text)
        self.remarks: list[str] = []

    def __iter__(self) -> Iterator[Token]:
        scan, text = self._scan, self._scan.text
        while (start := scan.past_space(scan.position)) < len(text):
            scan.position = start
            if not scan.after_operand:
                token = self._operand()
            elif _FINISHED.match(text, start) or remarks.STRENGTH.match(text, start):
                return
            else:
                token = self._operator()
            if token is not None:
                yield token
        scan.position = len(text)

    def _operand(self) -> Token | None:
        scan = self._scan
        text, start = scan.text, scan.position
        if text[start] in "`\"'“‘" and (token := lex_strings.quoted(scan)):
            return token
        keyword = keywords().match(text, start)
        date = lex_numbers.DATE.match(text, start)
        number = lex_numbers.number_at(scan)
        if scan.bare:
            subject = lex_strings.expecting_column(scan)
            token = lex_strings.bare(scan, subject, keyword) if subject else None
            if token := token or lex_names.bare_column(scan, keyword, date or number):
                return token
        if date:
            return scan.emit("DATE", date.end(), date[0])
        if number:
            return lex_numbers.number(scan, number)
        if self._skip_emphasis():
            return None
        if text[start] == "|":
            scan.open("BAR")
            return scan.emit("BAR", start + 1)
        return self._keyword(keyword) if keyword else lex_names.unknown_words(scan)

    def _operator(self) -> Token | None:
        scan = self._scan
        text, start = scan.text, scan.position
        if self._skip_emphasis():
            return None
        if scan.in_list and (separator := _LIST_SEPARATOR.match(text, start)):
            return scan.emit("_COMMA", separator.end())
        if scan.in_equality and (also := _ALSO.match(text, start)) and self._is_option(also.end()):
            return scan.emit("_ALSO", also.end(1))
        if scan.previous == "NUMBER":
            if scan.before_previous in _BEFORE_RANGE and _RANGE_DASH.match(text, start):
                return scan.emit("_TO", start + 1)
            if _OR_MORE.match(text, start) and VALUE_ENDS.match(text, start + 1):
                return scan.emit("OR_MORE", start + 1)
        if text[start] == "|" and scan.role == "BAR":
            scan.brackets.pop()
            return scan.emit("_END_BAR", start + 1)
        keyword = keywords().match(text, start)
        if scan.previous == "COLUMN" and self._omits_verb(keyword):
            return scan.emit("_IS", start)
        if text[start] == "(" and keyword and keyword.lastgroup != "EDGES":
            return self._parenthesis()
        return self._keyword(keyword) if keyword else lex_names.unknown_words(scan)

    def _parenthesis(self) -> Token | None:
        """After an operand, `(` holds a comparator, a remark, a unit or a test."""
        scan = self._scan
        text, start = scan.text, scan.position
        if (held := _BRACKETED_SIGN.match(text, start)) and (sign := keywords().fullmatch(held[1])):
            return scan.emit(str(sign.lastgroup), held.end())
        if scan.in_predicate:
            remark = _PARENTHESIS.match(text, start)
            ends_test = remark and VALUE_ENDS.match(text, remark.end())
            if remark and ends_test and remarks.is_remark(remark[1], scan.schema, scan.columns):
                self.remarks.append(remark[1])
                scan.position = remark.end()
                return None
        elif lex_numbers.skip_unit(scan, None):
            return None
        scan.open("_ASIDE")
        return scan.emit("_ASIDE", start + 1)

    def _keyword(self, keyword: re.Match[str]) -> Token:
        scan, kind = self._scan, str(keyword.lastgroup)
        if kind == "_LPAR":
            kind = "OPEN" if self._opens_list(keyword[0]) else kind
            scan.open("FUNCTION" if scan.previous == "FUNCTION" else kind)
        elif kind == "_RPAR" and scan.brackets:
            role = scan.brackets.pop().role
            kind = "CLOSE" if role == "OPEN" else kind
            if role == "FUNCTION" and scan.column and scan.column.holds_strings:
                scan.column = None
        return scan.emit(kind, keyword.end(), keyword[0])

    def _opens_list(self, bracket: str) -> bool:
        """Whether a bracket holds values or the ends of a range, not a group."""
        scan = self._scan
        if scan.previous in ("RANGE", "_OUTSIDE"):
            if bracket == "(" and scan.text.endswith("range", 0, scan.position):
                message = "range(a, b) may or may not hold b"
                scan.refuse("ambiguous", message, "write range [a, b] or range [a, b)")
            return bool(_RANGE_BRACKET.match(scan.text, scan.position))
        is_strings = bracket != "(" and lex_strings.expecting_column(scan) is not None
        return is_strings or scan.previous in ("_IN", "_NOT_IN")

    def _is_option(self, start: int) -> bool:
        """Whether what follows `or` or a comma is one more value for the same test."""
        scan, text = self._scan, self._scan.text
        if scan.previous not in ("NUMBER", "STRING", "DATE") or scan.column is None:
            return False
        start += text.startswith("-", start) and not scan.column.holds_strings
        for pattern in (QUOTED, lex_numbers.DATE, quantities.NUMBER):
            if (literal := pattern.match(text, start)) and VALUE_ENDS.match(text, literal.end()):
                return True
        return lex_strings.is_further_category(scan, start, scan.column)

    def _omits_verb(self, keyword: re.Match[str] | None) -> bool:
        """As in `Age 20-30`, or in `employment >=7` where that is a category."""
        scan = self._scan
        is_operand = scan.before_previous in ("PLUS", "MINUS", "TIMES", "DIVIDE")
        if not scan.bare or scan.in_predicate or scan.column is None or is_operand:
            return False
        if scan.column.kind == "number":
            return scan.text[scan.position].isdigit() and scan.text[scan.position - 1] == " "
        may_be_category = keyword is None or keyword.lastgroup in ("LT", "LE", "GT", "GE")
        return may_be_category and bool(lex_strings.category_at(scan, scan.position, scan.column))

    def _skip_emphasis(self) -> bool:
        scan, start = self._scan, self._scan.position
        if scan.text[start] in "*_`":
            scan.position = self._emphasis.skip(start, scan.after_operand)
        return scan.position > start
