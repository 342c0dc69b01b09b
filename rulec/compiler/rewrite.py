"""Rewriting a file of rules in place: formatting and safe fixes. Other lines stay as written."""

import re
from collections.abc import Iterable, Mapping

from rulec.compiler.lint import lint_document
from rulec.grammar.document import Document, read_document
from rulec.grammar.lines import LINE_BREAK, Line
from rulec.grammar.printer import commented_rule_text
from rulec.grammar.schema import Schema


def format_text(text: str, schema: Schema) -> str:
    """Each rule in canonical form, with its remarks as a comment."""
    document = read_document(text, schema)
    return _replace(
        text,
        {r.place: commented_rule_text(r.condition, r.strength, r.comment) for r in document.rules},
    )


def fix_text(text: str, schema: Schema) -> str:
    """Applies every fix that keeps the meaning."""
    document = read_document(text, schema)
    return _replace(text, dict(_fixes(document, schema)))


def _fixes(document: Document, schema: Schema) -> Iterable[tuple[Line, str]]:
    places = {rule.line: rule.place for rule in document.rules}
    fixes = [(d.line, d.fix) for d in lint_document(document, schema, None) if d.fix is not None]
    # A removal comes last, so that it wins over a rewrite of the same rule.
    return ((places[line], fix) for line, fix in sorted(fixes, key=lambda item: item[1] == ""))


def _replace(text: str, replacements: Mapping[Line, str]) -> str:
    pieces = re.split(f"({LINE_BREAK.pattern})", text)
    for place, new in replacements.items():
        first, last = 2 * (place.number - 1), 2 * (place.last_number - 1)
        # Blanked rather than removed, so that the other places keep their numbers.
        end = last + 1 if new else min(last + 2, len(pieces))
        pieces[first:end] = [""] * (end - first)
        pieces[first] = new and place.source[: place.offset] + new
    return "".join(pieces)
