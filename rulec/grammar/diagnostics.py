"""Findings about rules, as values. `docs/diagnostics.md` shows each code."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

from rulec.errors import RulecError

ErrorCode = Literal[
    "syntax",
    "unknown-column",
    "excluded-column",
    "unknown-category",
    "unknown-class",
    "wrong-type",
    "ambiguous",
    "too-large",
]
WarningCode = Literal[
    "contradiction",
    "empty-range",
    "redundant-test",
    "duplicate-rule",
    "implied-rule",
    "opposing-classes",
    "never-fires",
    "always-fires",
    "mostly-unknown",
]
_ERRORS = frozenset(get_args(ErrorCode))
_LISTED_IN_ERROR = 10


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: ErrorCode | WarningCode
    message: str
    line: int
    column: int
    """Lines and columns count from 1; `end_column` is one past the fault."""
    end_column: int
    excerpt: str
    suggestion: str
    fix: str | None = None
    """Text to put in the rule's place that keeps the meaning. Empty removes the rule."""

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "error" if self.code in _ERRORS else "warning"

    def to_dict(self) -> dict[str, Any]:
        return {"severity": self.severity, **asdict(self)}

    def __str__(self) -> str:
        return f"{self.line}:{self.column} {self.code}: {self.message}; {self.suggestion}"


class RuleError(RulecError, ValueError):
    """Some rules could not be read. `diagnostics` has every reason."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        lines = [str(diagnostic) for diagnostic in self.diagnostics[:_LISTED_IN_ERROR]]
        if (more := len(self.diagnostics) - len(lines)) > 0:
            lines.append(f"and {more} more")
        return "\n".join(lines)


@dataclass(frozen=True, slots=True)
class Fault:
    """An error at an offset into one rule, before the rule's place in a file is known."""

    code: ErrorCode
    message: str
    suggestion: str
    start: int
    end: int


class Unreadable(Exception):
    """Carries faults out of the lexer and the checker."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = faults


def shorten(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
