"""Runs whole models as SQL on DuckDB, SQLite, PostgreSQL and Spark, and compares with rulec.

Starts a private PostgreSQL and a local Spark, and stops them. Exits with 1 on any difference.
"""

import math
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
import polars as pl

import rulec
from benchmarks.common import SPLITS, Task, argument_parser, best_time, load_tasks
from rulec.compiler.sql import rules_to_sql
from rulec.ensemble.model import Model
from rulec.ensemble.sql import model_to_sql
from rulec.grammar import nodes
from tests.databases import DATABASES, Database, Spark, start

HEADS = ("default", "paper")
MEMBERS = 20
TOLERANCE = 1e-6
REAL_ROWS = 300


@dataclass
class Tally:
    models: int = 0
    results: int = 0
    wrong_results: int = 0
    wrong_predictions: int = 0
    worst_gap: float = 0.0
    sizes: list[int] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not (self.wrong_results or self.wrong_predictions) and self.worst_gap <= TOLERANCE


def fit(task: Task, head: str) -> Model:
    """Twenty members, from the replies of all three splits, used again if they are too few."""
    replies = cycle(reply for split in SPLITS for reply in task.replies(split))
    labelled, unlabelled, _ = task.split(0, shots=16)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "replies.txt")
        path.write_text("\n=====\n".join(islice(replies, MEMBERS)), encoding="utf-8")
        classifier = rulec.RuleClassifier(task=task.task, llm=f"replay:{path}", head=head)
        classifier.fit(task.X[labelled], task.y[labelled], unlabelled=task.X[unlabelled])
    return classifier.model_


def hard_rows(task: Task, model: Model) -> pl.DataFrame:
    """Real rows, then rows on and one bit beside every threshold, with nulls and NaN throughout.

    Number columns take turns at being stored as doubles and as 32-bit floats.
    """
    random = np.random.default_rng(0)
    edges: dict[str, set[float]] = defaultdict(set)
    for test in (node for rule in model.ensemble.rules for node in nodes.walk(rule)):
        if isinstance(test, nodes.Compare | nodes.Between | nodes.OneOf):
            numbers = [n.value for n in nodes.walk(test) if isinstance(n, nodes.Number)]
            for name in nodes.columns_of(test):
                edges[name].update(numbers, getattr(test, "options", ()))
    height = REAL_ROWS + max(REAL_ROWS, 3 * max(map(len, edges.values())) + 3)
    columns = []
    for place, series in enumerate(task.X[random.integers(task.X.height, size=2 * height)]):
        column = model.schema.by_name.get(series.name)
        if column and column.kind == "number" and series.dtype.is_numeric():
            precision = np.float32 if place % 3 == 2 else np.float64
            exact = np.array(sorted(edges[series.name]), dtype=precision)
            # Beside zero lie numbers whose products underflow, which PostgreSQL refuses.
            beside = [np.nextafter(exact[exact != 0], side) for side in (-math.inf, math.inf)]
            special = np.concatenate([exact, *beside, [0, -1, math.nan]], dtype=precision)
            values = series.to_numpy().astype(precision)
            for begin in (REAL_ROWS, height + REAL_ROWS):
                spread = np.resize(special, height - REAL_ROWS)
                values[begin : begin + len(spread)] = random.permutation(spread)
            series = pl.Series(series.name, values)
        gaps = height + np.flatnonzero(random.random(height) < 0.2)
        columns.append(series.clone().scatter([*gaps, 2 * height - 1], None))
    return pl.DataFrame(columns)


def compare(database: Database, model: Model, frame: pl.DataFrame, tally: Tally) -> None:
    options = {"dialect": database.dialect, "table": "t", "carry": ["row"]}
    rules = model.ensemble.rules
    names = [f"r{place}" for place in range(len(rules))]
    sql = rules_to_sql(rules, names, model.schema, unknown=None, **options)
    truth = np.array(database.run(frame, sql), dtype=float)
    expected = model.truth(model.conform(frame))
    tally.results += truth.size
    tally.wrong_results += int(
        (np.nan_to_num(truth, nan=2) != np.nan_to_num(expected, nan=2)).sum()
    )

    sql = model_to_sql(model, **options)
    compare_scores(database.run(frame, sql), model, frame, tally)
    tally.models += 1
    tally.sizes.append(len(sql))


