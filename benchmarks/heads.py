"""The heads on recorded replies beside `baseline-auc.csv`, and the speed of training them."""

from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import SPLITS, Task, argument_parser, best_time, load_task, load_tasks
from benchmarks.head_loop import fit_by_loop
from benchmarks.paper.studies import SHOTS
from benchmarks.paper.trial import RECORDED, Trial
from rulec.ensemble.training import Training, train
from rulec.head.labels import Labelled
from rulec.head.paper import fit_paper

_SOURCE = "model-written"


def measure(trial: Trial) -> dict[str, object]:
    default, paper = trial.score(trial.model), trial.score(trial.retrain(head="paper"))
    shares = trial.task.y.gather([*trial.rows[0], *trial.rows[1]]).value_counts(normalize=True)
    base_rate = tuple(dict(shares.iter_rows())[label] for label in trial.model.classes)
    return {
        "table": trial.task.name,
        "shots": trial.shots,
        "default": default["AUC"],
        "paper": paper["AUC"],
        "default loss": default["log loss"],
        "with base rate": trial.score(trial.retrain(base_rate=base_rate))["log loss"],
        "paper loss": paper["log loss"],
        "default rules": default["rules"],
        "paper rules": paper["rules"],
    }


def compare(folder: Path, tasks: list[Task], source: str) -> None:
    trials = (Trial(*cell, f"{RECORDED}{source}") for cell in product(tasks, SPLITS, SHOTS))
    measured = pl.DataFrame([measure(trial) for trial in trials if trial.is_possible])
    reference = pl.read_csv(folder / "replies" / "baseline-auc.csv")
    columns = ["featllm_head", "logistic"] if source == _SOURCE else ["logistic"]
    results = measured.join(reference.select("table", "shots", *columns), on=["table", "shots"])
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(results.drop("table").group_by("shots").mean().sort("shots"))
        print(results.drop("shots").group_by("table").mean().sort("table"))
        print(results.drop("table", "shots").mean())


def time_training(task: Task) -> None:
    """Twenty different members on 16 labels: the table's reply files, pooled."""
    trial = Trial(task, 0, 16, f"{RECORDED}{_SOURCE}")
    pooled = [Trial(task, split, 16, trial.llm) for split in SPLITS]
    pooled.append(Trial(task, 0, 16, f"{RECORDED}gpt-3.5"))
    members = [member for part in pooled if part.is_possible for member in part.model.proposals]
    evidence = trial.evidence
    rules = list(dict.fromkeys(p.condition for member in members for p in member))
    layout = [
        [[rules.index(p.condition) for p in member if p.label == c] for c in range(2)]
        for member in members
    ]
    features = np.nan_to_num(evidence.truth(rules, evidence.labelled))
    labelled = Labelled(features, evidence.labels, evidence.row_weights, evidence.n_classes)

    loop = best_time(lambda: fit_by_loop(layout, labelled, seed=0), repeats=2)
    print(f"{len(members)} members, 16 labels. A loop over members and folds takes {loop:.2f} s.")
    for name, work in {
        "paper head, batched": lambda: fit_paper(layout, labelled, seed=0),
        "paper head, from rules": lambda: train(members, evidence, Training(head="paper")),
        "default head, from rules": lambda: train(members, evidence, Training()),
    }.items():
        seconds = best_time(work, repeats=7)
        print(f"{name:26}{1000 * seconds:7.1f} ms{loop / seconds:7.0f} times the loop")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--source", default=_SOURCE, help="a folder under replies/, or a path")
    parser.add_argument("--speed", action="store_true", help="only time the training")
    options = parser.parse_args()
    if not options.speed:
        compare(options.data, load_tasks(options.data, options.tables), options.source)
    time_training(load_task(options.data, "diabetes"))


if __name__ == "__main__":
    main()
