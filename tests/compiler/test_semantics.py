import polars as pl
import pytest
from hypothesis import given

import rulec
from rulec.compiler.columns import conform
from rulec.compiler.interpreter import interpret
from rulec.compiler.polars_backend import truth_frame
from rulec.grammar.nodes import And, Not, Or
from rulec.grammar.printer import to_text
from tests.conformance import CASES, SCHEMA, case_id, frame_of
from tests.strategies import problems


def on_polars(rule, conformed):
    return truth_frame([rule], conformed)[0].to_list()


def row_by_row(rule, conformed):
    return [interpret(rule)(row) for row in conformed.iter_rows(named=True)]


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_conformance(case):
    rules, row = rulec.compile(case["rule"], SCHEMA), frame_of(case)
    assert row_by_row(rules.conditions[0], conform(row, rules.schema)) == [case["expect"]]
    for size in (1, 70):
        batch = pl.concat([row] * size, rechunk=True)
        assert rules.transform(batch, unknown=None).rows() == [(case["expect"],)] * size
        lazy = batch.lazy().select(rules.expressions).collect()
        assert lazy.rows() == [(bool(case["expect"]),)] * size


@given(problems())
def test_polars_equals_the_interpreter_in_a_batch_and_alone(problem):
    schema, [rule], frame = problem
    conformed = conform(frame, schema)
    expected = row_by_row(rule, conformed)
    assert on_polars(rule, conformed) == expected
    assert [on_polars(rule, conform(row, schema))[0] for row in frame.iter_slices(1)] == expected


@given(problems())
def test_lazy_expressions_equal_transform(problem):
    schema, [rule], frame = problem
    rules = rulec.compile(to_text(rule), schema)
    assert frame.lazy().select(rules.expressions).collect().rows() == rules.transform(frame).rows()


@given(problems(rules=2))
def test_de_morgan_holds_with_unknowns(problem):
    schema, (a, b), frame = problem
    conformed = conform(frame, schema)
    for inner, outer in ((And, Or), (Or, And)):
        assert on_polars(Not(inner((a, b))), conformed) == on_polars(
            outer((Not(a), Not(b))), conformed
        )


def test_a_constant_column_divides_exactly():
    frame = pl.DataFrame({"x": [3.0] * 5}).with_columns(y=pl.lit(10.0))
    assert rulec.compile("x / y <= 0.3", frame).transform(frame).to_series().all()
