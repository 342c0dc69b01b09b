from pathlib import Path

import pytest

from rulec.compiler.rewrite import format_text
from rulec.grammar.document import read_document
from rulec.grammar.printer import rule_text
from rulec.grammar.schema import Column, Schema
from tests.grammar.people import SCHEMA

LINES = Path(__file__).with_name("layouts.txt").read_text(encoding="utf-8").splitlines()
LAYOUTS = [line.rsplit(" => ", 1) for line in LINES if not line.startswith("#")]


def outcome(written):
    classes = ["yes", "no"] if written.startswith("@") else None
    document = read_document(written.removeprefix("@").replace("⏎", "\n"), SCHEMA, classes)
    found = [
        (r.line, f"{r.label or '-'}: {rule_text(r.condition, r.strength)}") for r in document.rules
    ]
    found += [(r.line, f"! {r.diagnostics[0].code}") for r in document.rejected]
    return "; ".join(text for _, text in sorted(found))


@pytest.mark.parametrize(("written", "expected"), LAYOUTS)
def test_layout(written, expected):
    assert outcome(written) == expected


@pytest.mark.parametrize(("written", "expected"), LAYOUTS)
def test_formatting_keeps_the_rules_and_settles(written, expected):
    text = written.removeprefix("@").replace("⏎", "\n")
    formatted = format_text(text, SCHEMA)
    assert outcome(formatted) == outcome(text)
    assert format_text(formatted, SCHEMA) == formatted


def test_a_column_may_start_like_a_comment():
    schema = Schema(columns=(Column(name="# of visits", kind="number"),))
    document = read_document("# of visits > 1\n- # of visits < 9\n# of no use", schema)
    assert ([rule.line for rule in document.rules], document.rejected) == ([1, 2], ())
