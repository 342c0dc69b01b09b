import csv
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulec.errors import DataError
from rulec.grammar.schema import Column, Schema
from rulec.tables import ReadOptions, formats, read_batches, read_table, scanned, write_table

pytestmark = pytest.mark.usefixtures("small_blocks")

SCHEMA = Schema(
    columns=(
        Column(name="count", kind="number"),
        Column(name="rate", kind="number"),
        Column(name="grade", kind="category", categories=("a", "b")),
    )
)
HEADER = "id,count,rate,grade,note\n"
ROWS = "".join(f"{n + 100},{n},0.{n},a,x\n" for n in range(60))


def streamed(path, columns=("count", "rate", "grade"), carry=(), schema=SCHEMA):
    batches = read_batches(path, ReadOptions(), schema, columns, carry)
    return pl.concat(batches, how="vertical_relaxed")


@pytest.mark.parametrize(
    ("odd", "expected"),
    [
        ("9,1.5,2,a,x", [(1.5, 2, "a")]),
        ("9,NA,NaN,,x", [(None, None, None)]),
        ("9, 7 , 0.5 , B ,x", [(7, 0.5, "b")]),
        ('9,"1,234",0.5,"a","two\nlines"', [(1234, 0.5, "a")]),
        ('9,1,0.5,a,15" wide', [(1, 0.5, "a")]),
        ("9,,,,", [(None, None, None)]),
        ("", []),
        (",,,,", []),
        (HEADER.strip(), []),
    ],
)
def test_a_late_oddity_reads_the_same_whole_or_in_batches(save, odd, expected):
    path = save(f"{HEADER}{ROWS}{odd}\n{ROWS}")
    whole = read_table(path, schema=SCHEMA).select("count", "rate", "grade")
    assert whole.rows()[60:-60] == expected
    assert streamed(path).equals(whole)
    assert streamed(path, ["grade"]).equals(whole.select("grade"))


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ("9,oops,0.5,a,x", "line 62, column \"count\": 'oops'"),
        ('9,1,"0,5",a,x', "line 62, column \"rate\": '0,5'"),
        ("9,10.5,a,x", "line 62 has 4 fields"),
        ("9,1,0,5,a,x", "line 62 has 6 fields"),
        ("9,1,0,5,a,x\n9,1,2,x", "line 62 has 6 fields"),
    ],
)
def test_a_late_fault_is_named_whole_or_in_batches(save, odd, message):
    path = save(f"{HEADER}{ROWS}{odd}\n{ROWS}")
    with pytest.raises(DataError, match=message):
        read_table(path)
    with pytest.raises(DataError, match=message):
        streamed(path, ["count", "rate"])


def test_a_late_code_keeps_its_zeros(save):
    path = save(f"{HEADER}{ROWS}007,1,0.5,a,x\n")
    assert read_table(path)["id"].gather([0, -1]).to_list() == ["100", "007"]
    assert streamed(path, ["count"], carry=["ID"]).row(-1, named=True) == {"ID": "007", "count": 1}
    with pytest.raises(DataError, match="--text-columns 'id'"):
        streamed(path, ["id"])


def test_a_late_accent_needs_no_option(save, monkeypatch):
    monkeypatch.setattr(formats, "_WINDOW_BYTES", 100)
    path = save(f"{HEADER}{ROWS}9,1,0.5,a,Zürich\n".encode("cp1252"))
    assert read_table(path)["note"][-1] == "Zürich"


@given(st.lists(st.text('ab ,"\n;', max_size=30), min_size=1, max_size=30))
def test_any_quoted_text_survives_the_cuts_between_blocks(save, notes):
    text = io.StringIO()
    csv.writer(text).writerows([("n", "note"), *enumerate(notes)])
    table = read_table(save(text.getvalue()), ReadOptions(separator=",", header=1))
    assert table.rows() == [(n, note.strip() or None) for n, note in enumerate(notes)]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arrow", "xlsx"])
def test_columns_sizes_and_empty_tables(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(scanned, "BATCH_ROWS", 10)
    table = pl.DataFrame({"id": [f"r{n}" for n in range(95)], "Count": range(95), "x": 0.5})
    write_table(table, path := tmp_path / f"table.{suffix}")
    batches = read_batches(path, ReadOptions(), SCHEMA, ["count"], ["id"])
    assert batches.total_rows == (None if suffix == "csv" else 95)
    frames = list(batches)
    assert len(frames) > 1 or suffix == "xlsx"
    assert pl.concat(frames).equals(table.select("id", count="Count"))
    assert streamed(path, []).height == 95
    with pytest.raises(DataError, match='no column "rate", "grade"'):
        read_batches(path, ReadOptions(), SCHEMA, ["count", "rate", "grade"])
    write_table(table.clear(), path)
    assert [each.shape for each in read_batches(path, ReadOptions(), SCHEMA, ["count"])] == [(0, 1)]


@pytest.mark.parametrize("columns", [["year", "n", "level", "when", "a.b"], ["year"]])
def test_a_partitioned_folder_streams_as_it_reads(tmp_path, columns):
    table = pl.DataFrame(
        {
            "n": pl.Series([0.1, None, 3], dtype=pl.Float32),
            "level": pl.Series(["x", "y", None], dtype=pl.Enum(["y", "x"])),
            "when": pl.Series([1, 2, 3], dtype=pl.Datetime("ms", "UTC")),
            "a.b": True,
        }
    )
    for year in ("2023", "2024", "__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / f"year={year}").mkdir()
        table.write_parquet(tmp_path / f"year={year}" / "part.parquet")
        table.clear().write_parquet(tmp_path / f"year={year}" / "void.parquet")
    whole = read_table(tmp_path)
    assert whole["year"].to_list() == [*[2023] * 3, *[2024] * 3, *[None] * 3]
    assert streamed(tmp_path, columns).equals(whole.select(columns))


@pytest.mark.parametrize("odd", ["9,14.6 9,a,,x", "9,14 9,a,x,", '9,"14.6 9",a,"",x'])
def test_a_lost_separator_is_named_in_a_column_that_is_not_read(save, odd):
    path = save(f"{HEADER}{ROWS}{odd}\n{ROWS}")
    with pytest.raises(DataError, match=r"line 62.*separator seems lost") as whole:
        read_table(path)
    with pytest.raises(DataError) as batched:
        streamed(path, ["grade"])
    assert str(batched.value) == str(whole.value)


def test_spaced_numbers_beside_empty_cells_are_no_lost_separator(save):
    rows = "".join(f"0171 {n}55,{'1 234' if n == 9 else n},a,\n" for n in range(60))
    assert streamed(save("phone,pay,grade,note\n" + rows), ["grade"]).height == 60
