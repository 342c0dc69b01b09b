"""Reading speed against Polars, and memory while streaming.

python -m benchmarks.reading DATA_FOLDER [--rows N] [--stream-rows N]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from rulec.tables import ReadOptions, read_batches, read_table, write_table

TABLES = ("diabetes", "adult", "bank", "communities")
CHUNK_ROWS = 250_000


def enlarge(table: pl.DataFrame, rows: int) -> Iterator[pl.DataFrame]:
    """Rows drawn from `table`, each column on its own so that they are not copies."""
    random = np.random.default_rng(0)
    for start in range(0, rows, CHUNK_ROWS):
        size = min(CHUNK_ROWS, rows - start)
        yield pl.DataFrame(
            [cells.gather(random.integers(len(cells), size=size)) for cells in table]
        )


def best_times(*jobs: Callable[[], object]) -> list[tuple[float, ...]]:
    """The least wall and CPU seconds of each job, run in turns."""
    runs: list[list[tuple[float, float]]] = [[] for _ in jobs]
    for _ in range(3):
        for job, times in zip(jobs, runs, strict=True):
            wall, cpu = time.perf_counter(), time.process_time()
            job()
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return [tuple(map(min, zip(*times, strict=True))) for times in runs]


def compare_speed(tables: Path, scratch: Path, rows: int) -> None:
    print("| Table | Format | MB | Polars s | rulec s | Wall ratio | CPU ratio |")
    print("|---|---|---|---|---|---|---|")
    # Polars is given enough rows to settle the types, which its default of 100 does not.
    peers = {"csv": partial(pl.read_csv, infer_schema_length=1000), "parquet": pl.read_parquet}
    for name in TABLES:
        table = read_table(tables / f"{name}.csv")
        for suffix, peer in peers.items():
            path = scratch / f"table.{suffix}"
            write_table(enlarge(table, rows * 10 // max(10, table.width)), path)
            if not read_table(path).equals(peer(path)):
                raise SystemExit(f"{name}.{suffix}: the readers disagree")
            theirs, ours = best_times(partial(peer, path), partial(read_table, path))
            print(
                f"| {name} | {suffix} | {path.stat().st_size / 1e6:.0f} | {theirs[0]:.3f} "
                f"| {ours[0]:.3f} | {ours[0] / theirs[0]:.2f} | {ours[1] / theirs[1]:.2f} |"
            )


def write_rows(table: Path, rows: int, path: Path) -> None:
    write_table(enlarge(read_table(table), rows), path)


def stream(source: Path, columns: list[str], target: Path) -> tuple[float, float]:
    """Seconds and peak megabytes of copying `columns` to a Parquet file."""
    start = time.perf_counter()
    write_table(read_batches(source, ReadOptions(), None, columns), target)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return time.perf_counter() - start, peak


def measure_streaming(tables: Path, scratch: Path, rows: int) -> None:
    print("| Source | Rows | Seconds | Peak MB |\n|---|---|---|---|")
    table = tables / "diabetes.csv"
    columns = read_table(table).columns
    spawn = multiprocessing.get_context("spawn")
    # A fresh process for each job, so that each peak is its own.
    with ProcessPoolExecutor(1, mp_context=spawn, max_tasks_per_child=1) as pool:
        for suffix in ("parquet", "csv"):
            source = scratch / f"large.{suffix}"
            pool.submit(write_rows, table, rows, source).result()
            seconds, peak = pool.submit(stream, source, columns, scratch / "out.parquet").result()
            print(f"| {suffix} | {rows:,} | {seconds:.1f} | {peak:.0f} |")
            source.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    parser.add_argument("--rows", type=int, default=3_000_000, help="for a table of ten columns")
    parser.add_argument("--stream-rows", type=int, default=50_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Streaming goes first: on Linux a child's peak memory starts from its parent's.
        if arguments.stream_rows:
            measure_streaming(arguments.data / "tables", Path(scratch), arguments.stream_rows)
        if arguments.rows:
            compare_speed(arguments.data / "tables", Path(scratch), arguments.rows)


if __name__ == "__main__":
    main()
