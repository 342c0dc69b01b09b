"""Quoted names and text."""

import json
import re

from rulec.grammar.diagnostics import Fault, Unreadable, shorten
from rulec.grammar.spelling import Match

QUOTED = re.compile(
    r'"(?:[^"\\]|\\.|"")*+"|\'(?:[^\'\\]|\\.|\'\'|\'(?=\w))*+\'|“[^”]*+”|‘(?:[^’]|’(?=\w))*+’'
)
BACKTICKED = re.compile(r"`((?:[^`\\]|\\.)*+)`")
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[nrtbf\\\"'`/])")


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
