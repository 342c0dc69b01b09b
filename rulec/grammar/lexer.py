"""Rule text to tokens. The schema says where a column name or a category ends."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

from lark import Token

from rulec.grammar import limits, quantities, remarks, strings
from rulec.grammar.diagnostics import ErrorCode, Fault, Unreadable, shorten
from rulec.grammar.markup import Emphasis
from rulec.grammar.schema import Column, Schema
from rulec.grammar.spelling import Match
from rulec.grammar.strings import BACKTICKED, QUOTED, VALUE_ENDS
from rulec.grammar.words import COMPARATORS, PREDICATE_STARTS, TEXT_TESTS, keywords

_OPERAND_ENDS = frozenset(
    "COLUMN NAME NUMBER STRING DATE BOOLEAN MISSING PRESENT CLOSE _RPAR _END_BAR SQUARED "
    "OR_MORE OR_LESS EDGES QUALITY".split()  # noqa: SIM905
)
_BEFORE_VALUE = TEXT_TESTS | {
    "_IS",
    "_NOT",
    "EQ",
    "NE",
    "_IN",
    "_NOT_IN",
    "OPEN",
    "_COMMA",
    "_ALSO",
    "_NEITHER",
}
_BEFORE_RANGE = frozenset({"_IS", "EQ", "_IN", "RANGE", "_OUTSIDE", "OPEN", "_NOT", *COMPARATORS})
_OPERAND_STARTS = frozenset({"_LPAR", "FUNCTION", "BOOLEAN"})
_SPACE = re.compile(r"[\s\u200b\ufeff]*")
_DATE = re.compile(r"[0-9]{4}([-/])[0-9]{2}\1[0-9]{2}(?!\w)")
_SLASHED_DATE = re.compile(r"\d{1,2}([-/.])\d{1,2}\1\d{4}(?!\d)")
_WORD = re.compile(r"\w+(?:[-.']\w+)*")
_ASIDE = re.compile(r"\(\s*([<>=!≤≥≠]+)\s*\)")
_PARENTHESIS = re.compile(r"\(((?:[^()]|\([^()]*\))*+)\)")
_RANGE_BRACKET = re.compile(r"[\[{]|\([^()]*(?:,|\sto\s|\d\s?[-–]\s?\d)")
_BRACKET_BODY = re.compile(r"[^\])}]*")
_DASH = re.compile(r"\s*[-–](?=\s*[$€£]?[\d.,]++[%kKM]?(?!\s*[-+*/×^%]\s*[\d(`]|\s*[*/×^]))")
_ALSO = re.compile(r"(?:,\s*(?:or\s+|and\s+)?|(?:or|nor)\s+)[*]*", re.IGNORECASE)
_LIST_SEPARATOR = re.compile(r"(?:[,;]\s*(?:(?:and|or)\s+(?![,\]]))?|(?:and|or)\s)", re.IGNORECASE)
_FINISHED = re.compile(r"[.;]?[\s*_`]*$|(?<=\s)#")


class Lexer:
    """Yields one rule's tokens. With `bare` off, only quoted names and values are known."""

    def __init__(self, text: str, schema: Schema, bare: bool) -> None:
        self.text, self._schema, self._bare = text, schema, bare
        self.position = 0
        self.count = 0
        self.columns: list[str] = []
        self.remarks: list[str] = []
        self._emphasis = Emphasis(text)
        self._previous = self._before_previous = ""
        self._column: Column | None = None
        self._in_predicate = self._in_equality = self._numeral_subject = False
        # For each open bracket: its role, and whether commas in it may separate thousands.
        self._brackets: list[tuple[str, bool]] = []

    def __iter__(self) -> Iterator[Token]:
        text = self.text
        while (start := _SPACE.match(text, self.position).end()) < len(text):  # type: ignore[union-attr]
            self.position = start
            if self._previous not in _OPERAND_ENDS:
                token = self._operand()
            elif _FINISHED.match(text, start) or remarks.STRENGTH.match(text, start):
                return
            else:
                token = self._operator()
            if token is not None:
                yield token
        self.position = len(text)

    def _operand(self) -> Token | None:
        text, start, previous = self.text, self.position, self._previous
        subject = self._column
        wants_string = (
            subject is not None
            and subject.holds_strings
            and self._in_predicate
            and previous in _BEFORE_VALUE
        )
        if quoted := QUOTED.match(text, start):
            value = strings.unquote(quoted[0])
            names = () if wants_string else self._schema.vocabulary.lookup(value)
            if names and (not self._in_predicate or not value[0].isdigit()):
                return self._name(Match(quoted.end(), names))
            return self._emit("STRING", quoted.end(), value)
        if ticked := BACKTICKED.match(text, start):
            value = strings.unescape(ticked[1])
            names = self._schema.vocabulary.lookup(value)
            is_column = bool(names) and not self._in_list and previous not in TEXT_TESTS
            if wants_string and not (is_column and self._schema.by_name[names[0]].holds_strings):
                if value[:1] not in "[\"'":
                    return self._emit("STRING", ticked.end(), value)
            elif names:
                return self._name(Match(ticked.end(), names))
        keyword = keywords().match(text, start)
        if self._bare and subject and wants_string and (token := self._string(subject, keyword)):
            return token
        date = _DATE.match(text, start)
        number = self._number_pattern.match(text, start)
        name = self._schema.vocabulary.longest_at(text, start) if self._bare else None
        if name and self._is_name(name, keyword, date or number):
            return self._name(name)
        if date:
            return self._emit("DATE", date.end(), date[0])
        if number:
            return self._number(number)
        if self._skip_emphasis():
            return None
        if text[start] == "|":
            self._push("BAR")
            return self._emit("BAR", start + 1)
        return self._keyword(keyword) if keyword else self._unknown_words()

    def _operator(self) -> Token | None:
        text, start, previous = self.text, self.position, self._previous
        if self._skip_emphasis():
            return None
        if self._in_list and (separator := _LIST_SEPARATOR.match(text, start)):
            return self._emit("_COMMA", separator.end())
        if self._in_equality and (also := _ALSO.match(text, start)) and self._is_option(also.end()):
            return self._emit("_ALSO", start + len(also[0].rstrip("*")))
        if previous == "NUMBER":
            if self._before_previous in _BEFORE_RANGE and (dash := _DASH.match(text, start)):
                return self._emit("_TO", dash.end())
            if text[start] == "+" and VALUE_ENDS.match(text, start + 1) and text[start - 1] != " ":
                if not text[start + 1 :].lstrip().startswith("("):
                    return self._emit("OR_MORE", start + 1)
        if text[start] == "|" and self._brackets and self._brackets[-1][0] == "BAR":
            self._brackets.pop()
            return self._emit("_END_BAR", start + 1)
        if previous == "COLUMN" and not self._in_predicate and self._starts_value():
            return self._emit("_IS", start)
        keyword = keywords().match(text, start)
        if text[start] == "(" and keyword and keyword.lastgroup != "EDGES":
            return self._parenthesis()
        return self._keyword(keyword) if keyword else self._unknown_words()

    def _parenthesis(self) -> Token | None:
        """After an operand, `(` holds a comparator, a test, a unit or a remark."""
        text, start = self.text, self.position
        if (aside := _ASIDE.match(text, start)) and (sign := keywords().fullmatch(aside[1])):
            return self._emit(str(sign.lastgroup), aside.end())
        if self._in_predicate or self._previous == "_RPAR":
            remark = _PARENTHESIS.match(text, start)
            if (
                remark
                and text[start - 1] in " *_"
                and VALUE_ENDS.match(text, remark.end())
                and remarks.is_remark(remark[1], self._schema, self.columns, after_minus=False)
            ):
                self.remarks.append(remark[1])
                self.position = remark.end()
                return None
        if not self._in_predicate and self._skip_unit(start, None):
            return None
        self._push("_ASIDE")
        return self._emit("_ASIDE", start + 1)

    def _keyword(self, keyword: re.Match[str]) -> Token:
        kind, start, previous = str(keyword.lastgroup), keyword.start(), self._previous
        if kind == "_LPAR":
            is_range = previous in ("RANGE", "_OUTSIDE") and _RANGE_BRACKET.match(self.text, start)
            is_strings = self._column and self._column.holds_strings and keyword[0] != "("
            if is_range or previous in ("_IN", "_NOT_IN") or (is_strings and self._in_predicate):
                kind = "OPEN"
            if is_range and self.text[:start].endswith("range") and keyword[0] == "(":
                self._refuse(
                    "ambiguous", "range(a, b) may or may not hold b", "write [a, b] or [a, b)"
                )
            self._push("FUNCTION" if previous == "FUNCTION" else kind)
        elif kind == "_RPAR" and self._brackets:
            role, _ = self._brackets.pop()
            kind = "CLOSE" if role == "OPEN" else kind
            if role == "FUNCTION" and self._column and self._column.holds_strings:
                self._column = None
        elif kind == "_OR" and keyword[0] == "|" and self._in_list:
            kind = "_COMMA"
        return self._emit(kind, keyword.end(), keyword[0])

    def _string(self, subject: Column, keyword: re.Match[str] | None) -> Token | None:
        """A value of a string column, written without quotes."""
        text, start = self.text, self.position
        is_phrase = self._previous in TEXT_TESTS
        found = None if is_phrase else strings.category_at(text, start, subject)
        if found and not (keyword and self._is_keyword(keyword, found[0], subject)):
            return self._emit("STRING", *found)
        if text[start] in "*_`[({" or (
            keyword
            and not self._in_list
            and not is_phrase
            and keyword.lastgroup not in ("BOOLEAN", "QUALITY")
        ):
            return None
        name = self._schema.vocabulary.longest_at(text, start)
        if (
            name
            and not (self._in_list or is_phrase)
            and self._schema.by_name[name.words[0]].holds_strings
        ):
            return None
        if not (found := strings.bare_value_at(text, start, self._in_list)):
            return None
        # `title is long` and `title contains many words` describe the text instead of quoting it.
        is_literal = self._in_list or (
            self._previous in ("EQ", "NE", *TEXT_TESTS) and " " not in found[1]
        )
        if (subject.kind == "text" or is_phrase) and not (is_literal or found[1].isdigit()):
            self._refuse(
                "ambiguous",
                f'"{shorten(found[1])}" may not be literal text',
                "put it in quotes",
                found[0],
            )
        return self._emit("STRING", *found)

    def _is_keyword(self, keyword: re.Match[str], end: int, subject: Column) -> bool:
        """Settles text that is both a keyword and a category ending at `end`."""
        kind = keyword.lastgroup
        if self._in_list:
            return False
        hides_negation = (
            kind == "_NOT"
            and len(subject.categories) > 2
            and subject.vocabulary.lookup(self.text[keyword.end() : end].strip())
        )
        if hides_negation or (keyword[0].lower() in ("missing", "null") and end == keyword.end()):
            written = shorten(self.text[keyword.start() : end])
            self._refuse(
                "ambiguous",
                f'"{written}" is a category and also a test',
                "quote the category, or put the column in backticks",
                end,
            )
        return keyword.end() > end or (
            kind in ("_IN", "_NOT") and self.text[end:].lstrip()[:1] == "("
        )

    def _is_name(
        self, name: Match, keyword: re.Match[str] | None, literal: re.Match[str] | None
    ) -> bool:
        """Settles text that spells a column and also a keyword, a number or a date."""
        text = self.text
        rest = _SPACE.match(text, name.end).end()  # type: ignore[union-attr]
        if literal and literal.end() >= name.end:
            if literal.end() > name.end or not (self._numeral_subject or not self._in_predicate):
                return False
            if self._in_predicate or self._previous not in (
                "",
                "_IF",
                "_AND",
                "_OR",
                "_NOT",
                "_LPAR",
            ):
                message = f"{literal[0]} could be a number or a column"
                self._refuse("ambiguous", message, "put column names in backticks", name.end)
            self._numeral_subject = True
            return True
        if not keyword or keyword.end() < name.end:
            return True
        if (
            keyword.lastgroup == "FUNCTION"
            or self._previous == "_IS"
            or (self._previous == "_NOT" and self._in_predicate)
        ):
            return False
        following = keywords().match(text, rest)
        is_operator = following is not None and following.lastgroup not in _OPERAND_STARTS
        return keyword.end() == name.end and (
            rest == len(text)
            or is_operator
            or bool(re.match(r"\(\s*[<>=≤≥]", text[rest : rest + 8]))
        )

    def _is_option(self, start: int) -> bool:
        """Whether what follows `or` or a comma is one more value for the same test."""
        text, subject = self.text, self._column
        if self._previous not in ("NUMBER", "STRING", "DATE") or subject is None:
            return False
        start += text[start : start + 1] == "-" and not subject.holds_strings
        literal = (
            QUOTED.match(text, start)
            or _DATE.match(text, start)
            or quantities.NUMBER.match(text, start)
        )
        if literal and VALUE_ENDS.match(text, literal.end()):
            return True
        if ticked := BACKTICKED.match(text, start):
            return ticked[1] in subject.vocabulary and ticked[1] not in self._schema.by_name
        found = strings.category_at(text, start, subject) if self._bare else None
        if found and any(
            self._schema.by_name[name].kind == "boolean"
            for name in self._schema.vocabulary.lookup(found[1])
        ):
            self._refuse(
                "ambiguous",
                f'"{found[1]}" is a category and also a column',
                "quote the category, or put the column in backticks",
                found[0],
            )
        return found is not None

    def _starts_value(self) -> bool:
        """Whether `is` was left out, as in `Age 20-30` or `employment >=7` for a category."""
        if (
            not self._bare
            or self._column is None
            or self._before_previous in ("PLUS", "MINUS", "TIMES", "DIVIDE")
        ):
            return False
        text, start = self.text, self.position
        if self._column.kind == "number":
            return text[start].isdigit() and text[start - 1] == " "
        found = strings.category_at(text, start, self._column)
        keyword = keywords().match(text, start)
        return found is not None and (
            keyword is None or keyword.lastgroup in ("LT", "LE", "GT", "GE")
        )

    def _number(self, number: re.Match[str]) -> Token:
        text, end = self.text, number.end()
        if _SLASHED_DATE.match(text, self.position):
            self._refuse(
                "ambiguous",
                "day and month could be either way round",
                "write the date as 2020-01-31",
                end,
            )
        in_list = bool(self._brackets) and self._brackets[-1][0] in ("OPEN", "FUNCTION")
        stray_comma = not in_list and re.match(r",\d", text[end : end + 2])
        if stray_comma or (
            text[self.position - 1 : self.position] == "," and re.match(r"0\d\d", number["digits"])
        ):
            self._refuse(
                "ambiguous",
                "this comma could mark decimals, thousands or a list",
                "write 1234.5, and a space after a comma in a list",
                end + 2,
            )
        quantity = quantities.quantity_of(number)
        scale = number["scale"]
        if (
            scale
            and scale.endswith("%")
            and self._bare
            and self._schema.vocabulary.longest_at(text, _SPACE.match(text, end).end())
        ):  # type: ignore[union-attr]
            quantity, end = quantities.Quantity(quantity.written), number.end("digits")
        token = self._emit("NUMBER", end, quantity)
        currency = [number["currency"].strip()] if number["currency"] else []
        if not self._skip_unit(end, quantity) and (currency or quantity.power > 0):
            self._check_units(currency, quantity, end)
        return token

    def _skip_unit(self, start: int, quantity: quantities.Quantity | None) -> bool:
        text = self.text
        if not self._bare or not (unit := quantities.unit_at(text, start, self._column)):
            return False
        end, words = unit
        following = keywords().match(text, _SPACE.match(text, end).end())  # type: ignore[union-attr]
        ends_operand = VALUE_ENDS.match(text, end) or (
            following and following.lastgroup not in _OPERAND_STARTS
        )
        is_product = words[0] == "times" and text[end:].lstrip()[:1] == "("
        is_other_column = len(words[0]) < 3 and self._schema.vocabulary.lookup(words[0])
        if not ends_operand or is_product or is_other_column:
            return False
        self._check_units(words, quantity, end)
        self.position = end
        return True

    def _check_units(
        self, units: list[str], quantity: quantities.Quantity | None, end: int
    ) -> None:
        if self._column and (own := quantities.unit_conflict(units, quantity, self._column)):
            self._refuse(
                "ambiguous",
                f'"{self._column.name}" is in {own}',
                "give the number in the column's unit, with no unit after it",
                end,
            )

    def _name(self, match: Match) -> Token:
        start = self.position
        name = strings.only_word(match, self.text[start : match.end], start)
        self._column = self._schema.by_name[name]
        self.columns.append(name)
        if len(self.columns) > limits.MAX_TESTS:
            self._refuse(
                "too-large", f"a rule names at most {limits.MAX_TESTS:,} columns", "split it"
            )
        return self._emit("COLUMN", match.end, self._column)

    def _unknown_words(self) -> Token:
        text, start = self.text, self.position
        if not (word := _WORD.match(text, start)):
            self._refuse(
                "syntax",
                f"unexpected {text[start]!r}",
                "remove it, or quote the text that holds it",
            )
        end = word.end()
        while (
            text[end : end + 1] == " "
            and not keywords().match(text, end + 1)
            and (word := _WORD.match(text, end + 1))
        ):
            end = word.end()
        self._column = None
        return self._emit("NAME", end, text[start:end])

    def _skip_emphasis(self) -> bool:
        start = self.position
        if self.text[start] in "*_`":
            self.position = self._emphasis.skip(start, self._previous in _OPERAND_ENDS)
        return self.position > start

    @property
    def _in_list(self) -> bool:
        return bool(self._brackets) and self._brackets[-1][0] == "OPEN"

    @property
    def _number_pattern(self) -> re.Pattern[str]:
        grouped = not self._brackets or self._brackets[-1][1]
        return quantities.NUMBER if grouped else quantities.UNGROUPED_NUMBER

    def _push(self, role: str) -> None:
        if len(self._brackets) >= limits.MAX_DEPTH:
            self._refuse(
                "too-large", f"brackets nest at most {limits.MAX_DEPTH} deep", "split the rule"
            )
        grouped = True
        if role in ("OPEN", "FUNCTION"):
            # In `[100,200]` the comma separates items; in `[1,000, 2,000]` only the spaced one does.
            body = _BRACKET_BODY.match(self.text, self.position)[0]  # type: ignore[index]
            grouped = bool(re.search(r"[,;]\s|\sto\s|\d\s?[-–]\s?\d", body))
        self._brackets.append((role, grouped))

    def _emit(self, kind: str, end: int, value: Any = None) -> Token:
        token = Token(kind, kind, self.position, end_pos=end)
        token.value = value
        if kind in PREDICATE_STARTS:
            self._in_predicate = True
            self._in_equality = kind in ("_IS", "EQ", "NE", "_IN", "_NOT_IN") or kind in TEXT_TESTS
        elif kind in ("_AND", "_OR"):
            self._in_predicate = self._in_equality = False
        self._before_previous, self._previous = self._previous, kind
        self.position = end
        self.count += 1
        return token

    def _refuse(self, code: ErrorCode, message: str, suggestion: str, end: int = 0) -> NoReturn:
        end = min(max(end, self.position + 1), len(self.text))
        raise Unreadable(Fault(code, message, suggestion, self.position, end))
