"""Rules that stand behind a title: `Old age: Age > 50`, `Old (Age > 50)` or `High Age (> 50)`."""

import re
from collections.abc import Collection, Iterator

from rulec.grammar import remarks
from rulec.grammar.printer import quote_name
from rulec.grammar.schema import Schema
from rulec.grammar.spelling import fold
from rulec.grammar.words import COMPARATORS, keywords

_BEFORE = re.compile(r"[*_]{0,3}(?P<title>[^:<>=]{1,80}?)(?:[*_]*:[*_]*|[*_]{2} [-–—]| —)\s+")
_AROUND = re.compile(r"[*_]{0,3}(?P<title>[^:<>=()]{1,80}?)[*_]* \((?P<rule>[^()]+)\)[*_]*")
_QUALIFIES = re.compile(
    r"\b(?:not|never|neither|none|exclu\w+|except\w*|avoid|opposite|against|counter|protective"
    r"|false|all|any|both|above|below|over|under|than)\b|n['’]t\b|(?<!\w)\d",
    re.IGNORECASE,
)
# Before a bracket these may be a part of the rule, or a function that the language lacks.
_OPERATES = re.compile(r"(?i:\b(?:and|or|with|no)\b)|^(?:[a-z_]+|[A-Z_]+)$")


def splits(text: str, schema: Schema) -> Iterator[tuple[str, str]]:
    """Each way to take `text` as a title and a rule."""
    if match := _BEFORE.match(text):
        yield match["title"], text[match.end() :]
    if match := _AROUND.match(text):
        title, rule, rest = match["title"], match["rule"], text[match.end() :]
        opening = keywords().match(rule)
        if opening and (opening.lastgroup in COMPARATORS or opening.lastgroup == "RANGE"):
            if subject := _described_column(title, schema):
                yield title, f"({quote_name(subject)} {rule}){rest}"
        elif not _OPERATES.search(title):
            yield title, f"({rule}){rest}"


def only_names(title: str, schema: Schema, columns: Collection[str]) -> bool:
    """Whether a title adds nothing to a rule on `columns`, as `Women` or `Not` would."""
    named = {match.words[0] for _, match in schema.vocabulary.mentions(title)}
    return (
        named <= set(columns)
        and not _QUALIFIES.search(title)
        and remarks.is_title(title, schema, columns)
    )


def _described_column(title: str, schema: Schema) -> str | None:
    """The column of `High Age` or `Age is high`; `Age gap` is something else."""
    if len(mentions := schema.vocabulary.mentions(title)) != 1:
        return None
    start, match = mentions[0]
    rest = re.sub(r"\b(?:is|are)\b|[*`]", "", title[:start] + title[match.end :])
    is_plain = remarks.PLAIN_ADJECTIVE.fullmatch(key := fold(rest)) and key not in ("no", "none")
    return match.words[0] if is_plain and len(match.words) == 1 else None
