"""The local default against logistic regression and two controls; or, with --time, its cost.

`chance` replaces the model's answers by random ones, and `no model` lets the labels choose every
rule. The model's answers are cached, so only the first run takes long.
"""

import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import rulec
from benchmarks.common import SPLITS, Task, argument_parser, auc, load_task, load_tasks
from rulec.grammar.printer import heading_text, quote_name
from rulec.llm.local.oracle import Batch, Question
from rulec.llm.local.provider import LocalProvider

TIMED_TABLES = ("credit-g", "sequence-type", "communities")
"""The most columns up to 20, a table for which the model writes formulas, and the widest."""
_CHANCE_SPREAD = 3.0
"""About that of the default model's log-probabilities, so that the rules get like strengths."""


class ChanceOracle:
    def __init__(self, seed: int) -> None:
        self._seed = seed

    def identity(self) -> str:
        return f"chance {self._seed}"

    def answer(self, questions: Sequence[Question]) -> Iterator[Batch]:
        rng = np.random.default_rng(self._seed)
        draws = (rng.normal(0, _CHANCE_SPREAD, len(question.options)) for question in questions)
        yield Batch({q: tuple(draw) or "" for q, draw in zip(questions, draws, strict=True)})


def print_table(table: pl.DataFrame) -> None:
    with pl.Config(
        tbl_rows=-1,
        tbl_formatting="MARKDOWN",
        float_precision=1,
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    ):
        print(table, end="\n\n")


def fit(task: Task, split: int, shots: int, **settings: object) -> rulec.RuleClassifier:
    labelled, unlabelled, _ = task.split(split, shots)
    model = rulec.RuleClassifier(
        task=task.task,
        descriptions=task.descriptions,
        classes=sorted(task.y.unique()),
        random_state=split,
        **settings,
    )
    if not shots:
        return model.fit(task.X[unlabelled])
    return model.fit(task.X[labelled], task.y[labelled], unlabelled=task.X[unlabelled])


def measure(task: Task, model: str | None, split: int, shots: int) -> dict[str, object]:
    _, _, test = task.split(split, shots)
    chance = LocalProvider(cache=False, oracle=ChanceOracle(split))
    fits = {
        "local": fit(task, split, shots, llm=LocalProvider(model)),
        "chance": fit(task, split, shots, llm=chance),
    }
    if shots:
        # A fit needs one rule to start from. This one has no strength, and so no effect.
        idle = f"{heading_text(task.y[0])}\n{quote_name(task.X.columns[0])} is missing (strength 0)"
        fits["no model"] = fit(task, split, shots, rules=idle, add_rules=True)
    scores = {
        name: auc(task.y[test], fitted.predict_proba(task.X[test]), fitted.classes_)
        for name, fitted in fits.items()
    }
    refused = len(fits["local"].model_.provenance.drafting.dropped)
    return {"table": task.name, "shots": shots, **scores, "refused rules": refused}


def compare(data: Path, tasks: Sequence[Task], model: str | None, shots: Sequence[int]) -> None:
    rows = [measure(task, model, split, k) for task in tasks for split in SPLITS for k in shots]
    baseline = pl.read_csv(data / "replies" / "baseline-auc.csv")
    scores = pl.col("local", "chance", "no model", "logistic")
    results = pl.DataFrame(rows, infer_schema_length=None).join(
        baseline, on=["table", "shots"], how="left"
    )
    for keys in (["shots", "table"], ["shots"]):
        print_table(
            results.group_by(keys).agg(scores.mean(), pl.col("refused rules").sum()).sort(keys)
        )


def cold_fit(data: Path, name: str, model: str | None) -> dict[str, object]:
    """Runs in a new process, so that imports and loading are counted."""
    task = load_task(data, name)
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["RULEC_CACHE_DIR"] = empty_cache
        start, cpu_start = time.perf_counter(), time.process_time()
        log = fit(task, 0, 4, llm=LocalProvider(model)).model_.provenance.drafting
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return {
        "table": name,
        "columns": task.X.width,
        "tokens": log.input_tokens + log.output_tokens,
        "seconds": seconds,
        "CPU seconds": cpu_seconds,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--model", help="a hub name or folder, in place of the default")
    parser.add_argument("--shots", nargs="+", type=int, default=[0, 4, 8, 16])
    parser.add_argument("--time", action="store_true", help="time fits with an empty cache (Linux)")
    arguments = parser.parse_args()
    if arguments.time:
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
            names = arguments.tables or TIMED_TABLES
            jobs = [pool.submit(cold_fit, arguments.data, name, arguments.model) for name in names]
            print_table(pl.DataFrame([job.result() for job in jobs]))
    else:
        tasks = load_tasks(arguments.data, arguments.tables)
        compare(arguments.data, tasks, arguments.model, arguments.shots)


if __name__ == "__main__":
    main()
