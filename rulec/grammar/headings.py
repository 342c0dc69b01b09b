"""Recognising the headings of a reply, and which class each one names."""

import re
from dataclasses import dataclass
from typing import Literal

from rulec.grammar.quoting import QUOTED, unquote
from rulec.grammar.schema import Column

_LONGEST_HEADING = 250
_CANONICAL = re.compile(r'Class ("(?:[^"\\]|\\.)*+"):\s*(?:#.*)?')
_MARKED = re.compile(r"#{1,6}\s.*|(?:\d+\.\s+)?(\*\*|__).+\1.{0,30}|.*:[*_]*")
_DECORATION = re.compile(
    r"^#+\s*|\*\*|^__|__(?=:?$)|^[*_](?=.*[*_]:?$)|(?<=\w)[*_](?=:?$)"
    r"|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]"
)
_STEP = re.compile(r"step\s*(?P<number>\d+)\b[.:)]?\s*[-–—]?\s*", re.IGNORECASE)
_RULES = r"(?:conditions?|rules?|criteria|indicators)"
_FILLER = re.compile(
    rf"(?:here are |the )*(?:\d+ |ten |five )?(?:(?:different|inferred|final|numeric|numerical"
    rf"|categorical|combined|additional|other|feature|example) )*{_RULES}",
    re.IGNORECASE,
)
_INTRODUCED = re.compile(
    rf"(?:.*?\b{_RULES}\s+(?:for|of|indicating|suggesting|favou?ring|(?:that )?point(?:ing)? to)\s+"
    r"(?:the\s+)?(?:(?:answer\s+)?(?:class|answer|label)\b)?|(?:for\s+)?(?:answer\s+)?(?:class|label)\b"
    r"|(?:answer|prediction|outcome|target)(?=\s*[:=]\s*\S+(?: \S+)?$))"
    r"\s*[:=]?\s*(?P<label>.+)",
    re.IGNORECASE,
)
_TRAILER = re.compile(
    rf"(?:\s*\([^()]*\)|\s*[-–—:,]?\s+(?:\d+ )?(?:different )?{_RULES}|\s+class)$", re.IGNORECASE
)
_NUMBERED = re.compile(
    r"(?:\d+|[A-Z])\s*(?:[.:]\s+|\s[-–—]\s)(?P<label>.+)|\d+\s*\((?P<inner>.+)\)"
)
_PROSE = re.compile(
    r"(?:(?:key|final|in|some|important|quick) )?(?:reasoning|analysis|thoughts?|notes?|summary"
    r"|explanations?|conclusions?|rationale|answer|observations?|caveats?|remarks?|justification"
    r"|relationships?|examples?|takeaways?|insights?|tips?|why|interpretation|assumptions"
    r"|limitations|next steps|how to|feature (?!interaction|combination|threshold)\w+)\b",
    re.IGNORECASE,
)
_SUMS_UP = re.compile("summary|conclusion|takeaway|final", re.IGNORECASE)
_LEADS_IN = re.compile(r":[*_]*$|^#")
_CLAUSE = re.compile(r"\s(?:is|are)\s|[.!]$|^\(")
_BRACKETED = re.compile(r"^\((.*)\)$")
_ENDS_IN_LABEL = re.compile(r'\((?:class:? )?"?([^()"]+)"?\)$', re.IGNORECASE)
_GLOSS = re.compile(r"(?<=\0)\s*[(:–—-].*")
_DEGREE = re.compile(r"\b(?:very|too|less|least|extremely|somewhat|fairly)\b", re.IGNORECASE)
_EVERY_CLASS = re.compile(
    r"\b(?:each|every|both|per|all)\b.*\b(?:class|answer|label)", re.IGNORECASE
)
_AGAINST = re.compile(
    r"\b(?:not|non|never|against|except|excluding|rules? out|vs|versus|unlikely|less likely"
    r"|opposite|other than|avoid\w*|reduc\w+|lower\w* the)\b|n['’]t\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Heading:
    opens: Literal["class", "prose", "note", "rules", "nothing"]
    """`rules` opens rules of no class yet. A one-line `note`, or `nothing`, keeps the section."""
    label: str | None = None
    is_known: bool = False
    is_explicit: bool = False
    """It says `class` or `conditions for`, so it cannot be a rule or a comment."""


def read_heading(line: str, classes: Column | None, before_list: bool) -> Heading | None:
    """The heading that a stripped line may be. The caller prefers a rule to an inexplicit one."""
    if canonical := _CANONICAL.fullmatch(line):
        return _class_heading([unquote(canonical[1])], classes, is_explicit=True)
    # Only its start tells whether a long line opens a step or a note.
    is_long, line = len(line) > _LONGEST_HEADING, line[:_LONGEST_HEADING]
    text = _DECORATION.sub("", line).strip().rstrip(":").strip()
    whole = _class_heading([line.rstrip(":"), text], classes, is_explicit=False)
    if whole.is_known:
        return whole
    if step := _STEP.match(text):
        rest = read_heading(_BRACKETED.sub(r"\1", text[step.end() :]) + ":", classes, before_list)
        if step["number"] != "1" and rest and rest.opens == "class" and rest.is_explicit:
            return rest
        return Heading("prose" if step["number"] == "1" else "rules", is_explicit=True)
    introduced = None if is_long else _INTRODUCED.fullmatch(text)
    if not introduced and _PROSE.match(text) and ":" in text[:30] and not _LEADS_IN.search(line):
        return Heading("prose" if _SUMS_UP.search(text[:30].partition(":")[0]) else "note")
    is_short = len(text.split()) <= 3 and not _CLAUSE.search(text)
    if is_long or not text or not (is_marked(line) or (before_list and (introduced or is_short))):
        return None
    if _FILLER.fullmatch(text):
        return Heading("nothing")
    if _EVERY_CLASS.search(text):
        return Heading("rules")
    labels = _labels(introduced["label"] if introduced else text)
    if _AGAINST.search(QUOTED.sub("", text[: introduced.start("label")] if introduced else "")):
        labels = [text]
    heading = _class_heading(labels, classes, is_explicit=introduced is not None)
    if not heading.is_known and classes and (bracketed := _ENDS_IN_LABEL.search(text)):
        named = _class_heading([bracketed[1]], classes, is_explicit=False)
        if named.is_known and len(classes.vocabulary.mentions(text)) == 1:
            return named
    if heading.is_known or introduced:
        return heading
    if _PROSE.match(text):
        return Heading("prose")
    return heading if len(text.split()) <= 6 else Heading("rules")


def is_marked(line: str) -> bool:
    """Whether a line is set as a heading: after `#`, in bold, or before a colon."""
    return len(line) <= _LONGEST_HEADING and bool(_MARKED.fullmatch(line))


def frame_of(line: str, classes: Column) -> tuple[str, str] | None:
    """For a heading that mentions one class and does not qualify it: the rest, and the class."""
    text = _DECORATION.sub("", line[:_LONGEST_HEADING])
    if len(mentions := classes.vocabulary.mentions(text)) != 1:
        return None
    start, match = mentions[0]
    frame = f"{text[:start]} {text[match.end :]}"
    if len(match.words) > 1 or _AGAINST.search(frame) or _DEGREE.search(frame):
        return None
    return " ".join(re.findall(r"[^\W\d]+", re.sub(r"\ban\b", "a", frame.lower()))), match.words[0]


def _labels(text: str) -> list[str]:
    """What the label might be, from the whole text down to its core. The last is the likeliest."""
    labels = [text]
    while (shorter := _TRAILER.sub("", labels[-1])) != labels[-1] and shorter:
        labels.append(shorter)
    quoted = QUOTED.findall(text) + re.findall(r"`[^`]+`|^\[[^]]+\]$", labels[-1])
    # What follows a label in brackets or after a dash describes it: `"no" (not diabetic)`.
    if len(quoted) == 1 and not _AGAINST.search(_GLOSS.sub("", text.replace(quoted[0], "\0"))):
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
