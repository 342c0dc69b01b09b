"""Warnings about rules that parse: what they can never do, repeat, or do on given data."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import polars as pl

from rulec.compiler.columns import conform
from rulec.compiler.polars_backend import truth_frame
from rulec.compiler.simplify import drop_redundant, implies, meaning, never_true
from rulec.frames import Table
from rulec.grammar import nodes
from rulec.grammar.diagnostics import Diagnostic, WarningCode, shorten
from rulec.grammar.document import Document, Rule, read_document
from rulec.grammar.inference import schema_and_rows
from rulec.grammar.printer import DEFAULT_STRENGTH, commented_rule_text, to_text
from rulec.grammar.schema import Schema

_NEIGHBOURS_COMPARED = 20
_RULES_AT_ONCE = 500


def lint(text: str, table: Table | Schema, *, schema: Schema | None = None) -> list[Diagnostic]:
    """Every fault in a list of rules or a reply, in the order of the lines.

    Given a frame rather than a schema, it also finds rules that are useless on those rows.
    """
    schema, frame = schema_and_rows(table, schema)
    return lint_document(read_document(text, schema), schema, frame)


def lint_document(
    document: Document, schema: Schema, frame: pl.DataFrame | None
) -> list[Diagnostic]:
    found = list(document.diagnostics)
    possible = []
    for rule in document.rules:
        if impossible := _impossible(rule):
            found.append(impossible)
        else:
            possible.append(rule)
    found += _redundant_tests(possible)
    found += _relations(possible)
    if frame is not None and frame.height:
        found += _on_data(possible, schema, frame)
    return sorted(found, key=lambda diagnostic: (diagnostic.line, diagnostic.column))


def _warn(
    rule: Rule, code: WarningCode, message: str, suggestion: str, fix: str | None = None
) -> Diagnostic:
    start = rule.place.offset + 1
    excerpt = shorten(rule.place.source, 400)
    return Diagnostic(
        code, message, rule.line, start, start + len(rule.text), excerpt, suggestion, fix
    )


def _impossible(rule: Rule) -> Diagnostic | None:
    for node in nodes.walk(rule.condition):
        if isinstance(node, nodes.Between) and never_true(node):
            swapped = to_text(nodes.Between(node.subject, node.high, node.low))
            message = "the range's low end is above its high end"
            return _warn(rule, "empty-range", message, f"did you mean {shorten(swapped)}?")
    if never_true(rule.condition):
        return _warn(
            rule, "contradiction", "no row can pass all of these tests", "did you mean `or`?"
        )
    return None


def _redundant_tests(rules: Sequence[Rule]) -> Iterator[Diagnostic]:
    for rule in rules:
        if (shorter := drop_redundant(rule.condition)) != rule.condition:
            fix = commented_rule_text(shorter, rule.strength, rule.comment)
            suggestion = f"write {shorten(to_text(shorter), 120)}"
            yield _warn(
                rule, "redundant-test", "one of these tests changes nothing", suggestion, fix
            )


def _relations(rules: Sequence[Rule]) -> Iterator[Diagnostic]:
    """Each reply of a file stands alone, since members are meant to overlap."""
    same_meaning: dict[Hashable, dict[str | None, Rule]] = defaultdict(dict)
    neighbours: dict[Hashable, list[Rule]] = defaultdict(list)
    for rule in rules:
        twins = same_meaning[rule.reply, meaning(rule.condition)]
        if twin := twins.get(rule.label):
            # Under another heading, the twin may belong to a class that was not recognised.
            adds_nothing = rule.strength <= twin.strength and rule.section == twin.section
            fix = "" if adds_nothing and not rule.comment else None
            yield _warn(
                rule, "duplicate-rule", f"line {twin.line} says the same", "remove one", fix
            )
            continue
        rival = next(
            (other for label, other in twins.items() if None not in (label, rule.label)), None
        )
        if rival:
            message = f'line {rival.line} gives the same rule to class "{rival.label}"'
            yield _warn(rule, "opposing-classes", message, "keep it for one class")
        twins[rule.label] = rule
        # Graded rules overlap on purpose, as the steps of a ladder.
        if rule.strength != DEFAULT_STRENGTH:
            continue
        groups = [
            neighbours[rule.reply, rule.label, name] for name in nodes.columns_of(rule.condition)
        ]
        earlier = {other.line: other for group in groups for other in group[-_NEIGHBOURS_COMPARED:]}
        for line in sorted(earlier)[-_NEIGHBOURS_COMPARED:]:
            other = earlier[line].condition
            if (narrower := implies(rule.condition, other)) or implies(other, rule.condition):
                message = (
                    f"line {line} holds whenever this does"
                    if narrower
                    else f"this holds whenever line {line} does"
                )
                yield _warn(
                    rule, "implied-rule", message, "keep both only if such rows should count twice"
                )
                break
        for group in groups:
            group.append(rule)


def _on_data(rules: Sequence[Rule], schema: Schema, frame: pl.DataFrame) -> Iterator[Diagnostic]:
    # Similarity rules wait for a cut-off, and may need a model that lint never loads.
    rules = [
        r for r in rules if not any(isinstance(n, nodes.Similar) for n in nodes.walk(r.condition))
    ]
    conformed = conform(frame, schema.select(nodes.columns_of(*(rule.condition for rule in rules))))
    rows = f"{frame.height:,} rows"
    for start in range(0, len(rules), _RULES_AT_ONCE):
        batch = rules[start : start + _RULES_AT_ONCE]
        for rule, truth in zip(
            batch, truth_frame([r.condition for r in batch], conformed), strict=True
        ):
            if truth.null_count() > frame.height / 2:
                message = f"its result is unknown on {truth.null_count():,} of {rows}"
                yield _warn(
                    rule, "mostly-unknown", message, "test with `is missing`, or use another column"
                )
            if not truth.any():
                yield _warn(
                    rule,
                    "never-fires",
                    f"it holds on none of {rows}",
                    "check its values against the data",
                )
            elif truth.sum() == frame.height:
                yield _warn(
                    rule, "always-fires", f"it holds on all {rows}", "narrow it, or remove it"
                )
