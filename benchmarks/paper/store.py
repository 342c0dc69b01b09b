"""Finished measurements on disk, so that a stopped run picks up where it was."""

import json
import sqlite3
from pathlib import Path
from typing import NamedTuple

import polars as pl

Metrics = dict[str, float]


class Key(NamedTuple):
    llm: str
    """Empty for a baseline."""
    study: str
    variant: str
    table: str
    split: int
    shots: int


class Store:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.execute("CREATE TABLE IF NOT EXISTS results (key PRIMARY KEY, metrics)")

    def __contains__(self, key: Key) -> bool:
        query = "SELECT 1 FROM results WHERE key = ?"
        return self._database.execute(query, [json.dumps(key)]).fetchone() is not None

    def add(self, key: Key, metrics: Metrics) -> None:
        row = [json.dumps(key), json.dumps(metrics)]
        self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", row)

    def close(self) -> None:
        self._database.close()

    def frame(self) -> pl.DataFrame:
        """One row per key and metric, in the order measured."""
        stored = self._database.execute("SELECT key, metrics FROM results ORDER BY rowid")
        rows = [
            (*json.loads(key), name, float(value))
            for key, metrics in stored
            for name, value in json.loads(metrics).items()
        ]
        return pl.DataFrame(rows, schema=[*Key._fields, "metric", "value"], orient="row")
