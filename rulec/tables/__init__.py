"""Tables in and out: one reader for files as people save them, and one writer."""

from rulec.tables.categories import clean_labels
from rulec.tables.options import ReadOptions
from rulec.tables.reading import Batches, Contents, read_batches, read_contents, read_table
from rulec.tables.writing import write_table

__all__ = [
    "Batches",
    "Contents",
    "ReadOptions",
    "clean_labels",
    "read_batches",
    "read_contents",
    "read_table",
    "write_table",
]
