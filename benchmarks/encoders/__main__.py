"""Accuracy of the encoders, in the experiments of the paper on string entries.

Every measurement is saved as it is made, so a run that was stopped resumes. Use a new output
folder after changing an encoder.
"""

from pathlib import Path

import polars as pl

from benchmarks.common import argument_parser
from benchmarks.encoders import experiments
from benchmarks.encoders.data import Results, load_tables
from benchmarks.encoders.plots import PLOTS, save_plot

EXPERIMENTS = ("compare", "shallow", "sizes", "ngrams", "cities", "models")
# The two costly experiments keep to the longest tables, unless others are named.
COSTLY = ("sizes", "models")


def summary(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    if name in ("compare", "shallow"):
        by_table = rows.pivot("method", index="table", values="value", aggregate_function="mean")
        return pl.concat([by_table, by_table.mean().with_columns(table=pl.lit("mean"))])
    if name == "sizes":
        return rows.pivot(
            "method", index=["columns", "rows"], values="value", aggregate_function="mean"
        )
    keys = {
        "ngrams": (pl.col("ngrams") > 2).alias("above 2"),
        "cities": "method",
        "models": "model",
    }
    return rows.group_by(keys[name], maintain_order=True).agg(pl.mean("value"), pl.len())


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a folder for results and plots")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    results = Results(arguments.out / "results.jsonl")
    tables = load_tables(arguments.data, arguments.tables)
    longest = [table for table in tables if len(table.y) == max(len(t.y) for t in tables)]

    for name in arguments.only:
        chosen = longest if name in COSTLY and not arguments.tables else tables
        source = arguments.data if name == "cities" else chosen
        rows = pl.DataFrame(getattr(experiments, name)(results, source))
        if name in PLOTS:
            save_plot(name, rows, arguments.out / f"{name}.png")
        with pl.Config(
            tbl_formatting="MARKDOWN",
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=True,
            tbl_rows=-1,
            tbl_cols=-1,
            tbl_width_chars=400,
            fmt_str_lengths=60,
            float_precision=2,
        ):
            print(f"\n## {name}\n{summary(name, rows)}", flush=True)


if __name__ == "__main__":
    main()
