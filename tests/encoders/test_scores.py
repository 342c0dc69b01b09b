import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from rulec.encoders import TableEncoder, ridge, scores
from rulec.errors import DataError

ROWS = 400


@pytest.fixture
def y():
    return np.random.default_rng(0).integers(2, size=ROWS)


@pytest.fixture
def table(words, y):
    reviews = [f"{word} {('awful', 'great')[k]}" for word, k in zip(words(ROWS), y, strict=True)]
    return pl.DataFrame({"review": reviews, "author": words(ROWS, seed=1), "n": range(ROWS)})


def fit(table, y, model=None):
    return TableEncoder(model).set_output(transform="polars").fit(table, y)


def score_names(table, y):
    return [name for name in fit(table, y).get_feature_names_out() if "_score" in name]


def test_scores_find_the_column_that_matters(table, y, tiny_model):
    features = fit(table[:200], y[:200], tiny_model).transform(table)
    for rows in (slice(200), slice(200, None)):
        assert roc_auc_score(y[rows], features["review_score_1"][rows]) > 0.99
    assert features["author_score_1"].std() < features["review_score_1"].std() / 10


@pytest.mark.parametrize("copies", [1, 3])
def test_training_rows_do_not_see_their_own_labels(words, y, tiny_model, copies):
    table, y = pl.DataFrame({"id": words(ROWS) * copies}), np.tile(y, copies)
    assert roc_auc_score(y, fit(table, y, tiny_model).transform(table)["id_score_1"]) < 0.58


def test_a_row_does_not_depend_on_its_batch(table, y, tiny_model):
    encoder = fit(table[:200], y[:200], tiny_model)
    alone = pl.concat(encoder.transform(table[row]) for row in range(195, 205))
    np.testing.assert_allclose(alone, encoder.transform(table)[195:205], atol=1e-7)


def test_kinds_of_target(table, y):
    table = table.drop("author")
    assert score_names(table, pd.Series(["no", "yes"], dtype="category")[y]) == ["review_score_yes"]
    assert score_names(table, y[:, None] > 0) == ["review_score_true"]
    assert score_names(table, np.arange(ROWS) % 3) == [f"review_score_{k}" for k in range(3)]
    assert score_names(table, np.exp(np.arange(ROWS))) == ["review_score"]
    assert len(score_names(table, [f"class {row % 50}" for row in range(ROWS)])) == 10
    outputs = pl.DataFrame({"a": y, "b": range(ROWS)})
    assert score_names(table, outputs) == ["review_score_a_1", "review_score_b"]


def test_no_scores_without_enough_labels(table, y):
    for labels in (None, [1] * ROWS, [*y[:20], *[None] * (ROWS - 20)]):
        assert score_names(table, labels) == []


def test_unlabelled_rows_are_scored(table, y):
    features = fit(table, np.where(np.arange(ROWS) < 100, y, np.nan)).transform(table)
    assert roc_auc_score(y[100:], features["review_score_1"][100:]) > 0.99


def test_long_tables_are_sampled(table, y, monkeypatch):
    monkeypatch.setattr(scores, "_MAX_ROWS", 150)
    monkeypatch.setattr(ridge, "_TUNING_ROWS", 60)
    assert roc_auc_score(y, fit(table, y).transform(table)["all_text_score_1"]) > 0.99


def test_a_sample_takes_distinct_rows_before_copies(table, y, monkeypatch):
    monkeypatch.setattr(scores, "_MAX_ROWS", 60)
    repeated = pl.concat([table[:60]] * 30)
    features = fit(repeated, np.tile(y[:60], 30)).transform(table)
    assert roc_auc_score(y, features["review_score_1"]) > 0.99


def test_labels_must_match_the_rows(table, y):
    with pytest.raises(DataError, match="400 rows, but y has 399"):
        fit(table, y[1:])


def test_held_out_predictions_equal_those_of_refitting(monkeypatch):
    monkeypatch.setattr(ridge, "_tune", lambda *_: np.float32([1, 1]))
    rng = np.random.default_rng(0)
    dense, targets = (rng.normal(size=(90, width)).astype(np.float32) for width in (5, 2))
    rare = (rng.random((90, 200)) < 0.025).astype(np.float32)
    folds = np.arange(90) % 3
    parts = ridge.fit_ridge([dense, sparse.csr_array(rare)], [], targets, folds)

    X = np.hstack([dense, rare, np.ones((90, 1))])
    weights = Ridge(fit_intercept=False).fit(X[folds > 0], targets[folds > 0]).coef_.T
    np.testing.assert_allclose(parts[0].held_out[::3], dense[::3] @ weights[:5], atol=1e-4)
    np.testing.assert_allclose(parts[1].held_out[::3], rare[::3] @ weights[5:-1], atol=1e-4)
