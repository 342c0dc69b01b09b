"""Text for the terminal."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from rulec.files import write_text
from rulec.grammar.diagnostics import Diagnostic, count, shorten

if TYPE_CHECKING:
    from rulec.ensemble.model import Model
    from rulec.llm.log import DraftLog

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_STRONGEST = 5
_LISTED = 5


def printable(text: str) -> str:
    """Users' text must not move the cursor or recolour the terminal."""
    return _CONTROL.sub(" ", text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def emit(text: str, out: Path | None) -> None:
    if out is None:
        sys.stdout.write(text)
    else:
        write_text(out, text)


def diagnostic_text(source: str, found: Diagnostic) -> str:
    width = min(found.end_column, len(found.excerpt) + 1) - found.column
    lines = [
        f"{source}:{found.line}:{found.column} {found.severity} {found.code}: {found.message}",
        f"    {found.excerpt}",
        *([f"    {' ' * (found.column - 1)}{'^' * width}"] if width > 0 else []),
        f"    help: {found.suggestion}{'' if found.fix is None else ' (--fix does this)'}",
    ]
    return printable("\n".join(lines))


def fit_summary(model: "Model") -> str:
    from rulec.ensemble.summary import rule_table, unweighted_rules

    record, table = model.provenance, rule_table(model)
    lines = [
        f"Fitted {count(len(model.proposals), 'member')} with "
        f"{count(table.height, 'distinct rule')} on "
        f"{count(sum(record.label_counts), 'labelled row')} "
        f"and {record.unlabelled_rows:,} unlabelled."
    ]
    for label in model.labels:
        lines += ["", f'Strongest rules for "{label}"', "  weight  votes  covers  from    rule"]
        rows = table.filter(table["class"] == label).head(_STRONGEST).iter_rows()
        lines += [
            f"  {weight:6.2f}  {votes:5}  {coverage:6.0%}  {origin:6}  {shorten(rule, 110)}"
            for _, rule, weight, votes, coverage, origin in rows
        ]
    lines.append("")
    lines += [f'No weight for "{label}": {rule}' for label, rule in unweighted_rules(model)]
    if record.identifiers:
        names = ", ".join(record.identifiers)
        lines.append(f"Left out as identifiers: {names} (--include keeps one).")
    lines += _drafting_summary(record.drafting) if record.drafting else ["No LLM was asked."]
    return printable("\n".join(lines))


def _drafting_summary(log: "DraftLog") -> list[str]:
    # The local model shares its questions between members, so it has no calls to count.
    calls = f"{count(log.calls, 'call')}, {log.cached_calls:,} from the cache, "
    tokens = f"{log.input_tokens:,} tokens in and {log.output_tokens:,} out"
    usage = f": {'' if log.provider.startswith('local:') else calls}{tokens}"
    lines = [
        f"Rules from {log.provider}{usage if log.calls or log.cached_calls else ''}.",
        f"Repaired {count(len(log.repaired), 'rule')} and dropped {len(log.dropped):,}.",
    ]
    groups = (
        [f"  repaired: {rule.text} -> {rule.replacement}" for rule in log.repaired],
        [f"  dropped: {rule.text} ({rule.reason})" for rule in log.dropped],
        [f"  discarded member {reply.member}: {reply.reason}" for reply in log.discarded],
    )
    for group in groups:
        lines += group[:_LISTED]
        if len(group) > _LISTED:
            lines.append(f"  and {len(group) - _LISTED:,} more, which `rulec report` lists")
    return lines
