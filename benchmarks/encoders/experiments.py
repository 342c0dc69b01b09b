"""The paper's experiments. Each returns one row per measurement, with its settings and `value`."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import spearmanr
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

from benchmarks.encoders.data import TEST_ROWS, Results, TextTable
from benchmarks.encoders.methods import METHODS, encoder_auc
from rulec.encoders import TableEncoder
from rulec.encoders.ngrams import ngrams_per_row
from rulec.encoders.values import as_text

Rows = Iterator[dict[str, Any]]

TRAIN_ROWS = 1000
REPEATS = range(3)
SIZES = (500, 1000, 2000, 5000)
SIZE_METHODS = ("skrub default", "paper, MinHash", "paper", "TableEncoder")
MILLION_PARAMETERS = {
    "sentence-transformers/all-MiniLM-L6-v2": 23,
    "sentence-transformers/all-MiniLM-L12-v2": 33,
    "sentence-transformers/all-mpnet-base-v2": 109,
    "intfloat/e5-small-v2": 33,
    "intfloat/e5-base-v2": 109,
}


def _method_auc(
    results: Results,
    table: TextTable,
    method: str,
    repeat: int,
    rows: int = TRAIN_ROWS,
    columns: str = "all",
) -> dict[str, Any]:
    split = (table if columns == "all" else table.text_only()).split(rows, repeat)
    work = partial(encoder_auc, METHODS[method](), split)
    return results.measure(
        work, table=table.name, method=method, rows=rows, columns=columns, repeat=repeat
    )


def compare(results: Results, tables: Sequence[TextTable]) -> Rows:
    """Every method at 1,000 training rows."""
    for method, table, repeat in product(METHODS, tables, REPEATS):
        yield _method_auc(results, table, method, repeat)


def shallow(results: Results, tables: Sequence[TextTable]) -> Rows:
    """The main comparison with trees of depth 3, as in the paper's classifier."""
    for method, table, repeat in product(("skrub default", "TableEncoder"), tables, REPEATS):
        work = partial(encoder_auc, METHODS[method](), table.split(TRAIN_ROWS, repeat), max_depth=3)
        yield results.measure(work, table=table.name, method=method, depth=3, repeat=repeat)


def sizes(results: Results, tables: Sequence[TextTable]) -> Rows:
    """Training sizes, with the text columns alone and with the others."""
    for rows, table, columns, method in product(SIZES, tables, ("text", "all"), SIZE_METHODS):
        if rows + TEST_ROWS <= len(table.y):
            yield _method_auc(results, table, method, 0, rows, columns)


def models(results: Results, tables: Sequence[TextTable]) -> Rows:
    """Each language model's gain over MinHash, in the paper's pipeline."""
    for model, table, repeat in product(MILLION_PARAMETERS, tables, REPEATS):
        encoder = TableEncoder(model, recipe="paper")
        work = partial(encoder_auc, encoder, table.split(TRAIN_ROWS, repeat))
        row = results.measure(work, table=table.name, model=model, repeat=repeat)
        baseline = _method_auc(results, table, "paper, MinHash", repeat)
        yield row | {"value": row["value"] - baseline["value"]}


def ngrams(results: Results, tables: Sequence[TextTable]) -> Rows:
    """Each useful column's gain from an embedding in place of MinHash, and its n-grams per row."""
    for table in tables:
        split = table.split(TRAIN_ROWS, 0)
        hashed = dict.fromkeys(table.text_columns(), "minhash")
        work = partial(encoder_auc, TableEncoder(overrides=hashed), split)
        baseline = results.measure(work, table=table.name, encoding="minhash")["value"]
        for column in hashed:
            auc = {}
            for encoding in ("embedding", "drop"):
                encoder = TableEncoder(overrides=hashed | {column: encoding})
                work = partial(encoder_auc, encoder, split)
                row = results.measure(work, table=table.name, column=column, encoding=encoding)
                auc[encoding] = row["value"]
            # The paper's test of a useful column.
            if max(baseline, auc["embedding"]) - auc["drop"] > 0.5:
                ratio = ngrams_per_row(as_text(split.X_train[column]))
                gain = auc["embedding"] - baseline
                yield {"table": table.name, "column": column, "ngrams": ratio, "value": gain}


def cities(results: Results, folder: Path) -> Rows:
    """Rank correlation with the population of cities whose country was not in training."""
    table = pl.read_csv(folder / "text-tables" / "european_cities_population.csv")
    X, y = table["name", "country"], np.log(table["population"].to_numpy())
    embedded = dict.fromkeys(X.columns, "embedding")
    encoders = {
        "MinHash": TableEncoder(model=None, recipe="paper"),
        "embeddings (MiniLM)": TableEncoder(overrides=embedded),
        "embeddings (mpnet)": TableEncoder("all-mpnet-base-v2", overrides=embedded),
        "TableEncoder": TableEncoder(),
    }

    def correlation(encoder: TableEncoder, train: np.ndarray, test: np.ndarray) -> float:
        model = make_pipeline(encoder, HistGradientBoostingRegressor(random_state=0))
        return float(spearmanr(y[test], model.fit(X[train], y[train]).predict(X[test])).statistic)

    folds = enumerate(GroupKFold(5).split(y, groups=X["country"].to_numpy()))
    for (method, encoder), (fold, rows) in product(encoders.items(), folds):
        yield results.measure(partial(correlation, encoder, *rows), method=method, city_fold=fold)
