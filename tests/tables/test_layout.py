import gzip

import pytest

from rulec.errors import DataError
from rulec.grammar.schema import Column, Schema

CLEAN = "city,age,rate\nSão Paulo,31,0.5\nZürich,42,1.25\nParis,53,2\n"
EXPECTED = {"city": ["São Paulo", "Zürich", "Paris"], "age": [31, 42, 53], "rate": [0.5, 1.25, 2]}
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
BODY = "".join(ROWS)
SAME = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ", " , ")},
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n")},
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "quotes after spaces": "".join(
        '"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()
    ),
    "no last line end": CLEAN.strip(),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales,,\nExported,2024-01-01,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": HEADER + ",years,%\n" + BODY,
    "empty rows": HEADER + ROWS[0] + ",,\n  \n" + ROWS[1] + ROWS[2] + ",,\n",
    "second part": HEADER + ROWS[0] + "\nSouth\n" + HEADER + ROWS[1] + ROWS[2],
    "notes": CLEAN + "\nSource: a survey\nSee the web site,,\n",
    "rows end in a separator": HEADER + BODY.replace("\n", ",\n"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_messy_file_reads_as_the_clean_one(read, name):
    assert read(SAME[name]) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN + "Rome,640.5\n", "line 5 has 2 fields.*--skip-lines 5", {"skip_lines": "5"}),
        (CLEAN + "Rome,64,0,5\n", "line 5 has 4 fields.*--skip-lines 5", {"skip_lines": "5-"}),
        (CLEAN + "Rome,64 0.5,\n", "line 5.*separator seems lost", {"skip_lines": "5"}),
        (CLEAN + "Total,126,3.75\n", "line 5 looks like a row of totals", {"skip_lines": "5"}),
        ("who,what,what\n" + CLEAN, "lines 1 and 2 both.*--header 2", {"header": 2}),
    ],
)
def test_a_doubt_is_named_and_its_option_settles_it(read, content, message, options):
    with pytest.raises(DataError, match=message):
        read(content)
    assert read(content, **options) == EXPECTED


def test_a_file_without_a_header(read):
    assert read("1,gas\n2,gas\n")["column_1"] == [1, 2]
    with pytest.raises(DataError, match="--header 0"):
        read(BODY)
    assert list(read(BODY, header=0).values()) == list(EXPECTED.values())


def test_years_can_name_columns(read):
    assert read("land,2020,2021\nPeru,1.5,2\nChad,3,4\n")["2021"] == [2, 4]


def test_unnamed_and_repeated_names(read):
    assert list(read(",a,a,^.*$\n0,5,6,x\n1,7,8,y\n")) == ["column_1", "a", "a_2", "^.*$"]


def test_a_record_with_one_value_is_kept(read):
    assert read(CLEAN + "Rome,,\n")["city"][-1] == "Rome"


def test_quotes(read):
    text = 'note,n\n"one,\ntwo",1\n15" screen,2\n"say ""hi""",3\n'
    assert read(text)["note"] == ["one,\ntwo", '15" screen', 'say "hi"']
    with pytest.raises(DataError, match="line 2 opens a quote"):
        read('n,note\n1,"open\n2,b\n3,c\n')


def test_lines_are_counted_as_an_editor_does(read):
    with pytest.raises(DataError, match="line 8,"):
        read('Title\n\nnote,n\n"a\nb",1.5\n\nc,2.5\nd,oops\n')


@pytest.mark.parametrize(
    "options",
    [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "?"}, {"skip_lines": "x"}, {"header": 9}],
)
def test_bad_options_are_named(read, options):
    with pytest.raises(DataError, match="--" + next(iter(options)).replace("_", "-")):
        read(CLEAN, **options)


def test_the_encoding_can_be_given(read):
    assert read("city\nRīga\n".encode("cp1257"), encoding="cp1257") == {"city": ["Rīga"]}
    with pytest.raises(DataError, match="--encoding"):
        read(CLEAN.encode("cp1252"), encoding="utf-8")


def test_a_first_record_of_missing_words_is_not_units(read):
    body = "1,500\n30,700\n45,100\n"
    with pytest.raises(DataError, match="--missing 'unknown'"):
        read("age,pay\nunknown,unknown\n" + body)
    schema = Schema(columns=[Column(name=n, kind="number", missing=["zz"]) for n in ("age", "pay")])
    assert read("age,pay\nzz,zz\n" + body, schema)["age"] == [None, 1, 30, 45]


def test_a_line_with_a_number_in_a_number_column_is_no_note(read):
    table = read("id,a,b,pay\nx1,1,2,500\nx2,1,2,500\n\nx3,,,\nx4,,,100\n\nSource: us,,,\n")
    assert table["id"] == ["x1", "x2", "x3", "x4"]
    assert read(HEADER + ROWS[0] + ",7,\n" + CLEAN)["age"] == [31, 7, 31, 42, 53]


def test_an_empty_line_of_a_single_column_is_a_record(read):
    assert read("pay\n500\n\n200\n") == {"pay": [500, None, 200]}
    assert read("pay\n\n500\n\n") == {"pay": [None, 500, None]}
    assert read("pay\n") == {"pay": []}


@pytest.mark.parametrize(
    ("name", "message"),
    [("units", "line 2 as units"), ("notes", "lines 6, 7 as notes"), ("clean", "")],
)
def test_lines_left_out_are_announced(read, capsys, name, message):
    read(SAME[name])
    said = capsys.readouterr().err
    assert message in said
    assert said.count("\n") == bool(message)
