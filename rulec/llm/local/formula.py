"""Rules over several columns, for classes that are defined by arithmetic.

A small model can recall a definition, but asked for a formula where there is none it invents a
useless one. So it is first asked whether there is one.
"""

import random
import re
from collections.abc import Iterator, Sequence

import numpy as np

from rulec.grammar.diagnostics import RuleError
from rulec.grammar.nodes import Condition
from rulec.grammar.parser import parse_rule
from rulec.grammar.printer import quote_name
from rulec.grammar.schema import Column, Schema
from rulec.llm.brief import Brief
from rulec.llm.local.topics import Answers, Offer, Topic
from rulec.llm.local.wording import Wording

# A formula needs the whole table in view, and a wide table comes in bags larger than this.
_MOST_COLUMNS = 16
_MOST_CLASSES = 8
_LONGEST_VARIABLE = 40
_DEFINITION_EVIDENCE = 10.0
_WORD = re.compile(r"(?:math\.|np\.)?(\w+)")


def formula_topics(brief: Brief, wording: Wording) -> list[Topic]:
    numbers = [p.column for p in brief.profiles if p.column.kind == "number"]
    is_small = len(brief.profiles) <= _MOST_COLUMNS and len(brief.classes) <= _MOST_CLASSES
    return [Formula(numbers, wording)] if is_small and len(numbers) > 1 else []


class Formula(Topic):
    def __init__(self, columns: Sequence[Column], wording: Wording) -> None:
        self._variables: dict[str, Column] = {}
        # Members list the columns in different orders, and should share one question.
        for column in sorted(columns, key=lambda column: column.name):
            name = "_".join(re.findall(r"\w+", column.name[:_LONGEST_VARIABLE]))
            name = name if name.isidentifier() else f"_{name}"
            while name in self._variables:
                name += "_"
            self._variables[name] = column
        self._schema = Schema(columns=tuple(columns))
        self.questions = [wording.is_calculated(self._variables)]
        self.follow_ups = wording.formulas(self._variables)

    def needs_follow_ups(self, answers: Answers) -> bool:
        scores = np.array(answers[self.questions[0]]).reshape(-1, 2)
        calculated, estimated = np.logaddexp.reduce(scores)
        return bool(calculated > estimated)

    def offers(self, answers: Answers, chance: random.Random) -> Iterator[Offer]:
        if self.needs_follow_ups(answers):
            for label, question in enumerate(self.follow_ups):
                if (condition := self._read(str(answers[question]))) is not None:
                    yield Offer(condition, label, _DEFINITION_EVIDENCE)

    def _read(self, line: str) -> Condition | None:
        """None for a line that was cut off or is no rule."""
        code = line.strip()
        if not code.endswith(":"):
            return None
        try:
            return parse_rule(_WORD.sub(self._column_or_word, code[:-1]), self._schema)
        except RuleError:
            return None

    def _column_or_word(self, match: re.Match[str]) -> str:
        column = self._variables.get(match[1])
        return quote_name(column.name) if column else match[1]
