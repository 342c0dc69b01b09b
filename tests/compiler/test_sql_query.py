"""The query's shape: names, quoting, size, and what is refused."""

import polars as pl
import pytest
import sqlglot

from rulec.compiler.sql import DIALECTS, rules_to_sql
from rulec.errors import DataError, UnsupportedError
from rulec.grammar import nodes
from rulec.grammar.schema import Column, Schema
from tests import databases
from tests.conformance import SCHEMA

database = databases.database

X = nodes.Field("x", "number")
ODD_TEXT = [
    *["'; DROP TABLE t; --", 'a"b', "a`b", "a\\", "\\'", "*/", "a\nb", "%s", "?", ":x", "{x}"],
    *[
        "__SQLGLOT__LB__",
        "a.b",
        "select",
        "TRUE",
        "inputs",
        "value",
        "t",
        "x",
        "y",
        "年齢",
        "é" * 31,
    ],
]


def compile_one(rule="x > 1", schema=SCHEMA, name="r", **options):
    options = {"dialect": "duckdb", "table": "t"} | options
    return rules_to_sql(databases.parsed([rule], schema), [name], schema, **options)


def test_any_text_stays_text(database):
    values = [*ODD_TEXT, "${system:user.name}", "\t", ""]
    schema = Schema(columns=[Column(name=name, kind="text") for name in ODD_TEXT])
    rules = [
        nodes.OneOf(nodes.Field(name, "text"), (value,))
        for name, value in zip(ODD_TEXT * 2, values, strict=False)
    ]
    frame = pl.DataFrame(dict.fromkeys(ODD_TEXT, values))
    database.check(rules, schema, frame)
    sql = rules_to_sql(
        rules[: len(ODD_TEXT)], ODD_TEXT, schema, dialect=database.dialect, table="t"
    )
    assert database.execute(sql)[0] == ODD_TEXT


@pytest.mark.parametrize(("unknown", "expected"), [(False, False), (True, True), (None, None)])
def test_unknown_becomes_what_was_asked(database, unknown, expected):
    sql = compile_one(dialect=database.dialect, carry=["row"], unknown=unknown)
    assert database.run(pl.DataFrame({"x": [None, 2.0]}), sql) == [(expected,), (True,)]


def test_a_carried_column_comes_back_as_stored(database):
    database.load(pl.DataFrame({"coded": [-999], "id": ["007"]}))
    sql = compile_one("coded is missing", dialect=database.dialect, carry=["id", "coded"])
    assert database.execute(sql) == (["id", "coded", "r"], [("007", -999, True)])


@pytest.mark.parametrize("table", ["inputs", "Odd name", "it's"])
def test_a_table_may_have_any_name(database, table):
    database.load(pl.DataFrame({"x": [2.0]}), table)
    assert database.execute(compile_one(dialect=database.dialect, table=table))[1] == [(True,)]


def test_an_absent_column_is_an_error(database):
    database.load(pl.DataFrame({"y": [1.0]}))
    with pytest.raises(database.errors):
        database.execute(compile_one('note = "note"', dialect=database.dialect))


def test_each_part_of_a_dotted_table_is_quoted():
    assert 'FROM "db"."my schema"."t;--" AS' in compile_one(table="db.my schema.t;--")
    assert 'FROM "v1.2"."a""b" AS' in compile_one(table='`v1.2`."a""b"')
    assert "FROM `parquet`.`/a/b.c` AS" in compile_one(table="parquet.`/a/b.c`", dialect="spark")
    for table in ("", "a..b", "a.", '"a'):
        with pytest.raises(DataError, match="not a table name"):
            compile_one(table=table)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_text_is_one_statement_whose_size_is_linear_in_the_nesting(dialect):
    def nested(levels):
        value = X
        for _ in range(levels):
            value = nodes.Call("round", (nodes.Arithmetic("%", X, nodes.Call("sqrt", (value,))),))
        return compile_one(nodes.Missing(value), dialect=dialect)

    small, medium, large = (len(nested(levels)) for levels in (2, 4, 6))
    assert large - medium < 1.2 * (medium - small)
    assert len(sqlglot.parse(nested(2), dialect=dialect)) == 1


def test_only_the_tested_codes_of_a_long_list_appear():
    schema = Schema(columns=[Column(name="zip", kind="category", categories=tuple(range(2000)))])
    assert len(compile_one('zip = "77"', schema)) < 2000


def test_postgres_names_are_shortened_visibly():
    assert f'AS "{"é" * 28}... #1"' in compile_one(name="é" * 40, dialect="postgres")


def test_refusals_name_the_cause():
    with pytest.raises(UnsupportedError, match="duckdb, sqlite, postgres, spark"):
        compile_one(dialect="mysql")
    with pytest.raises(UnsupportedError, match=r"`note` is about .* use `contains`"):
        compile_one(nodes.Similar("about", nodes.Field("note", "text"), "debt", 0.4))
    with pytest.raises(UnsupportedError, match="NUL"):
        compile_one(nodes.OneOf(nodes.Field("note", "text"), ("\0",)), dialect="postgres")
    with pytest.raises(UnsupportedError, match="cannot spell"):
        compile_one(carry=["${env:HOME}"], dialect="spark")
    with pytest.raises(DataError, match="two columns named 'r'"):
        compile_one(carry=["r"])
    with pytest.raises(UnsupportedError, match="1,664"):
        compile_one(carry=[f"c{n}" for n in range(1700)], dialect="postgres")


def test_columns_that_an_engine_would_confuse_are_refused():
    schema = Schema(columns=[Column(name=name, kind="number") for name in "xX"])
    for dialect in ("duckdb", "sqlite", "spark"):
        with pytest.raises(UnsupportedError, match="'x' and 'X' apart"):
            compile_one(schema=schema, dialect=dialect)
    assert '"x"' in compile_one(schema=schema, dialect="postgres")
    with pytest.raises(UnsupportedError, match="apart"):
        compile_one(carry=["a" * 63 + "1", "a" * 63 + "2"], dialect="postgres")
