"""Every fast path gives what the plain formula gives on the interpreter's results."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulec.compiler.columns import conform
from rulec.compiler.interpreter import interpret
from rulec.ensemble.formula import Formula
from rulec.ensemble.scoring import Scorer
from rulec.ensemble.weights import Ensemble, Member, Term
from rulec.grammar.nodes import columns_of
from rulec.grammar.parser import parse_rule
from tests.conformance import SCHEMA
from tests.strategies import problems, simple_tests


def random_ensemble(rules, members=2, classes=2, missing="half", scale=1.0):
    rng = np.random.default_rng(0)

    def terms():
        labels = rng.integers(classes, size=len(rules)).tolist()
        return tuple(
            Term(rule=i, label=k, weight=scale * rng.random(), origin="llm")
            for i, k in enumerate(labels)
        )

    made = [
        Member(terms=terms(), offsets=tuple(rng.normal(size=classes)), share=1 / members)
        for _ in range(members)
    ]
    return Ensemble(tuple(rules), tuple(made), missing=missing)


def scorer_and_expected(ensemble, schema, frame):
    rows = conform(frame, schema.select(frame.columns)).iter_rows(named=True)
    truth = np.array(
        [[interpret(rule)(row) for rule in ensemble.rules] for row in rows], np.float32
    )
    formula = Formula(ensemble)
    scorer = Scorer(ensemble, schema.select(columns_of(*ensemble.rules)), None)
    return scorer, formula.probabilities(formula.features(truth))


@given(
    st.one_of(problems(simple_tests, rules=4), problems(rules=3)),
    st.integers(1, 3),
    st.integers(2, 4),
    st.sampled_from(["zero", "half"]),
)
def test_rows_chunks_and_tables_agree_with_the_formula(problem, members, classes, missing):
    schema, rules, frame = problem
    scorer, expected = scorer_and_expected(
        random_ensemble(rules, members, classes, missing), schema, frame
    )
    alone = np.vstack([scorer.probabilities(row) for row in frame.iter_slices(1)])
    np.testing.assert_allclose(alone, expected, atol=1e-12)
    many = pl.concat([frame] * 20)
    for table in (many, many.lazy()):
        np.testing.assert_allclose(
            scorer.probabilities(table), np.tile(expected, (20, 1)), atol=1e-12
        )


RULES = ["x > 0.1", "x <= 0.3 and colour = red", "doors = 2", "x / 10 <= 0.03", "colour is missing"]
FRAME = pl.DataFrame(
    {
        "x": [0.1, 0.3, None, 0.2, 0.30001] * 3,
        "colour": ["red", "red", "mauve", None, "blue"] * 3,
        "doors": ["2", "4", None, "2", "4"] * 3,
    }
)


@pytest.mark.parametrize(
    "store",
    [
        lambda frame: frame.cast({"x": pl.Float32, "doors": pl.Int8, "colour": pl.Categorical}),
        lambda frame: frame.cast({"x": pl.String, "doors": pl.Float64}).with_columns(extra=1),
        lambda frame: frame.cast({"colour": pl.Enum(["mauve", "blue", "red"])}).select(
            "doors", "colour", "x"
        ),
        lambda frame: frame.to_pandas(),
        lambda frame: frame.to_pandas().astype(object),
        lambda frame: frame.to_pandas().astype({"x": "float32", "colour": "category"}),
        lambda frame: frame.to_pandas().convert_dtypes(),
        lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    ],
)
def test_storage_does_not_matter(store):
    ensemble = random_ensemble([parse_rule(rule, SCHEMA) for rule in RULES])
    scorer, expected = scorer_and_expected(ensemble, SCHEMA, FRAME)
    table = store(FRAME)
    np.testing.assert_allclose(scorer.probabilities(table), expected, atol=1e-12)
    alone = [scorer.probabilities(table[row : row + 1])[0] for row in range(len(table))]
    np.testing.assert_allclose(alone, expected, atol=1e-12)
    assert scorer.probabilities(table[:0]).shape == (0, 2)


@pytest.mark.parametrize("scale", [1.0, 1e4])
def test_many_blocks_and_huge_weights(scale):
    ensemble = random_ensemble([parse_rule(rule, SCHEMA) for rule in RULES], classes=3, scale=scale)
    scorer, expected = scorer_and_expected(ensemble, SCHEMA, FRAME)
    rows = np.random.default_rng(0).integers(len(FRAME), size=100_000)
    np.testing.assert_allclose(scorer.probabilities(FRAME[rows]), expected[rows], atol=1e-9)


def test_a_column_with_many_named_values():
    names = [f"name {number}" for number in range(300)]
    rules = [parse_rule(f'note = "{name}"', SCHEMA) for name in names]
    rules += [parse_rule(f"x > {number}", SCHEMA) for number in range(300)]
    frame = pl.DataFrame({"note": [*names[::20], None, "other"], "x": [*range(0, 320, 20), None]})
    scorer, expected = scorer_and_expected(random_ensemble(rules), SCHEMA, frame)
    np.testing.assert_allclose(scorer.probabilities(frame), expected, atol=1e-12)
