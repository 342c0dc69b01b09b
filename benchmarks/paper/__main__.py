"""Runs the FeatLLM paper's protocol. Run it again to resume, or to add a provider or a study."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path

from benchmarks.common import SPLITS, argument_parser, load_tasks
from benchmarks.paper.report import write_report
from benchmarks.paper.store import Key, Store
from benchmarks.paper.studies import Study, studies
from benchmarks.paper.trial import RECORDED, Trial
from rulec.errors import RulecError
from rulec.progress import progress


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    names = list(studies(None))
    parser.add_argument(
        "--llm",
        nargs="+",
        default=[f"{RECORDED}model-written"],
        help=f"providers, or {RECORDED}SOURCE for a folder under replies/",
    )
    parser.add_argument("--studies", nargs="+", choices=names, default=names)
    parser.add_argument("--splits", nargs="+", type=int, choices=SPLITS, default=SPLITS)
    parser.add_argument("--shots", nargs="+", type=int, help="only these numbers of labels")
    parser.add_argument("--grid-sample", type=int, default=4, help="points tried for tree models")
    parser.add_argument("--whole-grids", action="store_true", help="try every point (many hours)")
    parser.add_argument("--out", type=Path, default=Path("build/paper"), help="the results folder")
    options = parser.parse_args(arguments)

    available = studies(None if options.whole_grids else options.grid_sample)
    chosen = {name: available[name] for name in options.studies}
    shots = sorted({n for study in chosen.values() for n in study.shots})
    shots = [n for n in shots if n in (options.shots or shots)]
    if not (tasks := load_tasks(options.data, options.tables)):
        parser.error(f"{options.data} has no tables/*.csv")
    cells = list(product(tasks, options.splits, shots, options.llm))
    options.out.mkdir(parents=True, exist_ok=True)
    with closing(Store(options.out / "results.sqlite")) as store:
        with progress("Trials", len(cells), "trials") as advance:
            for cell in cells:
                run_trial(Trial(*cell), chosen.items(), store)
                advance(1)
        results = store.frame()
    if results.is_empty():
        parser.error("nothing was measured: check --llm, --studies and --shots")
    print(write_report(results, options.out))


def run_trial(trial: Trial, chosen: Iterable[tuple[str, Study]], store: Store) -> None:
    if not trial.is_possible:
        return
    for name, study in chosen:
        if trial.shots not in study.shots:
            continue
        for variant, measure in study.variants(trial):
            llm = trial.llm if study.needs_llm else ""
            key = Key(llm, name, variant, trial.task.name, trial.split, trial.shots)
            if key not in store:
                store.add(key, measure())


if __name__ == "__main__":
    try:
        main()
    except RulecError as error:
        sys.exit(f"{error}\nFinished measurements are kept: run the same command to resume.")
