"""Excel and OpenDocument sheets, read as text so that no cell is dropped for its type."""

from collections.abc import Iterator

import polars as pl

from rulec.errors import DataError
from rulec.tables.categories import as_text, trim
from rulec.tables.layout import TOP_ROWS, Row, find_layout
from rulec.tables.options import ReadOptions
from rulec.tables.rows import data_rows, refuse_shifted, refuse_totals
from rulec.tables.source import Chunk, Source, Wanted


class Workbook(Source):
    has_layout = True
    point = True

    def __init__(self, data: bytes, options: ReadOptions) -> None:
        import fastexcel

        try:
            grid = _read_sheet(data, options)
        except fastexcel.FastExcelError as error:
            raise DataError(f"not a readable workbook: {str(error).splitlines()[0]}") from None
        top = grid.head(TOP_ROWS + (options.header or 0)).fill_null("").rows()
        rows = [Row(line, [cell.strip() for cell in row]) for line, row in enumerate(top, start=1)]
        layout = find_layout(rows, options, self.unit)
        self.names = grid.columns = layout.names
        body = Chunk.counted_from(layout.start + 1, grid[layout.start :])
        self._options, self.units_line = options, layout.units_line
        self.notes: set[int] = set()
        self._body = data_rows(body, layout, options, self.notes, is_last=True)
        refuse_totals(self._body, options, self.unit)
        self.total_rows = self._body.frame.height

    def chunks(self, wanted: Wanted, *, streaming: bool) -> Iterator[Chunk]:
        refuse_shifted(self._body, self.unchecked, self._options, self.unit)
        frame, lines = self._body
        columns = [trim(frame[name]) if hint else frame[name] for name, hint in wanted.items()]
        yield Chunk(pl.DataFrame(columns), lines)


def _read_sheet(data: bytes, options: ReadOptions) -> pl.DataFrame:
    """Every cell of the chosen sheet, or else of the visible one that holds a table."""
    import fastexcel

    book = fastexcel.read_excel(data)
    names, choice = book.sheet_names, options.sheet
    if choice is not None:
        numbered = {str(number): name for number, name in enumerate(names, start=1)}
        if choice not in names and choice not in numbered:
            raise DataError(f"--sheet {choice!r} is not one of the sheets: {', '.join(names)}")
        names = [choice if choice in names else numbered[choice]]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
    # Covers and notes are a single row or column.
    sizes = {
        each.name: min(each.height, each.width, 2) for each in sheets if each.visible == "visible"
    }
    name = max(sizes, key=sizes.__getitem__, default=names[0])
    if len(tables := [each for each, size in sizes.items() if size == 2]) > 1:
        raise DataError(f"several sheets hold a table ({', '.join(tables)}); pass --sheet {name!r}")
    texts, numbers, truths = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float", "boolean")
    )
    mark = options.decimal_mark or "."
    return pl.DataFrame(
        [_spell(*views, mark) for views in zip(texts, numbers, truths, strict=True)]
    )


def _spell(texts: pl.Series, numbers: pl.Series, truths: pl.Series, mark: str) -> pl.Series:
    """Writes number cells in full; as text, fastexcel rounds them to nine decimal places."""
    # Only number and Boolean cells can be read as Booleans.
    is_number = truths.is_not_null() & texts.cast(pl.Float64, strict=False).is_not_null()
    return as_text(numbers).str.replace(".", mark, literal=True).zip_with(is_number, texts)
