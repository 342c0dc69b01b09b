"""A model's rules for a reader: equivalent ones merged, strongest first, and as editable text."""

from collections import defaultdict

import polars as pl

from rulec.compiler.simplify import representatives
from rulec.ensemble.model import Model
from rulec.grammar.parser import MAX_STRENGTH
from rulec.grammar.printer import heading_text, quote_string, to_text

EXPORT_MARK = "# Exported from a fitted model, so shaped by its labelled rows."
_COLUMNS = {
    "class": pl.String,
    "rule": pl.String,
    "weight": pl.Float64,
    "votes": pl.Int64,
    "coverage": pl.Float64,
    "origin": pl.String,
}


def merged_positions(model: Model) -> list[int]:
    """For each rule of the ensemble, the position of the first that is equivalent to it."""
    rules = model.ensemble.rules
    first = representatives(rules)
    positions = {rule: position for position, rule in reversed(list(enumerate(rules)))}
    return [positions[first[rule]] for rule in rules]


def rule_table(model: Model) -> pl.DataFrame:
    """One row per class and rule.

    `weight` is what the rule adds to its class's logit, averaged over all members; `votes` counts
    the members that proposed it; `coverage` is the share of the fit's rows on which it held.
    """
    ensemble, merged = model.ensemble, merged_positions(model)
    weights: dict[tuple[int, int], float] = defaultdict(float)
    origins: dict[tuple[int, int], set[str]] = defaultdict(set)
    for member in ensemble.members:
        for term in member.terms:
            weights[term.label, merged[term.rule]] += member.share * term.weight
            origins[term.label, merged[term.rule]].add(term.origin)
    proposed = [{(p.label, p.condition) for p in member} for member in model.proposals]
    rows = [
        (
            model.labels[label],
            to_text(ensemble.rules[rule]),
            weight,
            sum((label, ensemble.rules[rule]) in member for member in proposed),
            model.coverage[rule],
            ", ".join(sorted(origins[label, rule])),
        )
        for (label, rule), weight in sorted(
            weights.items(), key=lambda item: (item[0][0], -item[1])
        )
        if weight > 0
    ]
    return pl.DataFrame(rows, schema=_COLUMNS, orient="row")


def export_rules(model: Model) -> str:
    """The rules as text to edit and refit from. Strengths keep the weights' proportions."""
    table = rule_table(model)
    heaviest = max(table["weight"], default=1.0)
    lines = [
        f"# Task: {quote_string(model.provenance.task)}",
        EXPORT_MARK,
        "# Delete or add lines, then refit with `rulec fit --rules`, which asks no LLM.",
    ]
    for label in model.labels:
        lines += ["", heading_text(label)]
        for _, rule, weight, votes, coverage, origin in table.filter(
            pl.col("class") == label
        ).iter_rows():
            strength = max(round(MAX_STRENGTH * weight / heaviest, 2), 0.01)
            facts = f"weight {weight:.3f}, votes {votes}, covers {coverage:.0%}, from {origin}"
            lines.append(f"- {rule} (strength {strength:g})  # {facts}")
    return "\n".join([*lines, ""])
