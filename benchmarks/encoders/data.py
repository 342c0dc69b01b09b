"""The text tables, their splits, and a file of results that lets a run resume."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

TEST_ROWS = 1000
TEXT_VALUES = 30


@dataclass(frozen=True)
class Split:
    X_train: pl.DataFrame
    y_train: np.ndarray
    X_test: pl.DataFrame
    y_test: np.ndarray


@dataclass(frozen=True)
class TextTable:
    name: str
    X: pl.DataFrame
    y: np.ndarray

    def text_columns(self) -> list[str]:
        return [c.name for c in self.X if c.dtype == pl.String and c.n_unique() > TEXT_VALUES]

    def text_only(self) -> "TextTable":
        return TextTable(self.name, self.X[self.text_columns()], self.y)

    def split(self, train_rows: int, repeat: int) -> Split:
        """Repeats reshuffle one sample of the table, so that its strings are embedded once."""
        sample = np.random.default_rng(0).permutation(len(self.y))[: train_rows + TEST_ROWS]
        rows = np.random.default_rng([1, repeat]).permutation(sample)
        train, test = rows[TEST_ROWS:], rows[:TEST_ROWS]
        return Split(self.X[train], self.y[train], self.X[test], self.y[test])


def load_tables(folder: Path, names: Sequence[str] | None = None) -> list[TextTable]:
    tables = []
    for path in sorted((folder / "text-tables").glob("*.parquet")):
        if not names or path.stem in names:
            frame = pl.read_parquet(path)
            y = frame["target"].rank("dense").to_numpy() - 1
            tables.append(TextTable(path.stem, frame.drop("target"), y))
    return tables


class Results:
    """Measurements by their settings, appended to a JSON lines file as they are made."""

    def __init__(self, path: Path) -> None:
        self._path = path
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        self._values = {json.dumps(key, sort_keys=True): v for key, v in map(json.loads, lines)}

    def measure(self, work: Callable[[], float], **settings: Any) -> dict[str, Any]:
        key = json.dumps(settings, sort_keys=True)
        if key not in self._values:
            self._values[key] = work()
            with self._path.open("a", encoding="utf-8") as file:
                print(json.dumps([settings, self._values[key]]), file=file)
        return settings | {"value": self._values[key]}
