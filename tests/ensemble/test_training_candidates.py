import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from rulec.compiler.polars_backend import truth_matrix
from rulec.ensemble.candidates import indicators, ladders
from rulec.grammar.inference import infer_schema
from rulec.grammar.parser import parse_rule
from rulec.grammar.printer import to_text


def ladder_of(values, rungs=9):
    pool = pl.DataFrame({"x": values}, schema={"x": pl.Float64})
    return ladders(infer_schema(pool), pool, rungs).get("x"), pool


@given(st.lists(st.floats(allow_nan=False) | st.none(), max_size=60))
def test_every_rung_splits_the_pool_in_its_own_place(values):
    ladder, pool = ladder_of(values)
    if ladder is not None:
        truth = truth_matrix(ladder.rungs, pool.drop_nulls())
        assert (ladder.shares > 0).all()
        assert np.isfinite(ladder.trend()).all()
        assert (np.ptp(truth, axis=0) == 1).all()
        assert np.unique(truth, axis=1).shape == truth.shape


def test_thresholds_are_round_and_hold_on_their_rarer_side():
    ladder, _ = ladder_of(np.linspace(3.21, 98.7, 1000), rungs=4)
    assert [to_text(rung) for rung in ladder.rungs] == [
        "`x` <= 20",
        "`x` <= 40",
        "`x` > 60",
        "`x` > 80",
    ]


def test_a_mostly_zero_column_has_rungs_in_its_tail():
    ladder, _ = ladder_of([0] * 920 + list(range(100, 8100, 100)))
    assert len(ladder.rungs) >= 4


def test_a_softened_threshold_rises_across_its_place():
    ladder, pool = ladder_of(np.linspace(0, 100, 1000))
    weights = ladder.soften(parse_rule("x > 50", infer_schema(pool)))
    heights = truth_matrix(ladder.rungs, pool) @ weights
    assert (np.diff(heights) >= -1e-9).all()
    assert 0.6 < np.ptp(heights) <= 1
    assert ladder.soften(parse_rule("x = 50", infer_schema(pool))) is None


def test_rare_values_never_become_rules():
    pool = pl.DataFrame({"job": ["clerk"] * 20 + ["king"] + [None] * 3})
    texts = [to_text(rule) for rule in indicators(infer_schema(pool), pool)]
    assert len(texts) == 2
    assert "missing" in texts[0]
    assert "clerk" in texts[1]
