"""Working through a table too large for memory, one batch at a time."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from rulec.errors import DataError
from rulec.frames import to_polars
from rulec.progress import progress
from rulec.tables import Batches


def map_batches(
    batches: Batches, work: Callable[[pl.DataFrame], pl.DataFrame], carry: Sequence[str], doing: str
) -> Iterator[pl.DataFrame]:
    """Each batch's result, after its carried columns. A `row` column says whose line each is."""
    done = 0
    with progress(doing, batches.total_rows, "rows") as advance:
        for batch in batches:
            result = work(batch)
            if "row" in result.columns:
                numbered = result.with_columns(pl.col("row") + done)
                yield with_carried(
                    numbered, to_polars(batch, carry)[result["row"]] if carry else batch, carry
                )
            else:
                yield with_carried(result, batch, carry)
            done += batch.height
            advance(batch.height)


def with_carried(result: pl.DataFrame, source: pl.DataFrame, carry: Sequence[str]) -> pl.DataFrame:
    for name in carry:
        if name not in source.columns:
            raise DataError(f"the table has no column {name!r} to carry")
        if name in result.columns:
            raise DataError(f"cannot carry {name!r}: the output has a column of that name")
    return pl.DataFrame([*(source[name] for name in dict.fromkeys(carry)), *result.get_columns()])
