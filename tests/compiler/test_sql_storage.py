"""A query reads a column alike whatever type stores it."""

import datetime
import math
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from rulec.grammar import nodes
from rulec.grammar.schema import Column, Schema
from tests import databases

database = databases.database

DAYS = ["2020-02-29", "1900-01-01", "2021-01-03", None]
MOMENTS = [datetime.datetime(2020, 2, 29, 23, 59, 59), datetime.datetime(1969, 12, 31, 1), None]


def check(database, rules, stored, **column):
    """Stores the column once in each way, and checks all the rules on each in one query."""
    height = max(map(len, stored))
    frame = pl.DataFrame(
        {
            f"c{n}": values.extend_constant(None, height - len(values))
            for n, values in enumerate(stored)
        }
    )
    schema = Schema(columns=[Column(name=name, **column) for name in frame.columns])
    database.check(
        [rule.replace("@", name) for name in frame.columns for rule in rules], schema, frame
    )


@pytest.mark.parametrize("missing", [(), ("-999", "?", "0.3")])
def test_numbers(database, missing):
    texts = ["0.1", "0.3", "7", "-999", "-999.0", "0.002877"]
    stored = [
        pl.Series([*texts, " 7 ", "0.1\r", "", "NaN", "inf", "-inf", "7e0", "+7", ".1", *missing]),
        pl.Series([*texts, "NaN", "inf"]).cast(pl.Float64),
        pl.Series([*texts, "NaN", "inf", "-inf"]).cast(pl.Float32),
        pl.Series([Decimal(text) for text in texts], dtype=pl.Decimal(38, 20)),
        pl.Series([7, -999], dtype=pl.Int16),
        pl.Series([7, 2**53 + 1]),
        pl.Series([7, 2**64 - 1], dtype=pl.UInt64),
    ]
    rules = ["@ in {0.1, 0.002877}", "@ <= 0.3", "@ / 2 = 3.5", "@ < 0", "@ = 9007199254740992"]
    check(database, rules, stored, kind="number", missing=missing)


def test_a_32_bit_float_is_its_shortest_decimal(database):
    bits = np.random.default_rng(0).integers(0x17000000, 0x68000000, 5000, dtype=np.uint32)
    # Each of these is printed with too many digits by some engine.
    hard = [188.921875, 331.890625, 0.000244140625, 33554450.0, 2.2e10, 1048576.25, 2.0**-27, 0.0]
    floats = pl.Series(np.concatenate([bits.view(np.float32), hard], dtype=np.float32))
    frame = pl.DataFrame({"x": floats, "y": floats.cast(pl.String).cast(pl.Float64)})
    schema = Schema(columns=[Column(name=name, kind="number") for name in "xy"])
    assert database.truth(["x = y"], schema, frame) == [(True,)] * frame.height


@pytest.mark.parametrize("missing", [(), ("9",)])
def test_category_codes(database, missing):
    stored = [
        pl.Series(["1", "1.0", "2", "2.0", "2.5", "9", "x", "X", " 1", ""]),
        pl.Series([1, 2, 9, 12345678]),
        pl.Series([1.0, 2.0, 2.5, 0.1, 9.0, 12345678.0, math.nan]),
        pl.Series([1.0, 2.0, 2.5, 0.1, 9.0, math.nan], dtype=pl.Float32),
        pl.Series([Decimal("1.00"), Decimal("2.50"), Decimal("9.00"), Decimal("0.10")]),
    ]
    categories = ("1", "2.0", "2.5", "0.1", "12345678", "x")
    rules = [*(f'@ = "{category}"' for category in categories), "@ is missing"]
    check(database, rules, stored, kind="category", categories=categories, missing=missing)
    check(database, ["length(@) = 3"], stored, kind="category", categories=categories)


def test_a_boolean_stored_for_a_category(database):
    if database.dialect == "sqlite":
        pytest.skip("SQLite has no Boolean type")
    stored = [pl.Series([True, False, None]), pl.Series(["True", "true", "False"])]
    check(database, ['@ = "True"'], stored, kind="category", categories=("True", "False"))


@pytest.mark.parametrize("missing", [(), ("?",)])
def test_booleans(database, missing):
    stored = [
        pl.Series([True, False, None]),
        pl.Series([1, 0]),
        pl.Series([1.0, 0.0, math.nan]),
        pl.Series([Decimal("1.00"), Decimal("0.00")]),
        pl.Series(["TRUE", " no ", "1.0", "", *missing]),
    ]
    check(database, ["@", "@ is missing"], stored, kind="boolean", missing=missing)


@pytest.mark.parametrize("missing", [(), ("1900-01-01", "never")])
def test_dates(database, missing):
    stored = [
        pl.Series(DAYS).str.to_date(),
        pl.Series(MOMENTS),
        pl.Series([*DAYS, "2020-02-29T23:00:00-08:00", " 2020-02-29 10:00", "", *missing]),
    ]
    rules = ["@ = 2020-02-29", "@ < 1970-01-01", "weekday(@) = 7", "@ - 2020-01-01 = 59"]
    check(database, rules, stored, kind="date", missing=missing)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("number", "12 kg"),
        ("number", "1,5"),
        ("boolean", "maybe"),
        ("boolean", 2),
        ("date", "01/02/2020"),
        ("date", "2021-02-30"),
        ("date", "today"),
        ("category", 1e-7),
    ],
)
def test_a_value_that_cannot_be_read_stops_the_query(database, kind, value):
    schema = Schema(columns=[Column(name="c", kind=kind)])
    with pytest.raises(database.errors, match="(?i)1(.0)?e-0?7" if value == 1e-7 else str(value)):
        database.truth(
            [nodes.Missing(nodes.Field("c", kind))], schema, pl.DataFrame({"c": [value]})
        )


def test_a_collation_that_ignores_case_changes_nothing(database):
    if database.dialect == "postgres":
        database.execute(
            "CREATE COLLATION IF NOT EXISTS nocase "
            "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    collation = "UTF8_LCASE" if database.dialect == "spark" else "nocase"
    database.load(pl.DataFrame({"c": ["RED"], "d": ["red"]}))
    schema = Schema(columns=[Column(name=n, kind="category", categories=("red",)) for n in "cd"])
    rules = ['c = "red"', "c = d", 'c contains "e"']
    query = database.query(rules, schema, table="u", carry=())
    view = f"WITH u AS (SELECT c COLLATE {collation} AS c, d COLLATE {collation} AS d FROM t)"
    assert database.execute(f"{view} SELECT * FROM ({query}) AS q")[1] == [(False, False, True)]


def test_a_view_with_constant_columns(database):
    kinds = {"c": "category", "x": "number", "b": "boolean", "d": "date"}
    schema = Schema(columns=[Column(name=name, kind=kind) for name, kind in kinds.items()])
    query = database.query(['c contains "e"', "x > 1", "b", "year(d) = 2020"], schema, "u", ())
    view = "WITH u AS (SELECT 'red' AS c, 1.5 AS x, TRUE AS b, '2020-01-01' AS d)"
    assert database.execute(f"{view} SELECT * FROM ({query}) AS q")[1] == [(True,) * 4]
