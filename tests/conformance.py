"""The language's meaning as data. Every back end runs these cases; `expect` is null for unknown."""

import json
from pathlib import Path

import polars as pl

from rulec.compiler.columns import TARGET_TYPES
from rulec.grammar.schema import Schema

_DATA = json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8"))
SCHEMA = Schema(columns=_DATA["columns"])
CASES = _DATA["cases"]


def case_id(case):
    return f"{case['rule']} on {case['row']} {case.get('storage', '')}"


def frame_of(case):
    """The case's row in its storage types, with only the columns that it names."""
    columns = {}
    for name, value in case["row"].items():
        storage = case.get("storage", {}).get(name, TARGET_TYPES[SCHEMA.by_name[name].kind])
        dtype = getattr(pl, storage)
        if dtype in (pl.Date, pl.Datetime):
            columns[name] = pl.Series([value], dtype=pl.String).str.strptime(dtype)
        else:
            is_float = dtype.is_float() and value is not None
            columns[name] = pl.Series([float(value) if is_float else value], dtype=dtype)
    return pl.DataFrame(columns)
