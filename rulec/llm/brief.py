"""Everything that a language model is told for one member, as data."""

from dataclasses import dataclass
from typing import Literal

from rulec.grammar.schema import Column

QUANTILES = (0.0, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95, 1.0)


@dataclass(frozen=True)
class Profile:
    """A summary of one column over labelled and unlabelled rows."""

    column: Column
    missing_share: float = 0.0
    quantiles: tuple[tuple[float, float | str], ...] = ()
    """Pairs of a level in `QUANTILES` and the value there; dates are ISO text."""
    frequencies: tuple[tuple[str, float], ...] = ()
    """The commonest values with their shares: categories, Booleans and numeric codes."""
    samples: tuple[str, ...] = ()
    """A few values of a column that has too many strings to list."""
    words: tuple[tuple[str, float], ...] = ()
    """Its frequent words, each with the share of rows that holds it."""


@dataclass(frozen=True)
class Example:
    values: tuple[float | str | bool | None, ...]
    """One for each of the brief's profiles."""
    label: str


@dataclass(frozen=True)
class PromptStyle:
    """Which prompt to write. `paper` shows no summaries and asks for no strengths."""

    template: Literal["default", "paper"] = "default"
    descriptions: bool = True
    reasoning: bool = True


@dataclass(frozen=True)
class Brief:
    task: str
    classes: tuple[str, ...]
    profiles: tuple[Profile, ...]
    examples: tuple[Example, ...]
    rules_per_class: int = 10
    style: PromptStyle = PromptStyle()
    sql_only: bool = False
    """Offer only rules that SQL can express, so no `is about`."""
    seed: int = 0
    """Differs between members, for providers that vary their rules themselves."""
