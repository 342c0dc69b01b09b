from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from rulec.encoders import TableEncoder
from rulec.encoders.ngrams import ngrams_per_row
from rulec.errors import DataError

NO_MODEL = "/no/such/model"


@pytest.fixture
def table(words):
    rows = range(120)
    return pl.DataFrame(
        {
            "age": [None, *rows[1:]],
            "hired": [date(2020, 1, 1) + timedelta(9 * row) for row in rows],
            "grade": ["a", "b", "c"] * 40,
            "team": words(20) * 6,
            "room": [f"room {row % 40}" for row in rows],
            "title": words(120),
            "note": [None] * 120,
        }
    )


def encode(values, new=None, **settings):
    encoder = TableEncoder(NO_MODEL, **settings).set_output(transform="polars")
    return encoder.fit(pl.DataFrame({"x": values})).transform(pl.DataFrame({"x": new or values}))


@pytest.mark.parametrize(
    ("recipe", "room", "title"),
    [("combined", "characters", "text"), ("paper", "minhash", "embedding")],
)
def test_each_choice_is_reported(table, tiny_model, recipe, room, title):
    encoder = TableEncoder(tiny_model, recipe=recipe)
    features, report = encoder.fit_transform(table), encoder.report()
    expected = ["number", "date", "one-hot", "minhash", room, title, "drop"]
    assert report["encoding"].to_list() == expected
    assert report["features"].sum() == features.shape[1]
    assert "no language model" in report["reason"][4]
    assert str(encoder.choices_[5]).startswith(f"title: {title} (120 distinct values; ")


def test_no_model_is_loaded_unless_a_column_is_worth_it(table):
    TableEncoder(NO_MODEL).fit_transform(table.drop("title"), [0, 1] * 60)
    assert TableEncoder(None).fit(table).choices_[5].encoding == "characters"


def test_ngram_test_does_not_depend_on_length_or_order(words):
    rng = np.random.default_rng(0)
    popularity = 1 / np.arange(1, 3001)
    varied = pl.Series(rng.choice(words(3000), 50_000, p=popularity / popularity.sum()))
    repetitive = pl.Series(rng.choice(words(45), 50_000))
    for column in (varied, repetitive):
        ratios = [ngrams_per_row(column[:rows]) for rows in (300, 1000, 50_000)]
        assert ratios == pytest.approx([ratios[1]] * 3, rel=0.2)
        assert ngrams_per_row(column.reverse()) == ratios[2]
    assert ngrams_per_row(repetitive[:100]) < 2 < ngrams_per_row(varied[:100])


def test_ngram_test_is_the_papers_at_1000_rows(words):
    strings = words(250) * 4
    padded = [f" {string} " for string in strings]
    ngrams = {s[i : i + n] for s in padded for n in (2, 3, 4) for i in range(len(s) - n + 1)}
    assert ngrams_per_row(pl.Series(strings)) == len(ngrams) / 1000


def test_overrides(table):
    overrides = {"age": "one-hot", "title": "drop", "grade": "minhash"}
    encoder = TableEncoder(NO_MODEL, overrides=overrides).fit(table)
    assert encoder.report().row(0) == ("age", "one-hot", 120, "overridden")
    floats = table.drop("title").cast({"age": pl.Float32})
    np.testing.assert_array_equal(encoder.transform(floats), encoder.transform(table))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"overrides": {"agee": "drop"}}, "agee"),
        ({"overrides": {"age": "bins"}}, "bins"),
        ({"overrides": {"grade": "number"}}, "'grade' holds 'a', which is not a number"),
        ({"overrides": {"grade": "date"}}, "not a date"),
        ({"overrides": {"grade": "text"}}, "need a model"),
        ({"recipe": "best"}, "recipe"),
        ({"n_components": -1}, "n_components"),
    ],
)
def test_bad_settings_are_named(table, settings, cause):
    with pytest.raises(DataError, match=cause):
        TableEncoder(None, **settings).fit(table)


def test_numbers_are_scaled_and_missing_ones_flagged():
    features = encode([1.0, 3.0, None, np.nan, np.inf], new=[1.0, 5.0, None])
    assert features.to_dict(as_series=False) == {"x": [-1, 3, 0], "x_missing": [0, 0, 1]}


@pytest.mark.parametrize(
    "values",
    [
        [False, True],
        [-1.7e308, 1.7e308],
        [1e-300, 2e-300],
        [Decimal("1.5"), Decimal("2.5")],
        [timedelta(1), timedelta(2)],
        [time(1), time(2)],
    ],
)
def test_every_kind_of_quantity(values):
    assert encode(values)["x"].to_list() == pytest.approx([-1, 1])


def test_constant_column_is_zero():
    assert encode([0.1] * 7, new=[0.1, 1.1])["x"].to_list() == pytest.approx([0, 1])


def test_numbers_in_strings_are_numbers_but_codes_are_not():
    assert encode([f"{n}.5" for n in range(20)]).columns == ["x"]
    assert encode([f"{n:05}" for n in range(20)]).columns[0] == "x_minhash_0"


def test_dates_read_alike_in_any_storage():
    moments = [datetime(2024, 2, 29, 23, 30), datetime(2025, 7, 1), None]
    expected = encode(moments)
    assert "x_hour" in expected
    assert "x_hour" not in encode([date(2024, 2, 29), date(2025, 7, 1)])
    zoned = pl.Series([m and m.replace(tzinfo=UTC) for m in moments])
    for same in (
        ["2024-02-29 23:30", "2025-07-01", ""],
        ["2024-03-01T01:30:00+02:00", "2025-07-01T00:00:00.000Z", None],
        zoned.dt.convert_time_zone("Asia/Tokyo").to_list(),
    ):
        assert encode(same).equals(expected)


def test_unseen_category_is_not_a_missing_one():
    assert encode(["a", "b", None], new=["b", "c", None]).rows() == [
        (0, 1, 0),
        (0, 0, 0),
        (0, 0, 1),
    ]


def test_any_column_name_gives_unique_feature_names(words):
    table = pl.DataFrame({"a": ["b", "missing", None] * 20, "a_b": range(60), "*": words(60)})
    table = table.with_columns(pl.Series("^a.*$", ["x", "y"] * 30), pl.Series("count", ["z"] * 60))
    names = TableEncoder(None).fit(table, [0, 1] * 30).get_feature_names_out()
    assert len(set(names)) == len(names)
    assert {"a_b", "a_b_", "*_score_1", "^a.*$_x"} <= set(names)


def test_one_hot_has_a_limit():
    with pytest.raises(DataError, match="'x' has 1,001 distinct values"):
        encode(range(1001), overrides={"x": "one-hot"})


def test_nested_values_are_refused_unless_dropped():
    table = pl.DataFrame({"tags": [["a"], ["b"]], "n": [1, 2]})
    with pytest.raises(DataError, match="tags"):
        TableEncoder().fit(table)
    assert TableEncoder(overrides={"tags": "drop"}).fit_transform(table).shape == (2, 1)
