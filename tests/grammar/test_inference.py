import pandas as pd
import polars as pl
import pytest

import rulec
from rulec.grammar.inference import looks_like_identifier


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], dtype="Int8"),
            "flag": [True, None],
            "day": pd.to_datetime(["2020-01-01", None]),
            "size": pd.Categorical(["s", None], categories=["s", "l"]),
            "mixed": [2, "5more"],
            "lists": [[1], [2]],
            "iso": ["2020-01-31", "2021-02-01 10:00:00"],
            "band": pd.cut([1, 2], [0, 1, 2]),
            "huge": [10**40, 1],
            7: [0.5, 0.25],
        }
    )
    found = [(c.name, c.kind, c.categories, c.excluded) for c in rulec.infer_schema(frame).columns]
    assert found == [
        ("count", "number", (), False),
        ("flag", "boolean", (), False),
        ("day", "date", (), False),
        ("size", "category", ("s", "l"), False),
        ("mixed", "category", ("2", "5more"), False),
        ("lists", "text", (), True),
        ("iso", "date", (), False),
        ("band", "category", ("(0, 1]", "(1, 2]"), False),
        ("huge", "number", (), False),
        ("7", "number", (), False),
    ]


def test_many_repeated_codes_are_categories_and_phrases_are_text():
    frame = pl.DataFrame(
        {
            "code": [f"c{n % 500}" for n in range(2_000)],
            "name": [f"firm {n % 500}" for n in range(2_000)],
        }
    )
    assert [column.kind for column in rulec.infer_schema(frame).columns] == ["category", "text"]


def test_a_schema_survives_its_file(tmp_path):
    schema = rulec.infer_schema(pl.DataFrame({"größe": [0.5], "c": ["a"]}), {"c": "a class"})
    schema.save(path := tmp_path / "schema.json")
    assert rulec.Schema.load(path) == schema
    path.write_text('{"columns": [{"name": "a", "kind": "float"}]}')
    with pytest.raises(rulec.DataError, match=r"columns\.0\.kind"):
        rulec.Schema.load(path)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("loan_id", [5, 9, 2], True),
        ("CustomerID", ["a", "b", "c"], True),
        ("serial", range(200), True),
        ("ref", [f"A-{n * 7}" for n in range(50)], True),
        ("region_id", [1, 2, 1, 2], False),
        ("paid", [5, 9, 2], False),
        ("income", [n * n for n in range(200)], False),
        ("title", [f"a book on {n}" for n in range(50)], False),
    ],
)
def test_identifiers(name, values, expected):
    assert looks_like_identifier(pl.Series(name, values)) is expected
