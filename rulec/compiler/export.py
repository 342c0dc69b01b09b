"""Typed trees as Polars source and as JSON, for people to read and paste. rulec runs neither."""

import dataclasses
import datetime
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from rulec.compiler.columns import TARGET_TYPES, convert
from rulec.compiler.polars_backend import PolarsBackend, literal_column
from rulec.grammar.nodes import Condition, columns_of
from rulec.grammar.schema import Schema

_SIGNS = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "and": "&", "or": "|",
    "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=",
}  # fmt: skip


_AS_FLOAT64 = '''

def as_float64(column, dtype):
    """Through text, a 32-bit 0.1 becomes 0.1 and not 0.10000000149."""
    return (column.cast(pl.String) if dtype == pl.Float32 else column).cast(pl.Float64)

'''


class _Source:
    """Stands in for Polars and writes down what is done to it, so the back end exists once."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text

    def __getattr__(self, name: str) -> "_Source":
        return _Source(f"{self}.{name}")

    def __call__(self, *arguments: object, **options: object) -> "_Source":
        listed = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in options.items())]
        return _Source(f"{self}({', '.join(listed)})")

    def __invert__(self) -> "_Source":
        return _Source(f"(~{self})")

    def __radd__(self, other: object) -> "_Source":
        return _Source(f"({other!r} + {self})")


def _binary(sign: str) -> Callable[[_Source, object], _Source]:
    return lambda left, right: _Source(f"({left} {sign} {right!r})")


for _name, _sign in _SIGNS.items():
    setattr(_Source, f"__{_name}__", _binary(_sign))


def to_polars_source(
    rules: Mapping[str, Condition],
    schema: Schema,
    storage: Mapping[str, pl.DataType] | None = None,
    unknown: float | None = None,
) -> str:
    """A module that defines `RULES`, for columns stored as `storage` says or else as is usual.

    The rules are Boolean and false where unknown or, given a number for `unknown`, numeric.
    """
    api: Any = _Source("pl")
    lines = [
        "import datetime",
        "",
        "import polars as pl",
        "" if storage else _AS_FLOAT64,
        "COLUMNS = {",
    ]
    for column in schema.select(columns_of(*rules.values())).columns:
        dtype = (storage or {}).get(column.name) or getattr(pl, TARGET_TYPES[column.kind])()
        stored = literal_column(column.name, api)
        if storage is None and column.kind == "number":
            stored = stored.pipe_with_dtype(_Source("as_float64"))
        lines.append(f"    {column.name!r}: {convert(stored, dtype, column, api=api)},")
    backend = PolarsBackend(lambda name: _Source(f"COLUMNS[{name!r}]"), api=api)
    lines += ["}", "", "RULES = ["]
    for name, condition in rules.items():
        truth = backend.condition(condition)
        value = (
            truth.fill_null(False)
            if unknown is None
            else truth.cast(api.Float64).fill_null(unknown)
        )
        lines.append(f"    {value.alias(name)},")
    return "\n".join([*lines, "]", ""])


def to_json(node: Any) -> Any:
    """Each node as an object with its `type` and its fields."""
    if dataclasses.is_dataclass(node):
        fields = {f.name: to_json(getattr(node, f.name)) for f in dataclasses.fields(node)}
        return {"type": type(node).__name__.lower(), **fields}
    if isinstance(node, tuple):
        return [to_json(item) for item in node]
    return node.isoformat() if isinstance(node, datetime.date) else node
