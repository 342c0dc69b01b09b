"""Quoted text, and the bare categories that only the schema can delimit."""

import json
import re

from rulec.grammar.diagnostics import Fault, Unreadable, shorten
from rulec.grammar.schema import Column
from rulec.grammar.spelling import Match

QUOTED = re.compile(
    r'"(?:[^"\\]|\\.|"")*+"|\'(?:[^\'\\]|\\.|\'\'|\'(?=\w))*+\'|“[^”]*+”|‘(?:[^’]|’(?=\w))*+’'
)
BACKTICKED = re.compile(r"`((?:[^`\\]|\\.)*+)`")
VALUE_ENDS = re.compile(
    r"[*_`]*\s*(?:$|[,;)\]}(#—&|→]|[.:](?:\s|$)|[-–]+\s|->|(?:and|or|nor|but)\b)", re.IGNORECASE
)
_ITEM = re.compile(r"[^,\])}]+")
_PHRASE = re.compile(
    r"[^\s,()\]]+(?:\s+(?!(?:and|or|but)\b|[-–—#&|])[^\s,()\]]+)*(?<!\.)", re.IGNORECASE
)
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[nrtbf\\\"'`/])")
_SEPARATOR = re.compile(r",\s*|\s+or\s+")


def unescape(text: str) -> str:
    """JSON's escapes, and an escaped quote of any kind. Any other backslash is itself."""
    if "\\" not in text:
        return text
    plain = _ESCAPE.sub(
        lambda match: match[0][1] if match[0][1] in "'`" else json.loads(f'"{match[0]}"'), text
    )
    # Joins escaped surrogate pairs; a lone half cannot be stored in any table.
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def unquote(quoted: str) -> str:
    quote = quoted[0]
    body = re.sub(rf"(\\.)|{quote}({quote})", lambda match: match[1] or match[2], quoted[1:-1])
    return unescape(body)


def only_word(match: Match, written: str, start: int) -> str:
    """The one name or category that was meant."""
    if len(match.words) > 1:
        choices = " or ".join(json.dumps(word, ensure_ascii=False) for word in match.words[:5])
        message = f'"{shorten(written)}" could be {choices}'
        raise Unreadable(Fault("ambiguous", message, "write it exactly", start, match.end))
    return match.words[0]


def category_at(text: str, start: int, column: Column) -> tuple[int, str] | None:
    """A known category written without quotes, if it is the whole value."""
    match = column.vocabulary.longest_at(text, start)
    if not match or not VALUE_ENDS.match(text, match.end):
        return None
    written = text[start : match.end]
    parts = _SEPARATOR.split(written)
    if len(parts) > 1 and all(part in column.vocabulary for part in parts):
        message = f'"{shorten(written)}" could be one category or several'
        raise Unreadable(Fault("ambiguous", message, "quote each category", start, match.end))
    return match.end, only_word(match, written, start)


def bare_value_at(text: str, start: int, in_list: bool) -> tuple[int, str] | None:
    """Unquoted text up to the end of its list item, or of its test."""
    match = (_ITEM if in_list else _PHRASE).match(text, start)
    return (start + len(value), value) if match and (value := match[0].rstrip()) else None