def compare_scores(rows: list[tuple], model: Model, frame: pl.DataFrame, tally: Tally) -> None:
    expected = model.probabilities(frame)
    gaps = np.abs(np.array([row[1:] for row in rows], dtype=float) - expected)
    tally.worst_gap = max(tally.worst_gap, float(np.nan_to_num(gaps, nan=math.inf).max()))
    # Between classes closer than the tolerance, either prediction is right.
    chosen = expected[np.arange(len(rows)), [model.classes.index(row[0]) for row in rows]]
    tally.wrong_predictions += int((chosen < expected.max(axis=1) - TOLERANCE).sum())


def compare_partitioned(spark: Spark, model: Model, frame: pl.DataFrame, tally: Tally) -> None:
    """The recipe in docs/deployment.md: partitioned Parquet in, partitioned Parquet out."""
    source, target = spark.folder / "rows", spark.folder / "scores"
    rows = frame.with_columns(row=pl.int_range(pl.len()), part=pl.int_range(pl.len()) % 4)
    rows.write_parquet(source, partition_by="part")
    spark.session.read.parquet(str(source)).createOrReplaceTempView("rows")
    sql = model_to_sql(model, dialect="spark", table="rows", carry=["row", "part"])
    spark.session.sql(sql).write.partitionBy("part").parquet(str(target))
    scores = pl.read_parquet(target / "*" / "*.parquet").sort("row").drop("row")
    compare_scores(scores.rows(), model, frame, tally)


def check_models(databases: list[Database], tasks: list[Task], heads: list[str]) -> bool:
    tallies = {database: Tally() for database in databases}
    for task, head in product(tasks, heads):
        model = fit(task, head)
        frame = hard_rows(task, model)
        members, rules = len(model.ensemble.members), len(model.ensemble.rules)
        print(f"{task.name}, {head} head: {members} members, {rules} rules", flush=True)
        for database, tally in tallies.items():
            compare(database, model, frame, tally)
    print("\n| Engine | Models | Rule results | Unequal | Wrong classes | Gap in p | Longest |")
    print("|---" * 7 + "|")
    for database, tally in tallies.items():
        if isinstance(database, Spark):
            compare_partitioned(database, model, frame, tally)
        print(
            f"| {database.dialect} {database.version} | {tally.models} | {tally.results:,} "
            f"| {tally.wrong_results} | {tally.wrong_predictions} | {tally.worst_gap:.0e} "
            f"| {max(tally.sizes) / 1000:.0f} kB |",
            flush=True,
        )
    return all(tally.passed for tally in tallies.values())


def run_test_suite(engines: list[str]) -> bool:
    command = [sys.executable, "-m", "pytest", "-q", *sorted(Path("tests").glob("*/test_sql*.py"))]
    environment = os.environ | {"RULEC_SQL_ENGINES": ",".join(engines)}
    return subprocess.run(command, env=environment, check=False).returncode == 0


def time_models(databases: list[Database], tasks: list[Task], heads: list[str]) -> None:
    """Nanoseconds a row on one thread, with planning, but without sending rows to the client."""
    print("| Model | Rules | " + " | ".join(database.dialect for database in databases) + " |")
    print("|---" * (2 + len(databases)) + "|")
    for task, head in product(tasks, heads):
        model, cells = fit(task, head), []
        for database in databases:
            rows = 50_000 if database.dialect in ("sqlite", "postgres") else 500_000
            database.load(task.X.sample(rows, with_replacement=True, seed=0))
            scores = model_to_sql(model, dialect=database.dialect, table="t")
            sql = f"SELECT prediction, COUNT(*) FROM ({scores}) AS scores GROUP BY prediction"
            cells.append(f"{1e9 * best_time(partial(database.execute, sql), 2) / rows:,.0f}")
        rules = len(model.ensemble.rules)
        print(f"| {task.name}, {head} head | {rules} | {' | '.join(cells)} |", flush=True)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--engines", nargs="+", choices=DATABASES, default=list(DATABASES))
    parser.add_argument("--heads", nargs="+", choices=HEADS, default=HEADS)
    parser.add_argument("--models-only", action="store_true", help="skip the test suite's cases")
    parser.add_argument("--speed", action="store_true", help="time the queries instead")
    arguments = parser.parse_args()
    if arguments.speed:
        Spark.java_options = ""
    databases = [start(dialect) for dialect in arguments.engines]
    tasks = load_tasks(arguments.data, arguments.tables)
    if arguments.speed:
        time_models(databases, tasks, arguments.heads)
        return 0
    passed = check_models(databases, tasks, arguments.heads)
    return 0 if passed and (arguments.models_only or run_test_suite(arguments.engines)) else 1


if __name__ == "__main__":
    sys.exit(main())
