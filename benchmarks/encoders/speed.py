"""Speed of the MinHash and sentence encoders against skrub's, on distinct strings.

Every run has a fresh encoder and an empty vector cache. Loading a model is not timed.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import skrub
from sentence_transformers import SentenceTransformer

from rulec.encoders import MinHashEncoder, SentenceEncoder
from rulec.encoders.embedding import DEFAULT_EMBEDDING_MODEL, embed


def distinct_strings(folder: Path, table: str, column: str) -> pl.Series:
    frame = pl.read_parquet(folder / "text-tables" / f"{table}.parquet")
    return frame[column].unique(maintain_order=True)


def compare(
    label: str,
    strings: pl.Series,
    theirs: Callable[[], object],
    ours: Callable[[], object],
    clock: Callable[[], float],
    repeats: int,
) -> None:
    seconds = np.empty((repeats, 2))
    for repeat, side in np.ndindex(seconds.shape):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["RULEC_CACHE_DIR"] = cache
            start = clock()
            (theirs, ours)[side]()
            seconds[repeat, side] = clock() - start
    slow, fast = len(strings) / seconds.min(axis=0)
    size = f"{len(strings):,} of {strings.str.len_chars().mean():,.0f} characters"
    print(f"| {label} | {size} | {slow:,.0f} | {fast:,.0f} | {fast / slow:.1f} |", flush=True)


def skrub_minhash(strings: pl.Series) -> object:
    return skrub.MinHashEncoder().fit_transform(strings)


def skrub_embedding(network: SentenceTransformer, strings: pl.Series) -> object:
    encoder = skrub.LLMEncoder()
    encoder._estimator = network  # Where skrub keeps the model once it is loaded.
    return encoder.fit_transform(strings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds text-tables/")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    race = partial(compare, clock=clock, repeats=arguments.repeats)

    short = distinct_strings(arguments.data, "journal_influence", "Title")
    long = distinct_strings(arguments.data, "clear_corpus", "Excerpt")
    huge = pl.Series("joined", [" ".join(long[i : i + 10]) for i in range(0, 4000, 10)])

    network = SentenceTransformer(DEFAULT_EMBEDDING_MODEL)
    probe = [*short[:20], *long[:2]]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RULEC_CACHE_DIR"] = cache
        difference = np.abs(embed(probe) - network.encode(probe)).max()
    print(f"Largest difference between the two libraries' vectors: {difference:.1e}\n")

    print("| Encoder | Distinct strings | skrub, a second | rulec, a second | Ratio |")
    print("|---|---|---|---|---|")
    for strings in (short, long, huge):
        ours = partial(MinHashEncoder().fit_transform, strings)
        race("MinHash", strings, partial(skrub_minhash, strings), ours)
    for strings in (short[:2000], long[:100]):
        ours = partial(SentenceEncoder().fit_transform, strings)
        race("Embedding", strings, partial(skrub_embedding, network, strings), ours)


if __name__ == "__main__":
    main()
