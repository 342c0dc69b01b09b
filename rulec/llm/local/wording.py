"""The words of the questions. Changing one changes the answers: rerun the benchmarks."""

import re
from collections.abc import Mapping, Sequence

from rulec.grammar.schema import Column
from rulec.llm.brief import Brief
from rulec.llm.local.oracle import Question
from rulec.llm.quoting import excerpt, show_text

_LONGEST_TASK = 1_000
_LONGEST_DESCRIPTION = 160
_LONGEST_NAME = 60
_LONGEST_FORMULA = 72  # Tokens; the others count characters.
_PLAIN_CLASSES = (
    {"0": "no", "1": "yes"},
    {"0.0": "no", "1.0": "yes"},
    {"false": "no", "true": "yes"},
)
_ENDS = {"date": ("early", "late"), "text": ("short", "long")}

# A small model pairs "high" with "yes". The examples show it that the opposite happens too.
_TREND_REQUEST = (
    "For each question, say which answer each fact favours in real data. A high value often "
    "favours a low or negative answer, so think about what the column means."
)
_TREND_EXAMPLES = """\
Question: Will this flight arrive on time? ("no" or "yes")
wind (wind speed at departure) is high: favours "no"
crew (state of the crew), one of "rested", "tired", is "rested": favours "yes"

Question: Is the rent of this flat high or low? ("high" or "low")
dist (distance to the centre) is low: favours "high"
area (floor area) is low: favours "low"

"""


class Wording:
    """Questions start alike and differ late, because a shared start is computed once."""

    def __init__(self, brief: Brief) -> None:
        self._describe = brief.style.descriptions
        self._task = excerpt(brief.task.strip(), _LONGEST_TASK)
        self._classes = _class_names(brief.classes, self._task)
        self._either = " or ".join(self._classes)
        self._options = tuple(name[1:] for name in self._classes)

    def class_given_fact(self, column: Column, verb: str, value: str) -> Question:
        return Question(
            f"{self._task} Answer {self._either}. "
            "You will know only one fact, so give the more likely answer.",
            f"Since {self._column(column)} {verb} {show_text(value, _LONGEST_NAME)}, "
            'the answer is probably "',
            self._options,
        )

    def class_given_end(self, column: Column) -> list[Question]:
        """One question for the bottom of the column's range, and one for the top."""
        opening = (
            f"{_TREND_EXAMPLES}Question: {self._task} ({self._either})\n{self._column(column)}"
        )
        ends = _ENDS.get(column.kind, ("low", "high"))
        return [
            Question(_TREND_REQUEST, f'{opening} is {end}: favours "', self._options)
            for end in ends
        ]

    def end_given_class(self, column: Column) -> list[Question]:
        """The reverse, one for each class. Its words differ, so its mistakes differ too."""
        bottom, top = _ENDS.get(column.kind, ("small", "large"))
        return [
            Question(
                f"{self._task} The answer is {self._either}. "
                "Use what you know about the real world.",
                f"{self._column(column)} can be {bottom} or {top}. "
                f"The answer {name} is most likely when it is",
                (f" {bottom}", f" {top}"),
            )
            for name in self._classes
        ]

    def is_calculated(self, variables: Mapping[str, Column]) -> Question:
        """The options take turns: calculated, estimated, calculated, estimated."""
        return Question(
            f"{self._problem(variables)}Is the answer calculated from these variables by a "
            "mathematical formula, or estimated from statistics? Answer in one word.",
            "",
            ("Calcul", "Estim", "Formula", "Statist"),
        )

    def formulas(self, variables: Mapping[str, Column]) -> list[Question]:
        """Python, because models have read so much of it. It is parsed as a rule, never run."""
        return [
            Question(
                f"{self._problem(variables)}Write one short Python condition on these variables "
                f"that is true when the answer is {name}.",
                "```python\nif",
                longest_line=_LONGEST_FORMULA,
            )
            for name in self._classes
        ]

    def _problem(self, variables: Mapping[str, Column]) -> str:
        lines = (f"{name}: {self._description(c)}".rstrip(": ") for name, c in variables.items())
        return "Variables:\n" + "\n".join(lines) + f"\n\nQuestion: {self._task}\n"

    def _description(self, column: Column) -> str:
        text = column.description.strip() if self._describe else ""
        return excerpt(text, _LONGEST_DESCRIPTION).rstrip(".")

    def _column(self, column: Column) -> str:
        name, description = excerpt(column.name, _LONGEST_NAME), self._description(column)
        return name if description.lower() in ("", name.lower()) else f"{name} ({description})"


def mentions(text: str, word: str) -> bool:
    return re.search(rf"(?<![\w.]){re.escape(word)}(?!\w|\.\d)", text, re.IGNORECASE) is not None


def _class_names(classes: Sequence[str], task: str) -> list[str]:
    """Quoted and distinct. 0 and 1 read as no and yes, unless the task says what they mean."""
    lowered = [label.lower() for label in classes]
    for plain in _PLAIN_CLASSES:
        if sorted(lowered) == sorted(plain) and not all(mentions(task, label) for label in plain):
            classes = [plain[label] for label in lowered]
    names = [show_text(label, _LONGEST_NAME) for label in classes]
    if len(set(names)) < len(names):
        return [f'"{number}: {name[1:]}' for number, name in enumerate(names, 1)]
    return names
