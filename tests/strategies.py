"""Hypothesis strategies for schemas, typed trees over them, and frames that fit them."""

import datetime
import math

import polars as pl
from hypothesis import strategies as st

from rulec.grammar import nodes
from rulec.grammar.schema import Column, Schema

AWKWARD = [
    *["Age", "age", "capital-gain", "Resting BP", "and", "not", "in", "is", "missing", "year"],
    *["5", "2019", "1st", "*", "^a.*$", "a`b", 'a"b', "it's", "a\\b", "größe", "年齢", "x > 1"],
    *["<0", "0<=X<200", "a, b", "a", "b", "#", "(", "line\nbreak", " padded ", "strength"],
]
PHRASES = ["a", "age", "é", "%", "_", "a b", "'", '"', "\\", "größe", "年"]
words = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), max_size=6)
SMALL = [0.0, 1.0, -1.0, 2.0, 3.0, 7.0, -7.0, 10.0, 49.0, 0.1, 0.3, 0.5, 2.5, -2.5]
numbers = st.sampled_from(SMALL) | st.floats(allow_nan=False, allow_infinity=False)
dates = st.dates(datetime.date(2019, 12, 28), datetime.date(2020, 1, 4)) | st.dates()
_EXTREMES = [math.nan, math.inf, -math.inf, -0.0, 1e308, 5e-324]
_STORAGE = {
    "number": {
        pl.Float64: numbers | st.sampled_from(_EXTREMES),
        pl.Float32: st.sampled_from(SMALL) | st.floats(width=32),
        pl.Int8: st.integers(-128, 127),
        pl.UInt8: st.integers(0, 255),
        pl.Int64: st.integers(-10, 50) | st.integers(-(2**63), 2**63 - 1),
    },
    "boolean": {pl.Boolean: st.booleans(), pl.Int8: st.integers(0, 1)},
    "date": {pl.Date: dates},
    "text": {pl.String: words | st.lists(st.sampled_from([*PHRASES, "É", "AGE"])).map("".join)},
}


@st.composite
def schemas(draw, names=words):
    """Two number columns, then one of each other kind."""
    kinds = ["number", "number", "category", "boolean", "date", "text"]
    drawn = draw(st.lists(names, min_size=len(kinds), max_size=len(kinds), unique=True))
    categories = tuple(draw(st.lists(words, min_size=1, max_size=4, unique=True)))
    return Schema(
        columns=tuple(
            Column(name=name, kind=kind, categories=categories if kind == "category" else ())
            for name, kind in zip(drawn, kinds, strict=True)
        )
    )


def _fields(schema, *kinds):
    return st.sampled_from([nodes.Field(c.name, c.kind) for c in schema.columns if c.kind in kinds])


def _options(items):
    return st.sets(items, min_size=1, max_size=3).map(lambda found: tuple(sorted(found)))


def number_values(schema):
    day, constant = _fields(schema, "date"), numbers.map(lambda value: nodes.Number(value + 0.0))
    leaves = st.one_of(
        _fields(schema, "number"),
        _fields(schema, "number"),
        constant,
        st.builds(nodes.Call, st.sampled_from(["year", "month", "day", "weekday"]), st.tuples(day)),
        st.builds(nodes.Call, st.just("length"), st.tuples(_fields(schema, "text"))),
        st.builds(nodes.Arithmetic, st.just("-"), day, dates.map(nodes.Date)),
    )

    def grow(inner):
        unary = st.sampled_from(["abs", "log", "sqrt", "round"])
        return st.one_of(
            st.builds(nodes.Arithmetic, st.sampled_from("+-*/%^"), inner, inner),
            st.builds(nodes.Call, unary, st.tuples(inner)),
            st.builds(nodes.Call, st.sampled_from(["min", "max"]), st.tuples(inner, inner)),
        )

    return st.recursive(leaves, grow, max_leaves=4)


def simple_tests(schema):
    """Tests of one column against a few constants, so that they often overlap."""
    number, constant = _fields(schema, "number"), st.sampled_from(SMALL).map(nodes.Number)
    category = next(column for column in schema.columns if column.kind == "category")
    comparator = st.sampled_from(["<", "<=", ">", ">=", "=", "!="])
    return st.one_of(
        st.builds(nodes.Compare, comparator, number, constant),
        st.builds(nodes.Compare, comparator, constant, number),
        st.builds(nodes.Between, number, constant, constant),
        st.builds(nodes.OneOf, number, _options(st.sampled_from(SMALL))),
        st.builds(
            nodes.OneOf, _fields(schema, "category"), _options(st.sampled_from(category.categories))
        ),
        st.builds(nodes.Compare, comparator, _fields(schema, "date"), dates.map(nodes.Date)),
        st.builds(nodes.Missing, _fields(schema, "number", "category", "boolean", "date", "text")),
        _fields(schema, "boolean"),
    )


def any_tests(schema):
    value, strings = number_values(schema), _fields(schema, "text", "category")
    placement = st.sampled_from(["contains", "starts with", "ends with"])
    like = st.sampled_from(["age", "größe", "a b", "it's"])
    return st.one_of(
        simple_tests(schema),
        st.builds(nodes.Compare, st.sampled_from(["<", "<=", ">", ">=", "=", "!="]), value, value),
        st.builds(nodes.Between, value, value, value),
        st.builds(nodes.Missing, value),
        st.builds(nodes.OneOf, value, _options(st.sampled_from(SMALL))),
        st.builds(nodes.OneOf, _fields(schema, "text"), _options(words)),
        st.builds(nodes.Compare, st.sampled_from(["=", "!="]), strings, strings),
        st.builds(nodes.TextMatch, placement, strings, st.sampled_from(PHRASES)),
        st.builds(nodes.Similar, st.just("like"), strings, like, st.sampled_from([0.3, 0.5, 1.0])),
    ).filter(_is_writable)


def _is_writable(test):
    calls = [n for n in nodes.walk(test) if isinstance(n, nodes.Call | nodes.Arithmetic)]
    return len(calls) <= 6 and nodes.columns_of(test)


def conditions(schema, tests=any_tests):
    def grow(inner):
        operands = st.lists(inner, min_size=2, max_size=3)
        joined = st.builds(nodes.join, st.sampled_from([nodes.And, nodes.Or]), operands)
        return joined | st.builds(nodes.Not, inner)

    return st.recursive(tests(schema), grow, max_leaves=4)


@st.composite
def frames(draw, schema, max_rows=8):
    """With nulls, NaN, extremes, unseen categories and narrow storage types."""
    rows = draw(st.integers(1, max_rows))
    columns = {}
    for column in schema.columns:
        strings = st.sampled_from([*column.categories, "unseen"])
        storage = _STORAGE.get(column.kind, {pl.String: strings, pl.Categorical: strings})
        dtype = draw(st.sampled_from(list(storage)))
        cell = st.one_of(storage[dtype], storage[dtype], st.none())
        columns[column.name] = pl.Series(
            draw(st.lists(cell, min_size=rows, max_size=rows)), dtype=dtype
        )
    return pl.DataFrame(columns)


@st.composite
def problems(draw, tests=any_tests, rules=1, names=words):
    """A schema, a list of rules and a frame."""
    schema = draw(schemas(names))
    drawn = draw(st.lists(conditions(schema, tests), min_size=rules, max_size=rules))
    return schema, drawn, draw(frames(schema))
