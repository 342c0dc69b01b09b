"""A whole model as Polars source or as JSON trees."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from rulec.compiler.export import to_json, to_polars_source
from rulec.ensemble.formula import TIE, UNKNOWN_VALUES
from rulec.ensemble.model import Model
from rulec.ensemble.weights import Term
from rulec.errors import UnsupportedError
from rulec.grammar.printer import to_text

_PREDICT = '''

def predict(frame):
    """`prediction`, then `p_CLASS` for each class, for a DataFrame or a LazyFrame."""

    def total(terms, start):
        return pl.sum_horizontal(start, *(weight * pl.nth(rule) for rule, weight in terms))

    classes, members = range(len(CLASSES)), range(len(MEMBERS))
    logits = frame.select(RULES).select(
        total(terms[k], offsets[k] + 0 * pl.nth(0)).alias(f"{m} {k}")
        for m, (_, offsets, terms) in enumerate(MEMBERS)
        for k in classes
    )

    def softmax(m, k):
        gaps = (pl.col(f"{m} {j}") - pl.col(f"{m} {k}") for j in classes)
        return 1 / pl.sum_horizontal(gap.exp() for gap in gaps)

    probabilities = logits.select(
        pl.sum_horizontal(MEMBERS[m][0] * softmax(m, k) for m in members).alias(f"p_{LABELS[k]}")
        for k in classes
    )
    nearly_best = pl.max_horizontal(pl.all()) - TIE
    best = pl.coalesce(pl.when(pl.nth(k) >= nearly_best).then(pl.lit(CLASSES[k])) for k in classes)
    return probabilities.select(best.alias("prediction"), pl.all())
'''


def model_to_polars_source(model: Model, storage: Mapping[str, pl.DataType] | None = None) -> str:
    """A module that scores a frame with Polars alone."""
    ensemble = model.ensemble
    if ensemble.imputer is not None:
        raise UnsupportedError("imputation has no standalone form; refit with missing set to half")

    def by_class(terms: Sequence[Term]) -> list[list[tuple[int, float]]]:
        return [
            [(t.rule, t.weight) for t in terms if t.label == k] for k in range(len(model.classes))
        ]

    rules = {to_text(rule): rule for rule in ensemble.rules}
    lines = [
        to_polars_source(rules, model.inputs, storage, UNKNOWN_VALUES[ensemble.missing]),
        f"CLASSES = {list(model.classes)!r}",
        f"TIE = {TIE!r}",
        f"LABELS = {list(model.labels)!r}",
        "# Each member's share, then for each class its offset, then for each class its terms:",
        "# pairs of a position in RULES and a weight.",
        "MEMBERS = [",
        *(f"    {(m.share, m.offsets, by_class(m.terms))!r}," for m in ensemble.members),
        "]",
    ]
    return "\n".join(lines) + "\n" + _PREDICT


def model_to_trees(model: Model) -> str:
    """The rules as trees, with the weights that refer to them by position."""
    ensemble = model.ensemble
    content: dict[str, Any] = {
        "classes": model.classes,
        "rules": [{"text": to_text(rule), "tree": to_json(rule)} for rule in ensemble.rules],
        "members": [member.model_dump() for member in ensemble.members],
        "missing": ensemble.missing,
        "imputer": ensemble.imputer and ensemble.imputer.model_dump(),
    }
    return json.dumps(content, ensure_ascii=False, indent=1) + "\n"
