"""A model's rules for a reader: equivalent ones merged, strongest first, and as editable text."""

import re
import zlib
from collections import defaultdict
from typing import cast

import polars as pl

from rulec.compiler.simplify import representatives
from rulec.ensemble.model import Model
from rulec.ensemble.weights import Origin
from rulec.grammar.document import Rule
from rulec.grammar.parser import MAX_STRENGTH
from rulec.grammar.printer import heading_text, quote_string, to_text

_EXPORT_MARK = "# Exported from a fitted model, so shaped by its labelled rows."
_EXPORTED_FROM = re.compile(
    r"covers \d+%, from (?P<origin>llm|user|moved|labels)[a-z, ]* \[(?P<tag>\w+)\]"
)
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


def unweighted_rules(model: Model) -> list[tuple[str, str]]:
    """The class and text of each rule of a person's that training gave no weight."""
    weighted = set(rule_table(model).select("class", "rule").iter_rows())
    own = (p for member in model.proposals for p in member if p.origin == "user")
    pairs = dict.fromkeys((model.labels[p.label], to_text(p.condition)) for p in own)
    return [pair for pair in pairs if pair not in weighted]


def export_rules(model: Model) -> str:
    """The rules as text to edit and refit from. Strengths keep the weights' proportions."""
    table, unweighted = rule_table(model), unweighted_rules(model)
    heaviest = max(table["weight"], default=1.0)
    lines = [
        f"# Task: {quote_string(model.provenance.task)}",
        _EXPORT_MARK,
        "# Delete or add lines, then refit with `rulec fit --rules`, which asks no LLM.",
    ]
    for label in model.labels:
        lines += ["", heading_text(label)]
        for _, rule, weight, votes, coverage, origin in table.filter(
            pl.col("class") == label
        ).iter_rows():
            strength = max(round(MAX_STRENGTH * weight / heaviest, 2), 0.01)
            facts = f"weight {weight:.3f}, votes {votes}, covers {coverage:.0%}, from {origin}"
            lines.append(f"- {rule} (strength {strength:g})  # {facts} [{_tag(label, rule)}]")
        lines += [f"# No weight: {rule}" for owner, rule in unweighted if owner == label]
    return "\n".join([*lines, ""])


def is_exported(text: str) -> bool:
    return _EXPORT_MARK in text or _EXPORTED_FROM.search(text) is not None


def origin_of(rule: Rule) -> Origin:
    """An exported rule keeps its origin until a person changes its condition or its class."""
    found = _EXPORTED_FROM.search(rule.comment)
    is_unchanged = found and found["tag"] == _tag(rule.label, to_text(rule.condition))
    return cast(Origin, found["origin"]) if found and is_unchanged else "user"


def _tag(label: str | None, rule: str) -> str:
    return f"{zlib.crc32(repr((label, rule)).encode()) % 0x10000:04x}"
