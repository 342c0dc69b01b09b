"""What is asked about each column, and the rules that the answers support.

The model favours some answers whatever it is asked: yes, the first one listed, a common word.
So only contrasts count. Each table of answers has its row and column means taken out, which
cancels any liking for a class or for a value and leaves how the two go together.
"""

import datetime
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulec.grammar.nodes import (
    Call,
    Compare,
    Condition,
    Date,
    Field,
    Not,
    Number,
    OneOf,
    Similar,
    TextMatch,
)
from rulec.llm.brief import Brief, Profile
from rulec.llm.local.oracle import Answer, Question
from rulec.llm.local.wording import Wording, mentions

Answers = Mapping[Question, Answer]
Shares = Sequence[tuple[str, float]]

# Values and words asked about in one brief. This bounds the time that a fit takes.
_FACTS_PER_BRIEF = 300
_FEWEST_FACTS = 4
_RAREST_SHARE = 0.005
_COMMONEST_WORD = 0.9
# The model is as sure of names and words as of anything, and right less often.
_TRUST_IN_TEXT = 0.4
# A rule on a number holds for about this share of the rows.
_TAIL_SHARES = (0.2, 0.25, 0.3, 0.4, 0.5)


@dataclass(frozen=True)
class Offer:
    condition: Condition
    label: int
    evidence: float
    """How far the condition moves the model's log odds of the class, as far as it is trusted."""


class Topic(ABC):
    questions: Sequence[Question]
    follow_ups: Sequence[Question] = ()
    """Asked only if the answers to `questions` call for them."""

    def needs_follow_ups(self, answers: Answers) -> bool:
        return False

    @abstractmethod
    def offers(self, answers: Answers, chance: random.Random) -> Iterator[Offer]:
        """Rules for one member. `chance` makes them differ from another's."""


def column_topics(brief: Brief, wording: Wording) -> list[Topic]:
    topics: list[Topic] = []
    lists: list[tuple[type[Values] | type[Words], Profile, Shares]] = []
    for profile in brief.profiles:
        values = _common_values(profile)
        if not _is_coded(profile, values) and len({q for _, q in _quantiles(profile)}) > 1:
            topics.append(Trend(profile, wording))
        if profile.column.kind != "number" or _is_coded(profile, values):
            lists += [(Values, profile, values), (Words, profile, _common_words(profile))]
    lists = [entry for entry in lists if len(entry[2]) > 1]
    most = _longest_list([len(shares) for _, _, shares in lists])
    for kind, profile, shares in lists:
        topics.append(kind(profile, [fact for fact, _ in shares[:most]], wording, brief.sql_only))
    return topics


class Trend(Topic):
    """A number, a date or a text's length: which classes does a greater value favour?"""

    def __init__(self, profile: Profile, wording: Wording) -> None:
        field = Field(profile.column.name, profile.column.kind)
        self._subject = Call("length", (field,)) if field.kind == "text" else field
        self._quantiles, self._trust = _quantiles(profile), _trust(profile)
        self._forward = wording.class_given_end(profile.column)
        self._reverse = wording.end_given_class(profile.column)
        self.questions = [*self._forward, *self._reverse]

    def offers(self, answers: Answers, chance: random.Random) -> Iterator[Offer]:
        table = (_table(self._forward, answers) + _table(self._reverse, answers).T) / 2
        for label, slope in enumerate(_contrasts(table)[1].tolist()):
            share = chance.choice(_TAIL_SHARES)
            yield Offer(self._tail(slope > 0, share), label, self._trust * abs(slope))

    def _tail(self, upper: bool, share: float) -> Condition:
        level = 1 - share if upper else share
        _, value = min(self._quantiles, key=lambda pair: abs(pair[0] - level))
        cut = Date(datetime.date.fromisoformat(value)) if isinstance(value, str) else Number(value)
        # Where many rows share the extreme value, none lies beyond it.
        if upper:
            return Compare(">=" if value == self._quantiles[-1][1] else ">", self._subject, cut)
        return Compare("<=" if value == self._quantiles[0][1] else "<", self._subject, cut)


