"""Telling a remark beside a rule from a part of the rule."""

import re
from collections.abc import Collection, Iterator

from rulec.grammar import quantities
from rulec.grammar.scan import Scan
from rulec.grammar.schema import Schema
from rulec.grammar.spelling import fold
from rulec.grammar.words import PREDICATE_STARTS, keywords

_GRADE = (
    r"strength[*_]*+\s*+[:=]?[*_]*+\s*+(?P<strength>[0-9]{1,9}(?:\.[0-9]+)?)"
    r"(?:(?:\s*/\s*| (?:out )?of )5)?"
)
STRENGTH = re.compile(
    rf"(?:[,;|–—-]\s*)?[*_]{{0,3}}(?P<open>[(\[{{])?[*_]{{0,3}}{_GRADE}"
    r"(?(open)[\s*_]*[)\]}]|(?=[*_.]*\s*$))[*_]*",
    re.IGNORECASE,
)
STRENGTH_IN_REMARK = re.compile(
    rf"(?:^|[,;(–—-] ?)[*_]{{0,3}}{_GRADE}[*_]*(?=\s*(?:$|[,;:)–—-](?!\d)))", re.IGNORECASE
)
ODD_STRENGTH = re.compile(r"(?:^|[,;(–—] ?)strength\W{0,4}\d", re.IGNORECASE)
_EXPLAINS = (
    r"which|because|as (?:this|these|it|they)|since|then|(?:indicat|suggest|reflect)(?:es|s|ing)"
)
MARKER = re.compile(
    r"(?<=\s)(?:(?P<minus>[-–]|//)\s|--|[*_]?\(|\[(?=[^\W\d]{2}))|—|[:;.]\s|[→⇒]|->"
    rf"|(?:,\s*|(?<=\s))(?=(?i:{_EXPLAINS})\s)"
)
_CONCLUDES = r"(?:then )?(?:predict |(?:the )?(?:class|label|answer|prediction)(?: is| ?[:=]) )?"
_CONCLUSION = re.compile(_CONCLUDES, re.IGNORECASE)
_VERDICT = re.compile(
    r"(?:[→⇒]|->|\b(?:then|class|predicts?|suggests?|indicates?|favou?rs?)\b)"
    rf"\W*{_CONCLUDES}(?:class )?\W*(?P<label>\w[\w -]*?)(?:\W+class)?\W*$",
    re.IGNORECASE,
)
_OPENS_CONDITION = re.compile(
    r"(?:and|or|nor|but|also|if|when|whenever|where|while|until|provided|assuming|given"
    r"|with|without|for|among|only(?!(?: \S+){3})|in(?! (?:the|both|all|most|line|an?|\w+ing)\b)"
    r"|negated|inverted|reversed|otherwise|else|not\W*$"
    # These would change the number or the value before them.
    r"|plus|minus|times|divided|multiplied|per|squared|log|thousands?|millions?|billions?"
    r"|percent(?:ile)?|standard deviations?|z-scores?$|absolute value|exclusive of|strict$"
    r")(?![\w-])",
    re.IGNORECASE,
)
_HOLDS_CONDITION = re.compile(
    r"(?<!-)>|[<=≤≥≠∈|]|&&|\bonly\W*$|^then\b.*\b(?:not|else|otherwise)\b"
    r"|\b(?:unless|except|excluding|only (?:if|when|where|for|in|among|with|those)"
    # These would move the end of a range, or change the scale.
    r"|not including|including \d+$|(?:^|(?:bounds?|ends?|\d) )(?:ex|in)clu(?:sive|ded)$"
    r"|log[ -](?:transform\w*|scale))\b",
    re.IGNORECASE,
)
_BOUND = re.compile(
    r"(?:(?P<L>(?:less|fewer|lower) than|at most|up to|below|under)"
    r"|(?P<G>(?:more|greater|higher) than|at least|above|over)"
    r"|not|to|max\w*|min\w*|(?:\w+ ){1,2}than|between)"
    r" [-$€£]?(?P<number>\d[\d.,]*) ?(?P<unit>\w*)",
    re.IGNORECASE,
)
_LEGEND = re.compile(r"(?P<value>[\w.]+) = (?=[^\W\d]{2})")
_AMOUNT = re.compile(r"\d[\d.,]* ?\w+(?: old)?")
_ARITHMETIC = re.compile(r"[*×^]|\s[-+/÷]\s")
_IDENTIFIER = re.compile(r"[\d(`]|\w+_|[A-Za-z]+\d|\w*[a-z][A-Z]")
# These describe the test before them far more often than they name another column's category.
PLAIN_ADJECTIVE = re.compile(
    "yes|no|none|other|unknown|normal|(very)?(high|low)(er)?|medium|moderate|small|big|large|good"
    "|bad|poor|long|short|young|old|new|elevated"
)
_AROUND_A_GROUP = re.compile(
    r"^(?:not|non|no)[\s-]| (?:patients|people|customers|clients|users|cases)$", re.IGNORECASE
)
_SEXES = {"women": ("female", "f"), "men": ("male", "m"), "female": ("f",), "male": ("m",)}
_LONGEST_REMARK = 1_000


