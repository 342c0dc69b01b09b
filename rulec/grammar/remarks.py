"""Telling a remark beside a rule from a part of the rule."""

import re
from collections.abc import Collection

from rulec.grammar.quantities import is_unit
from rulec.grammar.schema import Schema
from rulec.grammar.spelling import fold
from rulec.grammar.words import PREDICATE_STARTS, keywords

STRENGTH = re.compile(
    r"(?:[,;|–—-]\s*)?[*_]*(?P<open>[(\[{])?[*_]*strength[*_]*\s*[:=]?[*_]*\s*"
    r"(?P<strength>[0-9]{1,9}(?:\.[0-9]+)?)(?:\s*/\s*5)?(?(open)\s*[)\]}]|(?=[*_.]*\s*$))[*_]*",
    re.IGNORECASE,
)
MARKER = re.compile(
    r"(?<=\s)(?:(?P<minus>[-–]|//)\s|--|[*_]?\()|—|[:;.]\s|→|->"
    r"|(?:,\s*|(?<=\s))"
    r"(?=(?:which|because|as this|since|(?:indicat|suggest|reflect)(?:es|s|ing))\s)"
)
_OPENS_CONDITION = re.compile(
    r"(?:and|or|nor|but|also|if|when|whenever|where|while|until|provided|assuming|given|only"
    r"|with|without|for|among|plus|minus|times|divided|multiplied|per|squared|log|exclusive"
    r"|negated|inverted|reversed|otherwise|else|then|in(?! (?:the|both|all|most|line|an?)\b)"
    r"|thousands?|millions?|billions?|percent(?:ile)?|standard deviations?|not\W*$)(?![\w-])",
    re.IGNORECASE,
)
_HOLDS_CONDITION = re.compile(
    r"(?<!-)>|[<=≤≥≠∈|]|&&|\b(?:unless|except|excluding|only (?:if|when|for|in))\b|\bonly\W*$",
    re.IGNORECASE,
)
_BOUNDS_NUMBER = re.compile(
    r"(?:not |to |max\w* |min\w* |(?:\w+ ){1,2}than |at (?:least|most) |up to |below |under "
    r"|above |over |between )[-$€£]?\d",
    re.IGNORECASE,
)
_ARITHMETIC = re.compile(r"[*×^]|\s[-+/÷]\s")
_IDENTIFIER = re.compile(r"[\d(`]|\w+_|[A-Za-z]+\d|\w*[a-z][A-Z]")
_WORD_START = re.compile(r"(?<!\w)\w")
# These describe the test before them far more often than they name another column's category.
_PLAIN_ADJECTIVE = re.compile(
    "yes|no|none|other|unknown|normal|(very)?(high|low)|medium|moderate|small|big|large|good|bad"
    "|poor|long|short|young|old|new"
)
_LONGEST_REMARK = 1_000


def is_remark(
    text: str, schema: Schema, columns: Collection[str], after_minus: bool = False
) -> bool:
    """Whether `text` cannot be part of the rule that it follows, which reads `columns`."""
    remark = text.strip(" \t*_().;:—–")
    if not remark:
        return True
    if (
        len(remark) > _LONGEST_REMARK
        or not re.search(r"[^\W\d_]{2}", remark)
        or _OPENS_CONDITION.match(remark)
        or _HOLDS_CONDITION.search(remark)
        or _BOUNDS_NUMBER.match(remark)
        or is_unit(remark)
        or _names_a_value(remark, schema, columns)
        or _tests_a_column(remark, schema)
    ):
        return False
    return not (after_minus and _may_be_subtracted(remark, schema, columns))


def _names_a_value(remark: str, schema: Schema, columns: Collection[str]) -> bool:
    """`Age > 50 (male)` and `Age > 50 (not smoker)` may each be two tests."""
    key = fold(re.sub(r"(?i)^(?:not|non|no)[\s-]", "", remark))
    if _PLAIN_ADJECTIVE.fullmatch(key):
        return False
    for spelling in (key, key.removesuffix("s")):
        owners = [*schema.category_owners.get(spelling, ())]
        owners += [
            name for name in schema.vocabulary.lookup(spelling)
            if schema.by_name[name].kind == "boolean"
        ]  # fmt: skip
        if owners and not any(owner in columns for owner in owners):
            return True
    return any(name not in columns for name in schema.vocabulary.lookup(remark) if len(name) < 3)


def _tests_a_column(remark: str, schema: Schema) -> bool:
    for word in _WORD_START.finditer(remark):
        if not (name := schema.vocabulary.longest_at(remark, word.start())):
            continue
        rest = remark[name.end :].lstrip(" `*")
        keyword = keywords().match(rest)
        if _ARITHMETIC.match(remark, name.end) or re.match(r"\s?[+*]\s?\w", remark[name.end :]):
            return True
        if keyword and keyword.lastgroup in PREDICATE_STARTS:
            is_number = schema.by_name[name.words[0]].kind == "number"
            if not is_number or re.search(r"\d|missing", rest):
                return True
    return False


def _may_be_subtracted(remark: str, schema: Schema, columns: Collection[str]) -> bool:
    """`x > 220 - Agee` is a misspelt column, where `BMI > 30 - obesity` is a remark."""
    if _ARITHMETIC.search(remark) or _IDENTIFIER.match(remark):
        return True
    if name := schema.vocabulary.longest_at(remark, 0):
        is_number = schema.by_name[name.words[0]].kind in ("number", "date")
        return is_number and name.words[0] not in columns
    near = schema.vocabulary.closest(remark, cutoff=0.75)
    return near is not None and near not in columns
