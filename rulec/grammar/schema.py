"""What the language knows about a table: names, types and categories, never rows."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from rulec.errors import DataError
from rulec.files import PathLike, read_text, write_text
from rulec.grammar.spelling import Vocabulary, fold

Kind = Literal["number", "category", "boolean", "date", "text"]
TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0")
_NUMERAL = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]+)?")


class Record(BaseModel):
    """Base of everything that is saved: immutable, and strict about unknown fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")


class Column(Record):
    model_config = ConfigDict(coerce_numbers_to_str=True)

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
    scale: Literal["0-1", "0-100"] | None = None
    """Settles whether `40%` is 0.4 or 40."""
    unit: str = ""
    """The unit or currency sign that the numbers were written with. Another is refused."""
    decimal: Literal[".", ","] = "."
    """The decimal mark that they were written with. After a comma, `85.500` is in doubt."""

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.categories)

    def changed(self, **fields: Any) -> "Column":
        """Unlike `model_copy`, this leaves cached lookups behind."""
        return Column(**{**self.model_dump(), **fields})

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

    @classmethod
    def load(cls, path: PathLike) -> Self:
        try:
            return cls.model_validate_json(read_text(path))
        except ValidationError as error:
            raise DataError(f"{path} is not a valid schema: {first_problem(error)}") from None

    def to_json(self) -> str:
        """One column a line, with the fields that people edit always present."""
        always = {"name", "kind", "description", "excluded", "missing"}
        columns = [
            c.model_dump(include=always) | c.model_dump(exclude_defaults=True) for c in self.columns
        ]
        lines = ",\n".join("  " + json.dumps(column, ensure_ascii=False) for column in columns)
        return f'{{"columns": [\n{lines}\n]}}\n'

    def save(self, path: PathLike) -> None:
        write_text(path, self.to_json())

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

    def resolve(self, name: str, purpose: str) -> str:
        """The column that a user means by `name`, which may differ in case or spacing."""
        if len(matches := self.vocabulary.lookup(name)) == 1:
            return matches[0]
        guess = self.vocabulary.closest(name)
        hint = (
            f"did you mean {guess!r}?" if guess else f"it has {', '.join(list(self.by_name)[:20])}"
        )
        raise DataError(f"the table has no column {name!r} {purpose}; {hint}")

    def select(self, names: Iterable[str]) -> "Schema":
        """The named columns, in this schema's order."""
        wanted = set(names)
        return Schema(columns=tuple(column for column in self.columns if column.name in wanted))
