"""What text columns add at 16 shots, with rules from the local default.

A text column holds more than 30 distinct strings. `without` leaves those columns out, `SQL only`
keeps them but offers no `is about`, and `chance` replaces the model's answers by random ones.
`logistic` sees the columns of `without`, so `--shots 4` tests the local default on new tables.

`--model recorded` replays the model-written replies in `recorded/`. Their writer saw the prompts
that `--write-prompts` saves and nothing else, and `with` and `without` were written apart.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import rulec
from benchmarks.common import argument_parser, auc
from benchmarks.local_model import ChanceOracle, print_table
from rulec.grammar.inference import FEW_VALUES
from rulec.llm.local.provider import LocalProvider

_RECORDED = Path(__file__).with_name("recorded")
_TRAINING_ROWS, _TEST_ROWS = 1_200, 1_000


def logistic(table: pl.DataFrame) -> Pipeline:
    """Set up as in `baseline-auc.csv`: standardised, with C = 0.3."""
    strings = [series.name for series in table if series.dtype == pl.String]
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), strings),
        remainder=SimpleImputer(),
    )
    return make_pipeline(encode, StandardScaler(), LogisticRegression(C=0.3))


def load_text_table(path: Path) -> tuple[dict, pl.DataFrame, np.ndarray, list[str]]:
    """Its description, shuffled features and labels, and its text columns."""
    about = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    table = pl.read_parquet(path)
    table = table[np.random.default_rng(0).permutation(table.height)]
    X, y = table.drop("target"), table["target"].to_numpy()
    return about, X, y, [s.name for s in X if s.dtype == pl.String and s.n_unique() > FEW_VALUES]


def write_prompts(path: Path, folder: Path) -> None:
    """The prompts behind the recorded replies: three members, and no labels."""
    about, X, y, text = load_text_table(path)
    for variant, excluded in (("without", text), ("with", [])) if len(text) < X.width else ():
        model = rulec.RuleClassifier(about["task"], about["descriptions"], "anthropic:unsent")
        model.set_params(classes=np.unique(y).tolist(), exclude=excluded, n_members=3)
        prompts = "\n=====\n".join(model.prompts(X[:_TRAINING_ROWS]))
        (folder / variant).mkdir(parents=True, exist_ok=True)
        (folder / variant / f"{path.stem}.txt").write_text(prompts, encoding="utf-8")


def measure(path: Path, model: str | None, shots: int, draws: int) -> list[dict[str, object]]:
    """One row for each draw of the labels, or none if the table has only text."""
    about, X, y, text = load_text_table(path)
    if len(text) == X.width:
        return []
    test = slice(_TRAINING_ROWS, _TRAINING_ROWS + _TEST_ROWS)
    rows = []
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        by_class = [np.flatnonzero(y[:_TRAINING_ROWS] == label) for label in np.unique(y)]
        labelled = np.concatenate([rng.permutation(r)[: shots // len(by_class)] for r in by_class])
        unlabelled = np.setdiff1d(np.arange(_TRAINING_ROWS), labelled)
        variants = {
            "without": {"llm": LocalProvider(model), "exclude": text},
            "with": {"llm": LocalProvider(model)},
            "SQL only": {"llm": LocalProvider(model), "sql_only": True},
            "chance": {"llm": LocalProvider(cache=False, oracle=ChanceOracle(draw))},
        }
        if model == "recorded":
            variants = {
                name: {"llm": f"replay:{_RECORDED / name / path.stem}.txt", "exclude": excluded}
                for name, excluded in (("without", text), ("with", []))
            }
        plain = X.drop(text)
        baseline = logistic(plain).fit(plain[labelled], y[labelled])
        row: dict[str, object] = {
            "table": path.stem,
            "logistic": auc(y[test], baseline.predict_proba(plain[test]), baseline.classes_),
        }
        for name, settings in variants.items():
            fitted = rulec.RuleClassifier(
                task=about["task"],
                descriptions={c: about["descriptions"].get(c, "") for c in X.columns},
                random_state=draw,
                **settings,
            ).fit(X[labelled], y[labelled], unlabelled=X[unlabelled])
            row[name] = auc(y[test], fitted.predict_proba(X[test]), fitted.classes_)
        rows.append(row)
    return rows


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--model", help="a hub name, a folder, or `recorded`")
    parser.add_argument("--write-prompts", type=Path, help="save the recorded replies' prompts")
    parser.add_argument("--shots", type=int, default=16)
    parser.add_argument("--draws", type=int, default=5, help="draws of the labelled rows")
    arguments = parser.parse_args()
    paths = sorted((arguments.data / "text-tables").glob("*.parquet"))
    paths = [path for path in paths if not arguments.tables or path.stem in arguments.tables]
    if arguments.write_prompts:
        for path in paths:
            write_prompts(path, arguments.write_prompts)
        return
    rows = [
        row
        for path in paths
        for row in measure(path, arguments.model, arguments.shots, arguments.draws)
    ]
    means = pl.DataFrame(rows).group_by("table", maintain_order=True).mean()
    means = means.with_columns(gain=pl.col("with") - pl.col("without"))
    print_table(pl.concat([means, means.mean().with_columns(table=pl.lit("mean"))]))


if __name__ == "__main__":
    main()
