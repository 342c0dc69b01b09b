"""What holds for every encoder."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks

from rulec.encoders import MinHashEncoder, OpenAIEncoder, SentenceEncoder, TableEncoder
from rulec.errors import DataError


@pytest.fixture(params=[MinHashEncoder, SentenceEncoder, OpenAIEncoder, TableEncoder])
def encoder(request, tiny_model, server):
    if request.param in (SentenceEncoder, TableEncoder):
        return request.param(tiny_model)
    return request.param()


@pytest.fixture
def table(words):
    columns = {"title": words(60), "grade": ["a", "b", None] * 20}
    return pd.DataFrame(columns, index=range(160, 100, -1))


def test_estimator_checks_pass_with_no_expected_failure(encoder):
    results = estimator_checks.check_estimator(encoder, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_checks_that_check_estimator_leaves_out(encoder, check):
    check(type(encoder).__name__, encoder)


def test_pandas_index_is_kept_and_the_input_unchanged(encoder, table):
    before = table.copy(deep=True)
    features = encoder.set_output(transform="pandas").fit_transform(table)
    assert features.index.equals(table.index)
    assert list(features.columns) == list(encoder.get_feature_names_out())
    pd.testing.assert_frame_equal(table, before)


def test_a_series_keeps_its_name_and_index(encoder, table):
    features = encoder.set_output(transform="pandas").fit_transform(table["title"])
    assert features.index.equals(table.index)
    assert features.columns.str.startswith("title_").all()


def test_storage_and_column_order_do_not_matter(encoder, table):
    expected = encoder.fit_transform(table, [0, 1] * 30)
    polars = pl.from_pandas(table)
    for same in (
        table.astype(object),
        table.astype("category"),
        table.to_numpy(),
        polars.cast(pl.Categorical).lazy(),
        polars.select("grade", pl.lit(1).alias("extra"), "title"),
    ):
        np.testing.assert_array_equal(encoder.transform(same), expected)


def test_missing_column_is_named(encoder, table):
    with pytest.raises(DataError, match="grade"):
        encoder.fit(table).transform(table[["title"]])


def test_awkward_strings(encoder, table):
    encoder.fit(table, [0, 1] * 30)
    titles = [None, "", " \t\u00a0", "never seen", "long " * 100_000, "\x00"]
    features = encoder.transform(pl.DataFrame({"title": titles, "grade": "new"}))
    assert np.isfinite(features).all()
    assert (features[1:3] == features[0]).all()
    assert (features[3] != features[0]).any()


@pytest.mark.parametrize("titles", [[None] * 3, ["one"], ["one", "two", "two"], ["One", "one"]])
def test_tiny_or_empty_training_column(encoder, titles):
    width = encoder.fit_transform(pl.DataFrame({"title": titles})).shape[1]
    features = encoder.transform(pl.DataFrame({"title": ["new", None]}))
    assert features.shape == (2, width)
    assert (np.abs(features) < 2).all()
    assert width == 30 or isinstance(encoder, TableEncoder)


def test_no_rows_to_transform(encoder, table):
    width = encoder.fit_transform(table, [0, 1] * 30).shape[1]
    assert encoder.transform(table[:0]).shape == (0, width)


def test_grid_search_then_joblib(encoder, table, tmp_path):
    pipeline = Pipeline([("encoder", clone(encoder)), ("model", LogisticRegression())])
    search = GridSearchCV(pipeline, {"encoder__n_components": [2, 8]}, cv=2, error_score="raise")
    search.fit(table, [0, 1] * 30)
    joblib.dump(search, tmp_path / "search.joblib")
    loaded = joblib.load(tmp_path / "search.joblib")
    np.testing.assert_array_equal(loaded.predict_proba(table), search.predict_proba(table))