def is_remark(text: str, scan: Scan, after_minus: bool = False) -> bool:
    """Whether `text` cannot be part of the rule that has just been scanned."""
    remark, schema, columns = text.strip(" \t*_()[].;:—–"), scan.schema, scan.columns
    if not remark or (remark == "inclusive" and scan.comparator in ("LE", "GE")):
        return True
    if len(remark) > _LONGEST_REMARK:
        return False
    if (lead := _CONCLUSION.match(remark)) and lead[0]:
        conclusion = remark[lead.end() :]
        return _adds_no_test(f"then {conclusion}", schema, columns) and not _names_a_value(
            conclusion, schema, columns
        )
    legend = _LEGEND.match(remark)
    if legend and legend["value"] in scan.text and not schema.vocabulary.lookup(legend["value"]):
        remark = remark[legend.end() :]
    if (bound := _BOUND.match(remark)) and not _restates(bound, scan):
        return False
    return _adds_no_test(remark, schema, columns) and not (
        after_minus and _may_be_subtracted(remark, schema, columns)
    )


def may_end_range(remark: str, scan: Scan) -> bool:
    """As in `Age is 50 — 60 years`."""
    is_equality = scan.previous == "NUMBER" and scan.in_equality and scan.comparator in ("", "EQ")
    return is_equality and bool(_AMOUNT.fullmatch(remark))


def is_title(text: str, schema: Schema, columns: Collection[str]) -> bool:
    """Whether words before a rule only name it. A title is held to more than a remark is."""
    return (
        not _BOUND.match(text)
        and _adds_no_test(text, schema, columns)
        and not any(_names_a_value(word, schema, columns) for word in text.split())
    )


def verdicts(text: str) -> Iterator[str]:
    """The words that may give a rule's class, as in `bad: Age < 20` or `Age < 20 → bad`."""
    if match := _VERDICT.search(text[-80:]):
        yield match["label"]
    yield text[:80].partition(":")[0].strip('*_"').removeprefix("Class ")


def _adds_no_test(remark: str, schema: Schema, columns: Collection[str]) -> bool:
    return bool(re.search(r"[^\W\d_]{2}", remark)) and not (
        _OPENS_CONDITION.match(remark)
        or _HOLDS_CONDITION.search(remark)
        or quantities.is_unit(remark)
        or _names_a_value(remark, schema, columns)
        or _tests_a_column(remark, schema, columns)
    )


def _restates(bound: re.Match[str], scan: Scan) -> bool:
    """`seconds > 300 (over 5 minutes)` says one thing twice; `(under 9 minutes)` would add one."""
    direction = scan.comparator[:1]
    if scan.column is None or not bound.groupdict().get(direction):
        return False
    is_repeated = scan.text.count(bound["number"], 0, scan.position) > 0
    return is_repeated or bool(quantities.unit_conflict([bound["unit"]], None, scan.column))


def _names_a_value(remark: str, schema: Schema, columns: Collection[str]) -> bool:
    """`Age > 50 (male)` and `Age > 50 (not smoker)` may each be two tests."""
    key = fold(_AROUND_A_GROUP.sub("", remark))
    if PLAIN_ADJECTIVE.fullmatch(key):
        return False
    singular = key.removesuffix("s")
    for spelling in (key, singular, *_SEXES.get(singular, ())):
        owners = [*schema.category_owners.get(spelling, ())]
        owners += [
            name for name in schema.vocabulary.lookup(spelling)
            if schema.by_name[name].kind == "boolean"
        ]  # fmt: skip
        if owners and not any(owner in columns for owner in owners):
            return True
    return any(name not in columns for name in schema.vocabulary.lookup(remark) if len(name) < 3)


def _tests_a_column(remark: str, schema: Schema, columns: Collection[str]) -> bool:
    for start, name in schema.vocabulary.mentions(remark):
        column, rest = schema.by_name[name.words[0]], remark[name.end :].lstrip(" `*")
        is_value = column.vocabulary.lookup(rest) or PLAIN_ADJECTIVE.fullmatch(fold(rest))
        if start == 0 and is_value and column.name not in columns:
            return True
        keyword = keywords().match(rest)
        if _ARITHMETIC.match(remark, name.end) or re.match(r"\s?[+*]\s?\w", remark[name.end :]):
            return True
        # `Age is a factor` says nothing that could be tested.
        is_testable = column.kind != "number" or re.search(r"\d|missing", rest)
        if keyword and keyword.lastgroup in PREDICATE_STARTS and is_testable:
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
