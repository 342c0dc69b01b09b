"""Times each feature through the library and the CLI, beside its peers, in one run.

Tables are enlarged with jittered rows. Each model pools a table's three reply files (20 members,
or more on the wide tables) and is fitted on 16 labels. XGBoost has its default settings, every
label, and the same rows and threads; it is handed categories already coded, as it requires.
"""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import xgboost

import rulec
from benchmarks.common import SPLITS, Task, argument_parser, best_time, load_task, load_tasks
from rulec.compiler.interpreter import interpret
from rulec.compiler.polars_backend import truth_frame

_RULEC = [sys.executable, "-m", "rulec"]
# A fresh parent, because a child's peak memory counts that of the process that forked it.
_MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def enlarge(X: pl.DataFrame, rows: int, seed: int = 0) -> pl.DataFrame:
    """Resampled rows: numbers move by a tenth of their spread; a tenth of strings change."""
    rng = np.random.default_rng(seed)
    source, columns = rng.integers(len(X), size=rows), []
    for column in X:
        if column.dtype.is_numeric():
            moved = column.to_numpy()[source] + rng.normal(0, column.std() / 10, rows)
            values = moved.round() if column.dtype.is_integer() else moved
            columns.append(pl.Series(column.name, values).cast(column.dtype))
        else:
            redrawn = np.where(rng.random(rows) < 0.1, rng.integers(len(X), size=rows), source)
            columns.append(column.gather(redrawn))
    return pl.DataFrame(columns)


def pooled_replies(task: Task, folder: Path) -> Path:
    path = folder / f"{task.name}.txt"
    replies = [reply for split in SPLITS for reply in task.replies(split)]
    if task.reply_file(0, "gpt-3.5").exists():
        replies += task.replies(0, "gpt-3.5")
    path.write_text("\n=====\n".join(replies), encoding="utf-8")
    return path


def fit(task: Task, folder: Path, head: str = "default") -> rulec.RuleClassifier:
    labelled, unlabelled, _ = task.split(0, 16)
    llm = f"replay:{pooled_replies(task, folder)}"
    model = rulec.RuleClassifier(task.task, task.descriptions, llm, head=head)
    return model.fit(task.X[labelled], task.y[labelled], unlabelled=task.X[unlabelled])


def each(work: Callable[[], object], calls: int = 200) -> float:
    return best_time(lambda: [work() for _ in range(calls)]) / calls


def scoring(tasks: list[Task], folder: Path, rows: int) -> None:
    print(f"\npredict_proba on {rows:,} rows, in ns a row; then on one row, in µs\n")
    peers = "XGBoost | pandas | Polars | Ratio"
    print(f"| Table | Rules | {peers} | Rules alone | {peers} |")
    print("|---" * 11 + "|")
    ratios, single_ratios = {}, []
    for task in tasks:
        model, big = fit(task, folder), enlarge(task.X, rows)
        coded = {c.name: pl.Enum(c.unique().sort()) for c in task.X if c.dtype == pl.String}
        train, frame = task.X.cast(coded).to_pandas(), big.cast(coded).to_pandas()
        peer = xgboost.XGBClassifier(enable_categorical=True).fit(train, task.y.rank("dense") - 1)
        rules, conformed = model.model_.ensemble.rules, model.model_.conform(big)
        calls = [(peer, frame), (model, frame), (model, big)]
        whole = [best_time(lambda m=m, t=t: m.predict_proba(t)) / rows * 1e9 for m, t in calls]
        first_rows = [(m, t[:1]) for m, t in calls]
        single = [each(lambda m=m, t=t: m.predict_proba(t), 30) * 1e6 for m, t in first_rows]
        floor = best_time(lambda r=rules, c=conformed: truth_frame(r, c)) / rows * 1e9
        ratios[task.name] = whole[0] / whole[1]
        single_ratios.append(single[0] / single[1])
        cells = [
            len(rules),
            *whole,
            f"{ratios[task.name]:.1f}",
            floor,
            *single,
            f"{single_ratios[-1]:.1f}",
        ]
        print(
            f"| {task.name} |",
            *(f"{c if isinstance(c, str) else round(c)} |" for c in cells),
            flush=True,
        )
    others = [ratio for name, ratio in ratios.items() if name != "diabetes"] or [1.0]
    print(
        f"\nGeometric mean against XGBoost, diabetes aside: {statistics.geometric_mean(others):.1f}"
    )
    print(f"Geometric mean on one row: {statistics.geometric_mean(single_ratios):.1f}")


def paper_style(task: Task, folder: Path, rows: int) -> None:
    """Each member's rules as one pandas `apply` per rule, as the paper's generated code does."""
    frame = enlarge(task.X, rows).to_pandas()
    model, paper = fit(task, folder), fit(task, folder, "paper")
    rules = [interpret(p.condition) for member in model.model_.proposals for p in member]
    sample = frame[:2_000]
    slow = best_time(lambda: [sample.apply(rule, axis=1) for rule in rules], 1) / len(sample)
    print(f"\n{task.name}: {len(rules)} rules by per-row apply take {slow * 1e9:,.0f} ns a row")
    for name, fitted in (("default head", model), ("paper's head", paper)):
        seconds = best_time(lambda fitted=fitted: fitted.predict_proba(frame))
        print(
            f"{name}: {seconds:.3f} s for {rows:,} rows, {slow * rows / seconds:,.0f} times as fast"
        )


