"""Logistic regression on the same labels, kept so that evaluation can stand the rules beside it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.ensemble.fit_schema import one_row_values
from rulec.frames import column_of
from rulec.grammar.schema import Record, Schema

_REGULARISATION = 0.3
_MOST_CATEGORIES = 30


class LinearInput(Record):
    column: str
    category: str | None = None
    """If set, the input is 1 for this category and 0 otherwise."""
    centre: float = 0.0
    weights: tuple[float, ...] = ()


class LogisticBaseline(Record):
    inputs: tuple[LinearInput, ...]
    intercepts: tuple[float, ...]

    def probabilities(self, conformed: pl.DataFrame) -> NDArray[np.float64]:
        from scipy.special import softmax

        centred = np.nan_to_num(_design(self.inputs, conformed) - [i.centre for i in self.inputs])
        logits = centred @ np.array([i.weights for i in self.inputs]) + self.intercepts
        return np.asarray(softmax(logits, axis=1))


def fit_baseline(
    schema: Schema,
    labelled: pl.DataFrame,
    labels: NDArray[np.int64],
    row_weights: NDArray[np.float64],
    pool: pl.DataFrame,
    n_classes: int,
) -> LogisticBaseline | None:
    """Standardised inputs, C = 0.3. None if a class has no label or no column is usable."""
    from sklearn.linear_model import LogisticRegression

    inputs = []
    for column in schema.usable:
        if column.kind == "category":
            values = column_of(pool, column.name).drop_nulls()
            counts = values.filter(~values.is_in(list(one_row_values(values)))).value_counts()
            common = counts.sort("count", "value", descending=True)["value"].head(_MOST_CATEGORIES)
            inputs += [LinearInput(column=column.name, category=value) for value in common]
        elif column.kind != "text":
            inputs.append(LinearInput(column=column.name))
    if not inputs or len(np.unique(labels)) < n_classes:
        return None
    reference = np.ma.masked_invalid(_design(tuple(inputs), pool.head(5_000)))
    centres, spreads = reference.mean(axis=0).filled(0), reference.std(axis=0).filled(0)
    scales = np.where([i.category is None for i in inputs] & (spreads > 0), spreads, 1.0)
    scaled = np.nan_to_num((_design(tuple(inputs), labelled) - centres) / scales).clip(-100, 100)
    fitted = LogisticRegression(C=_REGULARISATION, max_iter=1_000).fit(scaled, labels, row_weights)
    weights, intercepts = fitted.coef_.T / scales[:, None], fitted.intercept_
    if n_classes == 2:
        weights, intercepts = np.hstack([0 * weights, weights]), np.array([0.0, *intercepts])
    return LogisticBaseline(
        inputs=tuple(
            item.model_copy(update={"centre": float(centre), "weights": tuple(row.tolist())})
            for item, centre, row in zip(inputs, centres, weights, strict=True)
        ),
        intercepts=tuple(intercepts.tolist()),
    )


def _design(inputs: tuple[LinearInput, ...], conformed: pl.DataFrame) -> NDArray[np.float64]:
    columns = [
        column_of(conformed, i.column)
        if i.category is None
        else column_of(conformed, i.column) == i.category
        for i in inputs
    ]
    design = np.column_stack([c.to_physical().cast(pl.Float64).to_numpy() for c in columns])
    # Squares of larger values overflow in the spread.
    return np.where(np.abs(design) < 1e100, design, np.nan)
