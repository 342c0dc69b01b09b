"""Tokens for quoted text, and for the bare categories that only the schema can delimit."""

import re

from lark import Token

from rulec.grammar import lex_names
from rulec.grammar.diagnostics import shorten
from rulec.grammar.quoting import BACKTICKED, QUOTED, only_word, unescape, unquote
from rulec.grammar.scan import VALUE_ENDS, Scan
from rulec.grammar.schema import Column
from rulec.grammar.spelling import Match
from rulec.grammar.words import EQUALITIES, TEXT_TESTS

_BEFORE_VALUE = EQUALITIES | {"_NOT", "OPEN", "_COMMA", "_ALSO", "_NEITHER"}
_ITEM = re.compile(r"[^,\])}]*[^\s,\])}]")
_PHRASE = re.compile(
    r"[^\s,()\]]+(?:\s+(?!(?:and|or|but)\b|[-–—#&|])[^\s,()\]]+)*(?<!\.)", re.IGNORECASE
)
_SEPARATOR = re.compile(r",\s*|\s+or\s+")
_DESCRIBES = re.compile(
    r" |^(?:(?:digit|number|letter|capital|space|symbol|emoji|keyword)s?|(?:upper|lower)-?case"
    r"|punctuation|empty|blank)$"
)
_QUOTE_IT = "quote the category, or put the column in backticks"


def expecting_column(scan: Scan) -> Column | None:
    """The string column whose value should come next."""
    column = scan.column
    is_due = scan.in_predicate and scan.previous in _BEFORE_VALUE
    return column if is_due and column and column.holds_strings else None


def quoted(scan: Scan) -> Token | None:
    """Text in quotes or backticks: a value where one is due, else a column if it names one."""
    is_value, names = expecting_column(scan) is not None, scan.schema.vocabulary
    if match := QUOTED.match(scan.text, scan.position):
        value = unquote(match[0])
        is_value = is_value or (scan.in_predicate and value[:1].isdigit())
        if not is_value and (found := names.lookup(value)):
            return lex_names.column(scan, Match(match.end(), found))
        return scan.emit("STRING", match.end(), value)
    if not (match := BACKTICKED.match(scan.text, scan.position)):
        return None
    found = names.lookup(value := unescape(match[1]))
    if found and (not is_value or _may_be_compared(scan, found[0])):
        return lex_names.column(scan, Match(match.end(), found))
    is_code_span = not is_value or value[:1] in "[\"'"
    return None if is_code_span else scan.emit("STRING", match.end(), value)


def bare(scan: Scan, subject: Column, keyword: re.Match[str] | None) -> Token | None:
    """A value of a string column, written without quotes."""
    text, start = scan.text, scan.position
    is_phrase = scan.previous in TEXT_TESTS
    found = None if is_phrase else category_at(scan, start, subject)
    if found and not (
        keyword and not scan.in_list and _is_keyword(scan, keyword, found[0], subject)
    ):
        return scan.emit("STRING", *found)
    stands_alone = not (scan.in_list or is_phrase)
    if text[start] in "*_`[({" or (
        stands_alone and keyword and keyword.lastgroup not in ("BOOLEAN", "QUALITY")
    ):
        return None
    name = scan.schema.vocabulary.longest_at(text, start)
    if name and _may_be_compared(scan, name.words[0]):
        return None
    if not (match := (_ITEM if scan.in_list else _PHRASE).match(text, start)):
        return None
    # `title is long` and `title contains many words` describe the text instead of quoting it.
    is_one_word = not _DESCRIBES.search(match[0]) and (
        is_phrase or scan.previous in ("EQ", "NE") or match[0].isdigit()
    )
    if (subject.kind == "text" or is_phrase) and not (scan.in_list or is_one_word):
        message = f'"{shorten(match[0])}" may not be literal text'
        scan.refuse("ambiguous", message, "put it in quotes", match.end())
    return scan.emit("STRING", match.end(), match[0])


def category_at(scan: Scan, start: int, column: Column) -> tuple[int, str] | None:
    """The end and the spelling of a known category, if it is the whole value."""
    match = column.vocabulary.longest_at(scan.text, start)
    if not match or not VALUE_ENDS.match(scan.text, match.end):
        return None
    written = scan.text[start : match.end]
    parts = _SEPARATOR.split(written)
    if len(parts) > 1 and all(part in column.vocabulary for part in parts):
        message = f'"{shorten(written)}" could be one category or several'
        scan.refuse("ambiguous", message, "quote each category", match.end)
    return match.end, only_word(match, written, start)


def is_further_category(scan: Scan, start: int, subject: Column) -> bool:
    """Whether the text after an `or` is one more category, as in `colour is red or blue`."""
    if ticked := BACKTICKED.match(scan.text, start):
        return ticked[1] in subject.vocabulary and ticked[1] not in scan.schema.by_name
    if not scan.bare or not (found := category_at(scan, start, subject)):
        return False
    end, category = found
    names = scan.schema.vocabulary.lookup(category)
    if any(scan.schema.by_name[name].kind == "boolean" for name in names):
        scan.refuse("ambiguous", f'"{category}" is a category and also a column', _QUOTE_IT, end)
    return True


def _may_be_compared(scan: Scan, name: str) -> bool:
    is_free = not scan.in_list and scan.previous not in TEXT_TESTS
    return is_free and scan.schema.by_name[name].holds_strings


def _is_keyword(scan: Scan, keyword: re.Match[str], end: int, subject: Column) -> bool:
    """Settles text that starts with a keyword and also spells a category that ends at `end`."""
    kind, rest = keyword.lastgroup, scan.text[keyword.end() : end].strip()
    hides_negation = (
        kind == "_NOT" and len(subject.categories) > 2 and subject.vocabulary.lookup(rest)
    )
    if hides_negation or (keyword[0].lower() in ("missing", "null") and not rest):
        written = shorten(scan.text[keyword.start() : end])
        scan.refuse("ambiguous", f'"{written}" is a category and also a test', _QUOTE_IT, end)
    opens_list = kind in ("_IN", "_NOT") and scan.text.startswith("(", scan.past_space(end))
    return keyword.end() > end or opens_list
