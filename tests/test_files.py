import io

import pytest

from rulec.errors import DataError
from rulec.files import atomic_output, read_text, write_text

WESTERN = ["São Paulo", "Müller", "café", "Março", "£5", "5 €", "it’s", "20 °C"]


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *((word, "cp1252") for word in WESTERN),
        *(("≥ é 東", each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        ("Łódź Kraków", "cp1250"),
        ("Москва", "cp1251"),
        ("Αθήνα", "cp1253"),
        ("こんにちは", "cp932"),
        ("+AGE- ~{x~}", "ascii"),
    ],
)
def test_short_files_are_decoded(tmp_path, word, encoding):
    text = f'city is "{word}"\n'
    (tmp_path / "rules.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "rules.txt") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_is_decoded(tmp_path, encoding):
    text = "Age > 50\n" * 40_000 + "city is Zürich\n"
    (tmp_path / "rules.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "rules.txt").endswith("Zürich\n")


@pytest.mark.parametrize("text", ["", "é > 1"])
def test_a_dash_is_standard_input(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert read_text("-") == text


def test_a_binary_file_is_refused(tmp_path):
    (tmp_path / "plot.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(DataError, match=r"plot\.png is not text"):
        read_text(tmp_path / "plot.png")


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "model.json"
    write_text(path, "old")
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
