import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulec.compiler.columns import conform
from rulec.compiler.interpreter import interpret
from rulec.compiler.simplify import drop_redundant, implies, meaning, never_true, push_negations
from rulec.grammar.parser import parse_rule
from tests.conformance import SCHEMA
from tests.strategies import problems, simple_tests

pairs = st.one_of(problems(simple_tests, rules=2), problems(rules=2))


def results(rule, schema, frame):
    return [interpret(rule)(row) for row in conform(frame, schema).iter_rows(named=True)]


@given(pairs)
def test_rewrites_keep_results_and_settle(problem):
    schema, (rule, _), frame = problem
    for rewrite in (push_negations, drop_redundant):
        once = rewrite(rule)
        assert results(once, schema, frame) == results(rule, schema, frame)
        assert rewrite(once) == once


@given(pairs)
def test_proofs_are_never_wrong(problem):
    schema, (a, b), frame = problem
    first, second = results(a, schema, frame), results(b, schema, frame)
    assert not (never_true(a) and any(first))
    assert meaning(a) != meaning(b) or first == second
    assert not implies(a, b) or all(y for x, y in zip(first, second, strict=True) if x)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("x > 5", "5 < x", True),
        ("x > 5", "not x <= 5", True),
        ("x between 1 and 2 and flag", "flag and x <= 2 and x >= 1", True),
        ("colour is red or colour is blue", "colour in [blue, red]", True),
        ("x > y", "y < x", True),
        ("x > 5", "x >= 5", False),
        ("x > 5 or x <= 5", "x is not missing", False),
        ("doors != 2", "doors in [4, 5more]", False),
    ],
)
def test_equivalence(first, second, same):
    assert (meaning(parse_rule(first, SCHEMA)) == meaning(parse_rule(second, SCHEMA))) is same
