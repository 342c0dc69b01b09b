"""A plot for each of the paper's figures."""

from pathlib import Path

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.encoders.experiments import MILLION_PARAMETERS


def save_plot(name: str, rows: pl.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(8, 3.4) if name == "sizes" else (5.6, 3.4), layout="constrained")
    PLOTS[name](figure, rows)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def _sizes(figure: Figure, rows: pl.DataFrame) -> None:
    # Only tables long enough for every size, so that a line's points can be compared.
    rows = rows.filter(pl.col("rows").max().over("table") == pl.col("rows").max())
    means = rows.group_by("columns", "method", "rows", maintain_order=True).agg(pl.mean("value"))
    titles = {"text": "Text columns alone", "all": "All columns"}
    for axes, (columns, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for (method,), line in means.filter(columns=columns).group_by(
            "method", maintain_order=True
        ):
            axes.plot(line["rows"], line["value"], marker="o", label=method)
        axes.set(title=title, xlabel="Training rows", ylabel="Mean test AUC")
        _log_axis(axes, means["rows"].unique().to_list())
    axes.legend(frameon=False)


def _models(figure: Figure, rows: pl.DataFrame) -> None:
    axes = figure.subplots()
    for (publisher,), family in rows.group_by(
        pl.col("model").str.split("/").list.first().alias("publisher"), maintain_order=True
    ):
        means = family.group_by("model", maintain_order=True).agg(pl.mean("value"))
        millions = [MILLION_PARAMETERS[model] for model in means["model"]]
        axes.plot(millions, means["value"], marker="o", label=publisher)
        for model, x, y in zip(means["model"], millions, means["value"], strict=True):
            axes.annotate(
                model.split("/")[1], (x, y), (0, 6), textcoords="offset points", ha="center", size=8
            )
    axes.set(xlabel="Million parameters", ylabel="AUC gain over MinHash")
    _log_axis(axes, sorted(set(MILLION_PARAMETERS.values())))
    axes.margins(0.18)


def _ngrams(figure: Figure, rows: pl.DataFrame) -> None:
    axes = figure.subplots()
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.axvline(2, color="grey", linestyle="--")
    axes.scatter(rows["ngrams"], rows["value"])
    axes.set(xlabel="Distinct n-grams per row", ylabel="AUC gain of embedding over MinHash")
    _log_axis(axes, [0.5, 1, 2, 5, 10, 20, 50])


def _cities(figure: Figure, rows: pl.DataFrame) -> None:
    axes = figure.subplots()
    means = rows.group_by("method", maintain_order=True).agg(pl.mean("value"))
    axes.barh(means["method"], means["value"], color="lightsteelblue")
    axes.scatter(rows["value"], rows["method"], s=12, color="black")
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="Rank correlation with population (dots are folds)")
    axes.invert_yaxis()


def _log_axis(axes: Axes, ticks: list[float]) -> None:
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])


PLOTS = {"sizes": _sizes, "models": _models, "ngrams": _ngrams, "cities": _cities}
