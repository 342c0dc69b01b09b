"""Text cells: trimming them, and merging spellings of one category."""

import polars as pl

from rulec.frames import floats_as_text
from rulec.grammar.schema import Column
from rulec.grammar.spelling import fold


def trim(cells: pl.Series) -> pl.Series:
    """Without padding or invisible differences, and null where nothing is left."""
    if cells.str.contains(r"[^ -~]").any():
        cells = cells.str.replace_all("\u00a0", " ").str.normalize("NFC").str.strip_chars("\0")
    cells = cells.str.strip_chars()
    return blank(cells, cells == "")


def blank(cells: pl.Series, mask: pl.Series) -> pl.Series:
    return cells.set(mask.fill_null(False), None) if mask.any() else cells


def as_text(cells: pl.Series) -> pl.Series:
    """A stored column as it would be typed: 1.0 is `1`."""
    if cells.dtype.is_float():
        return floats_as_text(cells)
    return cells.cast(pl.String)


def respell(cells: pl.Series, column: Column) -> pl.Series:
    """Gives each value that spells exactly one known category that category's spelling."""
    spellings = {}
    for value in cells.filter(~cells.is_in(column.categories)).unique():
        found = column.vocabulary.lookup(value) or column.same_number(value)
        if len(found) == 1:
            spellings[value] = found[0]
    return cells.replace(spellings) if spellings else cells


def clean_labels(labels: pl.Series) -> pl.Series:
    """Trims labels, makes empty ones null, and merges spellings to the commonest."""
    if labels.dtype.is_float():
        return labels.fill_nan(None)
    if labels.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return labels
    labels = trim(labels.cast(pl.String))
    counts = labels.drop_nulls().rename("label").value_counts()
    commonest: dict[str, str] = {}
    spellings = {
        label: commonest.setdefault(fold(label), label)
        for label in counts.sort("count", "label", descending=[True, False])["label"]
    }
    return labels.replace(spellings) if len(commonest) < len(spellings) else labels
