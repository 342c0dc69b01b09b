"""Markdown around and inside a rule."""

import re

BULLET = re.compile(
    r"\s*(?:>\s+)?(?P<bullet>(?:[-*+–]\s+(?:\[[ x]\]\s+)?|[•·▪◦]\s*)(?:\d{1,4}[.)]\s+)?"
    r"|\**\(?\d{1,4}[.)]\**(?:\s+|(?=[A-Za-z`]{2})|$)|[a-z][.)]\s+)?"
    r"(?:\**(?:Rule|Condition)(?: \d+\**(?:[:.]| [-–—])|\**:(?!\**\s*$))\**(?:\s+|$))?"
)
_EMPHASIS = re.compile(r"\*{1,3}|_{1,2}|`")
_MATH = re.compile(r"\$\$?(?=\S)([^$]*[^$\s])\$\$?(?!\d)")
_TYPESET = re.compile(
    r"\\(?:text\w*|math\w+)\{(?P<words>[^{}]*)\}|\\(?P<command>[a-z]+|.)|&(?P<entity>[a-z]+);"
)
_COMMANDS = {
    "le": "<=", "leq": "<=", "ge": ">=", "geq": ">=", "ne": "!=", "neq": "!=", "lt": "<", "gt": ">",
    "in": " in ", "notin": " not in ", "times": "*", "cdot": "*", "land": "&", "wedge": "&",
    "lor": "|", "vee": "|", "neg": "!", "left": "", "right": "", "(": "", ")": "", ",": " ",
    "amp": "&", "nbsp": " ", **{sign: sign for sign in "_%${}<>&|*#"},
}  # fmt: skip


def without_typesetting(text: str) -> str:
    """LaTeX, HTML entities and Markdown's backslashes as the plain signs that they stand for."""

    def plain(match: re.Match[str]) -> str:
        if match["words"] is not None:
            return _TYPESET.sub(plain, match["words"])
        return _COMMANDS.get(match["command"] or match["entity"], match[0])

    return _TYPESET.sub(plain, _MATH.sub(r"\1", text))


class Emphasis:
    """Tracks `**bold**`, `_italics_` and code spans, whose signs also mean other things."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._open: list[str] = []

    def skip(self, position: int, after_operand: bool) -> int:
        """The position past a mark that opens or closes here; `position` if there is none."""
        text = self._text
        if self._open and text.startswith(mark := self._open[-1], position):
            end = position + len(mark)
            # In `**a**2 > b**` the inner signs are a power.
            follows_text = not text[position - 1].isspace()
            if follows_text and not text[end : end + 1].isalnum():
                self._open.pop()
                return end
        if not (match := _EMPHASIS.match(text, position)):
            return position
        mark, end = match[0], match.end()
        if mark != "`" and not self._may_open(mark, position, after_operand):
            return position
        if text.find(mark, end) < 0:
            return position
        self._open.append(mark)
        return end

    def _may_open(self, mark: str, position: int, after_operand: bool) -> bool:
        following = self._text[position + len(mark) : position + len(mark) + 1]
        if not following.strip() or not after_operand:
            return bool(following.strip())
        # `a *b* c` and `a **2` are arithmetic; `a **and** b` and `a > 1 *(high)*` are emphasis.
        stands_apart = self._text[position - 1].isspace() and not following.isdigit()
        return stands_apart and (mark != "*" or following == "(")