def command(*arguments: object) -> float:
    call = [*_RULEC, *map(str, arguments)]
    return best_time(lambda: subprocess.run(call, check=True, capture_output=True))


def features(task: Task, folder: Path, rows: int) -> None:
    model, text = fit(task, folder), task.replies(0)[0]
    rules, saved, out = folder / "rules.txt", folder / "model.json", folder / "out.parquet"
    rules.write_text(text, encoding="utf-8")
    model.save(saved)
    compiled, llm = rulec.compile(text, task.X), f"replay:{pooled_replies(task, folder)}"
    print("\nSeconds\n\n| Work | Rows | pandas | Polars | CLI |\n|---|---|---|---|---|")
    for size in (1_000, rows):
        X, path = enlarge(task.X, size), folder / "table.parquet"
        labelled = task.split(0, 16)[0]
        X.write_parquet(path)
        task.X[labelled].with_columns(label=task.y[labelled]).write_parquet(
            few := folder / "few.parquet"
        )
        fresh = rulec.RuleClassifier(llm=llm)
        works = {
            "parse": (lambda t: rulec.compile(text, t), ["compile", rules, "--data", path]),
            "lint": (lambda t: rulec.lint(text, t), ["lint", rules, "--data", path]),
            "apply": (compiled.transform, ["apply", rules, path, "-o", out]),
            "fit": (
                lambda t, fresh=fresh, rows=labelled: fresh.fit(
                    task.X[rows], task.y[rows], unlabelled=t
                ),
                [
                    "fit",
                    few,
                    "--target",
                    "label",
                    "--unlabelled",
                    path,
                    "--llm",
                    llm,
                    "-o",
                    folder / "new.json",
                ],
            ),
            "predict": (model.predict_proba, ["predict", saved, path, "-o", out]),
            "explain": (model.explain, ["explain", saved, path, "-o", out]),
            "encode": (rulec.encoders.TableEncoder().fit_transform, ["encode", path, "-o", out]),
        }
        for name, (work, arguments) in works.items():
            times = [best_time(lambda w=work, t=t: w(t), 2) for t in (X.to_pandas(), X)]
            print(
                f"| {name} | {size:,} |",
                *(f"{t:.3f} |" for t in [*times, command(*arguments)]),
                flush=True,
            )
    print(f"\nload: {best_time(lambda: rulec.load(saved)):.3f} s")
    task.X.write_csv(small := folder / "small.csv")
    imports = [sys.executable, "-c", "import polars, lark, pydantic"]
    floor = best_time(lambda: subprocess.run(imports, check=True), 7)
    lint = min(command("lint", rules, "--data", small) for _ in range(3))
    print(
        f"rulec lint on a small CSV: {lint:.2f} s, {lint / floor:.2f} times importing its libraries"
    )


def streaming(task: Task, folder: Path, millions: int) -> None:
    import pyarrow.parquet

    fit(task, folder).save(saved := folder / "model.json")
    print(
        "\nrulec predict, file to file\n\n| Format | Rows | Seconds | Peak MB |\n|---|---|---|---|"
    )
    for suffix, size in (
        ("parquet", millions // 10),
        ("parquet", millions),
        ("csv", millions // 5),
    ):
        path, parts = folder / f"big.{suffix}", (enlarge(task.X, 1_000_000, s) for s in range(size))
        if suffix == "csv":
            with path.open("wb") as file:
                for number, part in enumerate(parts):
                    part.write_csv(file, include_header=not number, float_precision=4)
        else:
            with pyarrow.parquet.ParquetWriter(path, task.X.to_arrow().schema) as writer:
                for part in parts:
                    writer.write_table(part.to_arrow())
        call = [
            sys.executable,
            "-c",
            _MEASURE,
            *_RULEC,
            "predict",
            saved,
            path,
            "-o",
            folder / f"out.{suffix}",
        ]
        peaks: list[bytes] = []
        seconds = best_time(
            lambda c=call, p=peaks: p.append(subprocess.check_output(c, stderr=subprocess.DEVNULL)),
            1,
        )
        print(f"| {suffix} | {size}M | {seconds:.1f} | {int(peaks[0]) / 1024:.0f} |", flush=True)


def main() -> None:
    sections = ["scoring", "paper-style", "features", "streaming"]
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--stream-millions", type=int, default=50)
    arguments = parser.parse_args()
    diabetes = load_task(arguments.data, "diabetes")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "scoring" in arguments.only:
            scoring(load_tasks(arguments.data, arguments.tables), folder, arguments.rows)
        if "paper-style" in arguments.only:
            paper_style(diabetes, folder, arguments.rows)
        if "features" in arguments.only:
            features(diabetes, folder, arguments.rows)
        if "streaming" in arguments.only:
            streaming(diabetes, folder, arguments.stream_millions)


if __name__ == "__main__":
    main()
