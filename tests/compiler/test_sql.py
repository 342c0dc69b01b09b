"""Rules as SQL mean what the interpreter says, or the query stops with an error."""

import math
import re
from itertools import product

import polars as pl
import pytest
from hypothesis import Phase, assume, given, settings

from rulec.errors import UnsupportedError
from rulec.grammar import nodes
from rulec.grammar.limits import MAX_DEPTH, MAX_TESTS
from tests import databases
from tests.conformance import CASES, SCHEMA, case_id, frame_of
from tests.strategies import problems, words

database = databases.database

X, Y = nodes.Field("x", "number"), nodes.Field("y", "number")
NOTE = nodes.Field("note", "text")
STATED_LIMITS = {
    "postgres": r"value out of range: (over|under)flow|NUL character|capital sigma",
    "sqlite": r"NUL character|capital sigma",
    "duckdb": r"capital sigma",
}


def is_stated_limit(database, error):
    return re.search(STATED_LIMITS.get(database.dialect, "(?!)"), str(error))


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_conformance(database, case):
    try:
        assert database.truth([case["rule"]], SCHEMA, frame_of(case)) == [(case["expect"],)]
    except database.errors as error:
        assert database.dialect == "postgres" and "out of range" in str(error)


def test_random_rules_equal_the_interpreter(database):
    names = words.filter(lambda name: name and "\0" not in name and "${" not in name)
    # Spark takes a second over a query, so it gets more rules in each and no shrinking.
    is_slow = database.dialect == "spark"
    fewer = {"max_examples": settings().max_examples // 2, "phases": [Phase.generate]}

    @settings(**(fewer if is_slow else {}))
    @given(problems(rules=10 if is_slow else 3, names=names))
    def check(problem):
        schema, rules, frame = problem
        assume(len({name.lower() for name in [*frame.columns, "row"]}) == frame.width + 1)
        assume(database.dialect != "postgres" or "\0" not in frame.write_csv())
        try:
            database.check(rules, schema, frame)
        except (database.errors, UnsupportedError) as error:
            if not is_stated_limit(database, error):
                raise
            assume(False)

    check()


def test_every_operation_on_every_pair_of_special_numbers(database):
    values = [None, math.nan, -math.inf, -7.5, -2.0, -1.0, -0.0, 0.0, 0.5, 1.0, 3.0, math.inf]
    frame = pl.DataFrame(list(product(values, values)), ["x", "y"], orient="row")
    results = [f"x {operator} y" for operator in "+-*/%^"]
    results += [f"x ^ {exponent}" for exponent in (0, 2, -1, 0.5, -0.5)]
    results += [f"{function}(x - y)" for function in ("abs", "log", "sqrt", "round")]
    results += [
        "min(x, y)",
        "max(x * y, 1, y)",
        "x % -2",
        "7 % x",
        "2 ^ x",
        "(-2) ^ x",
        "x + 7 / 2",
    ]
    tests = ("> 0", "= 1", "< -3", "> 1e300", "in {0, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}")
    database.check([f"{result} {test}" for result in results for test in tests], SCHEMA, frame)


def test_rounding_and_remainders_beyond_64_bit_integers(database):
    values = [0.49999999999999994, 2.5, -2.5, 2.0**52 + 1, 2.0**52 - 0.5, 1e19, -1e25, 49.0]
    rules = ["round(x) = x", "round(x) > x", "x % 49 = 0", "x % 0.1 < 0.05", "x % 3 = 1"]
    database.check(rules, SCHEMA, pl.DataFrame({"x": values}))


def test_a_literal_equals_the_double_that_python_reads(database):
    # SQLite 3.40 misreads the first two by one bit.
    values = [
        0.002877,
        0.4330706,
        0.0,
        0.9752318481629676,
        5e-324,
        1.7976931348623157e308,
        -0.1,
        1e15,
    ]
    rules = [nodes.Compare("=", X, nodes.Number(value)) for value in values]
    database.check(rules, SCHEMA, pl.DataFrame({"x": values}))


def test_lower_case_is_unicodes(database):
    texts = ["ÉCOLE", "İSTANBUL", "ISTANBUL", "\u212aM", "STRAẞE", "МОСКВА", "ǅ", "οδός", "", None]
    phrases = ["école", "i̇s", "ist", "km", "ß", "москва", "ǆ", "ός", "i", "%", "_"]
    alphabet = "абвгдеёжзийклмнопрстуфхцчшщъыьэюяàáâãäåæçèéêëìíîï"
    rules = [
        nodes.TextMatch(placement, NOTE, phrase)
        for placement in ("contains", "starts with", "ends with")
        for phrase in [*phrases, alphabet]
    ]
    rules += [nodes.Similar("like", NOTE, phrase, 0.5) for phrase in ("Istanbul", "Москве")]
    database.check(rules, SCHEMA, pl.DataFrame({"note": [*texts, alphabet.upper()]}))


@pytest.mark.parametrize(
    ("rule", "text", "refusing"),
    [
        ('note ends with "ος"', "ΟΔΟΣ", {"duckdb", "sqlite", "postgres"}),
        ("length(note) = 3", "a\0b", {"sqlite", "postgres"}),
        ('note ends with "b"', "a\0b", {"sqlite", "postgres"}),
    ],
)
def test_text_that_an_engine_would_misread_stops_the_query(database, rule, text, refusing):
    frame = pl.DataFrame({"note": [text]})
    if database.dialect in refusing:
        with pytest.raises(database.errors):
            database.truth([rule], SCHEMA, frame)
    else:
        assert database.truth([rule], SCHEMA, frame) == [(True,)]


def test_the_largest_rules_that_the_parser_accepts(database):
    one = nodes.Number(1.0)
    left, right, nested = X, X, nodes.Compare(">", X, one)
    for level in range(MAX_DEPTH - 2):
        left = nodes.Arithmetic("+-"[level % 2], left, Y)
        right = nodes.Arithmetic("-/"[level % 2], one, right)
        connective = (nodes.And, nodes.Or)[level % 2]
        nested = connective((nodes.Compare("<", Y, nodes.Number(float(level))), nested))
    numbers = [nodes.Number(n / 4) for n in range(MAX_TESTS)]
    rules = [
        nodes.Compare(">", left, one),
        nodes.Compare(">", right, one),
        nested,
        nodes.Or(tuple(nodes.Compare("=", X, number) for number in numbers)),
        nodes.Compare(">", nodes.Call("max", (X, *numbers[:300])), Y),
    ]
    frame = pl.DataFrame({"x": [0.3, 3.0, 900.0, None], "y": [-1.0, 50.0, 200.0, 1.0]})
    database.check(rules, SCHEMA, frame)
