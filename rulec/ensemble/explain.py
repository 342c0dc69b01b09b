"""Each row's reasons, as contributions that add up to its probability.

A member's probability of class k is 1 / (1 + sum_j exp(logit_j - logit_k)). Between a typical row,
on which each rule takes its coverage, and the row at hand, that probability changes by exactly

    sum_j L(p0_k * p1_j, p1_k * p0_j) * (change in logit_k - change in logit_j)

where L is the logarithmic mean. Each logit's change is a sum over rules, so this splits the change
among the rules with nothing left over; the members' splits are then averaged.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.ensemble.formula import Formula, likeliest
from rulec.ensemble.model import Model
from rulec.ensemble.summary import merged_positions
from rulec.errors import DataError
from rulec.frames import Table, column_of, floats_as_text
from rulec.grammar.nodes import columns_of
from rulec.grammar.printer import to_text

_BLOCK_ROWS = 4_096
_VALUE_CHARACTERS = 80


class Explainer:
    def __init__(self, model: Model, top: int | None = 3) -> None:
        if top is not None and top < 1:
            raise DataError("top must be at least 1")
        self._model, self._top, self._formula = model, top, Formula(model.ensemble)
        self._typical = np.array(model.coverage)
        self._start = self._formula.member_probabilities(self._typical[None])[0]
        self._distinct, merged = np.unique(merged_positions(model), return_inverse=True)
        self._twins = [
            (rule, int(self._distinct[m]))
            for rule, m in enumerate(merged)
            if rule != self._distinct[m]
        ]
        self._texts = pl.Series([to_text(rule) for rule in model.ensemble.rules], dtype=pl.String)

    def explain(self, table: Table) -> pl.DataFrame:
        """One line per row and reason: the strongest for the prediction, then those against."""
        conformed = self._model.conform(table)
        starts = range(0, max(conformed.height, 1), _BLOCK_ROWS)
        reasons = pl.concat(self._reasons(conformed.slice(s, _BLOCK_ROWS), s) for s in starts)
        return reasons.select(
            "row",
            "prediction",
            "probability",
            "baseline",
            pl.when(pl.col("contribution") > 0)
            .then(pl.lit("for"))
            .otherwise(pl.lit("against"))
            .alias("direction"),
            self._texts.gather(reasons["rule"]).alias("rule"),
            "holds",
            self._values(reasons, conformed).alias("values"),
            "contribution",
        )

    def _reasons(self, conformed: pl.DataFrame, first_row: int) -> pl.DataFrame:
        truth = self._model.truth(conformed)
        features = self._formula.features(truth)
        members = self._formula.member_probabilities(features)
        probabilities = self._formula.shares @ members
        predicted = likeliest(probabilities)
        contributions = self._contributions(features, members, predicted)
        rows, rules = self._strongest(contributions)
        return pl.DataFrame(
            {
                "row": rows + first_row,
                "prediction": pl.Series(self._model.classes).gather(predicted[rows]),
                "probability": probabilities[rows, predicted[rows]],
                "baseline": (self._formula.shares @ self._start)[predicted[rows]],
                "rule": rules,
                "holds": pl.Series(truth[rows, rules], nan_to_null=True).cast(pl.Boolean),
                "contribution": contributions[rows, rules],
            }
        )

    def _contributions(
        self,
        features: NDArray[np.float64],
        members: NDArray[np.float64],
        predicted: NDArray[np.intp],
    ) -> NDArray[np.float64]:
        rows = np.arange(len(predicted))
        start_of_predicted = self._start.T[predicted][:, :, None]
        end_of_predicted = members[rows, :, predicted][:, :, None]
        slopes = -_logarithmic_mean(start_of_predicted * members, end_of_predicted * self._start)
        slopes[rows, :, predicted] -= slopes.sum(axis=2)
        slopes *= self._formula.shares[:, None]
        per_rule = np.tensordot(slopes, self._formula.weights, axes=([1, 2], [1, 2]))
        contributions: NDArray[np.float64] = per_rule * (features - self._typical)
        for twin, first in self._twins:
            contributions[:, first] += contributions[:, twin]
            contributions[:, twin] = 0
        return contributions

    def _strongest(
        self, contributions: NDArray[np.float64]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        order = np.argsort(-contributions, axis=1)
        top = self._top or order.shape[1]
        rules = np.hstack([order[:, :top], order[:, ::-1][:, :top]])
        signs = np.repeat([1, -1], rules.shape[1] // 2)
        rows, places = np.nonzero(np.take_along_axis(contributions, rules, axis=1) * signs > 0)
        return rows, rules[rows, places]

    def _values(self, reasons: pl.DataFrame, conformed: pl.DataFrame) -> pl.Series:
        """For each reason, the row's values in the columns that its rule reads."""
        parts = [pl.DataFrame(schema={"index": pl.UInt32, "values": pl.String})]
        for (rule,), group in reasons.select("row", "rule").with_row_index().group_by("rule"):
            names = columns_of(self._model.ensemble.rules[rule])
            cells = [
                f"{name} = " + _display(column_of(conformed, name).gather(group["row"]))
                for name in names
            ]
            values = pl.select(pl.concat_str(cells, separator=", ")).to_series()
            parts.append(pl.DataFrame({"index": group["index"], "values": values}))
        return pl.concat(parts).sort("index")["values"]


def _display(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Float64:
        return floats_as_text(values).fill_null("missing")
    return values.cast(pl.String).str.head(_VALUE_CHARACTERS).fill_null("missing")


def _logarithmic_mean(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """(a - b) / (log a - log b), and its limit where they meet."""
    larger = np.maximum(np.maximum(a, b), 1e-300)
    gap = np.maximum(np.log(larger / np.maximum(np.minimum(a, b), 1e-300)), 1e-300)
    return np.asarray(larger * -np.expm1(-gap) / gap)
