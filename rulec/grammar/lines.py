"""Text to the lines that hold something. A rule that runs on is one line, so no half is kept."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rulec.grammar.markup import BULLET
from rulec.grammar.schema import Schema
from rulec.grammar.words import PREDICATE_STARTS, keywords

LINE_BREAK = re.compile(r"\r\n|\r|\n")
REPLY_BREAK = "====="
_HIDDEN = {"<think>": "</think>", "<!--": "-->"}
_TABLE_RULER = re.compile(r"\|(?: *:?-+:? *\|)++")
_NOT_A_REMARK = re.compile(r"\|[ *]*(?:class|label|prediction|strength)[ *]*\|", re.IGNORECASE)
_ROW_START = re.compile(r"\s*(?P<bullet>\|)\s*(?:\w?\d+\.?\s*\|\s*)?")
_UNFINISHED = re.compile(r"(?:(?:^|\s)(?:and|or|AND|OR(?<!is OR)(?<!= OR)|[&|]{1,2})|[(\[{])$")
_CONTINUATION = re.compile(
    r"\**(?:and|or|but|unless|except|only (?:if|when|for)|provided|&&?|\|\|)\**(?:\s|$)|[)\]}]",
    re.IGNORECASE,
)
_QUOTE_OR_HASH = re.compile(r'"(?:[^"\\]|\\.)*+"?|`(?:[^`\\]|\\.)*+`?|(?<!\S)#')
_ORDINAL = re.compile(r"(?<=[^\W\d] )#\d")
_SIGN = re.compile(r"\w\W{0,8}?(?:[<>=≤≥≠]|\bin \[)|\bbetween -?\d")


@dataclass(frozen=True, slots=True)
class Line:
    """One line, or several that continue each other."""

    number: int
    last_number: int
    source: str
    offset: int
    """Where the text starts, past any bullet."""
    has_bullet: bool
    text: str
    comment_start: int
    """Where in the text a `#` opens a comment; its length if none does."""

    @property
    def code(self) -> str:
        return self.text[: self.comment_start].rstrip()

    @property
    def indent(self) -> int:
        return len(self.source[: len(self.source) - len(self.source.lstrip())].expandtabs(4))


def split_lines(text: str, schema: Schema) -> Iterator[Line]:
    group: list[Line] = []
    comments: list[Line] = []
    open_lists = 0
    for line in _visible_lines(text, schema):
        if line.comment_start == 0:
            comments.append(line)
            continue
        is_cut_off = comments and (line.has_bullet or comments[-1].text.startswith("##"))
        if group and not is_cut_off and _continues(group[-1], line, open_lists > 0, schema):
            group += comments
        else:
            yield from [_joined(group), *comments] if group else comments
            group, open_lists = [], 0
        group.append(line)
        comments = []
        open_lists += line.text.count("[") - line.text.count("]")
    yield from [_joined(group), *comments] if group else comments


def is_rule_shaped(text: str, schema: Schema) -> bool:
    """Whether text that may not parse still looks like a test."""
    return bool(_SIGN.search(text[:200])) or _opens_with_test(text.lstrip("*`_("), 0, schema)


def _opens_with_test(text: str, start: int, schema: Schema) -> bool:
    name = schema.vocabulary.longest_at(text, start)
    keyword = name and keywords().match(text[name.end : name.end + 80].lstrip("*`_ "))
    return bool(keyword and keyword.lastgroup in PREDICATE_STARTS and keyword[0] != ":")


def _visible_lines(text: str, schema: Schema) -> Iterator[Line]:
    """Leaves out blank lines, a model's thinking, HTML comments and the heads of tables."""
    sources = LINE_BREAK.split(text.replace("\ufeff", " "))
    closing, in_table = "", False
    for number, source in enumerate(sources, start=1):
        stripped, start = source.strip(), 0
        in_table = in_table and stripped.startswith("|")
        if stripped.startswith(REPLY_BREAK):
            closing = ""
        elif not closing and stripped.startswith("<"):
            closing = next((end for tag, end in _HIDDEN.items() if stripped.startswith(tag)), "")
        if closing and closing in source:
            start, closing = source.index(closing) + len(closing), ""
        if closing or not stripped:
            continue
        if stripped.startswith("|") and any(
            _TABLE_RULER.fullmatch(row.strip()) for row in sources[number - 1 : number + 1]
        ):
            # Each cell after the first is read as a remark, which a class or a strength is not.
            in_table = not _NOT_A_REMARK.search(sources[number - 2] + stripped)
            continue
        bullet = (_ROW_START if in_table else BULLET).match(source, start)
        assert bullet is not None
        body = source[bullet.end() :].rstrip()
        if in_table:
            body = re.sub(r"(?<!\\)\|", "—", body.removesuffix("|")).rstrip()
        if body:
            has_bullet, comment = bullet["bullet"] is not None, _comment_start(body, schema)
            yield Line(number, number, source, bullet.end(), has_bullet, body, comment)


def _comment_start(text: str, schema: Schema) -> int:
    """A `#` in quotes, in `Store #5` or in a column such as `# of visits` opens no comment."""
    if text.startswith("//"):
        return 0
    for match in _QUOTE_OR_HASH.finditer(text) if "#" in text else ():
        start = match.start()
        if (
            match[0] == "#"
            and not _ORDINAL.match(text, start)
            and not _opens_with_test(text, start, schema)
        ):
            return start
    return len(text)


def _continues(last: Line, line: Line, in_list: bool, schema: Schema) -> bool:
    ends_in_colon = line.code.rstrip("*_").endswith(":")
    is_heading = ends_in_colon and not _opens_with_test(line.text, 0, schema)
    if is_heading or line.text.startswith(REPLY_BREAK):
        return False
    if _UNFINISHED.search(last.code[-14:].replace("**", "")):
        return True
    if _CONTINUATION.match(line.text):
        # Past a gap, `But remember that ...` is prose.
        is_near = line.number == last.number + 1
        return is_near or not line.text[:2].istitle() or is_rule_shaped(line.text, schema)
    return in_list and last.code.endswith(",") and not line.has_bullet


def _joined(group: list[Line]) -> Line:
    """The comments move to the end, where they cannot swallow the rest of the rule."""
    first = group[0]
    if len(group) == 1:
        return first
    code = " ".join(filter(None, (line.code for line in group)))
    comments = filter(None, (line.text[line.comment_start :].lstrip("#/ ") for line in group))
    text = f"{code}  # {'; '.join(comments)}".removesuffix("  # ")
    source = first.source[: first.offset] + text
    return replace(
        first, last_number=group[-1].number, source=source, text=text, comment_start=len(code)
    )
