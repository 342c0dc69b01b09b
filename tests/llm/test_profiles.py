import datetime
import math

import polars as pl
import pytest

from rulec.grammar.schema import Column, Schema
from rulec.llm.profiles import profile_columns

TYPES = {"number": pl.Float64, "boolean": pl.Boolean, "date": pl.Date}


def profile(values, kind, hide_rare=False, **fields):
    frame = pl.DataFrame({"count": pl.Series(values, dtype=TYPES.get(kind, pl.String))})
    schema = Schema(columns=(Column(name="count", kind=kind, **fields),))
    return profile_columns(frame, schema, hide_rare=hide_rare)[0]


def test_quantiles_leave_out_missing_values_and_infinities():
    found = profile([*range(101), math.inf, -math.inf, None], "number")
    assert all(value == round(100 * level) for level, value in found.quantiles)
    assert (len(found.quantiles), found.frequencies) == (15, ())
    assert found.missing_share == 1 / 104


def test_frequencies_are_shares_of_all_rows_with_the_commonest_first():
    assert profile(["b", "a", "b", None], "category").frequencies == (("b", 0.5), ("a", 0.25))
    assert profile([True, False], "boolean").frequencies == (("false", 0.5), ("true", 0.5))
    assert profile([2, 0.5], "number").frequencies == (("0.5", 0.5), ("2", 0.5))


@pytest.mark.parametrize("kind", ["text", "category"])
def test_many_strings_get_samples_and_words_whatever_the_row_order(kind):
    titles = [f"The {'Chef, chef' if n % 4 else 'Ärztin'} {n}" for n in range(40)]
    found = profile(titles, kind)
    assert found.words == (("chef", 0.75), ("ärztin", 0.25))
    assert len(set(found.samples) & set(titles)) == 5
    assert found == profile(titles[::-1], kind)


@pytest.mark.parametrize("hide_rare", [False, True])
@pytest.mark.parametrize("values", [[], [None] * 9])
@pytest.mark.parametrize("kind", ["number", "category", "boolean", "date", "text"])
def test_a_column_without_values_has_an_empty_profile(kind, values, hide_rare):
    found = profile(values, kind, hide_rare)
    assert not (found.quantiles or found.frequencies or found.samples or found.words)
    assert found.missing_share == bool(values)


def test_excluded_columns_are_not_profiled():
    schema = Schema(columns=(Column(name="id", kind="number", excluded=True),))
    assert profile_columns(pl.DataFrame({"id": [1.0]}), schema, hide_rare=False) == ()


@pytest.mark.parametrize("kind", ["text", "category"])
def test_hiding_leaves_no_trace_of_a_rare_string(kind):
    values = ["night nurse"] * 5 + ["astronaut"] * 4
    found = profile(values, kind, hide_rare=True, categories=("astronaut", "night nurse"))
    assert "astronaut" not in repr(found)
    assert found.column.categories == ("night nurse",)
    assert found.samples == ()


def test_hiding_shows_neither_extremes_nor_any_rows_exact_value():
    salaries = [30_001.37 + 997 * n for n in range(100)]
    found = dict(profile(salaries, "number", hide_rare=True).quantiles)
    assert found[0.5] == 80_000
    assert not set(found.values()) & set(salaries)
    assert not {0.0, 1.0} & set(found)
    few = profile(salaries[:8], "number", hide_rare=True)
    assert not (few.quantiles or few.frequencies)


def test_hiding_rounds_dates_to_the_month():
    days = [datetime.date(1960, 1, 15) + datetime.timedelta(200 * n) for n in range(50)]
    assert {day[-3:] for _, day in profile(days, "date", hide_rare=True).quantiles} == {"-01"}
