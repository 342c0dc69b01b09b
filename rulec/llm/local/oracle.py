"""What the provider asks of a model. Tests and benchmarks put their own oracles in its place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

ROLE = "You are an expert in every field."
"""The system turn of every question."""


@dataclass(frozen=True)
class Question:
    request: str
    """The user's turn."""
    lead: str
    """The start of the model's turn, written for it."""
    options: tuple[str, ...] = ()
    """The ways in which that turn may go on. With none, the model finishes the line itself."""
    longest_line: int = 0
    """How many tokens it may write to do so."""


Answer = tuple[float, ...] | str
"""The log-probability of each option, or the rest of the line, with its end if that was reached."""


@dataclass(frozen=True)
class Batch:
    """The questions that one stretch of work settled, and the tokens that it took."""

    answers: dict[Question, Answer]
    input_tokens: int = 0
    output_tokens: int = 0


class Oracle(Protocol):
    def identity(self) -> str:
        """The model and its version, found without loading it."""

    def answer(self, questions: Sequence[Question]) -> Iterator[Batch]:
        """Answers each question once, in any order."""
