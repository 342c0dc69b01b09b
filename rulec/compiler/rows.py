"""A few rows as Python values for the interpreter, without the fixed cost of a Polars query."""

import datetime
from typing import Any

import polars as pl

from rulec.compiler.columns import missing_numbers
from rulec.compiler.interpreter import Row
from rulec.frames import Table, is_pandas
from rulec.grammar.schema import Column, Schema

_TYPES = {"number": float, "category": str, "text": str, "boolean": bool, "date": datetime.date}


class PlainRows:
    """Reads only values that `conform` would leave as they are, and declines all others."""

    def __init__(self, schema: Schema) -> None:
        self._columns = [(c.name, _plain_type(c), _changed_values(c)) for c in schema.columns]

    def read(self, table: Table) -> list[Row] | None:
        if isinstance(table, pl.DataFrame):
            names, values = table.columns, table.rows()
            wide = [isinstance(dtype, pl.Float64) for dtype in table.dtypes]
        elif is_pandas(table):
            names, values = table.columns.tolist(), table.to_numpy(dtype=object).tolist()
            wide = [dtype.kind == "f" and dtype.itemsize == 8 for dtype in table.dtypes.tolist()]
        else:
            return None
        places = {name: place for place, name in enumerate(names)}
        if len(places) < len(names):
            return None
        rows: list[dict[str, Any]] = [{} for _ in values]
        for name, wanted, changed in self._columns:
            if (place := places.get(name)) is None:
                return None
            for row, cells in zip(rows, values, strict=True):
                value = cells[place]
                given = type(value)
                if value is None or (given is float and value != value):
                    value = None
                elif given is int and wanted is float:
                    value = float(value)
                elif given is not wanted or (given is float and not wide[place]):
                    return None
                if value in changed:
                    return None
                row[name] = value
        return list(rows)


def _plain_type(column: Column) -> type | None:
    return None if column.missing and column.kind in ("date", "boolean") else _TYPES[column.kind]


def _changed_values(column: Column) -> frozenset[Any]:
    respelt = (text for text in column.code_spellings if text not in column.vocabulary)
    return frozenset((*column.missing, *missing_numbers(column), *respelt))
