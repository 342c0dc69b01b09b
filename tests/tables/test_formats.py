import io
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
import xlsxwriter

from rulec.errors import DataError
from rulec.grammar.schema import Column, Schema
from rulec.tables import ReadOptions, read_batches, read_table, write_table

TABLE = pl.DataFrame(
    {
        "code": ["007", "010", None],
        "*": [1, None, 3],
        "tiny": [0.1234567890123456, 1e-12, 1.234],
        "day": [date(2024, 1, 2), None, date(2023, 5, 6)],
        "flag": [True, False, None],
    }
)


@pytest.mark.parametrize("suffix", ["csv", "TSV", "parquet", "arrow", "jsonl", "xlsx"])
def test_what_is_written_is_read_back_from_a_file_or_a_pipe(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"table[1].{suffix}"
    write_table(TABLE.iter_slices(2), path)
    assert read_table(path).equals(TABLE)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert read_table("-").equals(TABLE)


def test_stored_types_stand_unless_a_schema_differs(tmp_path):
    stored = pl.DataFrame({"a": ["1", " 2"], "b": [1.0, 2.0]})
    stored.write_parquet(path := tmp_path / "table.parquet")
    assert read_table(path).equals(stored)
    schema = Schema(columns=(Column(name="A", kind="number"), Column(name="b", kind="category")))
    assert read_table(path, schema=schema).rows() == [(1, "1"), (2, "2")]


def test_a_folder_is_partitioned_parquet(tmp_path):
    table = pl.DataFrame({"n": [1, 2, 3], "state": ["a", "a", "b"]})
    table.write_parquet(tmp_path / "parts", partition_by="state")
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert read_table(tmp_path / "parts").equals(table)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 1, 1, row)
    return path


def test_sheets(tmp_path):
    data = [["Loans"], [], ["id", "sum"], ["a", 1.5], ["b", "..."]]
    path = workbook(tmp_path / "one.xlsx", Cover=[["About"]], Data=data)
    assert read_table(path).rows() == [("a", 1.5), ("b", None)]
    path = workbook(tmp_path / "two.xlsx", Old=[["id", "sum"], ["z", 9]], New=data)
    with pytest.raises(DataError, match=r"\(Old, New\); pass --sheet"):
        read_table(path)
    assert read_table(path, ReadOptions(sheet="New")).height == 2
    assert read_table(path, ReadOptions(sheet="1")).rows() == [("z", 9)]
    with pytest.raises(DataError, match="not one of the sheets: Old, New"):
        read_table(path, ReadOptions(sheet="Newer"))


def test_a_word_deep_in_a_sheet_is_named(tmp_path):
    rows = [["id", "sum"], *([f"r{n}", n] for n in range(1500)), ["last", "oops"]]
    with pytest.raises(DataError, match="row 1503, column \"sum\": 'oops'"):
        read_table(workbook(tmp_path / "table.xlsx", Data=rows))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"PAR1\x15\x00 cut short", "cannot read"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        (b'{"a": 1}\n{"a": NaN}\n', "line 2 is not a valid JSON object"),
    ],
)
def test_a_damaged_file_is_named(save, content, message):
    with pytest.raises(DataError, match=message) as refusal:
        read_table(save(content))
    assert "table.csv" in str(refusal.value)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


def test_reading_csv_imports_nothing_heavy(save):
    script = (
        "import sys; from rulec.tables import read_table; read_table(sys.argv[1]);"
        "print({'pandas', 'pyarrow', 'numpy', 'fastexcel'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, save("a,b,c\n1,x,2024-01-02\n2.5,y,?\n")]
    assert subprocess.check_output(command, text=True).strip() == "set()"


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_more_than_a_thousand_columns(tmp_path, suffix):
    table = pl.DataFrame({f"c{n}": [n + 0.5] for n in range(1001)})
    write_table(table, path := tmp_path / f"wide.{suffix}")
    assert read_table(path).equals(table)


def test_a_decimal_mark_applies_to_text_cells_only(tmp_path):
    rows = [["id", "sum"], ["a", 1.234], ["b", "1.234"], ["c", "0,5"]]
    table = read_table(workbook(tmp_path / "table.xlsx", Data=rows), ReadOptions(decimal=","))
    assert table["sum"].to_list() == [1.234, 1234, 0.5]


@pytest.mark.parametrize("writer", ["write_ipc_stream", "write_json", "write_ndjson"])
def test_other_writers(tmp_path, writer):
    table = pl.DataFrame({"n": range(30_000), "city": "Zürich"})
    getattr(table, writer)(path := tmp_path / "table")
    assert read_table(path).equals(table)
    assert pl.concat(read_batches(path, ReadOptions(), None, ["n", "city"])).equals(table)


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_stored_categories_keep_their_spelling(tmp_path, suffix):
    write_table(
        pl.DataFrame({"home": ["Rent", "own "], "code": 1}), path := tmp_path / f"t.{suffix}"
    )
    known = {"home": ("rent", "own"), "code": ("001",)}
    schema = Schema(columns=[Column(name=n, kind="category", categories=known[n]) for n in known])
    assert read_table(path, schema=schema).rows() == [("Rent", "001"), ("own ", "001")]
