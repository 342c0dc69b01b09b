"""Rule text to tokens. The same sign means one thing before an operand and another after it."""

import re
from collections.abc import Iterator

from lark import Token

from rulec.grammar import dates, lex_names, lex_numbers, lex_strings, quantities, remarks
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
_COLUMN_NOUN = re.compile(r"(?:column|field|feature)(?= )")
_FRACTION = re.compile(r"(?:%|cent|\.\d+|/\d+)\W*$")
_FINISHED = re.compile(r"[.;]?[\s*_`]*+$|(?<=\s)#")


class Lexer:
    """Yields one rule's tokens, and stops before a closing comment or strength."""

    def __init__(self, scan: Scan) -> None:
        self._scan, self._emphasis = scan, Emphasis(scan.text)
        self.remarks: list[str] = []
        self._depths_with_or: set[int] = set()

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
        date = dates.DATE.match(text, start)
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
            if _OR_MORE.match(text, start) and self._ends_value(start + 1):
                token = scan.emit("OR_MORE", start + 1)
                lex_numbers.skip_unit(scan, None)
                return token
        if scan.previous == "CLOSE" and lex_numbers.skip_unit(scan, None):
            return None
        if text[start] == "|" and scan.role == "BAR":
            scan.brackets.pop()
            return scan.emit("_END_BAR", start + 1)
        keyword = keywords().match(text, start)
        if scan.previous == "COLUMN" and scan.bare and (noun := _COLUMN_NOUN.match(text, start)):
            scan.position = noun.end()
            return None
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
            if remark and ends_test and remarks.is_remark(remark[1], scan):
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
            self._depths_with_or.discard(len(scan.brackets))
            role = scan.brackets.pop().role
            kind = "CLOSE" if role == "OPEN" else kind
            if role == "FUNCTION" and scan.column and scan.column.holds_strings:
                scan.column = None
        elif kind in ("_AND", "_OR"):
            self._check_grouping(kind, keyword)
        elif keyword[0].lower() == "of" and not _FRACTION.search(scan.text[: scan.position][-12:]):
            scan.refuse("syntax", '"of" multiplies only a fraction', "write *", keyword.end())
        return scan.emit(kind, keyword.end(), keyword[0])

    def _check_grouping(self, kind: str, keyword: re.Match[str]) -> None:
        """In `a or b, and c` the comma says one grouping and precedence the other."""
        depth, is_loose = len(self._scan.brackets), keyword[0].lower().startswith((",", "but"))
        if kind == "_OR" and not is_loose:
            self._depths_with_or.add(depth)
        elif kind == "_AND" and is_loose and depth in self._depths_with_or:
            message = "this may apply to both sides of the `or`, or only to the last"
            self._scan.refuse("ambiguous", message, "add brackets", keyword.end())

    def _ends_value(self, position: int) -> bool:
        scan = self._scan
        unit = scan.bare and quantities.unit_at(scan.text, position, scan.column)
        is_unit = unit and not scan.schema.vocabulary.longest_at(
            scan.text, scan.past_space(position)
        )
        return bool(VALUE_ENDS.match(scan.text, unit[0] if unit and is_unit else position))

    def _opens_list(self, bracket: str) -> bool:
        """Whether a bracket holds values or the ends of a range, not a group."""
        scan = self._scan
        if scan.previous in ("RANGE", "_OUTSIDE"):
            if bracket == "(" and scan.text.endswith("range", 0, scan.position):
                message = "range(a, b) may or may not hold b"
                scan.refuse("ambiguous", message, "write range [a, b] or range [a, b)")
            # In canonical text, a round bracket here only groups the low end.
            is_group = bracket == "(" and not scan.bare
            return not is_group and bool(_RANGE_BRACKET.match(scan.text, scan.position))
        is_strings = bracket != "(" and lex_strings.expecting_column(scan) is not None
        return is_strings or scan.previous in ("_IN", "_NOT_IN")

    def _is_option(self, start: int) -> bool:
        """Whether what follows `or` or a comma is one more value for the same test."""
        scan, text = self._scan, self._scan.text
        follows_literal = scan.previous in ("NUMBER", "STRING", "DATE")
        if not follows_literal or scan.column is None or scan.role == "FUNCTION":
            return False
        start += text.startswith("-", start) and not scan.column.holds_strings
        # In canonical text, a number or a date after `or` opens the next test.
        for pattern in (QUOTED, dates.DATE, quantities.NUMBER) if scan.bare else (QUOTED,):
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
