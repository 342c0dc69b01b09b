"""Working through a table too large for memory, one batch at a time."""

from collections.abc import Callable, Iterator

import polars as pl

from rulec.errors import DataError
from rulec.progress import progress
from rulec.tables import Batches


def map_batches(
    batches: Batches, work: Callable[[pl.DataFrame], pl.DataFrame], doing: str
) -> Iterator[pl.DataFrame]:
    """Each batch's result, after its carried columns. A `row` column says whose line each is."""
    done = 0
    with progress(doing, batches.total_rows, "rows") as advance:
        for batch, carried in batches.with_carried:
            result = work(batch)
            if "row" in result.columns:
                numbered = result.with_columns(pl.col("row") + done)
                yield with_carried(numbered, carried[result["row"]] if carried.width else carried)
            else:
                yield with_carried(result, carried)
            done += batch.height
            advance(batch.height)


def with_carried(result: pl.DataFrame, carried: pl.DataFrame) -> pl.DataFrame:
    for name in carried.columns:
        if name in result.columns:
            raise DataError(f"cannot carry {name!r}: the output has a column of that name")
    return pl.DataFrame([*carried.get_columns(), *result.get_columns()])
