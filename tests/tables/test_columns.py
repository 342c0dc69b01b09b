from datetime import date, datetime

import polars as pl
import pytest

from rulec.errors import DataError
from rulec.grammar.schema import Column, Schema
from rulec.tables import clean_labels

DAYS = [date(2024, 1, 31), date(2024, 2, 3)]


@pytest.fixture
def column(read):
    def column(cells, described=None, separator="\t", **options):
        rows = [f"id{separator}x", *(f"r{i}{separator}{cell}" for i, cell in enumerate(cells))]
        schema = described and Schema(columns=(Column(name="x", **described),))
        return read("\n".join(rows), schema, **options)["x"]

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "?", "NA", "", "#N/A", "...", "NaN", "2.5"], [1, *[None] * 6, 2.5]),
        (["1,234.5", "12,34,567", "1e3"], [1234.5, 1234567, 1000]),
        (["1.234,5", "2,25"], [1234.5, 2.25]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["−1", "(2.5)", "3-", "４"], [-1, -2.5, -3, 4]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["1.37kg", "2 kg"], [1.37, 2]),
        (["25%", "7.5%"], [25, 7.5]),
        (["TRUE", "false", "?"], [True, False, None]),
        (["2024-01-31", "n/a", "2024-02-03"], [DAYS[0], None, DAYS[1]]),
        (["13/02/55"], [date(1955, 2, 13)]),
        (["31/01/2024", "03/02/2024"], DAYS),
        (["1/31/24", "2/3/24"], DAYS),
        (["13/02/55"], [date(1955, 2, 13)]),
        (["31.01.2024", "3.2.2024"], DAYS),
        (["31 Jan 2024", "3 February 2024"], DAYS),
        (["Jan 31, 2024", "Feb 3, 2024"], DAYS),
        (["2024-01-31 00:00:00", "2024-02-03 00:00:00"], DAYS),
        (["2024-01-31T23:30:00-05:00"], [datetime(2024, 1, 31, 23, 30)]),
        (["1/31/2024 1:05 PM"], [datetime(2024, 1, 31, 13, 5)]),
    ],
)
def test_spellings(column, cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "3", "4", "5more"],
        ["2", "4", "more"] * 50,
        ["02134", "90210"],
        ["12345678901234567890123", "1"],
        ["none", "?", "NA", "bank"],
        ["8GB", "1TB"],
        ["1.2.3", "1.10.4"],
        ["A/5 21171", "113803", "PC 17599", "373450", "C 7", "STON 2", "330877"],
    ],
)
def test_text_stays_text(column, cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    "cells", [list(range(900)), [0, 1] * 450, ["2024-01-31"] * 900, ["1,5", "20,25"] * 450]
)
def test_a_stray_word_is_named_with_its_ways_out(column, cells):
    cells = [*cells, "oops"]
    with pytest.raises(DataError, match=r"line 902, column \"x\": 'oops'.*--missing 'oops'"):
        column(cells)
    assert column(cells, missing=("oops",))[-1] is None
    assert column(cells, text_columns=("x",))[-1] == "oops"
    assert len(column(cells, skip_lines="902")) == 900


@pytest.mark.parametrize(
    ("cells", "separator", "options", "values"),
    [
        (["1,234", "12"], "\t", {"thousands": ","}, [1234, 12]),
        (["1,234", "12"], "\t", {"decimal": ","}, [1.234, 12]),
        (["1.234", "2.500"], ";", {"thousands": "."}, [1234, 2500]),
        (["998", "1.976", "4.198", "1.1"], ",", {"thousands": "."}, [998, 1976, 4198, 1100]),
        (["998", "1.976"], ",", {"decimal": "."}, [998, 1.976]),
        (["03/02/2024"], ",", {"date_format": "%d/%m/%Y"}, DAYS[1:]),
    ],
)
def test_an_ambiguity_needs_its_option(column, cells, separator, options, values):
    with pytest.raises(DataError, match="--" + next(iter(options)).replace("_", "-")):
        column(cells, separator=separator)
    assert column(cells, separator=separator, **options) == values


def test_another_column_can_settle_an_ambiguity(read):
    table = read("pay;from;rate;to\n1.234;03/02/2024;0,5;31/01/2024\n")
    assert (table["pay"], table["from"]) == ([1234], DAYS[1:])


@pytest.mark.parametrize(
    ("cells", "described", "values"),
    [
        (["1", "2.0"], {"kind": "category", "categories": ("1", "2")}, ["1", "2"]),
        (["007", "-999", "-999.0"], {"kind": "number", "missing": ("-999",)}, [7, None, None]),
        (["?", "none"], {"kind": "category", "missing": ("?",)}, [None, "none"]),
        (["Yes", "0"], {"kind": "boolean"}, [True, False]),
        (["20240131"], {"kind": "date"}, DAYS[:1]),
        (["0.5%"], {"kind": "number", "scale": "0-1"}, [0.5]),
        (
            ["VERY  HIGH", "qr", "Qr", "new"],
            {"kind": "category", "categories": ("very high", "QR", "Qr")},
            ["very high", "qr", "Qr", "new"],
        ),
    ],
)
def test_a_schema_decides(column, cells, described, values):
    assert column(cells, described) == values


def test_a_schema_refuses_what_does_not_fit(column):
    with pytest.raises(DataError, match="'5more' is not a number"):
        column(["2", "5more"], {"kind": "number"})
    with pytest.raises(DataError, match="'35%' is a percentage"):
        column(["35%"], {"kind": "number", "scale": "0-1"})
    with pytest.raises(DataError, match="--date-format excel"):
        column(["45322"], {"kind": "date"})
    assert column(["45322"], {"kind": "date"}, date_format="excel") == DAYS[:1]


def test_headers_take_the_spelling_of_the_schema(read):
    names = ("RestingBP", "age", "absent")
    schema = Schema(columns=tuple(Column(name=name, kind="number") for name in names))
    assert list(read("resting bp,AGE,age,z\n1,2,3,4\n", schema)) == ["RestingBP", "AGE", "age", "z"]


def test_clean_labels():
    labels = pl.Series("y", ["not fire  ", "Not Fire", " not fire", "fire", " ", None, "-1", "1"])
    cleaned = clean_labels(labels)
    assert cleaned.name == "y"
    assert cleaned.to_list() == [*["not fire"] * 3, "fire", None, None, "-1", "1"]
    assert clean_labels(pl.Series([1.0, float("nan")])).to_list() == [1, None]


def test_a_later_column_shows_that_points_separate_thousands(read):
    assert read("pay\trate\n1.234\t0,5\n2.500\t1,25\n")["pay"] == [1234, 2500]


def test_one_slip_does_not_change_the_decimal_mark(column):
    with pytest.raises(DataError, match="--decimal"):
        column([*(f"1.{n}" for n in range(101, 200)), "2.125", "1,5"], separator="|", header=1)
