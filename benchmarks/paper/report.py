"""Everything stored so far, as Markdown tables and a plot of the learning curves."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.paper.studies import SHOTS
from rulec.files import write_text

# Mean AUC as printed by Han et al. (2024): table 4, and table 1 for the 11 narrow tables.
QUOTED_FEATLLM = (75.7, 77.3, 78.4, 80.3, 81.4)
QUOTED_NARROW = {
    "SCARF": (58.22, 62.18, 71.69),
    "TabPFN": (62.93, 69.53, 74.37),
    "STUNT": (62.36, 67.47, 69.72),
    "In-context": (68.44, 70.41, 72.72),
    "TABLET": (68.69, 70.53, 73.02),
    "TabLLM": (70.26, 72.76, 76.22),
    "FeatLLM": (77.86, 79.31, 80.70),
}


def write_report(results: pl.DataFrame, folder: Path) -> str:
    """Writes `results.csv`, `results.md` and `learning-curve.png`, and returns the Markdown."""
    results = results.drop_nans("value")
    text = "\n\n".join(_sections(results)) + "\n"
    write_text(folder / "results.csv", results.write_csv(float_precision=4))
    write_text(folder / "results.md", text)
    _plot(results, folder / "learning-curve.png")
    return text


def _sections(results: pl.DataFrame) -> Iterator[str]:
    yield "# Results\n\nMeans over splits and tables. Numbered columns count the labels."
    for (llm, study), rows in results.group_by("llm", "study", maintain_order=True):
        title = f"## {study}, {llm}" if llm else f"## {study}"
        if study == "quality":
            yield f"{title}\n\n{_pivot(rows, 'table', 'metric', 3)}"
            yield _pivot(rows, "variant", "metric", 3)
            continue
        yield title
        scores = rows.filter(metric="AUC").sort("shots", maintain_order=True)
        counts = scores.group_by("shots", maintain_order=True).agg(pl.col("table").n_unique())
        yield "Tables: " + ", ".join(f"{n} at {shots}" for shots, n in counts.iter_rows()) + "."
        yield f"AUC\n\n{_pivot(scores, 'variant', 'shots', 1)}"
        if study in ("heads", "baselines"):
            losses = rows.filter(metric="log loss").sort("shots", maintain_order=True)
            yield f"Log loss\n\n{_pivot(losses, 'variant', 'shots', 3)}"
            for (variant,), part in scores.group_by("variant", maintain_order=True):
                yield f"AUC by table, {variant}\n\n{_pivot(part, 'table', 'shots', 1)}"
    quoted = [(name, k, v) for name, row in QUOTED_NARROW.items() for k, v in enumerate(row)]
    frame = pl.DataFrame(
        [(name, SHOTS[k], value) for name, k, value in quoted],
        schema=["method", "shots", "value"],
        orient="row",
    )
    yield "## Quoted from the paper, not run: mean AUC on its 11 narrow tables"
    yield _pivot(frame, "method", "shots", 1)


def _pivot(rows: pl.DataFrame, index: str, across: str, digits: int) -> str:
    wide = rows.pivot(across, index=index, values="value", aggregate_function="mean")
    lines = [wide.columns, ["---"] * wide.width]
    for name, *values in wide.iter_rows():
        lines.append([name, *("" if value is None else f"{value:.{digits}f}" for value in values)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _plot(results: pl.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    curves = results.filter(
        pl.col("study").is_in(["heads", "baselines"]), pl.col("shots").is_in(SHOTS), metric="AUC"
    )
    # A mean over fewer tables would not compare with the others.
    tables = curves["table"].n_unique()
    curves = curves.filter(pl.col("table").n_unique().over("llm", "variant", "shots") == tables)
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    for (llm, variant), rows in curves.group_by("llm", "variant", maintain_order=True):
        means = rows.group_by("shots").agg(pl.col("value").mean()).sort("shots")
        label = f"{variant}, {llm}" if llm else variant
        axes.plot(means["shots"], means["value"], "o-" if llm else "s--", label=label)
    axes.plot(SHOTS, QUOTED_FEATLLM, "k:", label="FeatLLM with GPT-3.5 (quoted, 13 tables)")
    axes.set_xscale("log", base=2)
    axes.set_xticks(SHOTS, labels=[str(shots) for shots in SHOTS])
    axes.set(xlabel="Labels", ylabel=f"Mean test AUC over {tables} tables")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False, fontsize="small")
    figure.savefig(path, dpi=110)
