"""What the language knows about a table: names, types and categories, never rows."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from rulec.grammar.spelling import Vocabulary, fold

Kind = Literal["number", "category", "boolean", "date", "text"]
_NUMERAL = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]+)?")


class Record(BaseModel):
    """Base of everything that is saved: immutable, and strict about unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Column(Record):
    name: str
    kind: Kind
    description: str = ""
    excluded: bool = False
    """An excluded column reaches neither a prompt nor a rule."""
    missing: tuple[str, ...] = ()
    """Values that stand for a missing one, such as `-999` or `?`."""
    categories: tuple[str, ...] = ()
    numbers: Literal["real", "whole", "codes"] = "real"
    """Settles whether `in [1, 3]` lists two values."""
    scale: Literal["fraction", "percent"] | None = None
    """Settles whether `40%` is 0.4 or 40."""

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.categories)

    def same_number(self, text: str) -> tuple[str, ...]:
        """The categories that spell the same number as `text`: `2` for `2.0`."""
        return self._by_number.get(float(text), ()) if _NUMERAL.fullmatch(text) else ()

    @property
    def code_spellings(self) -> list[str]:
        """How the categories that are numbers read when stored as integers or as floats."""
        floats = [repr(number) for number in self._by_number]
        return list(dict.fromkeys(floats + [text.removesuffix(".0") for text in floats]))

    @cached_property
    def _by_number(self) -> dict[float, tuple[str, ...]]:
        codes: dict[float, tuple[str, ...]] = {}
        for category in filter(_NUMERAL.fullmatch, self.categories):
            codes[float(category)] = (*codes.get(float(category), ()), category)
        return codes

    @property
    def holds_strings(self) -> bool:
        return self.kind in ("category", "text")


class Schema(Record):
    columns: tuple[Column, ...]

    @model_validator(mode="after")
    def _names_are_distinct(self) -> Self:
        counts = Counter(column.name for column in self.columns)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"the column {repeated[0]!r} is listed twice")
        return self

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.by_name)

    @cached_property
    def category_owners(self) -> dict[str, list[str]]:
        """For each folded category, the columns that have it."""
        owners: dict[str, list[str]] = {}
        for column in self.columns:
            for category in column.categories:
                owners.setdefault(fold(category), []).append(column.name)
        return owners

    @property
    def usable(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if not column.excluded)

    def select(self, names: Iterable[str]) -> "Schema":
        """The named columns, in this schema's order."""
        wanted = set(names)
        return Schema(columns=tuple(column for column in self.columns if column.name in wanted))
