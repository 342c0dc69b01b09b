import csv
import zipfile

import polars as pl
import pytest

from rulec.errors import DataError
from rulec.tables import read_table, write_table, writing

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "{=A1}"]
HARMLESS = ["-1", "+1.5e3", "-5%", "<=50K", "+", "-", "+/-", "a=b", "https://example.com"]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_formulas_in_csv_are_defused(capsys, dtype):
    cells = pl.Series([*FORMULAS[:-1], *HARMLESS, None], dtype=dtype)
    write_table(pl.DataFrame({"=name": cells, "n": -1.5}).iter_slices(4), None)
    header, *rows = csv.reader(capsys.readouterr().out.splitlines())
    assert header == ["'=name", "n"]
    assert [row[0] for row in rows] == [*("'" + each for each in FORMULAS[:-1]), *HARMLESS, ""]
    assert {row[1] for row in rows} == {"-1.5"}


def test_text_in_excel_stays_text(tmp_path):
    table = pl.DataFrame({"=name": FORMULAS + HARMLESS, "id": 2**60 + 1})
    write_table(table, path := tmp_path / "out.xlsx")
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"<hyperlink" not in sheet
    assert read_table(path).equals(table.with_columns(pl.col("=name").str.strip_chars()))


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arrow", "jsonl", "xlsx"])
def test_an_interrupted_run_leaves_nothing(tmp_path, suffix):
    def frames():
        yield pl.DataFrame({"a": [1]})
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(frames(), tmp_path / f"out.{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("frames", "name", "message"),
    [
        ([{"a": [1]}], "out.doc", "must end in one of .csv"),
        ([{"a": [1, 2, 3]}], "out.xlsx", "a sheet holds 3 rows"),
        ([{"a": [[1]]}], "out.csv", 'cannot hold the column "a"'),
        ([{"a": [1]}, {"a": [1.5]}], "out.parquet", "changes its type"),
        ([{"a": [1]}, {"b": [1]}], "out.csv", "different columns"),
        ([], "out.csv", "no table"),
    ],
)
def test_what_cannot_be_written_is_refused(tmp_path, monkeypatch, frames, name, message):
    monkeypatch.setattr(writing, "_EXCEL_ROWS", 3)
    with pytest.raises(DataError, match=message):
        write_table(map(pl.DataFrame, frames), tmp_path / name)
    assert not list(tmp_path.iterdir())
