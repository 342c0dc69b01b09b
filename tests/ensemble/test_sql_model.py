import dataclasses
import math

import numpy as np
import polars as pl
import pytest

import rulec
from rulec.ensemble.sql import model_to_sql
from rulec.ensemble.weights import Ensemble, Member, Term
from rulec.errors import DataError, UnsupportedError
from tests import databases

database = databases.database

FRAME = pl.DataFrame(
    {
        "x": [1.0, 5.0, 9.0, None, math.nan, 3.0, 7.0, 0.0],
        "colour": ["red", "blue", None, "red", "blue", "red", "blue", "red"],
    }
)
RULES = 'Class "no":\n- x < 4\n- colour = "red"\nClass "yes":\n- x >= 4\n- 6 / x < 1\n'


@pytest.fixture(scope="module")
def fitted():
    y = ["no", "yes", "yes", "no", "yes", "no", "yes", "no"]
    return rulec.RuleClassifier(rules=RULES).fit(FRAME, y).model_


def made(fitted, classes=("a", "b", "c"), members=3, rules=6, scale=1.0, missing="half"):
    """A model with random weights, offsets and shares, and terms that its members share."""
    random = np.random.default_rng(0)
    texts = ['colour = "red"', *(f"x > {n}" for n in range(rules - 1))]

    def terms(places):
        labels = random.integers(len(classes), size=len(places)).tolist()
        return tuple(
            Term(rule=rule, label=label, weight=scale * random.random(), origin="llm")
            for rule, label in zip(places, labels, strict=True)
        )

    shares = random.dirichlet(np.ones(members))
    ensemble = Ensemble(
        rules=tuple(databases.parsed(texts, fitted.schema)),
        members=tuple(
            Member(
                terms=terms(
                    [*random.integers(rules, size=8).tolist(), *range(place, rules, members)]
                ),
                offsets=tuple(scale * random.normal(size=len(classes))),
                share=share,
            )
            for place, share in enumerate(shares)
        ),
        missing=missing,
    )
    return dataclasses.replace(fitted, classes=classes, ensemble=ensemble)


def check(database, model):
    rows = database.run(
        FRAME, model_to_sql(model, dialect=database.dialect, table="t", carry=["row"])
    )
    expected = model.predictions(FRAME)
    assert [row[0] for row in rows] == expected["prediction"].to_list()
    np.testing.assert_allclose([row[1:] for row in rows], model.probabilities(FRAME), atol=1e-9)
    return rows


def test_a_fitted_model(database, fitted):
    check(database, fitted)
    sql = model_to_sql(fitted, dialect=database.dialect, table="t", carry=["colour"])
    assert database.execute(sql)[0] == ["colour", "prediction", "p_no", "p_yes"]


@pytest.mark.parametrize("missing", ["zero", "half"])
def test_members_and_their_shares(database, fitted, missing):
    check(database, made(fitted, missing=missing))


@pytest.mark.parametrize("scale", [50, 1e3, 1e100])
def test_softmax_neither_overflows_nor_underflows(database, fitted, scale):
    check(database, made(fitted, scale=scale))


@pytest.mark.parametrize("classes", [(-1, 2**40), (0.0, 3.0), (False, True), ("it's", "a\\b\n")])
def test_the_prediction_has_the_labels_type(database, fitted, classes):
    kind = type(classes[0])
    expected = int if (kind, database.dialect) == (bool, "sqlite") else kind
    assert {type(row[0]) for row in check(database, made(fitted, classes))} == {expected}


def test_a_tie_goes_to_the_first_class(database, fitted):
    member = Member(terms=(), offsets=(-1.0, 0.3, 0.1 + 0.2), share=1)
    model = dataclasses.replace(fitted, classes=("a", "b", "c"), ensemble=Ensemble((), (member,)))
    sql = model_to_sql(model, dialect=database.dialect, table="t", carry=["row"])
    assert [row[0] for row in database.run(FRAME, sql)] == ["b"] * FRAME.height


def test_twenty_members_fifty_classes_and_many_rules_fit_in_the_engine(database, fitted):
    check(database, made(fitted, tuple(range(50)), members=20, rules=1200))


def test_size_is_linear_in_members_and_rules(fitted):
    def size(factor):
        model = made(fitted, members=10 * factor, rules=100 * factor)
        return len(model_to_sql(model, dialect="postgres", table="t"))

    assert size(4) < 4.2 * size(1)


def test_refusals_name_the_way_out(fitted):
    with pytest.raises(UnsupportedError, match='missing="half"'):
        model_to_sql(made(fitted, missing="impute"), dialect="duckdb", table="t")
    with pytest.raises(DataError, match="'prediction'"):
        model_to_sql(fitted, dialect="duckdb", table="t", carry=["prediction"])
