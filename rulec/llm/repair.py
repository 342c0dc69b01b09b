"""One member's rules: read from its reply, with the broken ones sent back or dropped."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rulec.grammar.document import Rejected, Rule, read_document
from rulec.grammar.nodes import needs_embeddings
from rulec.grammar.printer import heading_text, to_text
from rulec.grammar.schema import Schema
from rulec.llm.brief import Brief
from rulec.llm.copying import copies_a_row
from rulec.llm.log import DiscardedReply, DroppedRule, RepairedRule
from rulec.llm.prompts import LONGEST_BROKEN_RULE, BrokenRule, repair_prompt
from rulec.llm.provider import Request, Response
from rulec.llm.quoting import StandIns, excerpt

_MOST_REPAIRS = 60
_RECORDED_TEXT = 60
_RECORDED_REASON = 160
_TAG = re.compile(r'^[-*> \t]*R(\d{1,4})(?:, for the class ".*?")?[*:.)]+ *', re.MULTILINE)
_GIVES_UP = re.compile(r"\**drop[*.\s]*$", re.IGNORECASE | re.MULTILINE)
_LITERAL = re.compile(r"(?<![\w.])\d[\d.]*|\"[^\"]*\"")
_NAME_START = re.compile(r"(?<![^\W_])\S")


@dataclass
class _Place:
    """A line of the first reply, and the latest reading of it."""

    first: Rule | Rejected
    latest: Rule | Rejected
    given_up: bool = False


class MemberDraft:
    def __init__(self, member: int, brief: Brief, schema: Schema, stand_ins: StandIns) -> None:
        self._member, self._brief, self._schema, self._stand_ins = member, brief, schema, stand_ins
        self.rules: list[Rule] = []
        self.repaired: list[RepairedRule] = []
        self.dropped: list[DroppedRule] = []
        self.discarded: list[DiscardedReply] = []

    def write(self, request: Request, ask: Callable[[Request], Response], repairs: int) -> None:
        if (reply := self._whole(ask(request), "")) is None:
            return
        places = [_Place(line, line) for line in self._read(reply, None, self._schema)]
        if not places:
            self._discard("the reply holds no rules")
        for attempt in range(1, repairs + 1):
            if not (broken := [place for place in places if self._repairable(place)]):
                break
            broken = broken[:_MOST_REPAIRS]
            prompt = repair_prompt(self._brief, [self._as_shown(p) for p in broken], attempt)
            if answer := self._whole(ask(Request(prompt, self._member)), "in repair, "):
                self._take_repairs(answer, broken)
        for place in places:
            self._conclude(place)

    def _conclude(self, place: _Place) -> None:
        first, latest = place.first, place.latest
        about: dict[str, Any] = {
            "member": self._member,
            "label": first.label,
            "text": _recorded(first.text),
        }
        if isinstance(latest, Rule) and copies_a_row(latest.condition, self._brief):
            self.dropped.append(DroppedRule(**about, reason="it copies an example row"))
        elif (
            isinstance(latest, Rule)
            and self._brief.sql_only
            and needs_embeddings([latest.condition])
        ):
            self.dropped.append(DroppedRule(**about, reason="SQL cannot express `is about`"))
        elif isinstance(latest, Rule):
            self.rules.append(latest)
            if isinstance(first, Rejected):
                new = _recorded(to_text(latest.condition))
                self.repaired.append(RepairedRule(**about, reason=_reason(first), replacement=new))
        elif isinstance(first, Rejected):
            self.dropped.append(DroppedRule(**about, reason=_reason(first)))

    def _whole(self, response: Response, stage: str) -> str | None:
        if response.fault is not None:
            self._discard(stage + response.fault)
            return None
        return self._stand_ins.restore(response.text)

    def _discard(self, reason: str) -> None:
        reason = excerpt(reason, _RECORDED_REASON)
        self.discarded.append(DiscardedReply(member=self._member, reason=reason))

    def _repairable(self, place: _Place) -> bool:
        rule = place.latest
        return (
            isinstance(rule, Rejected)
            and rule.label is not None
            and not place.given_up
            and len(self._stand_ins.shorten(rule.text)) <= LONGEST_BROKEN_RULE
            and not self._names_excluded_column(rule.text)
        )

    def _names_excluded_column(self, text: str) -> bool:
        if len(self._schema.usable) == len(self._schema.columns):
            return False
        end = 0
        for start in _NAME_START.finditer(text):
            if start.start() >= end and (
                match := self._schema.vocabulary.longest_at(text, start.start())
            ):
                end = match.end
                if any(self._schema.by_name[name].excluded for name in match.words):
                    return True
        return False

    def _as_shown(self, place: _Place) -> BrokenRule:
        # Diagnosed again with only what the prompt shows, so that no suggestion can give away an
        # excluded column or a rare category.
        shown = Schema(columns=tuple(profile.column for profile in self._brief.profiles))
        rule, label = place.latest, place.first.label or ""
        problems = [
            "; ".join(filter(None, [diagnostic.message, diagnostic.suggestion]))
            for again in self._read(f"- {rule.text}", label, shown)
            if isinstance(again, Rejected)
            for diagnostic in again.diagnostics
        ] or ["it does not fit the columns as listed"]
        shorten = self._stand_ins.shorten
        return BrokenRule(label, shorten(rule.text), tuple(map(shorten, problems[:3])))

    def _take_repairs(self, answer: str, broken: list[_Place]) -> None:
        # A repair runs to the next tag, so that one written over two lines is read whole.
        parts = _TAG.split(answer)
        tagged = dict(zip(map(int, parts[1::2]), map(str.strip, parts[2::2]), strict=True))
        if not tagged:
            self._take_untagged(answer, broken)
        for number, place in enumerate(broken, 1):
            text = tagged.get(number, "")
            if _GIVES_UP.match(text):
                place.given_up = True
                continue
            lines = self._read(f"- {text}", place.first.label, self._schema)
            if len(lines) == 1 and lines[0].label == place.first.label:
                place.latest = lines[0]

    def _take_untagged(self, answer: str, broken: list[_Place]) -> None:
        """Without tags, a class's lines are taken in order, if there is one for each fault."""
        labels = dict.fromkeys(place.first.label for place in broken)
        only = next(iter(labels)) if len(labels) == 1 else None
        lines = self._read(answer, only, self._schema)
        for label in labels:
            places = [place for place in broken if place.first.label == label]
            offered = [line for line in lines if line.label == label]
            if len(offered) == len(places):
                for place, line in zip(places, offered, strict=True):
                    place.latest = line

    def _read(self, text: str, label: str | None, schema: Schema) -> list[Rule | Rejected]:
        heading = "" if label is None else heading_text(label) + "\n"
        document = read_document(heading + text, schema, self._brief.classes)
        return sorted([*document.rules, *document.rejected], key=_line)


def _line(rule: Rule | Rejected) -> int:
    return rule.line


def _reason(rule: Rejected) -> str:
    first = rule.diagnostics[0]
    return _recorded(f"{first.code}: {first.message}", _RECORDED_REASON)


def _recorded(text: str, limit: int = _RECORDED_TEXT) -> str:
    """Enough to recognise a rule, but no more than two values: it may be a copied row."""
    text = excerpt(text, limit)
    values = list(_LITERAL.finditer(text))
    return text[: values[2].start()] + "…" if len(values) > 2 else text
