"""Loading the benchmark data, and timing."""

import argparse
import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

SPLITS = (0, 1, 2)


@dataclass(frozen=True)
class Task:
    """One table of `DATA_FOLDER/tables`."""

    folder: Path
    name: str
    task: str
    descriptions: dict[str, str]
    X: pl.DataFrame
    y: pl.Series

    def split(self, number: int, shots: int) -> tuple[list[int], list[int], list[int]]:
        """Row numbers: labelled, unlabelled and test."""
        path = self.folder / "tables" / "splits" / f"{self.name}.json"
        split = json.loads(path.read_text())[str(number)]
        labelled, test = split["shots"][:shots], split["test"]
        return labelled, sorted(set(range(len(self.y))) - {*labelled, *test}), test

    def reply_file(self, number: int, source: str = "model-written") -> Path:
        return self.folder / "replies" / source / self.name / f"split{number}.txt"

    def replies(self, number: int, source: str = "model-written") -> list[str]:
        text = self.reply_file(number, source).read_text(encoding="utf-8")
        return re.split(r"(?m)^=====\n", text)


def load_task(folder: Path, name: str) -> Task:
    about = json.loads((folder / "tables" / f"{name}.json").read_text(encoding="utf-8"))
    table = pl.read_csv(folder / "tables" / f"{name}.csv", infer_schema_length=None)
    X, y = table.drop(about["target"]), table[about["target"]]
    return Task(folder, name, about["task"], about["descriptions"], X, y)


def load_tasks(folder: Path, names: Sequence[str] | None = None) -> list[Task]:
    names = names or sorted(path.stem for path in (folder / "tables").glob("*.csv"))
    return [load_task(folder, name) for name in names]


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds tables/ and replies/")
    parser.add_argument("--tables", nargs="+", help="only these tables")
    return parser


def auc(y: Sequence[object], probabilities: np.ndarray, classes: Sequence[object]) -> float:
    """Macro one-vs-rest, times 100."""
    from sklearn.metrics import roc_auc_score

    labels = np.asarray(y)
    scores = [roc_auc_score(labels == c, probabilities[:, k]) for k, c in enumerate(classes)]
    return 100 * float(np.mean(scores))


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