class _Facts(Topic):
    """Things that may be true of a column: which class does each favour, next to the others?"""

    verb: str

    def __init__(
        self, profile: Profile, facts: list[str], wording: Wording, sql_only: bool
    ) -> None:
        self._field = Field(profile.column.name, profile.column.kind)
        self._facts, self._trust, self._sql_only = facts, _trust(profile), sql_only
        self.questions = [wording.class_given_fact(profile.column, self.verb, f) for f in facts]

    def _favoured(self, answers: Answers) -> Iterator[tuple[int, dict[str, float]]]:
        for label, effects in enumerate(_contrasts(_table(self.questions, answers)).T.tolist()):
            pairs = zip(self._facts, effects, strict=True)
            if favoured := {fact: self._trust * effect for fact, effect in pairs if effect > 0}:
                yield label, favoured


class Values(_Facts):
    verb = "is"

    def offers(self, answers: Answers, chance: random.Random) -> Iterator[Offer]:
        for label, favoured in self._favoured(answers):
            # Each member draws its own bar, so a value is listed as often as it is favoured.
            strongest = max(favoured.values())
            bar = chance.uniform(0, strongest)
            listed = [value for value, effect in favoured.items() if effect >= bar]
            yield Offer(self._one_of(listed), label, strongest)

    def _one_of(self, values: Sequence[str]) -> Condition:
        if self._field.kind == "boolean":
            return self._field if values[0] == "true" else Not(self._field)
        if self._field.kind == "number":
            return OneOf(self._field, tuple(sorted(map(float, values))))
        return OneOf(self._field, tuple(sorted(values)))


class Words(_Facts):
    verb = "contains"

    def offers(self, answers: Answers, chance: random.Random) -> Iterator[Offer]:
        for label, favoured in self._favoured(answers):
            word = chance.choices(list(favoured), list(favoured.values()))[0]
            yield Offer(TextMatch("contains", self._field, word), label, favoured[word])
            if not self._sql_only:
                yield Offer(Similar("about", self._field, word, None), label, favoured[word])


def _table(questions: Sequence[Question], answers: Answers) -> NDArray[np.float64]:
    return np.array([answers[question] for question in questions], dtype=np.float64)


def _contrasts(table: NDArray[np.float64]) -> NDArray[np.float64]:
    """Facts by classes, without what belongs to a whole row or column."""
    table = table - table.mean(axis=0)
    # Rounded, so that equal answers leave exactly nothing.
    return np.asarray(table - table.mean(axis=1, keepdims=True)).round(6)


def _common_values(profile: Profile) -> Shares:
    column = profile.column
    if not profile.frequencies and not profile.samples:  # A schema was given, but no rows.
        declared = ("true", "false") if column.kind == "boolean" else column.categories
        return [(value, 1 / len(declared)) for value in declared]
    return [
        (value, share)
        for value, share in profile.frequencies
        if share >= _RAREST_SHARE and (column.kind != "category" or value in column.vocabulary)
    ]


def _common_words(profile: Profile) -> Shares:
    return [pair for pair in profile.words if _RAREST_SHARE <= pair[1] <= _COMMONEST_WORD]


def _trust(profile: Profile) -> float:
    has_many_strings = profile.column.kind == "text" or profile.samples or profile.words
    return _TRUST_IN_TEXT if has_many_strings else 1.0


def _quantiles(profile: Profile) -> Sequence[tuple[float, float | str]]:
    """For text, those of its length, estimated from the samples."""
    if profile.column.kind != "text":
        return profile.quantiles
    lengths = sorted(map(len, profile.samples))
    return [((rank + 0.5) / len(lengths), float(length)) for rank, length in enumerate(lengths)]


def _is_coded(profile: Profile, values: Shares) -> bool:
    """Whether the numbers are names: a flag, or codes that the description spells out."""
    if profile.column.kind != "number" or len(values) < 2:
        return False
    explained = [share for code, share in values if mentions(profile.column.description, code)]
    is_flag = {code for code, _ in profile.frequencies} == {"0", "1"}
    return is_flag or (len(explained) > 1 and sum(explained) > 0.9 * (1 - profile.missing_share))


def _longest_list(lengths: Sequence[int]) -> int:
    """The length to which long lists are cut so that all together fit the budget."""
    most = max(lengths, default=0)
    while most > _FEWEST_FACTS and sum(min(n, most) for n in lengths) > _FACTS_PER_BRIEF:
        most = min(most - 1, _FACTS_PER_BRIEF)
    return most
