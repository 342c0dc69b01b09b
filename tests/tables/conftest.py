import pytest

from rulec.tables import ReadOptions, delimited, read_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Reads text as a file, and gives its columns as lists."""

    def read(content, schema=None, name="table.csv", **options):
        frame = read_table(save(content, name), ReadOptions(**options), schema)
        return frame.to_dict(as_series=False)

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few lines take the path of a large one."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    monkeypatch.setattr(delimited, "SAMPLE_BYTES", 100)
