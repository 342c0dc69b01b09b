"""Recognising the headings of a reply, and which class each one names."""

import re
from dataclasses import dataclass
from typing import Literal

from rulec.grammar.quoting import QUOTED, unquote
from rulec.grammar.schema import Column

_LONGEST_HEADING = 2_000
_CANONICAL = re.compile(r'Class ("(?:[^"\\]|\\.)*+"):\s*(?:#.*)?')
_MARKED = re.compile(r"#{1,6}\s.*|(?:\d+\.\s+)?(\*\*|__).+\1.{0,30}|.*:[*_]*")
_DECORATION = re.compile(r"^#+\s*|\*\*|^__|__(?=:?$)|^[*_](?=.*[*_]:?$)|(?<=\w)[*_](?=:?$)")
_STEP = re.compile(r"step\s*(?P<number>\d+)\b[.:)]?\s*[-–—]?\s*", re.IGNORECASE)
_RULES = r"(?:conditions?|rules?|criteria|indicators)"
_FILLER = re.compile(
    rf"(?:here are |the )*(?:\d+ |ten |five )?(?:(?:different|inferred|final|numeric|numerical"
    rf"|categorical|combined|additional|other) )*{_RULES}",
    re.IGNORECASE,
)
_INTRODUCED = re.compile(
    rf"(?:.*?\b{_RULES}\s+(?:for|of|indicating|suggesting|favou?ring|(?:that )?point(?:ing)? to)\s+"
    r"(?:the\s+)?(?:(?:answer\s+)?(?:class|answer|label)\b)?|(?:for\s+)?(?:answer\s+)?(?:class|label)\b)"
    r"\s*[:=]?\s*(?P<label>.+)",
    re.IGNORECASE,
)
_TRAILER = re.compile(
    rf"(?:\s*\([^()]*\)|\s*[-–—:,]?\s+(?:\d+ )?(?:different )?{_RULES}|\s+class)$", re.IGNORECASE
)
_NUMBERED = re.compile(r"\d+\s*(?:[.:]\s+|\s[-–—]\s)(?P<label>.+)|\d+\s*\((?P<inner>.+)\)")
_PROSE = re.compile(
    r"(?:reasoning|analysis|thoughts?|notes?|summary|explanations?|conclusions?|rationale|answer"
    r"|observations?|caveats?|remarks?|justification|feature \w+|relationships?|examples?)\b",
    re.IGNORECASE,
)
_EVERY_CLASS = re.compile(
    r"\b(?:each|every|both|per|all)\b.*\b(?:class|answer|label)", re.IGNORECASE
)
_AGAINST = re.compile(r"\b(?:not|non|against|except|excluding|rule out|vs|versus)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Heading:
    opens: Literal["class", "prose", "rules", "nothing"]
    """`rules` opens rules of no class yet; `nothing` leaves the section as it was."""
    label: str | None = None
    is_known: bool = False
    is_explicit: bool = False
    """It says `class` or `conditions for`, so it cannot be a rule or a comment."""


def read_heading(line: str, classes: Column | None, before_list: bool) -> Heading | None:
    """The heading that a stripped line may be. The caller prefers a rule to an inexplicit one."""
    if len(line) > _LONGEST_HEADING:
        return None
    if canonical := _CANONICAL.fullmatch(line):
        return _class_heading([unquote(canonical[1])], classes, is_explicit=True)
    text = _DECORATION.sub("", line).strip().rstrip(":").strip()
    whole = _class_heading([line.rstrip(":"), text], classes, is_explicit=False)
    if whole.is_known:
        return whole
    if step := _STEP.match(text):
        rest = read_heading(text[step.end() :] + ":", classes, before_list)
        if step["number"] != "1" and rest and rest.opens == "class" and rest.is_explicit:
            return rest
        return Heading("prose" if step["number"] == "1" else "rules", is_explicit=True)
    is_marked = bool(_MARKED.fullmatch(line))
    introduced = _INTRODUCED.fullmatch(text)
    if not text or not (is_marked or (before_list and (introduced or len(text.split()) <= 3))):
        return Heading("prose") if _PROSE.match(text) and ":" in text[:30] else None
    if _FILLER.fullmatch(text):
        return Heading("nothing")
    if _EVERY_CLASS.search(text):
        return Heading("rules")
    labels = _labels(introduced["label"] if introduced else text)
    if _AGAINST.search(QUOTED.sub("", text[: introduced.start("label")] if introduced else "")):
        labels = [text]
    heading = _class_heading(labels, classes, is_explicit=introduced is not None)
    if heading.is_known or introduced:
        return heading
    if _PROSE.match(text):
        return Heading("prose")
    return heading if len(text.split()) <= 6 else Heading("rules")


def _labels(text: str) -> list[str]:
    """What the label might be, from the whole text down to its core. The last is the likeliest."""
    labels = [text]
    while (shorter := _TRAILER.sub("", labels[-1])) != labels[-1] and shorter:
        labels.append(shorter)
    quoted = QUOTED.findall(text) + re.findall(r"`[^`]+`|^\[[^]]+\]$", labels[-1])
    if len(quoted) == 1 and not _AGAINST.search(text.replace(quoted[0], "")):
        inner = quoted[0][1:-1] if quoted[0][0] in "`[" else unquote(quoted[0])
        return [text, inner]
    if (numbered := _NUMBERED.fullmatch(text)) and (
        label := numbered["label"] or numbered["inner"]
    ):
        # `Class 1: yes` counts the classes; `Class 1 (default)` may name one.
        return [*_labels(label), *labels] if numbered["inner"] else [text, *_labels(label)]
    return labels


def _class_heading(labels: list[str], classes: Column | None, is_explicit: bool) -> Heading:
    for label in labels if classes else ():
        assert classes is not None
        if len(matches := classes.vocabulary.lookup(label) or classes.same_number(label)) == 1:
            return Heading("class", matches[0], True, is_explicit)
    return Heading("class", labels[-1], False, is_explicit)
